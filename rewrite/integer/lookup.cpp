#include <quantiler/ir/ops/quantization.h>
#include <quantiler/rewrite/integer/build.h>
#include <quantiler/rewrite/integer/codes.h>
#include <quantiler/rewrite/integer/lookup.h>
#include <quantiler/rewrite/integer/requantize.h>

namespace quantiler::lowering {
namespace {

// The hull of the finite values that codes in `reachable` pick.
Interval finite_range(const Tensor& values, DType storage, const Interval& reachable) {
  std::optional<Interval> range;
  const int64_t first = lowest(storage);
  for (auto code = static_cast<int64_t>(reachable.min); code <= static_cast<int64_t>(reachable.max); ++code) {
    const double value = values.real(code - first);
    if (std::isfinite(value)) range = hull(range.value_or(Interval{value, value}), {value, value});
  }
  return range.value_or(Interval{0, 0});
}

// Whether a rescale from `from` gives exactly these codes for all 256 inputs.
bool rescale_gives(const TensorAffineType& from, const TensorAffineType& to, const Tensor& codes) {
  const double factor = static_cast<double>(from.scale()) / to.scale();
  if (factor <= 0 || factor >= largest_factor) return false;
  const Multiplier multiplier = Multiplier::of(factor);
  const Narrowing narrowing{.to = to};
  const int64_t first = lowest(from.storage()) - from.zero_point();
  for (int64_t index = 0; index < codes.size(); ++index) {
    if (narrowing.apply(first + index, multiplier) != codes.integer(index)) return false;
  }
  return true;
}

// The part of i16 that a table spans: code c of the table is code centre + c / factor of the function.
struct Zoom {
  int64_t centre = 0;
  int64_t factor = 1;
};

// Many functions are flat towards their ends, and knots spent there are missing where the function bends.
Zoom zoom_on_change(const std::vector<double>& values, const Interval& reachable, double tolerance) {
  auto first = static_cast<int64_t>(reachable.min);
  auto last = static_cast<int64_t>(reachable.max);
  const auto at = [&](int64_t code) { return values[code - INT16_MIN]; };
  for (const double left = at(first); first < last && std::abs(at(first + 1) - left) <= tolerance;) ++first;
  for (const double right = at(last); last > first && std::abs(at(last - 1) - right) <= tolerance;) --last;
  Zoom zoom;
  while (zoom.factor < segment_codes && (last - first + 2) * zoom.factor <= INT16_MAX) zoom.factor *= 2;
  const int64_t room = -INT16_MIN + INT16_MIN / zoom.factor;
  zoom.centre = std::clamp((first + last) / 2, -room, room);
  return zoom;
}

// A 513-entry table for an i16 x, where only the values within `wanted` matter.
Value interpolated(const Match& m, Value x, const Tensor& function, const Interval& wanted) {
  // A knot just past the wanted values must keep its own, or the last segment before it sags.
  const double margin = (wanted.max - wanted.min) / 32;
  const Interval bounds{wanted.min - margin, wanted.max + margin};
  const auto bounded = [&](double value) {
    return std::isnan(value) ? wanted.min : std::clamp(value, bounds.min, bounds.max);
  };
  std::vector<double> values = function.reals();
  std::ranges::transform(values, values.begin(), bounded);
  values.push_back(bounded(2 * values.back() - values[values.size() - 2]));  // The last knot lies one past the end.

  const Zoom zoom = zoom_on_change(values, m.range(x), bounds.magnitude() / UINT16_MAX);
  if (zoom.factor > 1) {
    const auto centred = TensorAffineType::per_tensor(DType::i16, static_cast<float>(zoom.factor), zoom.centre);
    x = requantized(m, retyped(m, x, centred), TensorAffineType::per_tensor(DType::i16, 1));
  }
  std::vector<double> knots;
  double span = bounds.magnitude();
  for (int64_t code = INT16_MIN; code <= -INT16_MIN; code += segment_codes) {
    const double knot = values[zoom.centre + code / zoom.factor - INT16_MIN];
    // Neighbours must differ by no more than an i16 holds.
    if (!knots.empty()) span = std::max(span, std::abs(knot - knots.back()));
    knots.push_back(knot);
  }
  const float scale = as_scale(span > 0 ? span / (INT16_MAX - 1) : 1);
  for (double& knot : knots) knot = std::round(knot / scale);
  const Value table = m.constant(Tensor::from_reals(DType::i16, {std::ssize(knots)}, knots));
  return m.add(Table(TensorAffineType::per_tensor(DType::i32, as_scale(scale / segment_codes))), {x, table});
}

// The affine type under which the codes already stand for `values`, if there is one.
std::optional<TensorAffineType> linear_type(DType storage, const Tensor& values) {
  const std::vector<double> reals = values.reals();
  const double scale = (reals.back() - reals.front()) / static_cast<double>(reals.size() - 1);
  if (!std::isnormal(static_cast<float>(scale))) return std::nullopt;
  const double zero_index = std::round(-reals.front() / scale);
  if (zero_index < 0 || zero_index >= static_cast<double>(reals.size())) return std::nullopt;
  for (size_t index = 0; index < reals.size(); ++index) {
    const double expected = (static_cast<double>(index) - zero_index) * scale;
    const bool is_close = std::abs(reals[index] - expected) <= 1e-6 * (std::abs(expected) + std::abs(scale));
    if (!is_close) return std::nullopt;
  }
  return TensorAffineType::per_tensor(storage, as_scale(scale), lowest(storage) + static_cast<int64_t>(zero_index));
}

// x under a clamp and a new type, if the values are linear between two flat ends, as those of relu are.
std::optional<Value> as_clamp(const Match& m, Value x, const Tensor& values) {
  int64_t first = 0;
  int64_t last = values.size() - 1;
  while (first < last && values.real(first + 1) == values.real(first)) ++first;
  while (last > first && values.real(last - 1) == values.real(last)) --last;
  if (first == last) return std::nullopt;
  const double slope = (values.real(last) - values.real(first)) / static_cast<double>(last - first);
  std::vector<double> line = values.reals();
  for (int64_t index = 0; index < values.size(); ++index) {
    const int64_t nearest = std::clamp(index, first, last);
    line[index] += slope * static_cast<double>(index - nearest);
  }
  const DType storage = m.type(x).dtype();
  const auto type = linear_type(storage, Tensor::from_reals(DType::f64, values.shape(), line));
  if (!type) return std::nullopt;
  const Interval codes{static_cast<double>(lowest(storage) + first), static_cast<double>(lowest(storage) + last)};
  return retyped(m, m.add(Clip(codes), {x}), type);
}

}  // namespace

Tensor Lookup::evaluate(const Evaluation& call) const {
  Tensor result = call.blank_result();
  const int64_t first = lowest(call[0].dtype());
  for (int64_t index = 0; index < result.size(); ++index) {
    result.set_real(index, values.real(call[0].integer(index) - first));
  }
  return result;
}

Interval Lookup::range(const Operands& operands, std::span<const Interval> ranges) const {
  return finite_range(values, operands[0].dtype(), ranges[0]);
}

Tensor values_of(const TensorAffineType& type, double (*function)(double)) {
  std::vector<double> values = dequantize(all_codes(type.storage()), type).reals();
  std::ranges::transform(values, values.begin(), function);
  return Tensor::from_reals(DType::f64, {std::ssize(values)}, values);
}

Value tabulated(const Match& m, Value x, const Tensor& values, const TensorAffineType& to) {
  const DType storage = m.type(x).dtype();
  const std::optional<TensorAffineType> linear = linear_type(storage, values);
  if (storage == DType::i16) {
    if (linear) return requantized(m, retyped(m, x, linear), to);
    const Interval bounds = clamp(finite_range(values, storage, m.range(x)), representable_range(to));
    return requantized(m, interpolated(m, x, values, bounds), to);
  }
  const Tensor codes = quantize(values, to);
  if (codes == all_codes(storage)) return retyped(m, x, to);
  if (linear && rescale_gives(*linear, to, codes)) return requantized(m, retyped(m, x, linear), to);
  return m.add(Table(to), {x, m.constant(codes)});
}

Value tabulated(const Match& m, Value x, const Tensor& values) {
  const DType storage = m.type(x).dtype();
  if (const auto linear = linear_type(storage, values)) return retyped(m, x, linear);
  if (const auto clamped = as_clamp(m, x, values)) return *clamped;
  const Interval range = finite_range(values, storage, m.range(x));
  if (storage == DType::i16) return interpolated(m, x, values, range);
  return tabulated(m, x, values, symmetric_type(DType::i16, range.magnitude()));
}

}  // namespace quantiler::lowering
