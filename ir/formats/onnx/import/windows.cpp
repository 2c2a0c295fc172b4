#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/formats/onnx/import/windows.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

enum class AutoPad { explicit_pads, valid, same_upper, same_lower };

AutoPad read_auto_pad(NodeImport& node) {
  if (node.text("auto_pad", "").empty()) return AutoPad::explicit_pads;
  return node.choice<AutoPad>("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

bool is_same(AutoPad mode) { return mode == AutoPad::same_upper || mode == AutoPad::same_lower; }

/// Keeps the arithmetic below from overflowing.
int64_t bounded(int64_t value) {
  if (value < -INT32_MAX || value > INT32_MAX) unsupported("{} is over the limit of 2^31 for a window", value);
  return value;
}

void clear_if_all(Ints& values, int64_t usual) {
  if (std::ranges::count(values, usual) == std::ssize(values)) values.clear();
}

Ints read_list(NodeImport& node, std::string_view name, size_t count, int64_t least) {
  Ints values = node.integers(name);
  if (!values.empty() && values.size() != count) fail("{} {} must have {} entries", name, to_string(values), count);
  for (const int64_t value : values) {
    if (bounded(value) < least) fail("{} {} must be {} or more", name, to_string(values), least);
  }
  clear_if_all(values, least);
  return values;
}

Window read_explicit_window(NodeImport& node, const Dims& input, const Dims& kernel) {
  if (kernel.size() != input.size())
    fail("its kernel {} does not fit the extents {}", to_string(kernel), to_string(input));
  return {.strides = read_list(node, "strides", input.size(), 1),
          .dilations = read_list(node, "dilations", input.size(), 1),
          .pads = read_list(node, "pads", 2 * input.size(), 0)};
}

int64_t reach(const Window& window, const Dims& kernel, size_t axis) {
  return (bounded(static_extent(kernel[axis])) - 1) * window.dilation(axis) + 1;
}

/// An odd total leaves one more at the end for SAME_UPPER, and otherwise at the start.
void share_padding(Ints& pads, size_t axis, int64_t total, AutoPad mode) {
  pads[axis] = mode == AutoPad::same_upper ? total / 2 : total - total / 2;
  pads[pads.size() / 2 + axis] = total - pads[axis];
}

}  // namespace

Window read_window(NodeImport& node, const Dims& input, const Dims& kernel) {
  Window window = read_explicit_window(node, input, kernel);
  const AutoPad mode = read_auto_pad(node);
  if (mode == AutoPad::valid) window.pads.clear();
  if (!is_same(mode)) return window;
  window.pads.assign(2 * input.size(), 0);
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const int64_t stride = window.stride(axis);
    const int64_t from_last_start = stride == 1 ? 1 : (static_extent(input[axis]) + stride - 1) % stride + 1;
    share_padding(window.pads, axis, std::max<int64_t>(reach(window, kernel, axis) - from_last_start, 0), mode);
  }
  clear_if_all(window.pads, 0);
  return window;
}

void read_transposed_window(NodeImport& node, const Dims& input, const Dims& kernel, ConvTranspose& op) {
  Window& window = op.window;
  window = read_explicit_window(node, input, kernel);
  op.output_padding = read_list(node, "output_padding", input.size(), 0);
  const AutoPad mode = read_auto_pad(node);
  if (mode == AutoPad::valid) window.pads.clear();
  Shape output = node.integers("output_shape");
  if (output.empty() && !is_same(mode)) return;
  if (output.size() == input.size() + 2) output.erase(output.begin(), output.begin() + 2);
  if (!output.empty() && output.size() != input.size()) fail("output_shape {} has the wrong rank", to_string(output));

  window.pads.assign(2 * input.size(), 0);
  op.output_padding.resize(input.size());
  for (size_t axis = 0; axis < input.size(); ++axis) {
    // How far the whole result goes beyond input * stride, which is the size that SAME asks for.
    int64_t surplus = reach(window, kernel, axis) + op.output_padding[axis] - window.stride(axis);
    if (!output.empty()) surplus += bounded(static_extent(input[axis])) * window.stride(axis) - bounded(output[axis]);
    share_padding(window.pads, axis, std::max<int64_t>(surplus, 0), mode);
    op.output_padding[axis] += std::max<int64_t>(-surplus, 0);
  }
  clear_if_all(window.pads, 0);
  clear_if_all(op.output_padding, 0);
}

Dims spatial_dims(const TensorType& type, Layout layout) {
  if (type.rank() < 3) fail("{} has no spatial axes", to_string(type));
  const Dims dims = type.dims();
  return layout == Layout::channels_first ? Dims(dims.begin() + 2, dims.end()) : Dims(dims.begin() + 1, dims.end() - 1);
}

}  // namespace quantiler::onnx
