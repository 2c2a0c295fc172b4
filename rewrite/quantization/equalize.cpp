#include <quantiler/analysis/output_channels.h>
#include <quantiler/ir/ops/contraction.h>
#include <quantiler/ir/ops/detail/numbers.h>
#include <quantiler/ir/ops/normalize.h>
#include <quantiler/rewrite/quantization/equalize.h>
#include <quantiler/rewrite/quantization/op_kinds.h>

namespace quantiler {
namespace {

// A channel that calibration hardly saw may yet be used, so no scale shrinks further than this.
constexpr double least_share = 1.0 / 32;

// The axis of the weights that runs over the input channels of one group.
int summed_weight_axis(const Graph& graph, Value layer) {
  if (const auto* conv = graph.op_as<Conv>(layer)) {
    return conv->layout == Layout::channels_first ? 1 : graph.type(layer).rank() - 1;
  }
  return 1 - output_channels(graph, layer)->weight_axis;
}

// What one use of a value as operand 0 allows.
Equalizing allowed_by(const Graph& graph, Value layer) {
  const std::optional<int> axis = input_channel_axis(graph, layer);
  const Tensor* weights = axis ? graph.constant(graph.operand(layer, 1)) : nullptr;
  if (!weights || weights->size() == 0) return {.strength = 0};
  if (graph.op_as<MatMul>(layer)) return {0.5, axis};
  const bool is_depthwise = weights->shape()[summed_weight_axis(graph, layer)] == 1;
  return {is_depthwise ? 0.8 : 0.7, axis};
}

// The axis along which the op can narrow its result with a scale for each position.
std::optional<int> narrowing_axis(const Graph& graph, Value value) {
  if (graph.op_as<LayerNorm>(value)) return graph.type(value).rank() - 1;
  if (!input_channel_axis(graph, value)) return std::nullopt;
  return output_channels(graph, value)->result_axis;
}

}  // namespace

std::vector<Equalizing> find_equalizable(const Graph& graph, const std::vector<Placement>& placements) {
  std::vector<uint32_t> uses(graph.size());
  std::vector<Equalizing> all(graph.size());
  for (const Port& output : graph.outputs()) {
    ++uses[output.value.index];
    all[output.value.index].strength = 0;
  }
  for (const Value user : graph.values()) {
    const Values& operands = graph[user].operands;
    for (size_t i = 0; i < operands.size(); ++i) {
      ++uses[operands[i].index];
      if (prefers_unrounded(graph, placements, user, operands[i])) continue;
      const Equalizing allowed = i == 0 ? allowed_by(graph, user) : Equalizing{.strength = 0};
      Equalizing& so_far = all[operands[i].index];
      so_far.strength = so_far.axis && so_far.axis != allowed.axis ? 0 : std::min(so_far.strength, allowed.strength);
      so_far.axis = allowed.axis;
    }
  }
  for (const Value value : graph.values()) {
    Equalizing& users = all[value.index];
    const Value producer = is_relu(graph.op(value)) ? graph.operand(value, 0) : value;
    const bool is_fused = producer == value || uses[producer.index] == 1;
    if (!is_fused || !users.axis || users.axis != narrowing_axis(graph, producer)) users.strength = 0;
  }
  return all;
}

TensorAffineType equalized_type(const TensorAffineType& shared, const std::vector<Interval>& ranges,
                                const Equalizing& users) {
  // Half a step keeps the side that has no codes, as after a relu, from dividing by zero.
  const double below = (static_cast<double>(shared.zero_point() - lowest(shared.storage())) + 0.5) * shared.scale();
  const double above = (static_cast<double>(highest(shared.storage()) - shared.zero_point()) + 0.5) * shared.scale();
  std::vector<float> scales;
  for (const Interval& range : ranges) {
    const double share = std::clamp(std::max(-range.min / below, range.max / above), 0.0, 1.0);
    scales.push_back(static_cast<float>(shared.scale() * std::max(std::pow(share, users.strength), least_share)));
  }
  return TensorAffineType::per_axis(shared.storage(), std::move(scales), {shared.zero_point()}, *users.axis);
}

Tensor scale_input_channels(const Graph& graph, Value layer, const std::vector<double>& factors) {
  const Tensor& weights = *graph.constant(graph.operand(layer, 1));
  const OutputChannels channels = *output_channels(graph, layer);
  const int axis = summed_weight_axis(graph, layer);
  const int64_t group_inputs = weights.shape()[axis];
  const int64_t group_outputs = channels.count / (std::ssize(factors) / group_inputs);
  const int64_t stride = strides_of(weights.shape())[axis];
  const int64_t channel_stride = strides_of(weights.shape())[channels.weight_axis];
  const Tensor floats = detail::convert(weights, DType::f32);
  Tensor scaled(DType::f32, weights.shape());
  const float* from = floats.data<float>().data();
  float* to = scaled.mutable_data<float>().data();
  for (int64_t first = 0; first < weights.size(); first += group_inputs * stride) {
    const double* factor = &factors[first / channel_stride % channels.count / group_outputs * group_inputs];
    for (int64_t input = 0; input < group_inputs; ++input) {
      for (int64_t i = 0; i < stride; ++i) *to++ = static_cast<float>(*from++ * factor[input]);
    }
  }
  return detail::convert(scaled, weights.dtype());
}

}  // namespace quantiler
