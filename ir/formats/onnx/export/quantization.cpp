#include <quantiler/ir/formats/onnx/export/forms.h>
#include <quantiler/ir/ops/quantization.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

/// QuantizeLinear or DequantizeLinear, between codes and reals of this dtype.
Name add_linear(NodeExport& node, std::string_view op_type, Name x, Value codes, DType reals) {
  const TensorAffineType& type = node.graph().type(codes).affine().value();
  // ONNX Runtime's own pair took more types sooner, and a source that used it keeps it.
  const bool is_microsoft = node.opset() < least_opset(type) && type.block() == 0 && node.source_op() == op_type &&
                            node.source_imports(microsoft_domain) && least_opset(type) > 13;
  if (!is_microsoft) node.require_opset(least_opset(type));
  Attributes attributes;
  if (type.axis()) attributes.integer("axis", *type.axis());
  if (type.block() != 0) attributes.integer("block_size", type.block());
  const Name result = node.fresh_name();
  node.add(is_microsoft ? microsoft_domain : "", op_type,
           {x, add_scale(node, type, reals), add_zero_point(node, codes)}, {result}, attributes);
  return result;
}

/// ONNX gives the scale the dtype of the reals, so a narrow float serves only if it holds every scale.
DType linear_dtype(const NodeExport& node, const TensorAffineType& type, DType reals) {
  if (node.opset() < 19 || bit_width(reals) != 16) return DType::f32;
  const std::vector<double> scales(type.scales().begin(), type.scales().end());
  return Tensor::from_reals(reals, type.grid(), scales).reals() == scales ? reals : DType::f32;
}

/// The parameters of a type that neither op takes, shaped to broadcast against its tensor.
template <typename Number>
Name add_broadcast_parameters(NodeExport& node, const TensorAffineType& type, DType dtype,
                              const std::vector<Number>& values) {
  if (type.block() != 0)
    fail("ONNX has no blocked quantization to {}; use 16 bits or fewer", to_string(type.storage()));
  Shape shape = type.grid();
  if (type.axis()) shape.resize(node.result_type().rank() - *type.axis(), 1);
  return node.add_constant(Tensor::from_reals(dtype, shape, {values.begin(), values.end()}));
}

/// The sum is formed in f64, which holds every 32-bit code.
Name add_wide_quantize(NodeExport& node, Name x, const TensorAffineType& type) {
  node.require_opset(11);
  const Name steps =
      node.add("Round", {node.add("Div", {x, add_broadcast_parameters(node, type, DType::f32, type.scales())})});
  Name codes = node.add_cast(steps, DType::f32, DType::f64);
  codes = node.add("Add", {codes, add_broadcast_parameters(node, type, DType::f64, type.zero_points())});
  codes = node.add("Max", {codes, node.add_scalar(DType::f64, static_cast<double>(lowest(type.storage())))});
  codes = node.add("Min", {codes, node.add_scalar(DType::f64, static_cast<double>(highest(type.storage())))});
  return node.add_cast(codes, DType::f64, type.storage());
}

Name add_wide_dequantize(NodeExport& node, Name x, const TensorAffineType& type) {
  Name steps = node.add_cast(x, type.storage(), DType::i64);
  steps = node.add("Sub", {steps, add_broadcast_parameters(node, type, DType::i64, type.zero_points())});
  return node.add("Mul", {node.add_cast(steps, DType::i64, DType::f32),
                          add_broadcast_parameters(node, type, DType::f32, type.scales())});
}

/// ONNX rounds ties to even, so reals whose ties go away from zero are first moved onto their steps.
Name add_snapped(NodeExport& node, Name x, const TensorAffineType& type) {
  if (bit_width(type.storage()) > 16) fail("ONNX rounds ties to even; ties=away works on 16 bits or fewer");
  node.require_opset(9);
  const Name scales = add_broadcast_parameters(node, type, DType::f32, type.scales());
  const Name steps = node.add("Div", {x, scales});
  const Name under_a_half = node.add_scalar(DType::f32, std::nextafter(0.5F, 0.0F));
  const Name magnitude = node.add("Floor", {node.add("Add", {node.add("Abs", {steps}), under_a_half})});
  return node.add("Mul", {node.add("Mul", {node.add("Sign", {steps}), magnitude}), scales});
}

void export_quantize(NodeExport& node) {
  const TensorAffineType& type = node.op<Quantize>().to;
  const bool is_wide = bit_width(type.storage()) > 16;
  const DType given = node.input_type(0).dtype();
  const bool ties_go_away = node.op<Quantize>().ties == Ties::away;
  const DType reals = is_wide || ties_go_away ? DType::f32 : linear_dtype(node, type, given);
  Name x = node.add_cast(node.input(0), given, reals);
  if (ties_go_away) x = add_snapped(node, x, type);
  node.set_output(is_wide ? add_wide_quantize(node, x, type)
                          : add_linear(node, "QuantizeLinear", x, node.value(), reals));
}

void export_dequantize(NodeExport& node) {
  const TensorAffineType& type = node.input_type(0).affine().value();
  if (type.is_dynamic()) fail("its scale is known only at run time; use dequantize_dynamic");
  const bool is_bias = type.storage() == DType::i32 && type.has_one_zero_point() && type.zero_point() == 0;
  const bool is_wide = bit_width(type.storage()) > 16 && !is_bias;
  const DType wanted = node.op<Dequantize>().to;
  const DType reals = is_wide ? DType::f32 : linear_dtype(node, type, wanted);
  const Name x = node.input(0);
  const Name result =
      is_wide ? add_wide_dequantize(node, x, type) : add_linear(node, "DequantizeLinear", x, node.operand(0), reals);
  node.set_output(node.add_cast(result, reals, wanted));
}

}  // namespace

void add_quantization_exporters(Exporters& table) {
  table.add(Quantize::id, export_quantize);
  table.add(Dequantize::id, export_dequantize);
  table.add(Retype::id, [](NodeExport& node) { node.set_output(node.input(0)); });
}

}  // namespace quantiler::onnx
