// Integer products of bytes less their zero points, as ConvInteger and MatMulInteger.
#include <quantiler/ir/formats/onnx/export/exporters.h>
#include <quantiler/ir/formats/onnx/export/forms.h>
#include <quantiler/ir/ops/contraction.h>
#include <quantiler/ir/ops/elementwise.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

/// One of `codes` and `stored` is set. The zero point is `zero_point` if that is set, and otherwise `offset`.
struct ByteOperand {
  DType dtype = DType::u8;
  std::optional<Value> codes;
  Tensor stored;
  std::optional<Value> zero_point;
  int64_t offset = 0;
};

/// The 8-bit value that this one is, or is cast from.
std::optional<Value> byte_source(const Graph& graph, Value value) {
  if (graph.op_as<Cast>(value) && graph.type(value).dtype() == DType::i32) value = graph.operand(value, 0);
  const DType dtype = graph.type(value).dtype();
  return dtype == DType::i8 || dtype == DType::u8 ? std::optional(value) : std::nullopt;
}

std::optional<ByteOperand> constant_bytes(const Tensor& constant, DType dtype) {
  Ints values = constant.integers();
  if (values.empty()) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(values);
  if (least < -UINT8_MAX || most > UINT8_MAX + std::min<int64_t>(least, 0)) return std::nullopt;
  const int64_t offset =
      least >= lowest(dtype) && most <= highest(dtype) ? 0 : lowest(dtype) - std::min<int64_t>(least, 0);
  for (int64_t& value : values) value += offset;
  return ByteOperand{
      .dtype = dtype, .stored = Tensor::from_integers(dtype, constant.shape(), values), .offset = offset};
}

/// A constant gets the dtype `like`.
std::optional<ByteOperand> as_bytes(const Graph& graph, Value value, DType like) {
  if (const auto codes = byte_source(graph, value)) return ByteOperand{graph.type(*codes).dtype(), codes};
  if (graph.type(value).dtype() != DType::i32) return std::nullopt;
  if (const Tensor* constant = graph.constant(value)) return constant_bytes(*constant, like);
  if (graph.op(value).name() != "sub") return std::nullopt;
  const std::optional<Value> codes = byte_source(graph, graph.operand(value, 0));
  const Value subtracted = graph.operand(value, 1);
  if (!codes || !graph.type(subtracted).is_static() || graph.type(subtracted).size() != 1) return std::nullopt;
  if (!graph.type(value).is_ranked() || graph.type(*codes).rank() != graph.type(value).rank()) return std::nullopt;
  ByteOperand bytes{graph.type(*codes).dtype(), codes};
  if (const Tensor* constant = graph.constant(subtracted)) {
    bytes.offset = constant->integer(0);
    if (bytes.offset < lowest(bytes.dtype) || bytes.offset > highest(bytes.dtype)) return std::nullopt;
    return bytes;
  }
  bytes.zero_point = byte_source(graph, subtracted);
  if (!bytes.zero_point || graph.type(*bytes.zero_point).dtype() != bytes.dtype) return std::nullopt;
  return bytes;
}

Name zero_point_of(NodeExport& node, const ByteOperand& bytes) {
  if (!bytes.zero_point) return node.add_scalar(bytes.dtype, static_cast<double>(bytes.offset));
  const Name name = node.name_of(*bytes.zero_point);
  return node.graph().type(*bytes.zero_point).rank() == 0 ? name : node.add_reshape(name, {});
}

bool export_byte_product(NodeExport& node) {
  const auto* conv = node.graph().op_as<Conv>(node.value());
  if (conv ? conv->layout != Layout::channels_first : node.op<MatMul>().transpose_b) return false;
  const bool is_centred = node.input_type(0).dtype() == DType::i32 || node.input_type(1).dtype() == DType::i32;
  if (!is_centred || node.input_count() != 2 || node.op<TypedContraction>().types != ContractionTypes()) return false;
  const std::optional<ByteOperand> a = as_bytes(node.graph(), node.operand(0), DType::u8);
  const std::optional<ByteOperand> b = as_bytes(node.graph(), node.operand(1), a ? a->dtype : DType::u8);
  if (!a || !b || node.result_type().dtype() != DType::i32) return false;
  node.require_opset(10);
  const auto codes_of = [&](const ByteOperand& x) {
    return x.codes ? node.name_of(*x.codes) : node.add_constant(x.stored);
  };
  node.emit(conv ? "ConvInteger" : "MatMulInteger",
            {codes_of(*a), codes_of(*b), zero_point_of(node, *a), zero_point_of(node, *b)},
            conv ? conv_attributes(*conv, node.input_type(1)) : Attributes());
  return true;
}

}  // namespace

void add_byte_product_exporters(Exporters& table) {
  table.add_special(Conv::id, export_byte_product);
  table.add_special(MatMul::id, export_byte_product);
}

}  // namespace quantiler::onnx
