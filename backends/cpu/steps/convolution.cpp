// A convolution runs in bands of output rows. Each task stages the input of one band, padded and in the micro-kernel's
// words, where it stays in cache while the panels of weights pass over it.
#include <quantiler/backends/cpu/steps/bands.h>
#include <quantiler/backends/cpu/steps/outliers.h>
#include <quantiler/ir/ops/accumulate.h>

#include <algorithm>
#include <numeric>

namespace quantiler::cpu {
namespace {

/// A multiple of each number of rows that the micro-kernel takes at once.
constexpr int64_t whole_blocks = 24;

/// The kernels that are exact for any data. Weights less a zero point need nine bits.
const DotKernels& choose_words(const MicroKernels& kernels, const Convolution& conv) {
  return kernels.quads.depth != 0 && conv.weight_zero_point == 0 && !conv.wide ? kernels.quads : kernels.pairs;
}

/// A convolution laid out for one kind of tap.
struct Packing {
  Packing(const Convolution& conv, const MicroKernels& kernels, const DotKernels& dot)
      : dot(&dot),
        lines(conv, dot),
        weights(pack_weights(conv, lines.element_offsets(conv.input_channels / conv.groups), kernels, dot)) {}

  const DotKernels* dot;
  InputLines lines;
  PackedWeights weights;
  std::vector<int32_t> corners;
  int64_t prefetch_step = 0;
};

class BandedConvolution {
 public:
  BandedConvolution(const Site& site, Convolution convolution)
      : conv_(std::move(convolution)), input_(site.inputs[0]), result_(site.results[0]) {
    const MicroKernels& kernels = *site.machine.micro;
    const bool has_octets = Outliers::are_rare(conv_, kernels);
    if (has_octets) packings_.emplace_back(conv_, kernels, kernels.octets);
    packings_.emplace_back(conv_, kernels, choose_words(kernels, conv_));

    const int64_t pixels = conv_.images * conv_.y.output * conv_.x.output;
    bands_ = {.images = conv_.images,
              .height = conv_.y.output,
              .panels = std::ssize(packings_.front().weights.panels),
              .threads = site.machine.threads_for(pixels * std::ssize(packings_.back().weights.words) / 16)};
    choose_tasks(site.machine, packings_.front());
    for (Packing& packing : packings_) {
      packing.corners = packing.lines.corners(bands_.rows);
      packing.prefetch_step = prefetch_step(kernels, *packing.dot, std::ssize(packing.corners));
    }
    if (has_octets) outliers_.emplace(conv_, packings_.front().lines, bands_.rows, kernels);
    staged_bytes_ = packings_.back().lines.bytes_for(bands_.rows);
  }

  Step step() && {
    return {.kernel = "convolution",
            .tasks = bands_.tasks(),
            .threads = bands_.threads,
            .scratch_bytes = staged_bytes_ + (outliers_ ? outliers_->scratch_bytes() : 0),
            .run = std::move(*this)};
  }

  void operator()(int64_t task, std::byte* scratch) const {
    const Band band = bands_.at(task / bands_.panel_runs, task % bands_.panel_runs);
    if (outliers_) {
      packings_.front().lines.stage(input_.get(), band.image, band.first_row, band.rows, scratch);
      if (const auto corrections = outliers_->set_aside(scratch, band.rows, scratch + staged_bytes_)) {
        multiply(packings_.front(), band, *corrections, scratch);
        return;
      }
    }
    packings_.back().lines.stage(input_.get(), band.image, band.first_row, band.rows, scratch);
    multiply(packings_.back(), band, 0, scratch);
  }

 private:
  void multiply(const Packing& packing, const Band& band, int64_t corrections, std::byte* scratch) const {
    const PackedWeights& weights = packing.weights;
    const int64_t result_size = conv_.result_size();
    Product product{.rows = packing.corners.data(),
                    .row_count = band.rows * conv_.x.output,
                    .taps = weights.taps.data(),
                    .tap_count = std::ssize(weights.taps),
                    .prefetch_step = packing.prefetch_step,
                    .scaling = conv_.scaling.get(),
                    .result_stride = conv_.output_channels * result_size};
    const int64_t first_pixel = (band.image * conv_.y.output + band.first_row) * conv_.x.output;
    std::byte* result = result_.get() + first_pixel * product.result_stride;
    for (int64_t i = band.first_panel; i < band.end_panel; ++i) {
      const Panel& panel = weights.panels[i];
      product.input = scratch + panel.input_offset;
      product.weights = weights.words.data() + panel.weight_offset;
      product.channel = panel.channel;
      product.columns = panel.columns;
      product.result = result + panel.channel * result_size;
      if (conv_.wide) {
        conv_.wide->multiply(product);
        continue;
      }
      product.bias = weights.bias.data() + panel.channel;
      if (outliers_ && corrections > 0) outliers_->correct(product, corrections, scratch + staged_bytes_);
      packing.dot->multiply(product);
    }
  }

  /// Weights that stay in the far cache can pass over many small bands. Larger ones should pass as seldom as possible.
  void choose_tasks(const Machine& machine, const Packing& packing) {
    const InputLines& lines = packing.lines;
    const int64_t width = conv_.x.output;
    const bool has_large_weights = 4 * std::ssize(packing.weights.words) > machine.far_cache_bytes;
    const int64_t row_bytes =
        conv_.y.stride / lines.line_step() * lines.line_bytes() + width * conv_.output_channels * conv_.result_size();
    const int64_t most_rows = std::max<int64_t>(1, machine.far_cache_bytes / row_bytes);
    // A small band would stage little but the lines that it shares with the next, or leave the kernel's blocks empty.
    const int64_t least_rows = std::max(4 * (lines.lines_for(1) - 1), ceil_div(2 * whole_blocks, width));
    const int64_t near_rows = std::max(least_rows, machine.near_cache_bytes / row_bytes);
    const int64_t wanted = ceil_div(bands_.height, has_large_weights ? most_rows : std::min(near_rows, most_rows));
    bands_.share(wanted, has_large_weights && conv_.images * wanted < bands_.threads);

    const int64_t block = bands_.panels > 1 ? packing.dot->block_rows : whole_blocks;
    const int64_t whole_rows = block / std::gcd(block, width);
    if (bands_.rows >= 2 * whole_rows) bands_.set_rows(round_up(bands_.rows, whole_rows));
  }

  Convolution conv_;
  Address input_;
  Address result_;
  std::vector<Packing> packings_;  // The fastest first. The last one takes any data.
  std::optional<Outliers> outliers_;
  int64_t staged_bytes_ = 0;
  Bands bands_;
};

double direct_cost(const Convolution& conv, const MicroKernels& kernels) {
  const int64_t depth = conv.weights.size() / conv.output_channels;
  const auto weights = static_cast<double>(depth * round_up(conv.output_channels, kernels.lanes));
  const double vectors =
      weights * static_cast<double>(conv.y.output * conv.x.output) / static_cast<double>(kernels.lanes);
  // For each element of a lane, pairs take one instruction, and octets 5/8 and some more for outliers.
  return Outliers::are_rare(conv, kernels) ? estimate_cost(0.7 * vectors, weights)
                                           : estimate_cost(vectors, 2 * weights);
}

/// Empty unless the weights, the bias and the multipliers are constants that the micro-kernels can take.
std::optional<Convolution> describe(const Site& site, const QConv& op) {
  const Operands operands = site.operands();
  const TensorType& input = operands[0];
  const Tensor* weights = operands.constant(1);
  const Tensor* bias = operands.constant(2);
  if (weights == nullptr || bias == nullptr || !is_plain_i8(operands[1])) return std::nullopt;
  if (!is_plain_i8(input) && !is_plain_i16(input)) return std::nullopt;
  Convolution conv{.images = input.shape()[0],
                   .y = SlidingAxis::of(site, op.window, 0, weights->shape()[1]),
                   .x = SlidingAxis::of(site, op.window, 1, weights->shape()[2]),
                   .input_channels = input.shape()[3],
                   .output_channels = site.type().shape()[3],
                   .groups = op.groups,
                   .zero_point = static_cast<int32_t>(input.zero_point()),
                   .weights = *weights,
                   .weight_zero_point = static_cast<int32_t>(operands[1].zero_point()),
                   .bias = *bias};
  if (is_plain_i8(input)) {
    conv.scaling = pack_scaling(site, QConv::summing_operands, op.output, bias->size());
  } else {
    conv.wide = WideSums::of(site, QConv::summing_operands, op.output, bias->integers());
  }
  if (!conv.scaling && !conv.wide) return std::nullopt;
  if (conv.y.is_pointwise() && conv.x.is_pointwise()) {
    // One column of all pixels can be cut anywhere.
    const int64_t pixels = conv.images * conv.y.input * conv.x.input;
    conv.images = 1;
    conv.y = {.input = pixels, .output = pixels};
    conv.x = {};
  }
  return conv;
}

}  // namespace

std::optional<Step> bind_convolution(const Site& site) {
  const auto* op = site.op<QConv>();
  const auto conv = op != nullptr ? describe(site, *op) : std::nullopt;
  if (!conv || !InputLines::can_hold(*conv, 2) || conv->y.pad < 0 || conv->x.pad < 0) return std::nullopt;
  if (conv->wide) return BandedConvolution(site, *conv).step();
  const MicroKernels& kernels = *site.machine.micro;
  if (auto step = bind_winograd(site, *conv, direct_cost(*conv, kernels))) return step;
  return BandedConvolution(site, with_paired_pixels(*conv, kernels.lanes, choose_words(kernels, *conv).depth)).step();
}

}  // namespace quantiler::cpu
