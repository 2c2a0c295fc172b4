#include <quantiler/ir/formats/onnx/export/forms.h>
#include <quantiler/ir/ops/dynamic_quantization.h>

namespace quantiler::onnx {
namespace {

/// The inputs and the attributes that QuantizeLinear and DequantizeLinear share. Both compute in f32 here.
Name add_dynamic_linear(NodeExport& node, std::string_view op_type, Name x, const TensorAffineType& form) {
  node.require_opset(least_opset(form));
  const TensorType& scale_type = node.input_type(1);
  Name scale = node.add_cast(node.input(1), scale_type.dtype(), DType::f32);
  if (!form.axis() && scale_type.rank() > 0) scale = node.add_reshape(scale, {});

  // ONNX wants a zero point for each scale, and takes the codes' type from it.
  Name zero_point = form.zero_point_value() ? node.input(2) : node.add_scalar(form.storage(), 0);
  const TensorType zero_type = form.zero_point_value() ? node.input_type(2) : TensorType(form.storage(), {});
  if (!zero_type.is_ranked() || zero_type.dims() != (form.axis() ? scale_type.dims() : Dims())) {
    // Not every runtime moves narrow integers, so they are spread as i32.
    Name wide = node.add_cast(zero_point, form.storage(), DType::i32);
    if (zero_type.is_static() && zero_type.size() == 1) wide = node.add_reshape(wide, {});
    zero_point = node.add_cast(node.add("Expand", {wide, node.add("Shape", {scale})}), DType::i32, form.storage());
  }

  Attributes attributes;
  if (form.axis()) attributes.integer("axis", *form.axis());
  if (form.block() > 0) attributes.integer("block_size", form.block());
  return node.add(op_type, {x, scale, zero_point}, attributes);
}

void export_dynamic_quantize(NodeExport& node) {
  const auto& op = node.op<QuantizeDynamic>();
  if (bit_width(op.to) > 16) fail("ONNX cannot quantize to {}; use at most 16 bits", to_string(op.to));
  const TensorAffineType form = op.layout.dynamic_type(node.graph().operands(node.value()), op.to);
  const Name x = node.add_cast(node.input(0), node.input_type(0).dtype(), DType::f32);
  node.set_output(add_dynamic_linear(node, "QuantizeLinear", x, form));
}

void export_dynamic_dequantize(NodeExport& node) {
  const auto& op = node.op<DequantizeDynamic>();
  const DType storage = node.input_type(0).dtype();
  if (bit_width(storage) > 16 && storage != DType::i32) {
    fail("ONNX cannot dequantize {}; use i32, or at most 16 bits", to_string(storage));
  }
  const TensorAffineType form = op.layout.dynamic_type(node.graph().operands(node.value()), storage);
  node.set_output(node.add_cast(add_dynamic_linear(node, "DequantizeLinear", node.input(0), form), DType::f32, op.to));
}

}  // namespace

void add_dynamic_quantization_exporters(Exporters& table) {
  table.add(QuantizeDynamic::id, export_dynamic_quantize);
  table.add(DequantizeDynamic::id, export_dynamic_dequantize);
}

}  // namespace quantiler::onnx
