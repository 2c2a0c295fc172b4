// All the RAM and flash of the C export, item by item.
const memoryItems = new Map([
  ["scratchpad", {tone: "blue", text: "Tiles, line buffers and resident tensors"}],
  ["spills", {tone: "red", text: "Intermediate tensors outside the scratchpad"}],
  ["ports", {tone: "teal", text: "What inputs and outputs add to the arena"}],
  ["state", {tone: "violet", text: "What is kept from each run to the next"}],
  ["stack", {tone: "amber", text: "The runner and the deepest kernel"}],
  ["constants", {tone: "violet", text: "Weights, biases and lookup tables"}],
  ["tables", {tone: "teal", text: "The buffers and parameters of each stage"}],
  ["code", {tone: "amber", text: "Kernels, stages and library functions"}],
]);

const totalOf = (items) => items.reduce((sum, item) => sum + item.bytes, 0);

function memoryBar(title, items) {
  const [width, height] = [1160, 18];
  let left = 0;
  return chart(width, height, `The share of each item of ${title}`, items.map((item) => {
    const length = width * item.bytes / totalOf(items);
    left += length;
    return svg("rect", {class: `room ${memoryItems.get(item.name).tone}`, x: left - length, width: length, height},
               tooltip(`${item.name}: ${bytes(item.bytes)}`));
  }));
}

function memoryPart(title, all) {
  const items = all.filter((item) => item.bytes > 0);
  return [
    html("h3", {}, `${title}: ${count(totalOf(items))} bytes`),
    memoryBar(title, items),
    table(items, [
      {title: "Item", key: (item) => item.name, cell: ({name}) => legend({[name]: memoryItems.get(name).tone})},
      {title: "Holds", key: (item) => memoryItems.get(item.name).text, style: "wide"},
      {title: "Figure", key: (item) => (item.is_bound ? "upper bound" : "exact")},
      numberColumn("Bytes", "bytes", count),
    ]),
  ];
}

function boardSection() {
  const {board} = data;
  return [
    html("p", {}, `The C export, with ${countOf(board.input_bytes, "byte")} of inputs and `,
         `${count(board.output_bytes)} of outputs in its arena. The bounds are for ${board.compiler}.`),
    memoryPart("RAM", board.ram),
    memoryPart("Flash", board.flash),
  ];
}
