#include <quantiler/ir/attributes.h>

#include <algorithm>
#include <cstring>

#include "machine.h"

namespace quantiler::test {
namespace {

class Convolution {
 public:
  Convolution(const Graph& graph, const tiles::Kernel& call, Memories& memories)
      : graph_(graph),
        call_(call),
        memories_(memories),
        strides_(list("strides", 1)),
        dilations_(list("dilations", 1)),
        pads_(list("pads", 0)),
        outputs_per_group_(type(1).shape()[0] / attribute<int64_t>("groups")) {}

  /// Of the terms that the region of the weights holds.
  int64_t sum_at(const Ints& at) {
    tiles::Region filter = call_.operands[1];
    filter.origin[0] = at[3];
    filter.extent[0] = 1;
    const Shape& image = type(0).shape();
    const int64_t first_channel = at[3] / outputs_per_group_ * type(1).shape()[3];
    int64_t sum = 0;
    for (const Ints& tap : positions_of(filter)) {
      const int64_t row = at[1] * strides_[0] + tap[1] * dilations_[0] - pads_[0];
      const int64_t column = at[2] * strides_[1] + tap[2] * dilations_[1] - pads_[1];
      if (row < 0 || row >= image[1] || column < 0 || column >= image[2]) continue;
      sum += centered(0, {at[0], row, column, first_channel + tap[3]}) * centered(1, tap);
    }
    return sum;
  }

  int64_t finished(int64_t sum, int64_t channel) {
    sum += centered(2, {channel});
    if (call_.operands.size() == 3) return sum;
    const int64_t shift = centered(4, {channel});
    int64_t half = int64_t{1} << (shift - 1);
    if (attribute<Word>("rounding").text == "twice" && shift > 31) half += sum >= 0 ? 1 << 30 : -(1 << 30);
    const TensorType& result = graph_.type(call_.result.value);
    return std::clamp(((sum * centered(3, {channel}) + half) >> shift) + result.zero_point(),
                      std::max(attribute<int64_t>("min"), lowest(result.dtype())),
                      std::min(attribute<int64_t>("max"), highest(result.dtype())));
  }

 private:
  template <typename T>
  T attribute(std::string_view name) const {
    return std::get<T>(get_attribute(graph_.op(call_.result.value), name));
  }

  Ints list(std::string_view name, int64_t fallback) const {
    const auto values = attribute<Ints>(name);
    return values.empty() ? Ints(2, fallback) : values;
  }

  const TensorType& type(size_t operand) const { return graph_.type(call_.operands[operand].value); }

  int64_t centered(size_t operand, const Ints& position) {
    return memories_.integer(call_.operands[operand], position) - type(operand).zero_point();
  }

  const Graph& graph_;
  const tiles::Kernel& call_;
  Memories& memories_;
  Ints strides_;
  Ints dilations_;
  Ints pads_;
  int64_t outputs_per_group_;
};

}  // namespace

void convolve(const Graph& graph, const tiles::Kernel& call, Memories& memories) {
  Convolution convolution(graph, call, memories);
  int64_t element = 0;
  for (const Ints& at : positions_of(call.result)) {
    int64_t sum = convolution.sum_at(at);
    if (const std::optional<tiles::SumPart>& part = call.part) {
      const DType dtype = part->accumulator_bytes == 4 ? DType::i32 : DType::i64;
      const std::span<std::byte> kept = memories.at(
          tiles::Memory::scratchpad, part->accumulators + element++ * part->accumulator_bytes, byte_size(dtype));
      if (!part->is_first) sum += Tensor::from_bytes(dtype, {}, kept).integer(0);
      std::memcpy(kept.data(), &sum, kept.size());
      if (!part->is_last) continue;
    }
    const int64_t code = convolution.finished(sum, at[3]);
    const std::span<std::byte> target = memories.element(call.result, at);
    std::memcpy(target.data(), &code, target.size());
  }
}

}  // namespace quantiler::test
