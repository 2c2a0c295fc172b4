// Gemm, and the small ops that were read as a few elementwise ones.
#include <quantiler/ir/formats/onnx/restore/restore.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/reduce.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

/// A term as a value times a scalar.
std::pair<Probe, double> factored(const Probe& term) {
  const std::optional<double> factor = term.as("mul")[1].scalar();
  return factor && *factor != 0 ? std::pair(term[0], *factor) : std::pair(term, 1.0);
}

bool broadcasts_to(const TensorType& part, const TensorType& whole) {
  bool fits = part.is_ranked() && part.rank() <= whole.rank();
  for (int back = -1; fits && back >= -part.rank(); --back) {
    fits = part.dim(back) == 1 || (!part.dim(back).is_unknown() && part.dim(back) == whole.dim(back));
  }
  return fits;
}

bool restore_gemm(NodeExport& node, const Probe& root) {
  const auto [product, alpha] = factored(root.past("add"));
  const auto* matmul = product.op<MatMul>();
  if (!matmul || matmul->types != ContractionTypes() || !is_float(product.type().dtype())) return false;
  if (!product[0].has_rank(2, 2) || !product[1].has_rank(2, 2)) return false;
  if (!product.is_same(root) && (product[2] || !node.has_one_use(product.value()))) return false;
  const auto [bias, beta] = factored(root.as("add") ? root[1] : product[2]);
  if (bias ? !broadcasts_to(bias.type(), product.type()) : node.opset() < 11) return false;

  const auto* transpose = product[0].op<Transpose>();
  const bool transposes_a = transpose != nullptr && transpose->perm == Ints{1, 0};
  const Probe a = transposes_a ? product[0][0] : product[0];
  Attributes attributes;
  attributes.real("alpha", alpha).real("beta", beta).flag("transA", transposes_a).flag("transB", matmul->transpose_b);
  node.emit("Gemm",
            {node.name_of(a.value()), node.name_of(product[1].value()), bias ? node.name_of(bias.value()) : Name()},
            attributes);
  return true;
}

/// The terms of op(op(a, b), c) and so on, as far as they came from one node and nothing else reads the steps.
Values chained_terms(const NodeExport& node, Probe step, std::string_view op) {
  const auto is_step = [&](const Probe& probe) {
    return probe.as(op) &&
           &node.graph()[probe.value()].location.place() == &node.graph()[node.value()].location.place() &&
           (probe.value() == node.value() || node.has_one_use(probe.value()));
  };
  Values terms;
  for (; is_step(step); step = step[0]) terms.push_back(step[1].value());
  terms.push_back(step.value());
  std::ranges::reverse(terms);
  return terms;
}

void emit_on(NodeExport& node, std::string_view op_type, const Values& operands, const Attributes& attributes = {}) {
  Names names;
  for (const Value operand : operands) names.push_back(node.name_of(operand));
  node.emit(op_type, std::move(names), attributes);
}

void add_variadic(Exporters& table, std::string_view op_type, std::string_view op) {
  add_restorer(table, op_type, op, 8, [=](NodeExport& node, const Probe& root) {
    if (!is_float(root.type().dtype()) && (op_type == "Sum" || node.opset() < 12)) return false;
    emit_on(node, op_type, chained_terms(node, root, op));
    return true;
  });
}

bool restore_mean(NodeExport& node, const Probe& root) {
  const Values terms = chained_terms(node, root[0], "add");
  if (!is_float(root.type().dtype()) || root[1].scalar() != static_cast<double>(terms.size())) return false;
  emit_on(node, "Mean", terms);
  return true;
}

bool restore_clip(NodeExport& node, const Probe& root) {
  const Probe floored = root[0].as("maximum");
  if (!floored[1].has_rank(0, 0) || !root[1].has_rank(0, 0)) return false;
  if (!is_float(root.type().dtype()) && node.opset() < 12) return false;
  emit_on(node, "Clip", {floored[0].value(), floored[1].value(), root[1].value()});
  return true;
}

bool restore_tan(NodeExport& node, const Probe& root) {
  const Probe x = root[0].as("sin")[0];
  if (!x.is_same(root[1].as("cos")[0])) return false;
  emit_on(node, "Tan", {x.value()});
  return true;
}

bool restore_is_nan(NodeExport& node, const Probe& root) {
  const Probe x = root[0].as("equal")[0];
  if (!x.is_same(root[0][1]) || !is_float(x.type().dtype())) return false;
  emit_on(node, "IsNaN", {x.value()});
  return true;
}

bool restore_is_inf(NodeExport& node, const Probe& root) {
  const double bound = root[1].scalar().value_or(0);
  const bool takes_both = bound > 0 && root[0].as("abs");
  if (!std::isinf(bound)) return false;
  emit_on(node, "IsInf", {(takes_both ? root[0][0] : root[0]).value()},
          Attributes().flag("detect_negative", takes_both || bound < 0).flag("detect_positive", bound > 0));
  return true;
}

bool restore_swish(NodeExport& node, const Probe& root) {
  const auto [x, alpha] = factored(root[1].as("sigmoid")[0]);
  if (!x.is_same(root[0])) return false;
  emit_on(node, "Swish", {x.value()}, Attributes().real("alpha", alpha));
  return true;
}

bool restore_thresholded_relu(NodeExport& node, const Probe& root) {
  const std::optional<double> alpha = root[0].as("greater")[1].scalar();
  if (!alpha || !root[0][0].is_same(root[1]) || root[2].scalar() != 0) return false;
  emit_on(node, "ThresholdedRelu", {root[1].value()}, Attributes().real("alpha", *alpha));
  return true;
}

bool emit_sum_of(NodeExport& node, std::string_view op_type, const Probe& sum, const Probe& x) {
  if (!sum || !x || sum.op<Reduce>()->axes.empty()) return false;
  const Reduce& op = *sum.op<Reduce>();
  node.set_output(
      node.add_with_axes(op_type, node.name_of(x.value()), op.axes, Attributes().flag("keepdims", op.keep_dims)));
  return true;
}

}  // namespace

void add_arithmetic_restorers(Exporters& table) {
  for (const std::string_view op : {"add", "mul", "matmul"}) add_restorer(table, "Gemm", op, 7, restore_gemm);
  add_variadic(table, "Max", "maximum");
  add_variadic(table, "Min", "minimum");
  add_variadic(table, "Sum", "add");
  add_restorer(table, "Clip", "minimum", 11, restore_clip);
  add_restorer(table, "IsInf", "equal", 10, restore_is_inf);
  add_restorer(table, "IsNaN", "logical_not", 9, restore_is_nan);
  add_restorer(table, "Mean", "div", 8, restore_mean);
  add_restorer(table, "Swish", "mul", 24, restore_swish);
  add_restorer(table, "Tan", "div", 7, restore_tan);
  add_restorer(table, "ThresholdedRelu", "select", 10, restore_thresholded_relu);
  add_restorer(table, "ReduceL1", "reduce_sum", 1, [](NodeExport& node, const Probe& root) {
    return emit_sum_of(node, "ReduceL1", root, root[0].as("abs")[0]);
  });
  add_restorer(table, "ReduceSumSquare", "reduce_sum", 1, [](NodeExport& node, const Probe& root) {
    return emit_sum_of(node, "ReduceSumSquare", root, root[0].squared());
  });
  add_restorer(table, "ReduceLogSum", "log", 1, [](NodeExport& node, const Probe& root) {
    return emit_sum_of(node, "ReduceLogSum", root[0].as("reduce_sum"), root[0][0]);
  });
}

}  // namespace quantiler::onnx
