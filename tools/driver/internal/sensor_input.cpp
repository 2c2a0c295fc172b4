#include <quantiler/analysis/output_channels.h>
#include <quantiler/ir/formats/stored.h>
#include <quantiler/ir/ops/contraction.h>
#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/tools/driver/internal/edit_records.h>
#include <quantiler/tools/driver/internal/sensor_input.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace quantiler::driver {
namespace {

using Reals = std::vector<double>;

/// The model's channel c is dequantize(bytes)[order[c]] * factors[c] + offsets[c].
struct Conversion {
  TensorAffineType bytes;
  std::optional<int> axis;  ///< Of the model's input. Without one, the lists have one entry, for all channels.
  Ints order;
  Reals factors;
  Reals offsets;

  bool reorders() const { return !std::ranges::is_sorted(order); }
  bool scales() const { return std::ranges::count(factors, 1.0) != std::ssize(factors); }
  bool shifts() const { return std::ranges::count(offsets, 0.0) != std::ssize(offsets); }
};

/// The axis order of the model, in terms of that of interleaved bytes.
Ints channels_to_front(int rank) {
  Ints perm = identity_permutation(rank);
  std::rotate(perm.begin() + 1, perm.end() - 1, perm.end());
  return perm;
}

int channel_axis(const Shape& shape, int64_t channels, bool interleaved) {
  const bool is_first = shape.size() > 2 && shape[1] == channels;
  const bool is_last = !interleaved && !shape.empty() && shape.back() == channels;
  if (is_first && is_last) {
    fail("is {}, so either end could hold the {} channels; one mean and one scale for all would work", to_string(shape),
         channels);
  }
  if (!is_first && !is_last) {
    fail("is {}, which does not have {} channels on axis 1{}", to_string(shape), channels,
         interleaved ? ", as interleaved bytes need" : " or on the last");
  }
  return is_first ? 1 : static_cast<int>(shape.size()) - 1;
}

Reals for_each_channel(const Reals& given, size_t channels, double usual, std::string_view option) {
  if (given.size() > 1 && given.size() != channels) {
    fail("{} has {} numbers for {} channels; give one, or one for each", option, given.size(), channels);
  }
  return given.size() > 1 ? given : Reals(channels, given.empty() ? usual : given[0]);
}

Conversion conversion_for(const SensorInput& sensor, const TensorType& type) {
  if (!is_float(type.dtype()) && !type.affine()) {
    fail("is {}, and only floats and codes can be made from a sensor's bytes", to_string(type));
  }
  if (sensor.interleaved && type.rank() < 3)
    fail("is {}; interleaving (--interleaved) needs 3 axes or more", to_string(type));
  const size_t channels = std::max({size_t{1}, sensor.mean.size(), sensor.scale.size(), sensor.order.size()});
  const Reals means = for_each_channel(sensor.mean, channels, 0, "the mean (--mean)");
  const Reals scales = for_each_channel(sensor.scale, channels, 1, "the scale (--scale)");
  Conversion conversion{.order =
                            sensor.order.empty() ? identity_permutation(static_cast<int>(channels)) : sensor.order};
  if (conversion.order.size() != channels || !is_permutation(conversion.order)) {
    fail("the channel order (--channel-order) must hold each of 0 to {} once", channels - 1);
  }
  for (size_t c = 0; c < channels; ++c) {
    if (!std::isfinite(static_cast<float>(means[c]))) fail("the mean (--mean) must be finite, not {}", means[c]);
    if (scales[c] <= 0 || !std::isnormal(static_cast<float>(scales[c]))) {
      fail("the scale (--scale) must be positive and fit a float, not {}", scales[c]);
    }
  }
  if (channels > 1) conversion.axis = channel_axis(type.shape(), std::ssize(means), sensor.interleaved);

  const double average = std::accumulate(means.begin(), means.end(), 0.0) / static_cast<double>(channels);
  const double zero_point = std::round(std::clamp(average, 0.0, 255.0));
  conversion.bytes =
      TensorAffineType::per_tensor(DType::u8, static_cast<float>(scales[0]), static_cast<int64_t>(zero_point));
  for (size_t c = 0; c < channels; ++c) {
    conversion.factors.push_back(scales[c] / scales[0]);
    conversion.offsets.push_back((zero_point - means[c]) * scales[c]);
  }
  return conversion;
}

/// Empty if the value has several uses, or is an output.
std::optional<Value> only_user(const Graph& graph, Value value) {
  auto uses = 2 * std::ranges::count(graph.outputs(), value, &Port::value);
  std::optional<Value> user;
  for (const Value node : graph.values()) {
    const auto count = std::ranges::count(graph[node].operands, value);
    if (count > 0) user = node;
    uses += count;
  }
  return uses == 1 ? user : std::nullopt;
}

/// The layer that alone reads the input, maybe behind a transpose, and that sums over its channels.
std::optional<Value> foldable_layer(const Graph& graph, Value input, std::optional<int> axis) {
  std::optional<Value> layer = only_user(graph, input);
  if (const auto* transpose = layer ? graph.op_as<Transpose>(*layer) : nullptr) {
    if (axis) axis = static_cast<int>(std::ranges::find(transpose->perm, *axis) - transpose->perm.begin());
    layer = only_user(graph, *layer);
  }
  if (!layer) return std::nullopt;
  const auto* conv = graph.op_as<Conv>(*layer);
  if (conv != nullptr ? conv->groups != 1 : graph.op_as<MatMul>(*layer) == nullptr) return std::nullopt;
  const auto channels = output_channels(graph, *layer);
  const Tensor* weights = graph.constant(graph.operand(*layer, 1));
  if (!channels || weights == nullptr || weights->size() == 0) return std::nullopt;
  if (!stored_bias(graph, *layer, *channels) || (axis && axis != input_channel_axis(graph, *layer)))
    return std::nullopt;
  return layer;
}

int summed_weight_axis(const Graph& graph, Value layer) {
  const int last = graph.type(graph.operand(layer, 1)).rank() - 1;
  if (const auto* conv = graph.op_as<Conv>(layer)) return conv->layout == Layout::channels_first ? 1 : last;
  return graph.op_as<MatMul>(layer)->transpose_b ? last : last - 1;
}

/// Appends a channel that is the same code everywhere, and gives what it stands for. A convolution pads it with zeros
/// like the others, so weights on it add the offsets only where the window lies on the image, which no bias can do.
double add_constant_channel(Graph& result, Value& x, int axis, const Conversion& conversion) {
  const TensorAffineType& bytes = conversion.bytes;
  double steps = 0;  // So many keep the new weights about as large as the others.
  for (const double offset : conversion.offsets) steps += std::abs(offset) / bytes.scale();
  const auto distance = static_cast<int64_t>(std::clamp(std::ceil(steps), 1.0, 127.0));
  const int64_t code = bytes.zero_point() + (bytes.zero_point() < 128 ? distance : -distance);
  const auto rank = static_cast<size_t>(result.type(x).rank());
  Pad pad;
  pad.pads.resize(2 * rank);
  pad.pads[rank + axis] = 1;
  pad.value = dequantize_value(code, bytes.scale(), bytes.zero_point());
  x = result.add(pad, {x}, result[x].location);
  return pad.value;
}

/// The operands with which the layer gives its results from `x`, the dequantized bytes.
Values folded_operands(const Graph& graph, Value layer, const Conversion& conversion, Graph& result, Value x) {
  const Node& stored = graph[graph.operand(layer, 1)];
  const Tensor& old = *graph.constant(graph.operand(layer, 1));
  const OutputChannels outputs = output_channels(graph, layer).value();
  const auto* conv = graph.op_as<Conv>(layer);
  const bool is_padded = conv != nullptr && std::ranges::any_of(conv->window.pads, [](int64_t n) { return n > 0; });
  const bool adds_channel = is_padded && conversion.shifts();
  const double level =
      adds_channel ? add_constant_channel(result, x, input_channel_axis(graph, layer).value(), conversion) : 1;

  const int axis = summed_weight_axis(graph, layer);
  Shape shape = old.shape();
  const int64_t channels = shape[axis];
  const int64_t inner = extent_between(shape, axis + 1, old.rank());
  shape[axis] += adds_channel ? 1 : 0;
  Reals weights(element_count(shape));
  Reals bias = stored_bias(graph, layer, outputs).value();
  outputs.for_each_weight([&](int64_t index, int64_t output) {
    const int64_t channel = index / inner % channels;
    const int64_t entry = conversion.axis ? channel : 0;
    const auto at = [&](int64_t c) { return (index / inner / channels * shape[axis] + c) * inner + index % inner; };
    weights[at(conversion.axis ? conversion.order[channel] : channel)] = old.real(index) * conversion.factors[entry];
    (adds_channel ? weights[at(channels)] : bias[output]) += old.real(index) * conversion.offsets[entry] / level;
  });
  const Value folded = result.add_constant(Tensor::from_reals(old.dtype(), shape, weights), {}, stored.location);
  result.set_label(folded, stored.label);
  return {x, folded, result.add_constant(Tensor::from_reals(old.dtype(), {outputs.count}, bias), {}, stored.location)};
}

Value written_out(Graph& result, Value x, const Conversion& conversion) {
  const Location location = result[x].location;
  const TensorType type = result.type(x);
  const int64_t channels = std::ssize(conversion.order);
  Shape shape(type.rank(), 1);
  if (conversion.axis) {
    shape[*conversion.axis] = channels;
    if (conversion.reorders()) {
      const Value order = result.add_constant(Tensor::from_integers(DType::i32, {channels}, conversion.order));
      x = result.add(Gather(*conversion.axis), {x, order}, location);
    }
  }
  const auto apply = [&](BinaryKind kind, const Reals& values) {
    x = result.add(Binary(kind), {x, result.add_constant(Tensor::from_reals(type.dtype(), shape, values))}, location);
  };
  if (conversion.scales()) apply(BinaryKind::mul, conversion.factors);
  if (conversion.shifts()) apply(BinaryKind::add, conversion.offsets);
  return x;
}

/// Gives them dequantized, and in the model's layout.
Value add_bytes(Graph& result, const SensorInput& sensor, const Node& input, const TensorAffineType& bytes) {
  const TensorType& type = input.type.tensor();
  Shape shape = type.shape();
  if (sensor.interleaved) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  const Value codes = result.add_input(sensor.name, TensorType(DType::u8, shape).with_affine(bytes), input.location);
  const Value x = result.add(Dequantize(type.affine() ? DType::f32 : type.dtype()), {codes}, input.location);
  return sensor.interleaved ? result.add(Transpose(channels_to_front(type.rank())), {x}, input.location) : x;
}

}  // namespace

Graph with_sensor_input(Graph graph, Preprocessing preprocessing) {
  const std::optional<SensorInput> recorded = recorded_edits(graph).sensor;
  if (!recorded) return graph;
  const SensorInput& sensor = *recorded;
  const auto port = std::ranges::find(graph.inputs(), sensor.name, &Port::name);
  if (port == graph.inputs().end()) fail("the model has no input '{}'", sensor.name);
  const TensorType& type = graph.type(port->value);
  const Conversion conversion =
      in_context([&] { return fmt::format("input '{}'", sensor.name); }, [&] { return conversion_for(sensor, type); });
  const bool may_fold = preprocessing == Preprocessing::folded && !type.affine();
  const std::optional<Value> layer = may_fold ? foldable_layer(graph, port->value, conversion.axis) : std::nullopt;

  Graph result;
  result.metadata() = graph.metadata();
  Values copies;
  for (const Value value : graph.values()) {
    const Node& node = graph[value];
    if (value == port->value) {
      Value x = add_bytes(result, sensor, node, conversion.bytes);
      if (!layer) x = written_out(result, x, conversion);
      if (const auto& codes = type.affine()) x = result.add(Quantize(*codes), {x}, node.location);
      copies.push_back(x);
      continue;
    }
    Values operands;
    for (const Value operand : node.operands) operands.push_back(copies[operand.index]);
    if (value == layer) operands = folded_operands(graph, value, conversion, result, operands[0]);
    copies.push_back(result.add_copy(node, std::move(operands)));
  }
  for (const Port& output : graph.outputs()) result.add_output(output.name, copies[output.value.index]);
  return without_dead_nodes(result);
}

bool is_float_model_with_sensor(const Graph& graph) {
  const auto has_codes = [&](Value value) {
    return !graph[value].type.is_tuple() && graph.type(value).affine() && !graph.constant(value);
  };
  return recorded_edits(graph).sensor && std::ranges::none_of(graph.values(), has_codes);
}

Shape shape_before_edits(const Edits& edits, const TensorSpec& input) {
  const auto rank = static_cast<int>(input.shape.size());
  const bool is_interleaved = edits.sensor && edits.sensor->name == input.name && edits.sensor->interleaved;
  return is_interleaved && rank > 2 ? permute(input.shape, channels_to_front(rank)) : input.shape;
}

}  // namespace quantiler::driver
