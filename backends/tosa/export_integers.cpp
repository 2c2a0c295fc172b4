#include <quantiler/backends/kernels/bind.h>
#include <quantiler/backends/tosa/export_integers.h>
#include <quantiler/backends/tosa/wide.h>
#include <quantiler/ir/ops/integer.h>

#include <bit>
#include <cmath>

namespace quantiler::tosa {
namespace {

Carried operand(const Site& site, size_t index) {
  Carried x = lifted(site[index], site.type(index).dtype());
  const Interval range = site.range(index);
  if (range.magnitude() >= 0x1p53) return x;
  return bounded(x, {static_cast<int64_t>(std::floor(range.min)), static_cast<int64_t>(std::ceil(range.max))});
}

Carried result(const Site& site, const Carried& x) { return stored(x, site.result().dtype(), site.result().shape()); }

/// What differs between u64, whose bit patterns may look negative, and all other dtypes.
struct Reading {
  bool is_u64;

  Reading(const Site& site, size_t index) : is_u64(site.type(index).dtype() == DType::u64) {}

  bool looks_negative(const Carried& x) const { return is_u64 && bounds_of(x).min < 0; }
  Term less(const Carried& a, const Carried& b) const { return is_u64 ? is_less_unsigned(a, b) : is_less(a, b); }
  Carried min(const Carried& a, const Carried& b) const {
    return looks_negative(a) || looks_negative(b) ? choose(less(a, b), a, b) : smaller(a, b);
  }
  Carried max(const Carried& a, const Carried& b) const {
    return looks_negative(a) || looks_negative(b) ? choose(less(a, b), b, a) : larger(a, b);
  }
  Carried sign_of(const Carried& x) const { return min(max(x, like(x, is_u64 ? 0 : -1)), like(x, 1)); }
  Carried shift_right(const Carried& x, const Term& count) const {
    return is_u64 ? shift_right_unsigned(x, count) : x >> count;
  }
  Carried divide(const Carried& a, const Carried& b) const { return is_u64 ? quotient_unsigned(a, b) : quotient(a, b); }
};

/// A negative count shifts every bit out, as one of 64 does.
Term shift_count(const Carried& count) {
  return bounded(clamped(count, 0, 64) - clamped(count, -1, 0) * 64, {0, 64}).low;
}

Carried shift_with_rounding(Reading reading, const Carried& x, const Carried& given) {
  const Carried count = reading.min(reading.max(given, like(x, 0)), like(x, 65));
  const Carried places = bounded(count, {0, 65});
  if (!x.high && !reading.looks_negative(x)) {
    // From 32 places on, every word rounds to 0.
    return rounding_shift((x * clamped(32 - places, 0, 1)).low, clamped(places, 0, 31).low);
  }
  const Carried last_bit_out = reading.shift_right(x, clamped(places - 1, 0, 64).low) & sign(places);
  return reading.shift_right(x, places.low) + last_bit_out;
}

/// With the sign of the dividend.
Carried left_over(Reading reading, const Carried& a, const Carried& b) {
  Carried rest = (a - reading.divide(a, b) * b) * magnitude(reading.sign_of(b));
  if (reading.looks_negative(a)) return rest;
  return bounded(rest, {std::min<int64_t>(bounds_of(a).min, 0), std::max<int64_t>(bounds_of(a).max, 0)});
}

/// With the sign of the divisor.
Carried modulo(Reading reading, const Carried& a, const Carried& b) {
  const Carried rest = left_over(reading, a, b);
  return reading.is_u64 ? rest : rest + b * clamped(0 - sign(rest) * sign(b), 0, 1);
}

Carried power(const Site& site, const Carried& base, const Carried& given) {
  const Term is_fraction = Reading(site, 1).less(given, like(given, 0));
  // Under a negative exponent all but 1 and -1 truncate to 0, and for those two only its parity matters.
  Carried exponent = choose(is_fraction, given & 1, given);
  if (!Reading(site, 1).is_u64) exponent = bounded(exponent, {0, INT64_MAX});
  const Bounds bounds = bounds_of(exponent);
  const int64_t bits = bounds.min < 0 ? 64 : static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(bounds.max)));
  Carried product = like(base, 1);
  Carried square = base;
  for (int64_t bit = 0; bit < bits; ++bit) {
    product = choose(is_zero((exponent >> bit) & 1), product, product * square);
    square = square * square;
  }
  const Term is_unit = is_equal(Reading(site, 0).is_u64 ? base : magnitude(base), like(base, 1));
  return choose(folded(Opcode::logical_and, is_fraction, negation(is_unit)), like(base, 0), product);
}

std::optional<Term> condition_of(BinaryKind kind, const Site& site, const Carried& a, const Carried& b) {
  const Reading reading(site, 0);
  switch (kind) {
    case BinaryKind::equal: return is_equal(a, b);
    case BinaryKind::less: return reading.less(a, b);
    case BinaryKind::greater: return reading.less(b, a);
    case BinaryKind::less_equal: return negation(reading.less(b, a));
    case BinaryKind::greater_equal: return negation(reading.less(a, b));
    case BinaryKind::logical_and: return folded(Opcode::logical_and, site[0].low, site[1].low);
    case BinaryKind::logical_or: return folded(Opcode::logical_or, site[0].low, site[1].low);
    case BinaryKind::logical_xor: return folded(Opcode::logical_xor, site[0].low, site[1].low);
    default: return std::nullopt;
  }
}

Carried arithmetic_of(BinaryKind kind, const Site& site, const Carried& a, const Carried& b) {
  const Reading reading(site, 0);
  switch (kind) {
    case BinaryKind::add: return a + b;
    case BinaryKind::sub: return a - b;
    case BinaryKind::mul: return a * b;
    case BinaryKind::div: return reading.divide(a, b);
    case BinaryKind::mod: return modulo(reading, a, b);
    case BinaryKind::fmod: return left_over(reading, a, b);
    case BinaryKind::pow: return power(site, a, b);
    case BinaryKind::minimum: return reading.min(a, b);
    case BinaryKind::maximum: return reading.max(a, b);
    case BinaryKind::prelu: return reading.max(a, like(a, 0)) + reading.min(a, like(a, 0)) * b;
    case BinaryKind::bit_and: return a & b;
    case BinaryKind::bit_or: return a | b;
    case BinaryKind::bit_xor: return a ^ b;
    case BinaryKind::shift_left: return a << shift_count(b);
    case BinaryKind::shift_right: return reading.shift_right(a, shift_count(b));
    default: return shift_with_rounding(reading, a, b);
  }
}

Carried export_binary(const Binary& op, const Site& site) {
  const Carried a = operand(site, 0);
  const Carried b = operand(site, 1);
  if (const auto condition = condition_of(op.kind, site, a, b)) return spread(*condition, site.result().shape());
  return result(site, arithmetic_of(op.kind, site, a, b));
}

Carried leading_zeros(const Carried& x, int bits) {
  if (bits == 64) return 64 - bit_length(x);
  // A negative number of fewer bits has none, and nor has the word.
  return clamped(Carried(unary(Opcode::clz, x.low)) - (32 - bits), 0, bits);
}

Carried export_unary(const Unary& op, const Site& site) {
  if (op.kind == UnaryKind::logical_not) return spread(negation(site[0].low), site.result().shape());
  const Reading reading(site, 0);
  const Carried x = operand(site, 0);
  switch (op.kind) {
    case UnaryKind::floor:
    case UnaryKind::ceil:
    case UnaryKind::round: return site[0];
    case UnaryKind::abs: return result(site, reading.is_u64 ? x : magnitude(x));
    case UnaryKind::neg: return result(site, 0 - x);
    case UnaryKind::sign: return result(site, reading.sign_of(x));
    case UnaryKind::relu: return result(site, reading.max(x, like(x, 0)));
    case UnaryKind::bit_not: return result(site, -1 - x);
    case UnaryKind::clz: return result(site, leading_zeros(x, bit_width(site.type(0).dtype())));
    default: fail("TOSA's integer profile has no {}; quantize its operand, so that it becomes a table", op.name());
  }
}

Carried export_select(const Select& /*op*/, const Site& site) {
  return spread(choose(site[0].low, site[1], site[2]), site.result().shape());
}

Carried export_cast(const Cast& op, const Site& site) {
  const DType from = site.type(0).dtype();
  if (op.to == from || (is_integer(op.to) && bit_width(op.to) == bit_width(from) && bit_width(from) >= 8)) {
    return site[0];
  }
  if (from == DType::boolean && bit_width(op.to) <= 32) return cast(site[0].low, carrier_of(op.to));
  return result(site, operand(site, 0));
}

Carried export_mul_shift(const MulShift& op, const Site& site) {
  return spread(mul_shift(site[0].low, site[1].low, op.shift), site.result().shape());
}

Term low_bits(const Term& word, DType dtype) {
  if (bit_width(dtype) >= 8) return cast(word, carrier_of(dtype));
  const Carried offset = like(word, lowest(dtype));
  return narrowed((((Carried(word) - offset) & 15) + offset).low, dtype);
}

}  // namespace

Carried lifted(const Carried& x, DType dtype) {
  if (dtype == DType::i48 && !x.low.bounds.fits(DType::i32)) {
    fail("TOSA can only rescale a 48-bit sum, and this one may not fit 32 bits; 8-bit activations would work");
  }
  if (dtype == DType::u32) return unsigned_word(x.low);
  return bit_width(dtype) == 64 ? x : widened(x.low, dtype);
}

Carried stored(const Carried& x, DType dtype, const Shape& shape) {
  if (dtype == DType::i48) fail("only TOSA's sums of products give i48; i32 or i64 would work");
  if (dtype == DType::boolean) return spread(x.high ? negation(is_zero(x)) : cast(x.low, dtype), shape);
  if (bit_width(dtype) == 64) return spread(x, shape);
  if (carrier_of(dtype) == DType::i32) return spread(x.low, shape);
  return spread(x.low.bounds.fits(dtype) ? narrowed(x.low, dtype) : low_bits(x.low, dtype), shape);
}

Carried export_wide_clip(const Clip& op, const Site& site) {
  const Reading reading(site, 0);
  const DType dtype = site.result().dtype();
  const Carried x = operand(site, 0);
  const Carried raised = reading.max(x, like(x, kernels::saturate(std::ceil(op.bounds.min), dtype)));
  return result(site, reading.min(raised, like(x, kernels::saturate(std::floor(op.bounds.max), dtype))));
}

void add_integer_exporters(Exporters& exporters) {
  exporters.add(export_unary);
  exporters.add(export_binary);
  exporters.add(export_select);
  exporters.add(export_cast);
  exporters.add(export_mul_shift);
}

}  // namespace quantiler::tosa
