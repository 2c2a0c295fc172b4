// Pieces that the importers of several ops are made of.
#pragma once

#include <quantiler/ir/formats/onnx/import/importers.h>
#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/ir/ops/pool.h>

namespace quantiler::onnx {

Value add_unary(NodeImport& node, UnaryKind kind, Value x);
Value add_binary(NodeImport& node, BinaryKind kind, Value a, Value b);
/// With a scalar of a's dtype.
Value add_binary(NodeImport& node, BinaryKind kind, Value a, double b);
/// Adds nothing if x has that dtype.
Value cast_to(NodeImport& node, DType dtype, Value x);
/// Gives up if more than one extent is symbolic.
Value reshape_to(NodeImport& node, const Dims& dims, Value x);
/// Gives up on a symbolic extent.
int64_t static_extent(const Dim& dim);
Shape static_extents(const Dims& dims);
Ints normalize_axes(Ints axes, int rank);
/// first, first + 1, ..., end - 1.
Ints axis_range(int64_t first, int64_t end);

// These read the node's attributes, and serve both the float op and its quantized forms.
Value add_conv(NodeImport& node, Values operands);
Value add_gemm(NodeImport& node, Value a, Value b, std::optional<Value> c);
Value add_pool(NodeImport& node, PoolKind kind, Layout layout, Value x);
Value add_global_pool(NodeImport& node, PoolKind kind, Layout layout, Value x);
/// `opset` decides whether the axes from `axis` on count as one.
Value add_softmax(NodeImport& node, int64_t opset, int64_t axis, bool logarithm, Value x);

/// The affine type that input `scale` and the optional zero point after it give to a tensor of this rank.
/// Several scales lie along `axis`, and then `block` neighbours may share one.
TensorAffineType affine_input(NodeImport& node, size_t scale, DType storage, int rank, std::optional<int64_t> axis,
                              int64_t block = 0);

}  // namespace quantiler::onnx
