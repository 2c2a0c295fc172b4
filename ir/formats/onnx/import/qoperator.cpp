// The ops that act on codes. Each becomes the float op that it stands for, between dequantize and quantize,
// except ConvInteger and MatMulInteger, which stay integer.
#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/ops/contraction.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/view.h>

namespace quantiler::onnx {
namespace {

/// Input `index`, by the scale and the zero point that follow it.
Value dequantized(NodeImport& node, size_t index, std::optional<int64_t> axis = std::nullopt) {
  const TensorType& codes = node.input_type(index);
  const TensorAffineType affine = affine_input(node, index + 1, codes.dtype(), codes.rank(), axis);
  return node.add(Dequantize(), {node.input_as(index, affine)});
}

const TensorAffineType& affine_behind(const NodeImport& node, Value dequantize) {
  return *node.type(node.operand(dequantize, 0)).affine();
}

/// A bias counts in steps of the product of the two operands' scales.
Value dequantized_bias(NodeImport& node, size_t index, Value x, Value weights, float factor = 1) {
  std::vector<float> scales = affine_behind(node, weights).scales();
  for (float& scale : scales) scale *= factor * affine_behind(node, x).scale();
  const TensorType& bias = node.input_type(index);
  if (scales.size() > 1 && (bias.rank() == 0 || bias.dim(-1) != Dim(std::ssize(scales)))) {
    unsupported("the bias '{}' must have an entry for each scale of the weights", node.input_name(index));
  }
  const TensorAffineType affine =
      scales.size() == 1 ? TensorAffineType::per_tensor(bias.dtype(), scales[0])
                         : TensorAffineType::per_axis(bias.dtype(), std::move(scales), {0}, bias.rank() - 1);
  return node.add(Dequantize(), {node.input_as(index, affine)});
}

/// With no zero point, the result has the dtype of input `like`.
void emit_quantized(NodeImport& node, Value reals, size_t scale, size_t like = 0) {
  const DType storage = node.input_type(node.has_input(scale + 1) ? scale + 1 : like).dtype();
  node.emit(Quantize(affine_input(node, scale, storage, node.type(reals).rank(), std::nullopt)), {reals});
}

void import_qlinear_conv(NodeImport& node) {
  Values operands{dequantized(node, 0), dequantized(node, 3, 0)};
  if (node.has_input(8)) operands.push_back(dequantized_bias(node, 8, operands[0], operands[1]));
  emit_quantized(node, add_conv(node, std::move(operands)), 6);
}

void import_qlinear_matmul(NodeImport& node) {
  emit_quantized(node, node.add(MatMul(), {dequantized(node, 0, -2), dequantized(node, 3, -1)}), 6);
}

// The bias joins the integer sum, so alpha scales it too.
void import_qgemm(NodeImport& node) {
  const Value a = dequantized(node, 0);
  const Value b = dequantized(node, 3, node.flag("transB") ? 0 : 1);
  std::optional<Value> bias;
  if (node.has_input(6)) bias = dequantized_bias(node, 6, a, b, node.real("alpha", 1));
  const Value result = add_gemm(node, a, b, bias);
  node.has_input(7) ? emit_quantized(node, result, 7) : node.set_output(0, result);
}

auto qlinear_binary(BinaryKind kind) {
  return [kind](NodeImport& node) {
    emit_quantized(node, node.add(Binary(kind), {dequantized(node, 0), dequantized(node, 3)}), 6);
  };
}

auto qlinear_unary(Value (*add_op)(NodeImport&, Value)) {
  return [add_op](NodeImport& node) { emit_quantized(node, add_op(node, dequantized(node, 0)), 3); };
}

Layout layout_of(NodeImport& node) {
  return node.flag("channels_last") ? Layout::channels_last : Layout::channels_first;
}

void import_qlinear_concat(NodeImport& node) {
  Values operands;
  for (size_t index = 2; index < node.input_count(); index += 3) operands.push_back(dequantized(node, index));
  const Concat concat(normalize_axis(node.integer("axis"), node.input_type(2).rank()));
  emit_quantized(node, node.add(concat, std::move(operands)), 0, 2);
}

void import_qlinear_where(NodeImport& node) {
  emit_quantized(node, node.add(Select(), {node.input(0), dequantized(node, 1), dequantized(node, 4)}), 7, 1);
}

/// Input `index` less its zero point, which may be known only at run time. A list of them lies along the axis that has
/// `trailing_axes` others after it.
Value centered(NodeImport& node, size_t index, int trailing_axes) {
  if (!node.has_input(index + 2)) return node.input(index);
  const std::optional<Tensor> known = node.known_input(index + 2);
  if (known && *known == Tensor(known->dtype(), known->shape())) return node.input(index);
  const Value codes = cast_to(node, DType::i32, node.input(index));
  Value zero_point = cast_to(node, DType::i32, node.input(index + 2));
  if (node.type(zero_point).rank() == 1 && trailing_axes > 0) {
    zero_point = node.add(Unsqueeze(axis_range(1, 1 + trailing_axes)), {zero_point});
  }
  return add_binary(node, BinaryKind::sub, codes, zero_point);
}

/// Two tensors of bytes, or else two of i32. Either pair sums in i32.
Values centered_pair(NodeImport& node, int first_trailing_axes, int second_trailing_axes) {
  Values pair{centered(node, 0, first_trailing_axes), centered(node, 1, second_trailing_axes)};
  if (node.type(pair[0]).dtype() != DType::i32 && node.type(pair[1]).dtype() != DType::i32) return pair;
  return {cast_to(node, DType::i32, pair[0]), cast_to(node, DType::i32, pair[1])};
}

void import_conv_integer(NodeImport& node) {
  const TensorType& weights = node.input_type(1);
  if (weights.rank() < 3) fail("its weights {} have no spatial axes", to_string(weights));
  node.set_output(0, add_conv(node, centered_pair(node, 0, weights.rank() - 1)));
}

void import_matmul_integer(NodeImport& node) {
  node.emit(MatMul(), centered_pair(node, node.input_type(0).rank() > 1 ? 1 : 0, 0));
}

}  // namespace

void add_qoperator_importers(Importers& table) {
  table.add("ConvInteger", import_conv_integer);
  table.add("MatMulInteger", import_matmul_integer);
  table.add("QLinearConv", import_qlinear_conv);
  table.add("QLinearMatMul", import_qlinear_matmul);

  table.add(microsoft_domain, "QGemm", import_qgemm);
  table.add(microsoft_domain, "QLinearAdd", qlinear_binary(BinaryKind::add));
  table.add(microsoft_domain, "QLinearMul", qlinear_binary(BinaryKind::mul));
  table.add(microsoft_domain, "QLinearConcat", import_qlinear_concat);
  table.add(microsoft_domain, "QLinearWhere", import_qlinear_where);
  table.add(microsoft_domain, "QLinearSigmoid",
            qlinear_unary([](NodeImport& node, Value x) { return add_unary(node, UnaryKind::sigmoid, x); }));
  table.add(microsoft_domain, "QLinearLeakyRelu", qlinear_unary([](NodeImport& node, Value x) {
              return node.add(Unary(UnaryKind::leaky_relu, node.real("alpha", 0.01F)), {x});
            }));
  table.add(microsoft_domain, "QLinearSoftmax", qlinear_unary([](NodeImport& node, Value x) {
              return add_softmax(node, node.integer("opset"), node.integer("axis", -1), false, x);
            }));
  table.add(microsoft_domain, "QLinearAveragePool", qlinear_unary([](NodeImport& node, Value x) {
              return add_pool(node, PoolKind::average, layout_of(node), x);
            }));
  table.add(microsoft_domain, "QLinearGlobalAveragePool", qlinear_unary([](NodeImport& node, Value x) {
              return add_global_pool(node, PoolKind::average, layout_of(node), x);
            }));
}

}  // namespace quantiler::onnx
