// The reference evaluator: each op's own definition, applied node by node.
#pragma once

#include <quantiler/ir/graph.h>

#include <functional>

namespace quantiler {

/// Is shown each tensor as it is computed, inputs included and constants left out.
using Observer = std::function<void(Value, const Tensor&)>;

/// The outputs, in order. Shapes must be static. A tensor is freed after its last use.
Tensors evaluate(const Graph& graph, std::span<const Tensor> inputs, Draw draw = {}, const Observer& observer = {});

/// The results of one node, given the tensors of its operands.
Tensors evaluate_node(const Graph& graph, Value value, std::span<const Tensor> inputs, Draw draw = {});

/// The result of a lone op on tensors of plain types.
Tensor evaluate_op(const Op& op, const Tensors& inputs);

}  // namespace quantiler
