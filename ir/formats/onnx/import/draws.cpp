// ONNX's own random ops.
#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/formats/onnx/stream_note.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/random/draws.h>

namespace quantiler::onnx {
namespace {

Stream read_stream(NodeImport& node, bool has_integer_seed = false) {
  Stream stream = parse_stream_note(node.doc_string());
  if (node.has("seed")) stream.seed = has_integer_seed ? static_cast<double>(node.integer("seed")) : node.real("seed");
  return stream;
}

// A bad attribute is an error, where `emit` alone would keep the node as an opaque one.
template <typename T>
void emit_real_draw(NodeImport& node, T op, bool is_like) {
  op.stream = read_stream(node);
  op.dtype = node.dtype("dtype", is_like ? node.input_type(0).dtype() : DType::f32);
  if (!is_like && !node.has("shape")) fail("the attribute shape is missing");
  if (!is_like) op.shape = node.integers("shape");
  op.type({Graph(), {}});
  node.emit(op, is_like ? Values{node.input(0)} : Values{});
}

void import_uniform(NodeImport& node, bool is_like) {
  RandomUniform op;
  op.low = node.real("low", 0);
  op.high = node.real("high", 1);
  emit_real_draw(node, op, is_like);
}

void import_normal(NodeImport& node, bool is_like) {
  RandomNormal op;
  op.mean = node.real("mean", 0);
  op.scale = node.real("scale", 1);
  emit_real_draw(node, op, is_like);
}

void import_bernoulli(NodeImport& node) {
  Bernoulli op;
  op.stream = read_stream(node);
  op.dtype = node.dtype("dtype", node.input_type(0).dtype());
  node.emit(op, {node.input(0)});
}

void import_multinomial(NodeImport& node) {
  Multinomial op;
  op.stream = read_stream(node);
  op.sample_size = node.integer("sample_size", op.sample_size);
  op.dtype = node.dtype("dtype", op.dtype);
  node.emit(op, {node.input(0)});
}

void import_idle_dropout(NodeImport& node) {
  node.ignore("ratio");
  node.ignore("seed");
  if (node.wants_output(1)) {
    const Broadcast mask(static_extents(node.input_type(0).dims()));
    const DType dtype = node.opset() < 10 ? node.input_type(0).dtype() : DType::boolean;
    node.set_output(1, node.add(mask, {node.add_scalar(dtype, 1)}));
  }
  node.emit_input(0);
}

void import_dropout(NodeImport& node) {
  const auto is_zero = [&](size_t input) {
    return node.has_input(input) && node.known_input(input) && node.scalar_input(input) == 0;
  };
  if (!node.has_input(2) || is_zero(2) || is_zero(1)) {
    import_idle_dropout(node);
    return;
  }
  Value ratio = node.has_input(1) ? node.input(1) : node.add_scalar(DType::f32, 0.5);
  if (!node.known_input(2)) {
    // Outside training nothing is dropped, as with a ratio of 0.
    ratio = node.add(Select(), {node.input(2), ratio, node.add_scalar(node.type(ratio).dtype(), 0)});
  }
  Dropout op;
  op.stream = read_stream(node, true);
  node.emit(op, {node.input(0), ratio});
}

}  // namespace

void add_draw_importers(Importers& table) {
  table.add("RandomUniform", [](NodeImport& node) { import_uniform(node, false); });
  table.add("RandomUniformLike", [](NodeImport& node) { import_uniform(node, true); });
  table.add("RandomNormal", [](NodeImport& node) { import_normal(node, false); });
  table.add("RandomNormalLike", [](NodeImport& node) { import_normal(node, true); });
  table.add("Bernoulli", import_bernoulli);
  table.add("Multinomial", import_multinomial);
  table.add("Dropout", import_dropout);
}

}  // namespace quantiler::onnx
