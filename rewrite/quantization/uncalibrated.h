// Types for the values that calibration has not seen, from interval analysis.
#pragma once

#include <quantiler/analysis/ranges.h>
#include <quantiler/rewrite/quantization/placement.h>

namespace quantiler {

class UncalibratedTypes {
 public:
  UncalibratedTypes(const Graph& graph, const std::vector<Placement>& placements, RangeAnalysis& ranges, DType fine)
      : graph_(graph), placements_(placements), ranges_(ranges), fine_(fine) {}

  /// Empty if the value is better left unrounded, or has no bounds. Fails for an input that has none.
  /// `joins_codes` says that it only copies values which lie on grids already.
  std::optional<TensorAffineType> choose(Value value, DType storage, bool joins_codes);

 private:
  std::optional<Interval> range_stated_for(Value input);

  const Graph& graph_;
  const std::vector<Placement>& placements_;
  RangeAnalysis& ranges_;
  DType fine_;
  // These two are worked out when first needed.
  std::map<Value, Interval> stated_ranges_;
  std::vector<Interval> useful_;
};

}  // namespace quantiler
