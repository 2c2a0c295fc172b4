#include <quantiler/analysis/real_values.h>
#include <quantiler/ir/formats/onnx/integer/expand.h>
#include <quantiler/ir/formats/onnx/standard_model.h>
#include <quantiler/ir/formats/onnx/write.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/random/random_codes.h>
#include <quantiler/ir/ops/random/stream_op.h>
#include <quantiler/rewrite/apply_rules.h>
#include <quantiler/rewrite/qdq/to_qdq.h>
#include <quantiler/rewrite/random/expand_draws.h>
#include <quantiler/tools/driver/internal/onnx_export.h>

#include <set>

namespace quantiler::driver {
namespace {

using Notes = std::vector<std::string>;
using NodeTest = bool (*)(const Graph&, Value);

/// Names the source ops of the nodes that pass a test, if there are any.
void add_note(Notes& notes, const Graph& graph, NodeTest test, std::string_view text) {
  std::set<std::string> ops;
  for (const Value value : graph.values()) {
    if (!test(graph, value)) continue;
    const std::string& source_op = graph[value].location.place().op;
    ops.emplace(source_op.empty() ? graph.op(value).name() : source_op);
  }
  std::string list;
  for (const std::string& op : ops) list += (list.empty() ? "" : ", ") + op;
  if (!ops.empty()) notes.push_back(fmt::format("{}: {}", text, list));
}

bool is_draw(const Graph& graph, Value value) { return graph.op_as<StreamOp>(value) != nullptr; }

bool is_float_op(const Graph& graph, Value value) {
  const Op& op = graph.op(value);
  return is_float_tensor(graph, value) && op.role() != Role::leaf && op.as<Dequantize>() == nullptr;
}

bool is_integer_step(const Graph& graph, Value value) {
  if (graph[value].type.is_tuple() || !is_integer(graph.type(value).dtype()) || is_draw(graph, value)) return false;
  const Op& op = graph.op(value);
  return op.role() != Role::leaf && !op.only_copies() && !is_alias(op) && op.as<Quantize>() == nullptr;
}

bool gives_16_bits(const Graph& graph, Value value) {
  if (graph.op_as<Quantize>(value) == nullptr || bit_width(graph.type(value).dtype()) != 16) return false;
  const Op& producer = graph.op(graph.operand(value, 0));
  return !producer.only_copies() && producer.role() != Role::leaf;
}

/// Codes whose state is an input have no op even in our own domain.
void expect_no_random_codes(const Graph& graph) {
  for (const Value value : graph.values()) {
    if (!graph.op_as<RandomCodes>(value)) continue;
    fail("{}: no ONNX op draws codes from a state that is an input; a constant state would work, or an export to C",
         describe(graph, value));
  }
}

Graph integer_form(Graph graph, Notes& notes) {
  for (const Value value : graph.values()) {
    if (!differs_by_run(graph, value)) continue;
    fail(
        "{}: it draws anew in each run, and no ONNX op gives the same bits; the form qdq (--form qdq) would work, or "
        "compiling with fixed or folded draws (--random fixed)",
        describe(graph, value));
  }
  graph = apply_rules(std::move(graph), edge_rules());
  add_note(notes, graph, is_float_op, "In float, as in the program, so the last bits may differ");
  return graph;
}

Graph qdq_form(Graph graph, Notes& notes) {
  add_note(notes, graph, differs_by_run, "Drawn by the runtime, with the same distribution but other values");
  graph = to_qdq(with_onnx_draws(std::move(graph)));
  add_note(notes, graph, is_integer_step, "As integer ops, which runtimes do not fuse");
  add_note(notes, graph, gives_16_bits, "With 16-bit results, which many runtimes compute in float");
  return graph;
}

}  // namespace

Exported export_onnx(const Graph& graph, const std::string& file_name, std::string_view form) {
  if (!form.empty() && form != "qdq" && form != "integer")
    fail("there is no form '{}'; qdq and integer would work", form);
  Notes notes;
  const Graph restated = (form == "integer" ? integer_form : qdq_form)(fold_draws(graph), notes);
  expect_no_random_codes(restated);
  add_note(notes, restated, is_draw, "In the domain ai.quantiler, which other runtimes lack");
  const Graph standard = onnx::without_source_dialect(onnx::expand_integer_ops(restated));
  return {.files = {{file_name, onnx_bytes(standard)}}, .notes = std::move(notes)};
}

}  // namespace quantiler::driver
