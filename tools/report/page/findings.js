// The summary, proofs, and ops that stay in float.
const proofsWith = (status) => data.proofs.filter((proof) => proof.status === status).length;

function card(title, value, note, style = "") {
  return html("div", {class: "card"},
    html("span", {}, title), html("strong", {class: style}, value), html("span", {}, note));
}

function summary() {
  const {top1, metric, precision, output_errors: outputs} = data;
  const score = (value) => String(Number(Number(value).toPrecision(5)));
  const aim = (target, show) => (target === undefined ? "" : `target ${show(target)}, `);
  const floats = data.float_ops.length;
  const worst = outputs?.length > 0 && outputs.reduce((a, b) => (b.sqnr_db < a.sqnr_db ? b : a));
  const proved = proofsWith("exact") + proofsWith("bounded");
  const tables = proofsWith("unchecked");
  const action = data.command === "verify" ? "Verified against its source on" : "Calibrated on";
  return html("header", {},
    html("h1", {}, data.title),
    html("p", {}, `Compiled for ${data.target}. `, data.samples > 0 && `${action} ${countOf(data.samples, "sample")}.`),
    html("div", {class: "cards"},
      card("Arithmetic", floats === 0 ? "Integer-only" : `${countOf(floats, "op")} in float`,
           `${count(data.macs)} MACs, ${countOf(data.tiles, "tile")}`, floats === 0 ? "good" : "warning"),
      worst && card(outputs.length > 1 ? "Lowest output SQNR" : "Output SQNR", decibels(worst.sqnr_db),
                    `largest error ${figure(worst.max_error)}`),
      precision && card("Output SQNR", decibels(Number(precision.sqnr_db)),
                        `${aim(precision.target_sqnr_db, decibels)}${count(precision.widened)} widened`),
      metric && card("Your metric", score(metric.program),
                     `${aim(metric.target, score)}${score(metric.source)} for the source`),
      top1 && card("Top-1", percent(top1.program), `${percent(top1.source)} for the source`),
      card("Proved nodes", `${count(proved)} of ${count(data.proofs.length)}`,
           `${count(proofsWith("exact"))} exact${tables > 0 ? `, ${count(tables)} not checked` : ""}`),
      card("Scratchpad peak", bytes(data.peak_bytes),
           `of ${bytes(data.scratchpad_bytes)}, ${bytes(data.arena_bytes)} outside`),
      data.board && card("RAM at most", bytes(totalOf(data.board.ram)), `and ${bytes(totalOf(data.board.flash))} of flash`),
      card("Traffic a run", bytes(data.traffic_bytes), `least possible ${bytes(data.least_traffic_bytes)}`)));
}

function proofSection() {
  if (data.proofs.length === 0) return html("p", {}, "No node computes on integers.");
  const statuses = ["unproved", "bounded", "exact", "unchecked"];
  function styleOf({status, max_steps: steps}) {
    if (status === "unchecked") return "";
    return status === "unproved" || steps > 1 ? "warning" : "good";
  }
  const result = {
    title: "Result",
    key: (proof) => statuses.indexOf(proof.status) + 1 / (2 + proof.max_steps),
    cell: (proof) => html("span", {class: styleOf(proof)}, proofText(proof)),
    style: "wide",
  };
  return [
    html("p", {}, "How far each node can be from its meaning in real numbers, over all inputs. ",
         "A step is one code of its result. ",
         proofsWith("unchecked") > 0 && "A table can be proved only while compiling, so see that report."),
    table(data.proofs, [nameColumn("Node"), opColumn, result], result),
  ];
}

function floatSection() {
  const columns = [nameColumn("Node"), opColumn, {title: "Reason", key: (item) => item.reason, style: "wide"}];
  return [
    data.float_ops.length === 0
      ? html("p", {}, "None, apart from any conversion of an input or an output.")
      : [html("p", {}, "These run on the host."), table(data.float_ops, columns)],
    data.rescales?.length > 0 && [html("h3", {}, "In integers after a change of scale"), table(data.rescales, columns)],
  ];
}
