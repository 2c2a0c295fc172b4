#pragma once

#include <quantiler/analysis/element_sums.h>
#include <quantiler/analysis/floats/fast_graph.h>
#include <quantiler/analysis/histogram.h>
#include <quantiler/ir/interval.h>
#include <quantiler/ir/tensor.h>
#include <quantiler/ir/value.h>

#include <map>
#include <optional>

namespace quantiler {

/// What has been seen of one float tensor. Its size does not depend on the number of samples, and no bit of it on
/// their order or on how they were split and merged.
class TensorStatistics {
 public:
  static constexpr size_t max_levels = 256;

  /// What to keep besides the range.
  struct Extras {
    bool patch = false;  ///< Of the layer that gives the tensor: see patches.h.
    bool levels = false;
    std::optional<int> channel_axis;  ///< Keep a range for each position on this axis.
    bool histogram = false;
    bool operator==(const Extras&) const = default;
  };

  explicit TensorStatistics(Extras extras) : extras_(extras) {
    if (extras.histogram) histogram_.emplace();
  }

  /// Fails on NaN and on infinity.
  void add(const floats::Held& sample);
  void add(const Tensor& sample) { add(floats::Held{sample}); }
  /// Once for each sample, if the patch is kept.
  void add_patch(std::span<const float> patch);
  /// As if this had also been shown the samples of `other`.
  void merge(const TensorStatistics& other);

  int64_t samples() const { return samples_; }
  /// [0, 0] until an element has been seen.
  Interval range() const { return range_.min <= range_.max ? range_ : Interval{0, 0}; }
  /// The range at each position on the channel axis. Empty unless they were kept.
  const std::vector<Interval>& channel_ranges() const { return channel_ranges_; }
  /// The mean of the patches over the samples. Empty unless it was kept.
  std::vector<double> mean_patch() const;
  /// The distinct values, in order. Empty unless they were kept and there are at most max_levels.
  const std::vector<float>& levels() const { return levels_; }
  /// Null unless it was kept.
  const Histogram* histogram() const { return histogram_ ? &*histogram_ : nullptr; }

  void write(ByteWriter& out) const;
  static TensorStatistics read(ByteReader& in);
  /// Fails unless what was read suits a tensor of this shape.
  void expect_shape(const Shape& shape) const;
  bool operator==(const TensorStatistics&) const = default;

 private:
  void add_channel_ranges(const std::vector<Interval>& ranges);
  void add_levels(std::span<const float> values);

  Extras extras_;
  int64_t samples_ = 0;
  Interval range_{HUGE_VAL, -HUGE_VAL};
  std::vector<Interval> channel_ranges_;
  ElementSums sums_;
  std::optional<Histogram> histogram_;
  std::vector<float> levels_;
  bool too_many_levels_ = false;
};

/// The statistics of the float values of one graph. Empty when there is no calibration data.
using Statistics = std::map<Value, TensorStatistics>;

/// Adds statistics that were gathered on the same graph from other samples.
void merge(Statistics& into, const Statistics& other);

}  // namespace quantiler
