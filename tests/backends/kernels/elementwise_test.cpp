#include <quantiler/backends/kernels/tile_kernel.h>
#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/view.h>

#include "support/catch.h"
#include "trial.h"

namespace quantiler::test {
namespace {

Value add_broadcasting(Trial& trial, DType dtype, const Shape& shape) {
  return trial.add(trial.tensor(dtype, trial.broadcastable(shape)));
}

DType integer_or_bool(Trial& trial) { return trial.one_in(8) ? DType::boolean : trial.one_of(integer_dtypes); }

}  // namespace

TEST_CASE("unary kernels match the reference on every integer type") {
  using enum UnaryKind;
  const UnaryKind kind = GENERATE(abs, neg, sign, floor, ceil, round, relu, bit_not, clz);
  for_each_seed(4, [&](Trial& trial) {
    for (const DType dtype : integer_dtypes) trial.check(Unary(kind), {trial.add(trial.tensor(dtype, trial.shape()))});
  });
}

TEST_CASE("binary kernels match the reference on every integer type") {
  using enum BinaryKind;
  const BinaryKind kind =
      GENERATE(add, sub, mul, div, mod, fmod, pow, minimum, maximum, prelu, equal, less, less_equal, greater,
               greater_equal, bit_and, bit_or, bit_xor, shift_left, shift_right, rounding_shift);
  for_each_seed(4, [&](Trial& trial) {
    for (const DType dtype : integer_dtypes) {
      const Shape shape = trial.shape();
      trial.check(Binary(kind), {add_broadcasting(trial, dtype, shape), add_broadcasting(trial, dtype, shape)});
    }
  });
}

TEST_CASE("shifts match the reference at every count, past the width too") {
  const BinaryKind kind = GENERATE(BinaryKind::shift_left, BinaryKind::shift_right, BinaryKind::rounding_shift);
  Trial trial(0);
  for (const DType dtype : integer_dtypes) {
    Tensor counts(dtype, {70});
    for (int64_t index = 0; index < counts.size(); ++index) counts.set_integer(index, index - 2);
    trial.check(Binary(kind), {trial.add(trial.tensor(dtype, {24, 1})), trial.add(counts)});
  }
}

TEST_CASE("an exponent may have another type than its base") {
  for_each_seed(60, [](Trial& trial) {
    const Value base = trial.add(trial.tensor(trial.one_of(integer_dtypes), {12, 1}));
    trial.check(Binary(BinaryKind::pow), {base, trial.add(trial.tensor(trial.one_of(integer_dtypes), {12}))});
  });
}

TEST_CASE("kernels on bool match the reference") {
  using enum BinaryKind;
  for_each_seed(10, [](Trial& trial) {
    const Shape shape = trial.shape();
    const Values operands{add_broadcasting(trial, DType::boolean, shape),
                          add_broadcasting(trial, DType::boolean, shape)};
    for (const BinaryKind kind : {logical_and, logical_or, logical_xor, equal}) trial.check(Binary(kind), operands);
    trial.check(Unary(UnaryKind::logical_not), {operands[0]});
  });
}

TEST_CASE("clip, select and cast match the reference") {
  for_each_seed(200, [](Trial& trial) {
    const Shape shape = trial.shape();
    const std::vector<double> limits{-INFINITY, -1e30, -70000, -5, -2.5, 0, 3, 3.5, 100, 3e9, 1e19, INFINITY};
    const Clip clip({trial.one_of(limits), trial.one_of(limits)});
    CAPTURE(clip.bounds.min, clip.bounds.max);
    trial.check(clip, {add_broadcasting(trial, trial.one_of(integer_dtypes), shape)});

    const DType dtype = integer_or_bool(trial);
    trial.check(Select(), {add_broadcasting(trial, DType::boolean, shape), add_broadcasting(trial, dtype, shape),
                           add_broadcasting(trial, dtype, shape)});
    trial.check(Cast(integer_or_bool(trial)), {add_broadcasting(trial, dtype, shape)});
  });
}

TEST_CASE("rescale matches the reference, per tensor and per channel") {
  for_each_seed(150, [](Trial& trial) {
    const Shape shape = trial.shape(1);
    const auto dtype = trial.one_of<DType>({DType::i8, DType::u8, DType::i16, DType::u16, DType::i32, DType::i48});
    Rescale op(trial.narrowing());
    if (dtype == DType::i48) op.output.rounding = Rounding::single;
    Values operands{bit_width(dtype) <= 16 ? trial.add_codes(dtype, shape) : trial.add(trial.tensor(dtype, shape))};
    trial.add_multipliers(operands, trial.one_in(2) ? 1 : shape.back(), bit_width(dtype), dtype == DType::i48);
    trial.check(op, operands);
  });
}

TEST_CASE("rescale matches the reference where the product needs more than 64 bits") {
  for_each_seed(300, [](Trial& trial) {
    const auto from = trial.one_of<DType>({DType::i32, DType::u32, DType::i48});
    const auto end = [&](DType dtype) { return trial.one_of<int64_t>({0, lowest(dtype), highest(dtype)}); };
    const auto to = trial.one_of<DType>({DType::i8, DType::i32, DType::i48});
    const Rescale op({.to = TensorAffineType::per_tensor(to, 1, end(to)),
                      .min = INT64_MIN,
                      .max = INT64_MAX,
                      .rounding = trial.one_in(2) ? Rounding::single : Rounding::twice});
    const Value x = trial.add(trial.tensor(from, {4, 16}), TensorAffineType::per_tensor(from, 1, end(from)));
    const int64_t least_mantissa = trial.one_of<int64_t>({1, INT32_MAX - 8});
    const Value mantissas = trial.add(trial.tensor(DType::i32, {16}, least_mantissa, least_mantissa + 8));
    trial.check(op, {x, mantissas, trial.add(trial.tensor(DType::i8, {16}, 2, 62))});
  });
}

TEST_CASE("tables match the reference") {
  for_each_seed(60, [](Trial& trial) {
    const Value x = trial.add(trial.tensor(trial.one_in(2) ? DType::i8 : DType::u8, trial.shape()));
    trial.check(Table(), {x, trial.add(trial.tensor(integer_or_bool(trial), {256}))});
    trial.check(Table(),
                {trial.add(trial.tensor(DType::i16, trial.shape())), trial.add(trial.tensor(DType::i16, {513}))});
  });
}

TEST_CASE("qadd, qmul and mul_shift match the reference") {
  for_each_seed(100, [](Trial& trial) {
    const Shape shape = trial.shape();
    const DType a = trial.one_in(3) ? DType::i16 : DType::i8;
    const Values operands{trial.add_codes(a, trial.broadcastable(shape, true)),
                          trial.add_codes(DType::i8, trial.broadcastable(shape, true))};
    QAdd add;
    add.lift = trial.between(0, 28 - bit_width(a));
    add.left = trial.multiplier(31, 34);
    add.right = trial.multiplier(31, 34);
    add.sum = trial.multiplier(29 + add.lift, 32 + add.lift);
    add.subtract = trial.one_in(2);
    add.output = trial.narrowing();
    trial.check(add, operands);

    QMul mul;
    mul.product = trial.multiplier(28 + bit_width(a), 32 + bit_width(a));
    mul.output = trial.narrowing();
    trial.check(mul, operands);

    const int64_t shift = trial.between(1, 62);
    const int64_t most = (int64_t{1} << std::min<int64_t>(shift - 1, 31)) - 1;
    trial.check(MulShift(shift), {add_broadcasting(trial, DType::i32, shape),
                                  trial.add(trial.tensor(DType::i32, trial.broadcastable(shape), -most, most))});
  });
}

TEST_CASE("leaves, aliases and floats have no kernel") {
  Graph graph;
  const Value reals = graph.add_input("reals", TensorType(DType::f32, {4}));
  const Value codes = graph.add_input("codes", TensorType(DType::i8, {4}));
  Pad mirror;
  mirror.pads = {1, 1};
  mirror.mode = PadMode::reflect;
  CHECK_FALSE(portable_kernel(graph, codes));
  CHECK_FALSE(portable_kernel(graph, graph.add(Reshape({2, 2}), {codes})));
  CHECK_FALSE(portable_kernel(graph, graph.add(Binary(), {reals, reals})));
  CHECK_FALSE(portable_kernel(graph, graph.add(Cast(DType::f32), {codes})));
  CHECK_FALSE(portable_kernel(graph, graph.add(Cast(DType::i8), {reals})));
  CHECK_FALSE(portable_kernel(graph, graph.add(mirror, {codes})));
}

}  // namespace quantiler::test
