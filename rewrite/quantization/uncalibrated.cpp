#include <quantiler/analysis/affine_propagation.h>
#include <quantiler/analysis/real_values.h>
#include <quantiler/analysis/useful_ranges.h>
#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/rewrite/quantization/choose_type.h>
#include <quantiler/rewrite/quantization/uncalibrated.h>
#include <quantiler/rewrite/square.h>

namespace quantiler {

std::optional<TensorAffineType> UncalibratedTypes::choose(Value value, DType storage, bool joins_codes) {
  const Placement& placement = placements_[value.index];
  // Exact sums can be dequantized as they are, which beats a guessed range.
  const bool copies_draws = std::ranges::any_of(
      copied_operands(graph_, value), [&](Value part) { return placements_[part.index].origin == Origin::generated; });
  if (useful_.empty()) useful_ = useful_ranges(graph_, ranges_);
  const Interval range = clamp(ranges_.of(value), useful_[value.index]);
  const bool has_only_type_limits = !useful_[value.index].is_bounded() && range.magnitude() >= INT32_MAX;
  if (graph_.op_as<Cast>(value) && !is_float_tensor(graph_, graph_.operand(value, 0))) {
    if (const auto type = type_for_whole_numbers(range)) return type;
    // Wide integers that nothing bounds are masks, counts and positions, which any coarser step would erase.
    if (has_only_type_limits) return TensorAffineType::per_tensor(DType::i16, 1);
  }
  // A grid over such bounds would round every usual value to zero.
  if (has_only_type_limits && !placement.input) return std::nullopt;
  // Likewise for users that take operands of any width.
  const bool can_stay_wide = placement.only_for_output || (!placement.is_read_narrow && !placement.input);
  const bool is_exact = placement.origin == Origin::wide || squared_operand(graph_, value);
  if (can_stay_wide && is_exact && !copies_draws) return std::nullopt;
  if (range.is_bounded() && range.magnitude() <= std::numeric_limits<float>::max()) {
    // Bounds are far wider than the usual values, so 8 bits would erase those.
    const bool is_loose = placement.origin == Origin::table || placement.origin == Origin::input ||
                          (placement.origin == Origin::wide && !joins_codes);
    return type_for_range(is_loose ? fine_ : storage, range);
  }
  if (placement.input && !placement.only_for_output) {
    // A quantize on another branch tells what its maker's calibration saw of the input.
    if (const auto stated = range_stated_for(*placement.input)) {
      return type_for_range(fine_, with_headroom(*stated));
    }
    const auto port = std::ranges::find(graph_.inputs(), *placement.input, &Port::value);
    fail("the float input '{}' has no known range; give sample data to calibrate on (--calibrate)", port->name);
  }
  return std::nullopt;
}

std::optional<Interval> UncalibratedTypes::range_stated_for(Value input) {
  if (stated_ranges_.empty()) {
    for (const Value value : graph_.values()) {
      const auto* quantize = graph_.op_as<Quantize>(value);
      if (!quantize || quantize->to.is_dynamic() || bit_width(quantize->to.storage()) > 16) continue;
      const Placement& operand = placements_[graph_.operand(value, 0).index];
      if (operand.origin == Origin::input) stated_ranges_.emplace(*operand.input, unsaturated_range(quantize->to));
    }
  }
  const auto entry = stated_ranges_.find(input);
  return entry != stated_ranges_.end() ? std::optional(entry->second) : std::nullopt;
}

}  // namespace quantiler
