// ONNX's own random ops.
#include <quantiler/ir/formats/onnx/export/exporters.h>
#include <quantiler/ir/formats/onnx/stream_note.h>
#include <quantiler/ir/formats/onnx/wire.h>
#include <quantiler/ir/ops/random/draws.h>

namespace quantiler::onnx {
namespace {

constexpr int64_t first_opset_with_bf16_draws = 22;

Attributes stream_attributes(const Stream& stream, bool has_integer_seed = false) {
  std::string note;
  if (stream.id != 0) append_field(note, NodeField::doc_string, stream_note(stream));
  Attributes attributes(std::move(note));
  if (std::isnan(stream.seed)) return attributes;
  if (!has_integer_seed) return attributes.real("seed", stream.seed);
  return attributes.integer("seed", Tensor::from_reals(DType::i64, {}, {stream.seed}).integer(0));
}

void require_types(NodeExport& node) {
  const bool takes_bf16 = node.input_count() > 0 && node.input_type(0).dtype() == DType::bf16;
  if (takes_bf16 || node.result_type().dtype() == DType::bf16) node.require_opset(first_opset_with_bf16_draws);
}

void export_real_draw(NodeExport& node, std::string_view plain, std::string_view like, Attributes attributes) {
  const auto& op = node.op<RealDraw>();
  require_types(node);
  attributes.dtype("dtype", op.dtype);
  if (node.input_count() > 0) {
    node.emit(like, node.inputs(), attributes);
    return;
  }
  node.emit(plain, {}, attributes.integers_even_if_empty("shape", op.shape));
}

void export_uniform(NodeExport& node) {
  const auto& op = node.op<RandomUniform>();
  export_real_draw(node, "RandomUniform", "RandomUniformLike",
                   stream_attributes(op.stream).real("low", op.low).real("high", op.high));
}

void export_normal(NodeExport& node) {
  const auto& op = node.op<RandomNormal>();
  export_real_draw(node, "RandomNormal", "RandomNormalLike",
                   stream_attributes(op.stream).real("mean", op.mean).real("scale", op.scale));
}

void export_bernoulli(NodeExport& node) {
  const auto& op = node.op<Bernoulli>();
  node.require_opset(15);
  if (node.input_type(0).dtype() == DType::bf16) node.require_opset(first_opset_with_bf16_draws);
  node.emit("Bernoulli", node.inputs(), stream_attributes(op.stream).dtype("dtype", op.dtype));
}

void export_multinomial(NodeExport& node) {
  const auto& op = node.op<Multinomial>();
  require_types(node);
  node.emit("Multinomial", node.inputs(),
            stream_attributes(op.stream).integer("sample_size", op.sample_size).dtype("dtype", op.dtype));
}

void export_dropout(NodeExport& node) {
  node.require_opset(node.input_type(0).dtype() == DType::bf16 ? 13 : 12);
  node.emit("Dropout", {node.input(0), node.input(1), node.add_scalar(DType::boolean, 1)},
            stream_attributes(node.op<Dropout>().stream, true));
}

}  // namespace

void add_draw_exporters(Exporters& table) {
  table.add(RandomUniform::id, export_uniform);
  table.add(RandomNormal::id, export_normal);
  table.add(Bernoulli::id, export_bernoulli);
  table.add(Multinomial::id, export_multinomial);
  table.add(Dropout::id, export_dropout);
}

}  // namespace quantiler::onnx
