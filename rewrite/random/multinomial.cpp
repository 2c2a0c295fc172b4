// Multinomial as a count of the classes whose cumulative weight the chance has reached.
#include <quantiler/ir/ops/integer.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/random/draws.h>
#include <quantiler/ir/ops/reduce.h>
#include <quantiler/rewrite/integer/build.h>
#include <quantiler/rewrite/integer/codes.h>
#include <quantiler/rewrite/random/rules.h>
#include <quantiler/rewrite/random/stream_nodes.h>

#include <bit>

namespace quantiler {
namespace {

using namespace lowering;

constexpr int table_bits = 30;

Value columns(const Match& m, Value matrix, int64_t start, int64_t end) {
  Slice slice;
  slice.axes = {1};
  slice.starts = {start};
  slice.ends = {end};
  return m.add(slice, {matrix});
}

/// exp(logit - the row's largest) * 2^bits, as i32. The two halves of the gap each look up a factor, so that 16-bit
/// logits need 512 entries rather than 65,536.
Value weights_of(const Match& m, Value logits, int bits) {
  const double scale = m.type(logits).affine()->scale();
  const int half = bit_width(m.type(logits).dtype()) / 2;
  const auto factor = [&](Value index, double step) {
    Ints table;
    for (int entry = 0; entry < 1 << half; ++entry) {
      table.push_back(std::llround(std::ldexp(std::exp(-step * entry), table_bits)));
    }
    return m.add(Gather(), {m.constant(Tensor::from_integers(DType::i32, {std::ssize(table)}, table)), index});
  };
  const Value wide = m.add(Cast(DType::i32), {logits});
  const Value gap = binary(m, BinaryKind::sub, m.add(Reduce(ReduceKind::max, {1}), {wide}), wide);
  const Value coarse = factor(binary(m, BinaryKind::shift_right, gap, half), std::ldexp(scale, half));
  const Value fine = factor(binary(m, BinaryKind::bit_and, gap, (1 << half) - 1), scale);
  return m.add(MulShift(2 * table_bits - bits), {coarse, fine});
}

/// Running sums along each row, by doubling.
Value running_sums(const Match& m, Value terms) {
  const int64_t classes = m.type(terms).shape()[1];
  for (int64_t reach = 1; reach < classes; reach *= 2) {
    Pad move_right;
    move_right.pads = {0, reach, 0, 0};
    terms = binary(m, BinaryKind::add, terms, m.add(move_right, {columns(m, terms, 0, classes - reach)}));
  }
  return terms;
}

/// For each class, how many chances pick it or one before it.
Value stored_thresholds(const Match& m, const Tensor& logits) {
  Ints thresholds;
  const auto context = [&] { return describe(m.graph(), m.root()); };
  for (const double sum : in_context(context, [&] { return cumulative_probabilities(logits); })) {
    thresholds.push_back(chances_below(sum));
  }
  return m.constant(Tensor::from_integers(DType::i32, logits.shape(), thresholds));
}

Rewrite lower_multinomial(const Match& m) {
  const auto& op = m.op<Multinomial>(m.root());
  const std::optional<Tensor> stored = constant_reals(m, m["logits"]);
  if (const auto declined = stored ? std::nullopt : needs_float(m)) return *declined;
  const int64_t rows = m.type(m["logits"]).shape()[0];
  const int64_t classes = m.type(m["logits"]).shape()[1];
  if (rows == 0) return m.constant(Tensor(op.dtype, m.type(m.root()).shape()));

  const StreamNodes nodes(op.stream, m.type(m.root()).shape(),
                          [&](const Op& part, Values operands) { return m.add(part, std::move(operands)); });
  Value marks = nodes.chances();
  Value sums;
  if (stored) {
    sums = stored_thresholds(m, *stored);
  } else {
    // A row's total times a chance must fit i64.
    const int class_bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(classes)));
    const Value weights =
        weights_of(m, narrow_codes_of(m, m["logits"]), std::min(table_bits, 63 - chance_bits - class_bits));
    sums = running_sums(m, m.add(Cast(DType::i64), {weights}));
    const Value totals = columns(m, sums, classes - 1, classes);
    marks = binary(m, BinaryKind::mul, m.add(Cast(DType::i64), {marks}), totals);
    marks = binary(m, BinaryKind::shift_right, marks, chance_bits);
  }
  const Value is_passed = binary(m, BinaryKind::less_equal, reshaped(m, sums, {rows, 1, classes}),
                                 reshaped(m, marks, {rows, op.sample_size, 1}));
  const Value counts = m.add(Reduce(ReduceKind::sum, {2}), {m.add(Cast(DType::i32), {is_passed})});
  return cast_to(m, reshaped(m, counts, m.type(m.root()).shape()), op.dtype);
}

}  // namespace

Rules multinomial_rules() {
  return {{
      .name = "count-classes-passed",
      .pattern = "multinomial(logits)",
      .example = R"(
        graph(%codes: i8[3,5]{scale=0.02}) {
          %logits = dequantize %codes
          %picks = multinomial %logits, sample_size=4, stream=1
          return %picks
        })",
      .rewrite = lower_multinomial,
  }};
}

}  // namespace quantiler
