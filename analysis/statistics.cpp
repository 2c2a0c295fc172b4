#include <quantiler/analysis/extremes.h>
#include <quantiler/analysis/statistics.h>
#include <quantiler/ir/error.h>
#include <quantiler/ir/formats/bytes.h>
#include <quantiler/ir/ops/detail/numbers.h>
#include <quantiler/ir/size_limits.h>

#include <bit>
#include <utility>

namespace quantiler {
namespace {

[[noreturn]] void refuse_first_non_finite(std::span<const float> values) {
  const auto bad = std::ranges::find_if_not(values, [](float value) { return std::isfinite(value); });
  fail("element {} is {}", bad - values.begin(), std::isnan(*bad) ? "NaN" : "infinite");
}

void write_range(ByteWriter& out, const Interval& range) {
  out.f32(static_cast<float>(range.min));
  out.f32(static_cast<float>(range.max));
}

Interval read_range(ByteReader& in) {
  const Interval range{in.f32(), in.f32()};
  if (!range.is_bounded() || range.min > range.max) fail("[{}, {}] is no range", range.min, range.max);
  return range;
}

}  // namespace

void TensorStatistics::add(const floats::Held& sample) {
  const Tensor floats = detail::convert(sample.tensor, DType::f32);
  const std::span<const float> values = floats.data<float>();
  if (!values.empty()) {
    const std::vector<Interval> ranges = extras_.channel_axis
                                             ? extremes_along(floats, sample.axis(*extras_.channel_axis))
                                             : std::vector{extremes_of(values)};
    if (!std::ranges::all_of(ranges, &Interval::is_bounded)) {
      refuse_first_non_finite(floats::Held{floats, sample.is_moved}.in_own_layout().data<float>());
    }
    for (const Interval& range : ranges) range_ = hull(range_, range);
    if (extras_.channel_axis) add_channel_ranges(ranges);
  }
  if (histogram_) histogram_->add(values, range().magnitude());
  if (extras_.levels) add_levels(values);
  ++samples_;
}

void TensorStatistics::add_patch(std::span<const float> patch) { sums_.add(patch, extremes_of(patch).magnitude()); }

void TensorStatistics::merge(const TensorStatistics& other) {
  if (extras_ != other.extras_) fail("the statistics were gathered on different graphs");
  sums_.merge(other.sums_);
  if (histogram_ && other.histogram_) histogram_->merge(*other.histogram_);
  range_ = hull(range_, other.range_);
  if (!other.channel_ranges_.empty()) add_channel_ranges(other.channel_ranges_);
  samples_ = add_counts(samples_, other.samples_);
  too_many_levels_ |= other.too_many_levels_;
  add_levels(other.levels_);
}

std::vector<double> TensorStatistics::mean_patch() const {
  if (samples_ == 0) return {};
  std::vector<double> means = sums_.sums();
  for (double& mean : means) mean /= static_cast<double>(samples_);
  return means;
}

void TensorStatistics::add_channel_ranges(const std::vector<Interval>& ranges) {
  if (channel_ranges_.empty()) channel_ranges_ = ranges;
  if (channel_ranges_.size() != ranges.size())
    fail("{} channels were seen before, and now {}", channel_ranges_.size(), ranges.size());
  for (size_t i = 0; i < ranges.size(); ++i) channel_ranges_[i] = hull(channel_ranges_[i], ranges[i]);
}

void TensorStatistics::add_levels(std::span<const float> values) {
  // Most values have been met before, and a table of hashed bits says so faster than a search. No NaN gets here.
  constexpr int hash_bits = 12;
  std::vector<uint32_t> met(too_many_levels_ || values.size() <= max_levels ? 0 : 1 << hash_bits, UINT32_MAX);
  for (size_t i = 0; i < values.size() && !too_many_levels_; ++i) {
    const auto bits = std::bit_cast<uint32_t>(values[i]);
    if (!met.empty() && std::exchange(met[(bits * 0x9E3779B1U) >> (32 - hash_bits)], bits) == bits) continue;
    const auto place = std::ranges::lower_bound(levels_, values[i]);
    if (place == levels_.end() || *place != values[i]) levels_.insert(place, values[i] + 0.0F);
    too_many_levels_ = levels_.size() > max_levels;
  }
  if (too_many_levels_) levels_.clear();
}

void TensorStatistics::write(ByteWriter& out) const {
  for (const bool flag : {extras_.patch, extras_.levels, extras_.histogram, too_many_levels_}) out.boolean(flag);
  out.natural(extras_.channel_axis.value_or(-1) + 1);
  out.natural(samples_);
  write_range(out, range());
  out.natural(channel_ranges_.size());
  for (const Interval& range : channel_ranges_) write_range(out, range);
  out.natural(levels_.size());
  for (const float level : levels_) out.f32(level);
  if (extras_.patch) sums_.write(out);
  if (histogram_) histogram_->write(out);
}

TensorStatistics TensorStatistics::read(ByteReader& in) {
  TensorStatistics read({.patch = in.boolean(), .levels = in.boolean(), .histogram = in.boolean()});
  read.too_many_levels_ = in.boolean();
  if (const size_t axis = in.below(limits::rank + 1, "an axis"); axis > 0) {
    read.extras_.channel_axis = static_cast<int>(axis) - 1;
  }
  read.samples_ = add_counts(0, in.natural());
  if (const Interval range = read_range(in); read.samples_ > 0) read.range_ = range;
  for (size_t left = in.count(); left > 0; --left) read.channel_ranges_.push_back(read_range(in));
  for (size_t left = in.below(max_levels + 1, "a number of levels"); left > 0; --left) {
    const float level = in.f32();
    if (!std::isfinite(level)) fail("a level is {}", level);
    read.add_levels({&level, 1});
  }
  if (read.extras_.patch) read.sums_ = ElementSums::read(in);
  if (read.histogram_) read.histogram_ = Histogram::read(in);
  return read;
}

void TensorStatistics::expect_shape(const Shape& shape) const {
  const std::optional<int> axis = extras_.channel_axis;
  const bool has_axis = axis && *axis < std::ssize(shape);
  const int64_t channels = has_axis && samples_ > 0 && element_count(shape) > 0 ? shape[*axis] : 0;
  if (has_axis != axis.has_value() || std::ssize(channel_ranges_) != channels) {
    fail("the statistics of a tensor do not suit its shape {}", to_string(shape));
  }
}

void merge(Statistics& into, const Statistics& other) {
  for (const auto& [value, statistics] : other) {
    const auto [entry, is_new] = into.try_emplace(value, statistics);
    if (!is_new) entry->second.merge(statistics);
  }
}

}  // namespace quantiler
