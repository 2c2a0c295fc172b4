// The fused ops that ONNX Runtime's optimizers leave in a model. Each becomes the ops that it was fused from.
#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/ops/contraction.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/normalize.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/structure.h>

#include <algorithm>
#include <cmath>

namespace quantiler::onnx {
namespace {

Value plus_input(NodeImport& node, Value x, size_t index) {
  return node.has_input(index) ? add_binary(node, BinaryKind::add, x, node.input(index)) : x;
}

auto biased_activation(UnaryKind kind) {
  return [kind](NodeImport& node) { node.emit(Unary(kind), {plus_input(node, node.input(0), 1)}); };
}

void import_quick_gelu(NodeImport& node) {
  const Value scaled = add_binary(node, BinaryKind::mul, node.input(0), node.real("alpha", 1.702F));
  node.emit(Binary(BinaryKind::mul), {node.input(0), add_unary(node, UnaryKind::sigmoid, scaled)});
}

// Transposing the batch moves the first axis behind the other batch axes.
Value fused_operand(NodeImport& node, size_t index, bool transpose_batch, bool transpose_matrix) {
  Ints perm = identity_permutation(node.input_type(index).rank());
  if (perm.size() < 2) return node.input(index);
  if (transpose_batch) std::rotate(perm.begin(), perm.begin() + 1, perm.end() - 1);
  if (transpose_matrix) std::swap(perm[perm.size() - 2], perm.back());
  return std::ranges::is_sorted(perm) ? node.input(index) : node.add(Transpose(perm), {node.input(index)});
}

void import_fused_matmul(NodeImport& node) {
  const Value product = node.add(MatMul(), {fused_operand(node, 0, node.flag("transBatchA"), node.flag("transA")),
                                            fused_operand(node, 1, node.flag("transBatchB"), node.flag("transB"))});
  const float alpha = node.real("alpha", 1);
  node.set_output(0, alpha == 1 ? product : add_binary(node, BinaryKind::mul, product, alpha));
}

// The inputs are x, skip, gamma, beta and bias. The uncentred form has no beta.
auto skip_layer_norm(bool centered) {
  return [centered](NodeImport& node) {
    const Value sum = plus_input(node, plus_input(node, node.input(0), centered ? 4 : 3), 1);
    LayerNorm norm;
    norm.axis = node.type(sum).rank() - 1;
    norm.epsilon = node.real("epsilon", 1e-12F);
    norm.centered = centered;
    Values operands{sum, node.input(2)};
    if (centered && node.has_input(3)) operands.push_back(node.input(3));
    node.emit(norm, std::move(operands));
    node.set_output(3, sum);
  };
}

/// The first `columns` entries of each row of a matrix that is packed into bytes, low bits first.
Ints unpacked_rows(const Tensor& bytes, int64_t bits, int64_t rows, int64_t columns) {
  const int64_t row_bytes = bytes.size() / rows;
  if (bytes.dtype() != DType::u8 || bytes.size() % rows != 0 || row_bytes * 8 / bits < columns) {
    unsupported("{}{} does not pack {} rows of {} entries", to_string(bytes.dtype()), to_string(bytes.shape()), rows,
                columns);
  }
  const auto packed = bytes.data<uint8_t>();
  Ints entries;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t bit = 0; bit < columns * bits; bit += bits) {
      entries.push_back(packed[row * row_bytes + bit / 8] >> (bit % 8) & ((1 << bits) - 1));
    }
  }
  return entries;
}

void import_matmul_nbits(NodeImport& node) {
  node.ignore("accuracy_level");  // It allows a less exact product.
  const int64_t rows = node.integer("N");
  const int64_t depth = node.integer("K");
  const int64_t bits = node.integer("bits", 4);
  const int64_t block = node.integer("block_size");
  if (std::min({rows, depth, block}) < 1 || block > INT32_MAX) fail("N, K and block_size must be positive");
  if (bits != 2 && bits != 4 && bits != 8) unsupported("it has {} bits, where 2, 4 or 8 would work", bits);
  if (node.has_input(4)) unsupported("g_idx is not supported");
  const DType storage = bits == 8 ? DType::u8 : DType::u4;
  Tensor weights =
      Tensor::from_integers(storage, {rows, depth}, unpacked_rows(node.constant_input(1), bits, rows, depth));

  const int64_t blocks = ceil_div(depth, block);
  const std::vector<double> reals = node.constant_input(2).reals();
  if (std::ssize(reals) != rows * blocks) fail("it has {} scales for {} blocks", reals.size(), rows * blocks);
  Ints zero_points(reals.size(), int64_t{1} << (bits - 1));
  if (node.has_input(3)) zero_points = unpacked_rows(node.constant_input(3), bits, rows, blocks);
  std::vector<float> scales(reals.begin(), reals.end());
  for (int64_t cell = 0; cell < std::ssize(scales); ++cell) {
    if (!std::isfinite(scales[cell])) fail("one of its scales is {}", scales[cell]);
    if (scales[cell] != 0) continue;
    // A type cannot have a scale of 0, which is how a block of zeros is stored.
    scales[cell] = std::numeric_limits<float>::min();
    const int64_t first = cell % blocks * block;
    for (int64_t column = first; column < std::min(first + block, depth); ++column) {
      weights.set_integer(cell / blocks * depth + column, zero_points[cell]);
    }
  }
  const TensorAffineType type = TensorAffineType::blocked(storage, scales, zero_points, 1, block, {rows, blocks});
  const Value matrix = node.add(Dequantize(node.input_type(0).dtype()), {node.add(Constant(weights, type), {})});
  MatMul matmul;
  matmul.transpose_b = true;
  Values operands{node.input(0), matrix};
  if (node.has_input(5)) operands.push_back(node.input(5));
  node.emit(matmul, std::move(operands));
}

}  // namespace

void add_fused_importers(Importers& table) {
  table.add(microsoft_domain, "BiasGelu", biased_activation(UnaryKind::gelu));
  table.add(microsoft_domain, "FastGelu", biased_activation(UnaryKind::gelu_tanh));
  table.add(microsoft_domain, "FusedMatMul", import_fused_matmul);
  table.add(microsoft_domain, "MatMulNBits", import_matmul_nbits);
  table.add(microsoft_domain, "QuickGelu", import_quick_gelu);
  table.add(microsoft_domain, "SkipLayerNormalization", skip_layer_norm(true));
  table.add(microsoft_domain, "SkipSimplifiedLayerNormalization", skip_layer_norm(false));
}

}  // namespace quantiler::onnx
