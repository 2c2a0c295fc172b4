// 3x3 convolutions by Winograd's minimal filtering, F(2x2, 3x3) and F(4x4, 3x3): a tile takes 16 products in place of
// 36, or 36 in place of 144.
//
// The transform of the weights is scaled to whole numbers, and both transforms fit 16 bits. From there on everything
// is exact modulo 2^32, and gives 4 or 576 times each sum. The odd part of that factor has an inverse, so only 2 or 6
// bits are lost, and a layer is taken only if no data can make its sums need them.
#include <quantiler/backends/cpu/steps/bands.h>
#include <quantiler/backends/cpu/steps/input_lines.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace quantiler::cpu {
namespace {

struct Algorithm {
  int64_t size;
  WinogradKernels MicroKernels::* kernels;
  int64_t largest_sum;
  int64_t largest_weight;
  /// Instructions to transform a vector of a tile, there or back.
  int64_t transform_cost;
  /// Transforms a filter along one axis.
  std::array<std::array<int16_t, 3>, 6> filter_transform;

  int64_t span() const { return size + 2; }
  int64_t planes() const { return span() * span(); }
};

constexpr std::array algorithms{
    Algorithm{.size = 2,
              .kernels = &MicroKernels::tiles_of_2,
              .largest_sum = INT32_MAX >> 2,
              .largest_weight = INT16_MAX / (3 * 3),
              .transform_cost = 80,
              .filter_transform = {{{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}}}},
    // The last row is a quarter of the usual one, to fit 16 bits. The transform of the sums makes up for it.
    Algorithm{.size = 4,
              .kernels = &MicroKernels::tiles_of_4,
              .largest_sum = INT32_MAX >> 6,
              .largest_weight = INT16_MAX / (12 * 12),
              .transform_cost = 300,
              .filter_transform = {{{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4}, {1, 2, 4}, {1, -2, 4}, {0, 0, 6}}}}};

bool is_exact(const Algorithm& algorithm, const Convolution& conv) {
  const int64_t lowest_data = -128 - conv.zero_point;
  const int64_t highest_data = 127 - conv.zero_point;
  const int64_t terms = 9 * conv.input_channels;
  for (int64_t channel = 0; channel < conv.output_channels; ++channel) {
    int64_t positive = 0;
    int64_t negative = 0;
    for (const int8_t code : conv.weights.data<int8_t>().subspan(channel * terms, terms)) {
      const int64_t weight = code - conv.weight_zero_point;
      if (std::abs(weight) > algorithm.largest_weight) return false;
      positive += std::max<int64_t>(weight, 0);
      negative += std::min<int64_t>(weight, 0);
    }
    if (positive * highest_data + negative * lowest_data > algorithm.largest_sum) return false;
    if (positive * lowest_data + negative * highest_data < -algorithm.largest_sum) return false;
  }
  return true;
}

/// The convolution whose windows are the inputs of the tiles.
Convolution by_tiles(Convolution conv, const Algorithm& algorithm) {
  for (SlidingAxis* axis : {&conv.y, &conv.x}) {
    axis->output = ceil_div(axis->output, algorithm.size);
    axis->kernel = algorithm.span();
    axis->stride = algorithm.size;
  }
  return conv;
}

double cost_of(const Algorithm& algorithm, const Convolution& tiled, int64_t lanes) {
  const int64_t vectors = ceil_div(tiled.output_channels, lanes);
  const int64_t elements = algorithm.planes() * round_up(tiled.input_channels, 2) * vectors;
  const int64_t transforms = ceil_div(tiled.input_channels, 2 * lanes) + vectors;
  const auto tile_cost = static_cast<double>(elements + transforms * algorithm.transform_cost);
  return estimate_cost(static_cast<double>(tiled.y.output * tiled.x.output) * tile_cost,
                       static_cast<double>(2 * elements * lanes));
}

/// Filters are padded to a multiple of this many channels, so that the compiler can transform them as vectors.
constexpr int64_t channel_group = 8;

/// Transforms one filter [3][3][channels] along both axes, to [x][y][channels].
void transform_filter(const Algorithm& algorithm, const int16_t* filter, int64_t channels, int16_t* half,
                      int16_t* planes) {
  const auto along_axis = [&](const int16_t* source, int64_t source_stride, int16_t* target, int64_t target_stride) {
    for (int64_t i = 0; i < algorithm.span(); ++i, target += target_stride) {
      const auto [a, b, c] = algorithm.filter_transform[i];
      for (int64_t first = 0; first < channels; first += channel_group) {
        const int16_t* from = source + first;
        std::array<int16_t, channel_group> group{};
        for (int64_t k = 0; k < channel_group; ++k) {
          group[k] = static_cast<int16_t>(a * from[k] + b * from[source_stride + k] + c * from[2 * source_stride + k]);
        }
        std::memcpy(target + first, group.data(), sizeof group);
      }
    }
  };
  for (int64_t y = 0; y < 3; ++y) along_axis(filter + 3 * y * channels, channels, half + y * channels, 3 * channels);
  for (int64_t x = 0; x < algorithm.span(); ++x) {
    along_axis(half + 3 * x * channels, channels, planes + x * algorithm.span() * channels, channels);
  }
}

/// For each panel and plane, the weights of a product of pairs.
AlignedVector<int32_t> pack_planes(const Algorithm& algorithm, const Convolution& conv, const MicroKernels& kernels) {
  const int64_t channels = conv.input_channels;
  const int64_t padded = round_up(channels, channel_group);
  const int64_t taps = ceil_div(channels, 2);
  const int64_t column_words = algorithm.planes() * taps;
  AlignedVector<int32_t> words(column_words * round_up(conv.output_channels, kernels.lanes));
  std::vector<int16_t> filter(9 * padded);
  std::vector<int16_t> half(3 * algorithm.span() * padded);
  std::vector<int16_t> planes(algorithm.planes() * padded);
  for (int64_t output = 0; output < conv.output_channels; ++output) {
    for (int64_t pixel = 0; pixel < 9; ++pixel) {
      kernels.pairs.stage(&conv.weights.data<int8_t>()[(output * 9 + pixel) * channels], channels,
                          conv.weight_zero_point, reinterpret_cast<std::byte*>(&filter[pixel * padded]));
    }
    transform_filter(algorithm, filter.data(), padded, half.data(), planes.data());
    const int64_t column = output % kernels.panel_columns;
    const int64_t first = output - column;
    const int64_t stride = std::min(kernels.panel_columns, round_up(conv.output_channels - first, kernels.lanes));
    int32_t* target = &words[first * column_words + column];
    for (int64_t plane = 0; plane < algorithm.planes(); ++plane) {
      const int16_t* pairs = &planes[plane * padded];
      for (int64_t tap = 0; tap < taps; ++tap, target += stride) std::memcpy(target, pairs + 2 * tap, 4);
    }
  }
  return words;
}

/// An odd number of cache lines, so that the planes of a tile fall into different sets. It leaves room for a vector.
int64_t plane_bytes_for(int64_t bytes) { return ((ceil_div(bytes, cache_line) + 1) | 1) * cache_line; }

/// A task stages a band of rows of tiles, and takes them in batches whose spectra stay in cache.
class WinogradConvolution {
 public:
  WinogradConvolution(const Site& site, const Convolution& conv, const Algorithm& algorithm)
      : conv_(conv),
        algorithm_(algorithm),
        kernels_(*site.machine.micro),
        input_(site.inputs[0]),
        result_(site.results[0]),
        lines_(by_tiles(conv, algorithm), kernels_.pairs),
        weights_(pack_planes(algorithm, conv, kernels_)),
        bias_(conv.output_channels + spare_words),
        across_(ceil_div(conv.x.output, algorithm.size)),
        bands_{.images = conv.images,
               .height = ceil_div(conv.y.output, algorithm.size),
               .panels = ceil_div(conv.output_channels, kernels_.panel_columns)} {
    bands_.threads = site.machine.threads_for(conv.images * bands_.height * across_ * std::ssize(weights_) / 8);
    std::ranges::copy(conv.bias.data<int32_t>(), bias_.begin());
    choose_tasks(site.machine);
    for (int64_t c = 0; c < conv.input_channels; c += 2) taps_.push_back(static_cast<int32_t>(2 * c));
    for (int64_t tile = 0; tile < batch_; ++tile) rows_.push_back(static_cast<int32_t>(tile * lines_.pixel_bytes()));
    plane_bytes_ = plane_bytes_for(batch_ * lines_.pixel_bytes());
    sum_bytes_ = plane_bytes_for(4 * batch_ * kernels_.panel_columns);
  }

  Step step() && {
    return {.kernel = algorithm_.size == 2 ? "winograd_2" : "winograd_4",
            .tasks = bands_.tasks(),
            .threads = bands_.threads,
            .scratch_bytes = algorithm_.planes() * (plane_bytes_ + sum_bytes_) + lines_.bytes_for(bands_.rows),
            .run = std::move(*this)};
  }

  void operator()(int64_t task, std::byte* scratch) const {
    // The run of panels changes last, so that a thread keeps its weights.
    const int64_t all_bands = bands_.images * bands_.count;
    const Band band = bands_.at(task % all_bands, task / all_bands);
    std::byte* sums = scratch + algorithm_.planes() * plane_bytes_;
    std::byte* staged = sums + algorithm_.planes() * sum_bytes_;
    lines_.stage(input_.get(), band.image, band.first_row, band.rows, staged);

    const int64_t top = band.first_row * algorithm_.size;
    Tiles tiles{.across = across_,
                .height = conv_.y.output - top,
                .width = conv_.x.output,
                .channels = conv_.input_channels,
                .line_bytes = lines_.line_bytes(),
                .spectra = scratch,
                .plane_bytes = plane_bytes_,
                .sums = reinterpret_cast<int32_t*>(sums),
                .plane_words = sum_bytes_ / 4};
    for (; tiles.first < band.rows * across_; tiles.first += batch_) {
      tiles.count = std::min(batch_, band.rows * across_ - tiles.first);
      (kernels_.*algorithm_.kernels).transform(tiles, staged);
      multiply(tiles, band, (band.image * conv_.y.output + top) * conv_.x.output);
    }
  }

 private:
  void multiply(const Tiles& tiles, const Band& band, int64_t first_pixel) const {
    const int64_t result_size = conv_.result_size();
    Product product{.input = tiles.spectra,
                    .rows = rows_.data(),
                    .row_count = tiles.count,
                    .taps = taps_.data(),
                    .tap_count = std::ssize(taps_),
                    .prefetch_step = prefetch_step(kernels_, kernels_.pairs, tiles.count),
                    .scaling = conv_.scaling.get(),
                    .result_stride = conv_.output_channels * result_size};
    for (int64_t i = band.first_panel; i < band.end_panel; ++i) {
      product.channel = i * kernels_.panel_columns;
      product.columns = std::min(kernels_.panel_columns, conv_.output_channels - product.channel);
      product.weights = weights_.data() + product.channel * algorithm_.planes() * product.tap_count;
      product.bias = bias_.data() + product.channel;
      product.result = result_.get() + first_pixel * product.result_stride + product.channel * result_size;
      (kernels_.*algorithm_.kernels).multiply(tiles, product);
    }
  }

  void choose_tasks(const Machine& machine) {
    const int64_t block = kernels_.pairs.block_rows;
    const bool has_large_weights = 4 * std::ssize(weights_) > machine.far_cache_bytes;
    const int64_t tile_bytes = algorithm_.planes() * (lines_.pixel_bytes() + 4 * kernels_.panel_columns);
    // Each batch fetches all weights, so it must not be too small for that to pay.
    const int64_t most_tiles = std::max(machine.far_cache_bytes / tile_bytes, (has_large_weights ? 5 : 1) * block);
    const int64_t wanted = ceil_div(bands_.height, std::max<int64_t>(1, most_tiles / across_));
    bands_.share(wanted, has_large_weights && conv_.images * wanted < 4 * int64_t{bands_.threads});
    const int64_t tiles = bands_.rows * across_;
    batch_ = std::min(tiles, round_up(ceil_div(tiles, ceil_div(tiles, most_tiles)), block));
  }

  Convolution conv_;
  const Algorithm& algorithm_;
  const MicroKernels& kernels_;
  Address input_;
  Address result_;
  InputLines lines_;
  AlignedVector<int32_t> weights_;
  AlignedVector<int32_t> bias_;
  int64_t across_;  // In tiles, as are the bands and the batches.
  Bands bands_;
  std::vector<int32_t> taps_;
  std::vector<int32_t> rows_;
  int64_t batch_ = 1;
  int64_t plane_bytes_ = 0;
  int64_t sum_bytes_ = 0;
};

}  // namespace

std::optional<Step> bind_winograd(const Site& site, const Convolution& conv, double cost_to_beat) {
  const auto is_plain_3 = [](const SlidingAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  if (conv.groups != 1 || !is_plain_3(conv.y) || !is_plain_3(conv.x)) return std::nullopt;
  const MicroKernels& kernels = *site.machine.micro;
  const Algorithm* best = nullptr;
  for (const Algorithm& algorithm : algorithms) {
    const Convolution tiled = by_tiles(conv, algorithm);
    if ((kernels.*algorithm.kernels).multiply == nullptr || !InputLines::can_hold(tiled, 2)) continue;
    const double cost = cost_of(algorithm, tiled, kernels.lanes);
    if (cost >= cost_to_beat || !is_exact(algorithm, conv)) continue;
    best = &algorithm;
    cost_to_beat = cost;
  }
  if (best == nullptr) return std::nullopt;
  return WinogradConvolution(site, conv, *best).step();
}

}  // namespace quantiler::cpu
