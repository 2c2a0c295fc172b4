// The parts of the reference evaluator that engines and analyses share, and that are not installed.
#pragma once

#include <quantiler/ir/evaluate.h>

namespace quantiler {

/// Fails unless there is one tensor of the right dtype and shape for each input.
void check_inputs(const Graph& graph, std::span<const Tensor> inputs);

/// As `evaluate`, but `substitute` may put another tensor of the same type in the place of one that it is shown.
Tensors evaluate_substituting(const Graph& graph, std::span<const Tensor> inputs, Draw draw,
                              const std::function<void(Value, Tensor&)>& substitute);

}  // namespace quantiler
