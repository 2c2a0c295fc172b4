// On codes, a transposed convolution with stride s is one ordinary convolution with s times the channels, one set for
// each phase of the result's positions. The sums are the same, so the bits are.
#include <quantiler/ir/formats/tflite/importers.h>
#include <quantiler/ir/formats/tflite/layer.h>
#include <quantiler/ir/formats/tflite/windows.h>
#include <quantiler/ir/ops/contraction.h>

namespace quantiler::tflite {
namespace {

constexpr size_t shape_operand = 0;
constexpr size_t weights_operand = 1;
constexpr size_t data_operand = 2;
constexpr size_t transpose_conv_bias_operand = 3;
constexpr int transpose_conv_activation_slot = 3;
constexpr int64_t most_phases = 4096;

template <typename T>
std::vector<T> repeated(const std::vector<T>& values, int64_t times) {
  std::vector<T> all;
  for (int64_t time = 0; time < times; ++time) all.insert(all.end(), values.begin(), values.end());
  return all;
}

/// From [O,KH,KW,I] to [row phase * column phase * O, row taps, column taps, I].
Value phase_weights(NodeImport& node, const Ints& strides) {
  const Tensor source = node.constant(weights_operand);
  const std::optional<TensorAffineType>& type = node.type(node.input(weights_operand)).affine();
  if (!type || type->axis().value_or(0) != 0) fail("its weights must have one scale, or one for each output channel");
  const Shape& kernel = source.shape();
  const Ints steps = strides_of(kernel);
  const Shape parts{strides[0], strides[1], kernel[0], ceil_div(kernel[1], strides[0]), ceil_div(kernel[2], strides[1]),
                    kernel[3]};
  const int64_t phases = strides[0] * strides[1];
  Tensor weights(source.dtype(), {phases * kernel[0], parts[3], parts[4], parts[5]});
  const int64_t zero = type->zero_point();
  Ints at(parts.size());
  for (int64_t index = 0; index < weights.size(); ++index, advance_index(at, parts)) {
    const int64_t row = at[0] + (parts[3] - 1 - at[3]) * strides[0];
    const int64_t column = at[1] + (parts[4] - 1 - at[4]) * strides[1];
    const bool is_reached = row < kernel[1] && column < kernel[2];
    weights.set_integer(
        index, is_reached ? source.integer(at[2] * steps[0] + row * steps[1] + column * steps[2] + at[5]) : zero);
  }
  if (!type->axis()) return node.add_constant(weights, type);
  return node.add_constant(weights,
                           TensorAffineType::per_axis(type->storage(), repeated(type->scales(), phases), {zero}, 0));
}

Value on_codes(NodeImport& node, Value x, const Window& forward, const Shape& result) {
  const Ints& strides = forward.strides;
  const int64_t phases = strides[0] * strides[1];
  if (phases > most_phases)
    fail("has the strides {}, whose product may be {} at most", to_string(strides), most_phases);
  Layer layer{.x = x,
              .weights = phase_weights(node, strides),
              .window = {.pads = Ints(4)},
              .activation = node.activation(transpose_conv_activation_slot),
              .rounds_scale_product = node.is_uint8(data_operand)};
  if (node.has_input(transpose_conv_bias_operand)) {
    const Tensor bias = node.constant(transpose_conv_bias_operand);
    layer.bias = node.add_constant(
        Tensor::from_integers(bias.dtype(), {phases * bias.size()}, repeated(bias.integers(), phases)));
  }
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t needed = ceil_div(forward.pads[axis] + result[axis + 1], strides[axis]);
    layer.window.pads[axis] = node.shape(layer.weights)[axis + 1] - 1;
    layer.window.pads[axis + 2] = std::max<int64_t>(needed - node.shape(x)[axis + 1], 0);
  }
  const Value stacked = convolved(node, layer);
  const Shape& sums = node.shape(stacked);
  const Value apart = reshaped(node, stacked, {sums[0] * sums[1], sums[2], strides[0], strides[1] * result[3]});
  Value image = reshaped(node, transposed(node, apart, {0, 2, 1, 3}),
                         {sums[0], sums[1] * strides[0], sums[2] * strides[1], result[3]});
  for (int axis = 1; axis <= 2; ++axis) {
    const int64_t start = forward.pads[axis - 1];
    if (node.shape(image)[axis] != result[axis]) image = sliced(node, image, axis, start, start + result[axis]);
  }
  return image;
}

Value on_reals(NodeImport& node, Value x, const Window& forward, const Shape& result) {
  const Value weights = node.input(weights_operand);
  ConvTranspose conv;
  conv.layout = Layout::channels_last;
  conv.window = forward;
  conv.output_padding.resize(2);
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t reach = (node.shape(x)[axis + 1] - 1) * forward.strides[axis] + node.shape(weights)[axis + 1];
    const int64_t excess = reach - forward.pads[axis] - result[axis + 1];
    conv.window.pads[axis + 2] = std::max<int64_t>(excess, 0);
    conv.output_padding[axis] = std::max<int64_t>(-excess, 0);
  }
  Values operands{x, real_weights(node, transposed(node, weights, {3, 1, 2, 0}))};
  if (node.has_input(transpose_conv_bias_operand)) operands.push_back(node.real_input(transpose_conv_bias_operand));
  return activated(node, node.add(conv, operands), node.activation(transpose_conv_activation_slot));
}

void import_transpose_conv(NodeImport& node) {
  const Value x = image_input(node, data_operand);
  const Shape& kernel = node.shape(image_input(node, weights_operand));
  const Shape result = node.integers(shape_operand);
  if (result.size() != 4 || element_count(result) == 0 || result[3] != kernel[0]) {
    fail("its result's shape {} does not fit its weights {}", to_string(result), to_string(kernel));
  }
  // The padding is that of the convolution which this one undoes.
  const Window forward = window_of(node, result, {kernel[1], kernel[2]});
  node.set_output(node.type(x).affine() ? on_codes(node, x, forward, result) : on_reals(node, x, forward, result));
}

}  // namespace

void add_transpose_conv_importers(Importers& table) { table.add("TRANSPOSE_CONV", import_transpose_conv); }

}  // namespace quantiler::tflite
