// The codes of one layer's weights, and the bias that makes up for their rounding.
#pragma once

#include <quantiler/analysis/statistics.h>
#include <quantiler/ir/graph.h>
#include <quantiler/rewrite/quantization/type_request.h>

namespace quantiler {

/// What is known of the operand that the weights meet.
struct LayerInput {
  double scale = 1;             ///< Its least step.
  std::vector<double> factors;  ///< By channel, if it is equalized. The weights take them in.
  /// The layer's own, which hold the mean patch that it reads. Without them the bias is left alone.
  const TensorStatistics* statistics = nullptr;
};

struct RoundedLayer {
  Tensor codes;
  TensorAffineType type;
  std::optional<Tensor> bias;  ///< In floats, if it was corrected.
};

/// The layer must have output channels, and float weights that are a constant and not empty.
RoundedLayer round_layer(const Graph& graph, Value layer, const TypeRequest& request, const LayerInput& input);

}  // namespace quantiler
