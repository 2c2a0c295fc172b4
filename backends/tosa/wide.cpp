#include <quantiler/backends/tosa/wide.h>

#include <algorithm>

namespace quantiler::tosa {
namespace {

constexpr Bounds any_value{INT64_MIN, INT64_MAX};
constexpr int64_t word_span = int64_t{1} << 32;

/// Bounds on a function that is monotone in each argument. It stores its value, and says whether that overflowed.
Bounds over_corners(const Bounds& a, const Bounds& b, bool (*overflows)(int64_t, int64_t, int64_t*)) {
  Bounds bounds{INT64_MAX, INT64_MIN};
  for (const int64_t x : {a.min, a.max}) {
    for (const int64_t y : {b.min, b.max}) {
      int64_t value = 0;
      if (overflows(x, y, &value)) return any_value;
      bounds = {std::min(bounds.min, value), std::max(bounds.max, value)};
    }
  }
  return bounds;
}

bool sum_overflows(int64_t a, int64_t b, int64_t* result) { return __builtin_add_overflow(a, b, result); }
bool difference_overflows(int64_t a, int64_t b, int64_t* result) { return __builtin_sub_overflow(a, b, result); }
bool product_overflows(int64_t a, int64_t b, int64_t* result) { return __builtin_mul_overflow(a, b, result); }
bool raised_by(int64_t a, int64_t count, int64_t* result) {
  return count > 62 || product_overflows(a, int64_t{1} << count, result);
}
bool lowered_by(int64_t a, int64_t count, int64_t* result) {
  *result = a >> std::min<int64_t>(count, 63);
  return false;
}

Term sign_word(const Term& word) { return shift_word_right(word, word.builder->scalar(31)); }

/// The high word, if the low one is read as signed.
Term excess(const Carried& x) { return x.high ? wrapping_sub(*x.high, sign_word(x.low)) : x.low.builder->scalar(0); }

/// The upper half of a signed product. MUL rounds it up exactly where the lower half has its top bit set.
Term upper_product(const Term& a, const Term& b, const Term& lower) {
  const Bounds product = over_corners(a.bounds, b.bounds, product_overflows);
  const Bounds bounds{product.min >> 32, product.max >> 32};
  if (bounds.min == bounds.max) return a.builder->scalar(bounds.min);
  return folded(Opcode::add, mul_shift(a, b, 32), sign_word(lower)).within(bounds);
}

Carried bitwise(Opcode opcode, const Carried& a, const Carried& b) {
  const Term low = folded(opcode, a.low, b.low);
  if (!a.high && !b.high) return low;
  return bounded({low, folded(opcode, upper(a), upper(b))}, any_value);
}

/// Two counts for a shift of a pair: what crosses between the words moves by `across` if the count is under 32, and
/// else by `beyond`.
struct Crossing {
  Term is_short;
  Term across;
  Term beyond;

  explicit Crossing(const Term& count)
      : is_short(is_word_less(count, count.builder->scalar(32))),
        across(folded(Opcode::sub, count.builder->scalar(32), clamp(count, 0, 32))),
        beyond(clamp(folded(Opcode::sub, count, 32), 0, 32)) {}
};

Carried shift_pair_right(const Carried& x, const Term& count, Term (*shift_high)(const Term&, const Term&)) {
  const Crossing crossing(count);
  const Term high = upper(x);
  const Term joined =
      folded(Opcode::bitwise_or, shift_word_right_unsigned(x.low, count), shift_word_left(high, crossing.across));
  return {choose_word(crossing.is_short, joined, shift_high(high, crossing.beyond)), shift_high(high, count)};
}

Term is_word_equal(const Term& a, const Term& b) {
  if (a.bounds.max < b.bounds.min || b.bounds.max < a.bounds.min) return a.builder->scalar(0, DType::boolean);
  return known(a) && known(b) ? a.builder->scalar(1, DType::boolean) : folded(Opcode::equal, a, b);
}

Term is_pair_less(const Carried& a, const Carried& b, Term (*is_high_less)(const Term&, const Term&)) {
  const Term a_high = upper(a);
  const Term b_high = upper(b);
  return choose_word(is_word_equal(a_high, b_high), is_word_less_unsigned(a.low, b.low), is_high_less(a_high, b_high));
}

}  // namespace

Carried number(Builder& builder, int64_t value) {
  if (Bounds{value, value}.fits(DType::i32)) return builder.scalar(value);
  return {builder.scalar(value), builder.scalar(value >> 32)};
}

Carried unsigned_word(const Term& word) { return bounded({word, word.builder->scalar(0)}, any_value); }

Term upper(const Carried& x) { return x.high ? *x.high : sign_word(x.low); }

Bounds bounds_of(const Carried& x) {
  const Bounds& low = x.low.bounds;
  if (!x.high) return low;
  const bool has_one_sign = low.min >= 0 || low.max < 0;
  return {x.high->bounds.min * word_span + (has_one_sign ? low.min & UINT32_MAX : 0),
          x.high->bounds.max * word_span + (has_one_sign ? low.max & UINT32_MAX : UINT32_MAX)};
}

Carried bounded(const Carried& x, const Bounds& bounds) {
  const Bounds given = bounds_of(x);
  const Bounds both{std::clamp(bounds.min, given.min, given.max), std::clamp(bounds.max, given.min, given.max)};
  if (!x.high || both.fits(DType::i32)) return x.low.within(both);
  return {x.low, x.high->within({both.min >> 32, both.max >> 32})};
}

Carried spread(const Carried& x, const Shape& shape) {
  return each_word(x, [&](const Term& word) { return broadcast_to(word, shape); });
}

Carried operator+(const Carried& a, const Carried& b) {
  const Bounds bounds = over_corners(bounds_of(a), bounds_of(b), sum_overflows);
  const Term low = wrapping_add(a.low, b.low);
  if (bounds.fits(DType::i32)) return low.within(bounds);
  const bool may_carry = (a.low.bounds.min < 0 || b.low.bounds.min < 0) && known(b.low) != 0;
  const Carried carry = may_carry ? flag(is_word_less_unsigned(low, a.low)) : like(a, 0);
  return bounded({low, wrapping_add(wrapping_add(upper(a), upper(b)), carry.low)}, bounds);
}

Carried operator-(const Carried& a, const Carried& b) {
  const Bounds bounds = over_corners(bounds_of(a), bounds_of(b), difference_overflows);
  const Term low = wrapping_sub(a.low, b.low);
  if (bounds.fits(DType::i32)) return low.within(bounds);
  const Carried borrow = flag(is_word_less_unsigned(a.low, b.low));
  return bounded({low, wrapping_sub(wrapping_sub(upper(a), upper(b)), borrow.low)}, bounds);
}

Carried operator*(const Carried& a, const Carried& b) {
  const Bounds bounds = over_corners(bounds_of(a), bounds_of(b), product_overflows);
  const Term low = folded(Opcode::mul, a.low, b.low);
  if (bounds.fits(DType::i32)) return low.within(bounds);
  const Term first = wrapping_add(upper_product(a.low, b.low, low), folded(Opcode::mul, excess(a), b.low));
  return bounded({low, wrapping_add(first, folded(Opcode::mul, a.low, excess(b)))}, bounds);
}

Carried operator&(const Carried& a, const Carried& b) { return bitwise(Opcode::bitwise_and, a, b); }
Carried operator|(const Carried& a, const Carried& b) { return bitwise(Opcode::bitwise_or, a, b); }
Carried operator^(const Carried& a, const Carried& b) { return bitwise(Opcode::bitwise_xor, a, b); }

Carried operator<<(const Carried& x, const Term& count) {
  const Bounds bounds = over_corners(bounds_of(x), count.bounds, raised_by);
  const Term low = shift_word_left(x.low, count);
  if (bounds.fits(DType::i32)) return low.within(bounds);
  const Crossing crossing(count);
  const Term joined =
      folded(Opcode::bitwise_or, shift_word_left(upper(x), count), shift_word_right_unsigned(x.low, crossing.across));
  return bounded({low, choose_word(crossing.is_short, joined, shift_word_left(x.low, crossing.beyond))}, bounds);
}

Carried operator>>(const Carried& x, const Term& count) {
  if (!x.high) return shift_word_right(x.low, count);
  return bounded(shift_pair_right(x, count, shift_word_right), over_corners(bounds_of(x), count.bounds, lowered_by));
}

Carried shift_right_unsigned(const Carried& x, const Term& count) {
  if (bounds_of(x).min >= 0) return x >> count;
  return bounded(shift_pair_right(x, count, shift_word_right_unsigned), any_value);
}

Term is_equal(const Carried& a, const Carried& b) {
  const Term low = is_word_equal(a.low, b.low);
  return a.high || b.high ? folded(Opcode::logical_and, low, is_word_equal(upper(a), upper(b))) : low;
}

Term is_less(const Carried& a, const Carried& b) {
  if (!a.high && !b.high) return is_word_less(a.low, b.low);
  if (bounds_of(a).max < bounds_of(b).min) return a.low.builder->scalar(1, DType::boolean);
  if (bounds_of(a).min >= bounds_of(b).max) return a.low.builder->scalar(0, DType::boolean);
  return is_pair_less(a, b, is_word_less);
}

Term is_less_unsigned(const Carried& a, const Carried& b) {
  if (bounds_of(a).min >= 0 && bounds_of(b).min >= 0) return is_less(a, b);
  return is_pair_less(a, b, is_word_less_unsigned);
}

Carried choose(const Term& condition, const Carried& a, const Carried& b) {
  if (const auto value = known(condition)) return *value == 1 ? a : b;
  const Term low = choose_word(condition, a.low, b.low);
  if (!a.high && !b.high) return low;
  return {low, choose_word(condition, upper(a), upper(b))};
}

Carried smaller(const Carried& a, const Carried& b) {
  const Bounds x = bounds_of(a);
  const Bounds y = bounds_of(b);
  if (x.max <= y.min) return a;
  if (y.max <= x.min) return b;
  if (!a.high && !b.high) return folded(Opcode::minimum, a.low, b.low);
  return bounded(choose(is_less(a, b), a, b), {std::min(x.min, y.min), std::min(x.max, y.max)});
}

Carried larger(const Carried& a, const Carried& b) {
  const Bounds x = bounds_of(a);
  const Bounds y = bounds_of(b);
  if (x.min >= y.max) return a;
  if (y.min >= x.max) return b;
  if (!a.high && !b.high) return folded(Opcode::maximum, a.low, b.low);
  return bounded(choose(is_less(a, b), b, a), {std::max(x.min, y.min), std::max(x.max, y.max)});
}

Carried magnitude(const Carried& x) {
  const Bounds bounds = bounds_of(x);
  if (bounds.min >= 0) return x;
  if (bounds.max <= 0) return 0 - x;
  if (!x.high) {
    // ABS is not defined on the lowest value, while a product wraps.
    return bounds.min > INT32_MIN ? unary(Opcode::abs, x.low) : unsigned_word(folded(Opcode::mul, x.low, sign(x).low));
  }
  const Carried result = choose(is_negative(x), 0 - x, x);
  return bounds.min == INT64_MIN ? result : bounded(result, {0, std::max(-bounds.min, bounds.max)});
}

Carried bit_length(const Carried& x) {
  const Carried of_low = 32 - Carried(unary(Opcode::clz, x.low));
  const Term high = upper(x);
  return choose(is_zero(high), of_low, 64 - Carried(unary(Opcode::clz, high)));
}

}  // namespace quantiler::tosa
