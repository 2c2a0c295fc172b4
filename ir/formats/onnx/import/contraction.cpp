#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/formats/onnx/import/windows.h>
#include <quantiler/ir/ops/movement.h>

namespace quantiler::onnx {
namespace {

Dims kernel_of(NodeImport& node, const TensorType& weights) {
  const Shape stated = node.integers("kernel_shape");
  Dims kernel = spatial_dims(weights);
  if (stated.empty()) return kernel;
  Dims dims(stated.begin(), stated.end());
  if (weights.is_static() && dims != kernel) {
    fail("kernel_shape {} differs from its weights {}", to_string(stated), to_string(weights));
  }
  return dims;
}

void import_conv_transpose(NodeImport& node) {
  ConvTranspose op;
  read_transposed_window(node, spatial_dims(node.input_type(0)), kernel_of(node, node.input_type(1)), op);
  op.groups = node.integer("group", 1);
  node.emit(op, node.inputs());
}

void import_gemm(NodeImport& node) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  node.set_output(0, add_gemm(node, a, b, node.has_input(2) ? std::optional(node.input(2)) : std::nullopt));
}

}  // namespace

Value add_conv(NodeImport& node, Values operands) {
  Conv conv;
  conv.window = read_window(node, spatial_dims(node.type(operands[0])), kernel_of(node, node.type(operands[1])));
  conv.groups = node.integer("group", 1);
  return node.add(conv, std::move(operands));
}

Value add_gemm(NodeImport& node, Value a, Value b, std::optional<Value> c) {
  const int rank = node.type(a).rank();
  if (rank == 0 || node.type(b).rank() != 2) {
    fail("it multiplies vectors by a matrix, not {} and {}", to_string(node.type(a)), to_string(node.type(b)));
  }
  const float alpha = node.real("alpha", 1);
  const float beta = node.real("beta", 1);
  if (!is_float(node.type(a).dtype()) && (alpha != 1 || beta != 1)) unsupported("alpha and beta must be 1 on integers");
  MatMul matmul;
  matmul.transpose_b = node.flag("transB");
  if (node.flag("transA") && rank > 1) {
    Ints perm = identity_permutation(rank);
    std::swap(perm[rank - 2], perm[rank - 1]);
    a = node.add(Transpose(perm), {a});
  }
  if (beta == 0) c.reset();
  if (c && beta != 1) c = add_binary(node, BinaryKind::mul, *c, beta);

  const Dim columns = node.type(b).dim(matmul.transpose_b ? 0 : 1);
  if (c && alpha == 1 && columns.is_static() && node.type(*c).dims() == Dims{columns})
    return node.add(matmul, {a, b, *c});
  Value result = node.add(matmul, {a, b});
  if (alpha != 1) result = add_binary(node, BinaryKind::mul, result, alpha);
  return c ? add_binary(node, BinaryKind::add, result, *c) : result;
}

void add_contraction_importers(Importers& table) {
  table.add("Conv", [](NodeImport& node) {
    Values operands{node.input(0), node.input(1)};
    if (node.has_input(2)) operands.push_back(node.input(2));
    node.set_output(0, add_conv(node, std::move(operands)));
  });
  table.add("ConvTranspose", import_conv_transpose);
  table.add("Gemm", import_gemm);
  table.add("MatMul", [](NodeImport& node) { node.emit(MatMul(), {node.input(0), node.input(1)}); });
}

}  // namespace quantiler::onnx
