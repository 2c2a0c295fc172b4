#include <quantiler/analysis/output_channels.h>
#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/ops/contraction.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/reduce.h>
#include <quantiler/ir/ops/structure.h>
#include <quantiler/rewrite/channels_last.h>
#include <quantiler/rewrite/rules/views.h>

#include <numeric>

namespace quantiler {
namespace {

Rewrite split_to_slice(const Match& m) {
  const auto& split = m.op<Split>(m["s"]);
  const int64_t index = m.op<Get>(m.root()).index;
  const int64_t start = std::accumulate(split.sizes.begin(), split.sizes.begin() + index, int64_t{0});
  Slice slice;
  slice.axes = {split.axis};
  slice.starts = {start};
  slice.ends = {start + split.sizes[index]};
  return m.add(slice, {m["x"]});
}

template <typename Reduction>
Rewrite keep_reduced_axes(const Match& m) {
  Reduction reduction = m.op<Reduction>(m.root());
  if (reduction.keep_dims) return decline("axes are kept");
  if (!m.type(m.root()).is_static()) return decline("the shape is not static");
  reduction.keep_dims = true;
  return m.add(reshape_to(m.type(m.root()).shape()), {m.add(reduction, {m["x"]})});
}

Rewrite transpose_to_reshape(const Match& m) {
  const TensorType& type = m.type(m["x"]);
  if (!type.is_static()) return decline("the shape is not static");
  if (!moves_no_element(m.graph(), m.root())) return decline("elements move");
  const Value reshaped = m.add(reshape_to(m.type(m.root()).shape()), {m["x"]});
  if (m.type(reshaped) != m.type(m.root())) return decline("a reshape would lose the scales");
  return reshaped;
}

// Whether the node treats all elements alike and keeps their order.
bool ignores_order(const Graph& graph, Value value) {
  if (graph.op(value).role() == Role::view) return true;
  if (graph.op_as<Quantize>(value)) return graph.type(value).affine()->is_per_tensor();
  return graph.op_as<Dequantize>(value) && graph.type(graph.operand(value, 0)).affine()->is_per_tensor();
}

// A transpose within each row of a matrix only reorders the terms of each sum, so the weights can be reordered instead.
Rewrite fold_transpose_into_matmul(const Match& m) {
  const Graph& graph = m.graph();
  const auto channels = output_channels(graph, m.root());
  if (!channels || !is_stored(graph, m["w"])) return decline("no weights");
  const int summed_axis = 1 - channels->weight_axis;
  if (!graph.constant(m["w"])) {
    const TensorAffineType& type = *m.type(m.operands(m["w"])[0]).affine();
    if (type.block() != 0 || type.axis() == summed_axis) return decline("the scales vary along the summed axis");
  }

  Values between;
  Value moved = m["a"];
  for (; m.has_one_use(moved) && ignores_order(graph, moved); moved = graph.operand(moved, 0)) between.push_back(moved);
  const auto* transpose = graph.op_as<Transpose>(moved);
  if (!transpose || !m.has_one_use(moved) || !m.type(moved).is_static()) return decline("no transpose");

  const Value source = graph.operand(moved, 0);
  const int64_t terms = channels->weight_shape[summed_axis];
  Shape row = m.type(source).shape();
  for (size_t axis = 0; axis < row.size() && element_count(row) > terms; ++axis) {
    if (transpose->perm[axis] != static_cast<int64_t>(axis)) return decline("elements move between rows");
    row[axis] = 1;
  }
  if (element_count(row) != terms) return decline("a row is not a whole number of axes");

  // Numbering a transposed row and undoing the transpose gives, for each source element, the term that it was.
  const Tensor numbered =
      Tensor::from_integers(DType::i64, permute(row, transpose->perm), identity_permutation(static_cast<int>(terms)));
  const Tensor order = evaluate_op(Transpose(inverse_permutation(transpose->perm)), {numbered}).reshaped({terms});
  Values operands = m.operands(m.root());
  operands[1] = m.add(Gather(summed_axis), {m["w"], m.constant(order)});
  operands[0] = m.add(reshape_to(m.type(moved).shape()), {source});
  for (size_t i = between.size(); i-- > 0;) operands[0] = m.add(graph[between[i]].op, {operands[0]});
  return m.add(graph[m.root()].op, operands);
}

}  // namespace

Rule split_to_slice_rule() {
  return {.name = "split-to-slice",
          .pattern = "get(s: split(x))",
          .example = "graph(%x: f32[2,5]) {\n %s = split %x, axis=1, sizes=[2,3]\n %y = get %s, index=1\n return %y\n}",
          .rewrite = split_to_slice};
}

Rules transpose_enabling_rules() {
  return {
      split_to_slice_rule(),
      {.name = "keep-reduced-axes",
       .pattern = "reduce_mean|reduce_sum|reduce_max|reduce_min(x)",
       .example = "graph(%x: f32[2,3,4]) {\n %y = reduce_mean %x, axes=[1], keep_dims=false\n return %y\n}",
       .rewrite = keep_reduced_axes<Reduce>},
      {.name = "keep-arg-max-axis",
       .pattern = "arg_max(x)",
       .example = "graph(%x: f32[2,3,4]) {\n %y = arg_max %x, axis=1, keep_dims=false\n return %y\n}",
       .rewrite = keep_reduced_axes<ArgMax>},
  };
}

Rules transpose_removal_rules() {
  return {
      {.name = "transpose-to-reshape",
       .pattern = "transpose(x)",
       .example = "graph(%x: f32[2,1,3]) {\n %y = transpose %x, perm=[0,2,1]\n return %y\n}",
       .rewrite = transpose_to_reshape},
      {.name = "fold-transpose-into-matmul",
       .accuracy = Accuracy::float_rounding,
       .pattern = "matmul(a, w, ...)",
       .example = R"(graph(%x: f32[2,2,3,4], %W: f32[24,5]) {
         %t = transpose %x, perm=[0,3,1,2]
         %f = flatten %t
         %y = matmul %f, %W
         return %y
       })",
       .rewrite = fold_transpose_into_matmul},
  };
}

}  // namespace quantiler
