#include <quantiler/analysis/patches.h>
#include <quantiler/ir/ops/detail/numbers.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/rewrite/quantization/choose_type.h>
#include <quantiler/rewrite/quantization/equalize.h>
#include <quantiler/rewrite/quantization/round_layer.h>

namespace quantiler {
namespace {

Tensor rounding_errors(const Tensor& weights, const RoundedLayer& rounded) {
  Tensor errors = dequantize(rounded.codes, rounded.type);
  const Tensor exact = detail::convert(weights, DType::f32);
  const std::span<float> elements = errors.mutable_data<float>();
  std::ranges::transform(elements, exact.data<float>(), elements.begin(), std::minus());
  return errors;
}

// As the layer reads its input. Empty if it is not known.
std::vector<double> mean_patch(const LayerInput& input) {
  std::vector<double> patch = input.statistics ? input.statistics->mean_patch() : std::vector<double>{};
  if (input.factors.empty()) return patch;
  for (size_t i = 0; i < patch.size(); ++i) patch[i] /= input.factors[i * input.factors.size() / patch.size()];
  return patch;
}

}  // namespace

RoundedLayer round_layer(const Graph& graph, Value layer, const TypeRequest& request, const LayerInput& input) {
  const OutputChannels channels = output_channels(graph, layer).value();
  const Tensor weights = input.factors.empty() ? *graph.constant(graph.operand(layer, 1))
                                               : scale_input_channels(graph, layer, input.factors);
  auto bias = stored_bias(graph, layer, channels);
  const auto usual_type = [&] {
    return type_for_weights(request.storage.value_or(DType::i8), weights, channels,
                            bias.value_or(std::vector<double>(channels.count)), input.scale);
  };
  const TensorAffineType type =
      requested_weight_type(request, in_context([&] { return describe(graph, layer); }, usual_type));
  RoundedLayer rounded{quantize(weights, type), type};

  const std::vector<double> patch = mean_patch(input);
  if (!bias || patch.empty()) return rounded;
  const std::vector<double> errors = mean_results(graph, layer, rounding_errors(weights, rounded), patch);
  for (int64_t channel = 0; channel < channels.count; ++channel) (*bias)[channel] -= errors[channel];
  rounded.bias = Tensor::from_reals(weights.dtype(), {channels.count}, *bias);
  return rounded;
}

}  // namespace quantiler
