const sections = [
  ["graph", "Graph", graphSection],
  data.layers && ["errors", "Error per layer", errorSection],
  ["values", "Values", histogramSection],
  ["scratchpad", "Scratchpad", scratchpadSection],
  data.board && ["board", "RAM and flash", boardSection],
  ["proofs", "Proofs", proofSection],
  ["floats", "Float ops", floatSection],
].filter(Boolean);

// Not a link to an anchor, which in a notebook's frame would load the notebook's own address.
function goTo(id) {
  const section = document.getElementById(id);
  section.scrollIntoView();
  section.firstChild.focus({preventScroll: true});
}

document.title = `${data.title} \u2013 Quantiler ${data.command}`;
refill(document.querySelector("nav"), html("strong", {}, `Quantiler ${data.command}`),
       sections.map(([id, title]) => html("button", {class: "link", click: () => goTo(id)}, title)));
refill(document.querySelector("main"), summary(),
       sections.map(([id, title, build]) => html("section", {id}, html("h2", {tabindex: -1}, title), build())));
