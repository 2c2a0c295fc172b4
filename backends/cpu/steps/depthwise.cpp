// Depthwise convolutions and sum pools run down the image in strips of one or two output rows.
//
// The dot instructions add up the elements of a word, so a staged line fills each word from neighbouring input rows.
// Lines live in a ring, and are staged just before the first strip that reads them. Where a window leaves part of its
// last word empty, one more input row fits in, and the same words serve a second output row.
#include <quantiler/backends/cpu/steps/convolution.h>
#include <quantiler/ir/ops/accumulate.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

namespace quantiler::cpu {
namespace {

/// Each thread has a ring of its own.
constexpr double most_ring_words = 1 << 26;

struct Layer {
  SlidingAxis y;
  SlidingAxis x;
  int64_t channels = 1;
  int32_t zero_point = 0;
  Tensor weights;  ///< i8 [C,KH,KW,1]
  int32_t weight_zero_point = 0;
  Tensor bias;  ///< i32 [C]
};

/// With a stride of 1, a few pixels can count as one whose channels fill whole groups.
int64_t merged_channels(const Layer& layer) {
  return layer.x.stride == 1 ? std::lcm(layer.channels, group_channels) : layer.channels;
}

/// Weights less a zero point need nine bits.
const DepthwiseKernels& choose_depthwise_words(const MicroKernels& kernels, const Layer& layer) {
  const bool takes_quads = kernels.depthwise_quads.depth != 0 && layer.weight_zero_point == 0;
  return takes_quads ? kernels.depthwise_quads : kernels.depthwise_pairs;
}

class Strips {
 public:
  Strips(const Site& site, const Layer& layer, PackedScaling scaling)
      : y_(layer.y),
        x_(layer.x),
        channels_(layer.channels),
        merged_channels_(merged_channels(layer)),
        input_(site.inputs[0]),
        result_(site.results[0]),
        scaling_(std::move(scaling)),
        kernels_(choose_depthwise_words(*site.machine.micro, layer)),
        depth_(kernels_.depth),
        strip_rows_(y_.stride == 1 && y_.dilation == 1 && y_.kernel % depth_ != 0 && y_.output > 1 ? 2 : 1),
        strips_(ceil_div(y_.output, strip_rows_)),
        window_lines_(ceil_div(y_.kernel, depth_)),
        line_step_(window_lines_ == 1 ? advance() : std::gcd(advance(), depth_ * y_.dilation)),
        ring_lines_(line_of(window_lines_ - 1) + 1),
        line_words_(round_up(x_.padded() * channels_, group_channels)),
        padding_row_(x_.input * channels_, static_cast<int8_t>(layer.zero_point)) {
    std::array<const int8_t*, 4> rows{};
    rows.fill(padding_row_.data());
    int32_t padding_word = 0;
    kernels_.stage(rows.data(), 1, &padding_word);
    padding_words_.assign(std::max(x_.pad, x_.padded() - x_.pad - x_.input) * channels_, padding_word);
    pack(layer);
  }

  int64_t strips() const { return strips_; }
  int64_t tap_count() const { return window_lines_ * x_.kernel; }
  int64_t scratch_bytes() const {
    return tap_bytes() + 4 * (ring_lines_ * line_words_ + (spare_pixels + 1) * input_stride() + group_channels);
  }

  /// Strips are numbered through all images.
  void operator()(int64_t first, int64_t count, std::byte* scratch) const {
    for (const int64_t end = first + count; first < end;) {
      const int64_t strip = first % strips_;
      const int64_t taken = std::min(strips_ - strip, end - first);
      run(first / strips_, strip, strip + taken, scratch);
      first += taken;
    }
  }

 private:
  /// Input rows from one strip to the next.
  int64_t advance() const { return strip_rows_ * y_.stride; }
  /// How far the `index`-th line of a window is from its first.
  int64_t line_of(int64_t index) const { return index * depth_ * y_.dilation / line_step_; }
  int64_t input_stride() const { return x_.stride * merged_channels_; }
  int64_t tap_bytes() const { return round_up(tap_count() * int64_t{sizeof(int32_t*)}, cache_line); }

  void pack(const Layer& layer) {
    const int64_t padded_channels = round_up(merged_channels_, group_channels);
    const int64_t window = y_.kernel * x_.kernel;
    const int64_t element_size = 4 / depth_;
    const int64_t staged_zero = layer.zero_point + kernels_.byte_offset;
    weights_.resize(padded_channels * tap_count() * strip_rows_);
    bias_.resize(padded_channels);
    for (int64_t c = 0; c < merged_channels_; ++c) {
      const auto given = layer.weights.data<int8_t>().subspan(c % channels_ * window, window);
      int32_t* words = &weights_[(c - c % group_channels) * tap_count() * strip_rows_ + c % group_channels];
      int64_t total = 0;
      for (int64_t i = 0; i < window; ++i) {
        const auto weight = static_cast<int16_t>(given[i] - layer.weight_zero_point);
        total += weight;
        for (int64_t row = 0; row < strip_rows_; ++row) {
          const int64_t input_row = i / x_.kernel + row;
          const int64_t tap = input_row / depth_ * x_.kernel + i % x_.kernel;
          auto* word = reinterpret_cast<std::byte*>(words + (tap * strip_rows_ + row) * group_channels);
          std::memcpy(word + input_row % depth_ * element_size, &weight, element_size);
        }
      }
      // The data keeps its zero point, and the bias makes up for that. Like the sums, it wraps.
      bias_[c] = static_cast<int32_t>(layer.bias.integer(c % channels_) - staged_zero * total);
    }
  }

  void stage(const int8_t* image, int64_t line, int32_t* staged) const {
    const int64_t row_size = x_.input * channels_;
    std::array<const int8_t*, 4> rows{};
    for (int64_t i = 0; i < depth_; ++i) {
      const int64_t y = line * line_step_ + i * y_.dilation - y_.pad;
      rows[i] = y >= 0 && y < y_.input ? image + y * row_size : padding_row_.data();
    }
    kernels_.stage(rows.data(), row_size, staged + x_.pad * channels_);
  }

  void run(int64_t image, int64_t first_strip, int64_t end_strip, std::byte* scratch) const {
    auto* taps = reinterpret_cast<const int32_t**>(scratch);
    auto* ring = reinterpret_cast<int32_t*>(scratch + tap_bytes());
    const auto slot = [&](int64_t line) { return ring + line % ring_lines_ * line_words_; };
    const int64_t before = x_.pad * channels_;
    const int64_t end = before + x_.input * channels_;
    for (int64_t line = 0; line < ring_lines_; ++line) {
      std::copy_n(padding_words_.begin(), before, slot(line));
      std::copy_n(padding_words_.begin(), x_.padded() * channels_ - end, slot(line) + end);
    }

    const int8_t* source = input_.get<int8_t>() + image * y_.input * x_.input * channels_;
    const int64_t row_size = x_.output * channels_;
    DepthwiseStrip job{.taps = taps,
                       .tap_count = tap_count(),
                       .input_stride = input_stride(),
                       .weights = weights_.data(),
                       .bias = bias_.data(),
                       .scaling = scaling_.get(),
                       .channels = merged_channels_,
                       .pixels = ceil_div(row_size, merged_channels_),
                       .row_size = row_size};
    int64_t next_line = 0;
    for (int64_t strip = first_strip; strip < end_strip; ++strip) {
      const int64_t top = strip * advance() / line_step_;
      for (next_line = std::max(next_line, top); next_line < top + ring_lines_; ++next_line) {
        stage(source, next_line, slot(next_line));
      }
      for (int64_t line = 0; line < window_lines_; ++line) {
        const int32_t* words = slot(top + line_of(line));
        for (int64_t kx = 0; kx < x_.kernel; ++kx) taps[line * x_.kernel + kx] = words + kx * x_.dilation * channels_;
      }
      const int64_t row = strip * strip_rows_;
      job.rows = std::min(strip_rows_, y_.output - row);
      job.result = result_.get() + (image * y_.output + row) * row_size * scaling_->result_size;
      (strip_rows_ == 2 ? kernels_.two_rows : kernels_.one_row)(job);
    }
  }

  SlidingAxis y_;
  SlidingAxis x_;
  int64_t channels_;
  int64_t merged_channels_;
  Address input_;
  Address result_;
  PackedScaling scaling_;
  const DepthwiseKernels& kernels_;
  int64_t depth_;
  int64_t strip_rows_;
  int64_t strips_;        // In one image.
  int64_t window_lines_;  // That a strip reads.
  int64_t line_step_;     // Input rows from one line to the next.
  int64_t ring_lines_;
  int64_t line_words_;
  std::vector<int8_t> padding_row_;
  std::vector<int32_t> padding_words_;
  AlignedVector<int32_t> weights_;
  AlignedVector<int32_t> bias_;
};

/// Completes a layer that has its weights and bias.
template <typename Op>
std::optional<Step> bind(const Site& site, const Op& op, Layer layer) {
  const TensorType& input = site.operands()[0];
  layer.y = SlidingAxis::of(site, op.window, 0, layer.weights.shape()[1]);
  layer.x = SlidingAxis::of(site, op.window, 1, layer.weights.shape()[2]);
  layer.channels = input.shape()[3];
  layer.zero_point = static_cast<int32_t>(input.zero_point());
  const double line_words =
      static_cast<double>(layer.x.padded() + spare_pixels * layer.x.stride) * static_cast<double>(layer.channels);
  const bool fits = line_words * static_cast<double>(layer.y.reach(1)) <= most_ring_words;
  if (!fits || layer.y.pad < 0 || layer.x.pad < 0) return std::nullopt;
  PackedScaling scaling = pack_scaling(site, Op::summing_operands, op.output, merged_channels(layer));
  if (!scaling) return std::nullopt;

  Strips strips(site, layer, std::move(scaling));
  const int64_t items = input.shape()[0] * strips.strips();
  const int64_t cycles = site.type().size() * (strips.tap_count() + 6) / site.machine.micro->lanes;
  const int64_t scratch_bytes = strips.scratch_bytes();
  Step step = step_over(site, "depthwise", items, cycles, std::move(strips));
  step.scratch_bytes = scratch_bytes;
  return step;
}

}  // namespace

std::optional<Step> bind_depthwise(const Site& site) {
  const auto* op = site.op<QConv>();
  if (op == nullptr || op->groups == 1) return std::nullopt;
  const Operands operands = site.operands();
  if (op->groups != operands[0].shape()[3] || op->groups != site.type().shape()[3]) return std::nullopt;
  const Tensor* weights = operands.constant(1);
  const Tensor* bias = operands.constant(2);
  if (weights == nullptr || bias == nullptr || !is_plain_i8(operands[0]) || !is_plain_i8(operands[1])) {
    return std::nullopt;
  }
  return bind(
      site, *op,
      {.weights = *weights, .weight_zero_point = static_cast<int32_t>(operands[1].zero_point()), .bias = *bias});
}

std::optional<Step> bind_window_pool(const Site& site) {
  const auto* op = site.op<SumPool>();
  if (op == nullptr || !is_plain_i8(site.operands()[0])) return std::nullopt;
  const int64_t channels = site.type().shape()[3];
  if (op->kernel[0] * op->kernel[1] > (int64_t{1} << 20) / channels) return std::nullopt;  // Too many ones to store.
  Tensor ones(DType::i8, {channels, op->kernel[0], op->kernel[1], 1});
  std::ranges::fill(ones.mutable_data<int8_t>(), 1);
  return bind(site, *op, {.weights = ones, .bias = Tensor(DType::i32, {channels})});
}

}  // namespace quantiler::cpu
