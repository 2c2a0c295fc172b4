// Finds few tensors to widen to 16 bits, so that the outputs reach a given score.
#pragma once

#include <quantiler/rewrite/quantize.h>

#include <functional>

namespace quantiler {

/// An 8-bit tensor that could have 16.
struct Widening {
  Value value;
  bool is_weights = false;  ///< Whether it is the weights of the layer `value`, rather than its result.
  double alone_db = 0;      ///< The SQNR of the outputs when only this tensor is rounded.
  double score_change = 0;  ///< How far that moves the user's metric, if there is one.
};

/// The 8-bit tensors of the plan that `options` leave open.
std::vector<Widening> possible_widenings(const Graph& graph, const QuantizationPlan& plan,
                                         const QuantizeOptions& options);

/// The graph with the plan applied to one tensor, and all else in float.
Graph rounded_alone(const Graph& graph, const QuantizationPlan& plan, const Widening& tensor);

/// `options` with these tensors of `plan` widened, and so too any that needs a type only because they are.
QuantizeOptions with_widenings(QuantizeOptions options, const Graph& graph, const QuantizationPlan& plan,
                               const std::vector<Widening>& widenings);

struct Precision {
  std::vector<Widening> widened;  ///< The most harmful first.
  double score = 0;
};

/// Looks for the shortest prefix of the ranking that reaches the goal, and then drops the tensors that it can do
/// without. Calls `measure` a logarithmic number of times, and at most 32 more. Gives the best try if none reaches it.
Precision search_precision(std::vector<Widening> ranked, double goal,
                           const std::function<double(const std::vector<Widening>&)>& measure);

}  // namespace quantiler
