#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/ops/dynamic_quantization.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/reduce.h>

#include <cmath>

namespace quantiler::onnx {
namespace {

std::vector<float> checked_scales(const Tensor& tensor, const std::string& name) {
  if (!is_float(tensor.dtype())) fail("the scale '{}' is {}, but must be a float", name, to_string(tensor.dtype()));
  if (tensor.size() == 0) unsupported("the scale '{}' is empty", name);
  std::vector<float> scales(tensor.size());
  for (int64_t index = 0; index < tensor.size(); ++index) {
    scales[index] = static_cast<float>(tensor.real(index));
    if (scales[index] == 0 || !std::isfinite(scales[index])) {
      fail("the scale '{}' is {}{}, but must be finite and not zero", name, scales[index],
           tensor.size() > 1 ? fmt::format(" at index {}", index) : "");
    }
  }
  return scales;
}

TensorAffineType linear_affine(NodeImport& node, DType storage) {
  return affine_input(node, 1, storage, node.input_type(0).rank(), node.integer("axis", 1),
                      node.integer("block_size", 0));
}

bool has_known_parameters(NodeImport& node) {
  return node.known_input(1) && (!node.has_input(2) || node.known_input(2));
}

ParameterLayout parameter_layout(NodeImport& node) { return {node.integer("axis", 1), node.integer("block_size", 0)}; }

void import_quantize(NodeImport& node) {
  node.ignore("saturate");  // It concerns only the 8-bit floats.
  if (node.dtype("precision", DType::f32) != DType::f32) unsupported("it can divide only in f32");
  const DType storage = node.dtype("output_dtype", node.has_input(2) ? node.input_type(2).dtype() : DType::u8);
  node.promise_type(node.input_type(0).with_dtype(storage));
  const auto reals = [&] {
    const Value x = node.input(0);
    return is_float(node.type(x).dtype()) ? x : cast_to(node, DType::f32, x);
  };
  if (has_known_parameters(node)) {
    const Quantize quantize(linear_affine(node, storage));
    return node.emit(quantize, {reals()});
  }
  Values operands = node.inputs();
  operands[0] = reals();
  node.emit(QuantizeDynamic(storage, parameter_layout(node)), operands);
}

void import_dequantize(NodeImport& node) {
  const Dequantize dequantize(node.dtype("output_dtype", node.input_type(1).dtype()));
  node.promise_type(node.input_type(0).with_dtype(dequantize.to));
  if (!has_known_parameters(node)) {
    return node.emit(DequantizeDynamic(dequantize.to, parameter_layout(node)), node.inputs());
  }
  node.emit(dequantize, {node.input_as(0, linear_affine(node, node.input_type(0).dtype()))});
}

// The codes' type refers to the other two outputs, so those are computed first, by plain arithmetic.
void import_dynamic_quantize(NodeImport& node) {
  const Value x = node.input(0);
  const auto bound = [&](ReduceKind kind, BinaryKind with_zero) {
    Reduce reduce(kind, axis_range(0, node.type(x).rank()));
    reduce.keep_dims = false;
    return add_binary(node, with_zero, node.add(reduce, {x}), 0.0);
  };
  const Value low = bound(ReduceKind::min, BinaryKind::minimum);
  const Value width = add_binary(node, BinaryKind::sub, bound(ReduceKind::max, BinaryKind::maximum), low);
  const Value is_empty = add_binary(node, BinaryKind::equal, width, 0.0);
  const Value scale = node.add(
      Select(), {is_empty, node.add_scalar(node.type(x).dtype(), 1), add_binary(node, BinaryKind::div, width, 255.0)});
  const Value steps = add_binary(node, BinaryKind::div, add_unary(node, UnaryKind::neg, low), scale);
  const Value zero_point =
      cast_to(node, DType::u8, node.add(Clip({0, 255}), {add_unary(node, UnaryKind::round, steps)}));
  node.set_output(0, node.add(QuantizeDynamic(DType::u8), {x, scale, zero_point}));
  node.set_output(1, scale);
  node.set_output(2, zero_point);
}

}  // namespace

TensorAffineType affine_input(NodeImport& node, size_t scale, DType storage, int rank, std::optional<int64_t> axis,
                              int64_t block) {
  if (!is_integer(storage) || bit_width(storage) > 32) unsupported("{} cannot hold codes", to_string(storage));
  const Tensor scale_tensor = node.constant_input(scale);
  std::vector<float> scales = checked_scales(scale_tensor, node.input_name(scale));
  Ints zero_points{0};
  if (node.has_input(scale + 1)) {
    if (node.input_type(scale + 1).dtype() != storage) {
      fail("the zero point '{}' is {}, but the codes are {}", node.input_name(scale + 1),
           to_string(node.input_type(scale + 1).dtype()), to_string(storage));
    }
    zero_points = node.integers_input(scale + 1);
  }
  if (scales.size() == 1 && zero_points.size() == 1)
    return TensorAffineType::per_tensor(storage, scales[0], zero_points[0]);

  if (!axis) unsupported("'{}' and its zero point must hold one value each", node.input_name(scale));
  if (scales.size() == 1 && !zero_points.empty()) scales.resize(zero_points.size(), float{scales[0]});
  if (zero_points.size() != 1 && zero_points.size() != scales.size()) {
    fail("'{}' has {} scales, but '{}' has {} zero points", node.input_name(scale), scales.size(),
         node.input_name(scale + 1), zero_points.size());
  }
  const int along = normalize_axis(*axis, rank);
  if (block != 0) {
    return TensorAffineType::blocked(storage, std::move(scales), std::move(zero_points), along, block,
                                     scale_tensor.shape());
  }
  if (scale_tensor.rank() > 1 && (scale_tensor.rank() != rank || scale_tensor.shape()[along] != scale_tensor.size())) {
    unsupported("the scales '{}' must vary along axis {} alone", node.input_name(scale), along);
  }
  return TensorAffineType::per_axis(storage, std::move(scales), std::move(zero_points), along);
}

void add_quantization_importers(Importers& table) {
  table.add("DequantizeLinear", import_dequantize);
  table.add("DynamicQuantizeLinear", import_dynamic_quantize);
  table.add("QuantizeLinear", import_quantize);
  table.add(microsoft_domain, "DequantizeLinear", import_dequantize);
  table.add(microsoft_domain, "QuantizeLinear", import_quantize);
}

}  // namespace quantiler::onnx
