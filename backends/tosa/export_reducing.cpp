// Maximum pools and reductions, on integers of any width.
#include <quantiler/backends/tosa/narrowing.h>
#include <quantiler/backends/tosa/windows.h>
#include <quantiler/backends/tosa/words.h>
#include <quantiler/ir/ops/pool.h>
#include <quantiler/ir/ops/reduce.h>

#include <bit>

namespace quantiler::tosa {
namespace {

/// The greatest or least signed value along an axis, which stays with extent 1.
Term extreme_along(const Term& x, int axis, bool least) {
  if (x.shape[axis] == 1) return x;
  if (x.dtype == DType::i32 && x.builder->is_for_ethos_u55()) {
    Term rest = x;
    while (rest.shape[axis] > 1) {
      const int64_t half = ceil_div(rest.shape[axis], 2);
      rest = binary(least ? Opcode::minimum : Opcode::maximum, slice_axis(rest, axis, 0, half),
                    slice_axis(rest, axis, rest.shape[axis] - half, half));
    }
    return rest;
  }
  const Term rows = x.rank() > most_axes ? around(x, axis) : x;
  const int32_t along = x.rank() > most_axes ? 1 : axis;
  const Term result = x.builder->add(least ? Opcode::reduce_min : Opcode::reduce_max, {rows}, x.dtype,
                                     with_extent(rows.shape, along, 1), {along, propagate_nan});
  return reshape(result.within(x.bounds), with_extent(x.shape, axis, 1));
}

Term extreme_along(Term x, const Ints& axes, bool least) {
  for (const int64_t axis : axes) x = extreme_along(x, static_cast<int>(axis), least);
  return x;
}

/// Signed words that compare as the values do, the upper one first.
Carried ordered(const Carried& x, DType dtype) {
  if (!x.high && (dtype != DType::u64 || x.low.bounds.min >= 0)) return to_signed(x.low, dtype);
  return {to_signed(x.low, DType::u32), to_signed(x.high_word(), dtype == DType::u64 ? DType::u32 : DType::i32)};
}

Carried from_ordered(const Carried& x, DType dtype) {
  if (!x.high) return from_signed(x.low, dtype);
  return {from_signed(x.low, DType::u32), from_signed(*x.high, dtype == DType::u64 ? DType::u32 : DType::i32)};
}

/// For ordered words.
Carried extreme_of(const Carried& x, const Ints& axes, bool least) {
  if (!x.high) return extreme_along(x.low, axes, least);
  const Term high = extreme_along(*x.high, axes, least);
  const Term loser = x.low.builder->scalar(least ? INT32_MAX : INT32_MIN);
  return {extreme_along(select(binary(Opcode::equal, *x.high, high), x.low, loser), axes, least), high};
}

Term sum_along(Term x, const Ints& axes) {
  for (const int64_t axis : axes) x = sum_along(x, static_cast<int>(axis));
  return x;
}

/// A sum of up to 2^15 words that wraps, from two parts that cannot overflow. It needs no bitwise operator.
Term short_wrapping_sum(const Term& x, const Ints& axes, int64_t count) {
  const auto bits = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(count - 1)));
  const Term upper = shift_word_right(x, x.builder->scalar(bits));
  const Term lower = binary(Opcode::sub, x, binary(Opcode::logical_left_shift, upper, bits));
  return wrapping_add(binary(Opcode::logical_left_shift, sum_along(upper, axes), bits),
                      sum_along(lower.within({0, (int64_t{1} << bits) - 1}), axes));
}

/// Sums that wrap, from the sums of digits, which are too short to overflow.
Carried wrapping_sum(const Terms& words, const Ints& axes, int64_t count) {
  const int room = 31 - static_cast<int>(std::bit_width(static_cast<uint64_t>(count)));
  if (room < 1) fail("it sums {} elements that could overflow; TOSA can do that for under 2^30", count);
  const int64_t bits = std::bit_floor(static_cast<unsigned>(room));
  const int64_t mask = (int64_t{1} << bits) - 1;
  Term carry = words[0].builder->scalar(0);
  Terms sums;
  for (const Term& word : words) {
    Term joined = word.builder->scalar(0);
    for (int64_t place = 0; place < 32; place += bits) {
      const Term digits = binary(Opcode::bitwise_and, binary(Opcode::logical_right_shift, word, place), mask);
      const Term sum = binary(Opcode::add, sum_along(digits, axes), carry);
      carry = binary(Opcode::logical_right_shift, sum, bits);
      const Term digit = binary(Opcode::bitwise_and, sum, mask);
      joined = binary(Opcode::bitwise_or, joined, binary(Opcode::logical_left_shift, digit, place));
    }
    sums.push_back(joined);
  }
  return {sums[0], sums.size() > 1 ? std::optional(sums[1]) : std::nullopt};
}

Carried sum_of(const Carried& x, DType dtype, const Ints& axes) {
  if (bit_width(dtype) < 8 || dtype == DType::i48) fail("TOSA sums no {}; i32 would work", to_string(dtype));
  int64_t count = 1;
  for (const int64_t axis : axes) count *= x.low.shape[axis];
  const Term terms = cast(x.low, DType::i32);
  if (!x.high && count <= INT32_MAX && Bounds{terms.bounds.min * count, terms.bounds.max * count}.fits(DType::i32)) {
    return cast(sum_along(terms, axes), x.low.dtype);
  }
  if (bit_width(dtype) == 64) return wrapping_sum({terms, x.high_word()}, axes, count);
  return cast(count <= 1 << 15 ? short_wrapping_sum(terms, axes, count) : wrapping_sum({terms}, axes, count).low,
              x.low.dtype);
}

Carried export_reduce(const Reduce& op, const Site& site) {
  const DType dtype = site.type(0).dtype();
  Ints axes;
  for (const int64_t axis : op.axes) axes.push_back(normalize_axis(axis, site.type(0).rank()));
  if (op.kind != ReduceKind::sum && op.kind != ReduceKind::max && op.kind != ReduceKind::min) {
    fail("TOSA's integer profile reduces only to a sum, a maximum or a minimum");
  }
  const Carried kept = op.kind == ReduceKind::sum
                           ? sum_of(site[0], dtype, axes)
                           : from_ordered(extreme_of(ordered(site[0], dtype), axes, op.kind == ReduceKind::min), dtype);
  return reshape(kept, site.result().shape());
}

Carried export_arg_max(const ArgMax& op, const Site& site) {
  constexpr int64_t most_u55_channels = 127;
  constexpr int64_t most_u55_rows = 65536;
  const int axis = normalize_axis(op.axis, site.type(0).rank());
  const Carried x =
      each_word(ordered(site[0], site.type(0).dtype()), [&](const Term& word) { return around(word, axis); });
  const int64_t count = x.low.shape[1];
  const int64_t rows = x.low.shape[0] * x.low.shape[2];
  const bool fits_npu = !site.builder.is_for_ethos_u55() ||
                        (x.low.dtype == DType::i8 && count <= most_u55_channels && rows <= most_u55_rows);
  if (!op.last && !op.smallest && x.low.dtype != DType::i32 && fits_npu) {
    const Term lines = reshape(transpose(x.low, {0, 2, 1}), {1, rows, count});
    return reshape(site.builder.add(Opcode::argmax, {lines}, DType::i32, {1, rows}, {int32_t{2}, propagate_nan}),
                   site.result().shape());
  }
  const Carried best = extreme_of(x, {1}, op.smallest);
  Term is_best = binary(Opcode::equal, cast(x.low, DType::i32), cast(best.low, DType::i32));
  if (x.high && best.high) is_best = binary(Opcode::logical_and, is_best, binary(Opcode::equal, *x.high, *best.high));
  // The position that wins among equals gets the highest rank.
  Ints ranks = identity_permutation(static_cast<int>(count));
  if (!op.last) std::ranges::reverse(ranks);
  const Term ranked = binary(Opcode::mul, cast(is_best, DType::i32), reshape(site.builder.vector(ranks), {count, 1}));
  const Term top = cast(extreme_along(count <= INT16_MAX ? cast(ranked, DType::i16) : ranked, 1, false), DType::i32);
  return reshape(op.last ? top : binary(Opcode::sub, site.builder.scalar(count - 1), top), site.result().shape());
}

Carried export_pool(const Pool& op, const Site& site) {
  const DType dtype = site.type(0).dtype();
  const Carried x = ordered(site[0], dtype);
  if (op.kind != PoolKind::max || op.layout != Layout::channels_last || op.kernel.size() != 2 || x.high) {
    fail("TOSA pools integers only to a maximum, over two axes with the channels last, in up to 32 bits");
  }
  const Shape& shape = site.result().shape();
  const Slide slide{op.kernel, op.window, {shape[1], shape[2]}};
  const int64_t fill = std::max(lowest(dtype) - signed_offset(dtype), lowest(x.low.dtype));
  FittedWindow fitted = fit_window(x.low, slide, fill);
  const bool is_native = x.low.dtype != DType::i32 && with_short_strides(site.builder, slide).places == slide.places;
  if (is_native && fitted.dilations == Ints{1, 1} && fitted.is_within_level(op.kernel)) {
    const Ints& pads = fitted.pads;
    if (std::max(pads[0], pads[1]) >= op.kernel[0] || std::max(pads[2], pads[3]) >= op.kernel[1]) {
      fitted = fitted.padded_with(fill);
    }
    return from_signed(site.builder.add(Opcode::max_pool2d, {fitted.x}, x.low.dtype, shape,
                                        {op.kernel, fitted.strides, fitted.pads, propagate_nan}),
                       dtype);
  }
  Term result = cast(fitted.padded_with(fill).x, DType::i32);
  for (const int axis : {0, 1}) {
    if (slide.places[axis] == 1 && fitted.dilations[axis] == 1) {
      result = extreme_along(result, 1 + axis, false);
      continue;
    }
    const Terms taps = taps_along(result, axis, slide);
    result = taps[0];
    for (size_t tap = 1; tap < taps.size(); ++tap) result = binary(Opcode::maximum, result, taps[tap]);
  }
  return from_signed(cast(result, x.low.dtype), dtype);
}

}  // namespace

void add_reducing_exporters(Exporters& exporters) {
  exporters.add(export_reduce);
  exporters.add(export_arg_max);
  exporters.add(export_pool);
}

}  // namespace quantiler::tosa
