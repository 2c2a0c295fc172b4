// The paths that dense layers take only for some shapes, weights or data.
#include <quantiler/backends/cpu/executable.h>
#include <quantiler/ir/ops/accumulate.h>

#include <algorithm>
#include <cmath>

#include "cases.h"
#include "support/catch.h"

namespace quantiler::test {
namespace {

TensorAffineType with_zero_point(int64_t zero_point) {
  return TensorAffineType::per_tensor(DType::i8, 0.05F, zero_point);
}

double typical_sum_of(double product, int64_t terms) { return product * std::sqrt(static_cast<double>(terms)); }

/// Checks the bits on every machine, and the kernel that AVX2 takes if this CPU has it.
void check_with_avx2_kernel(Case& test, Value output, std::string_view kernel) {
  test.check(output, "");
  if (std::ranges::count(supported_isas(), Isa::avx2) == 0) return;
  const cpu::Executable engine(test.graph, cpu::machine_for(Isa::avx2, 1));
  CHECK(std::string(engine.steps().back().kernel).starts_with(kernel));
}

TEST_CASE("3x3 convolutions by tiles are exact") {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    INFO("seed " << seed);
    Case test(seed);
    const auto side = [&] { return seed % 4 == 0 ? test.one_of({2, 6}) : test.between(7, 13); };
    const Shape image{test.between(1, 2), side(), side(), test.one_of({19, 24, 32, 37})};
    const Shape weights{test.one_of({7, 16, 21, 40}), 3, 3, image[3]};
    QConv conv;
    conv.window.pads = {1, 1, 1, 1};
    if (seed % 4 == 1)
      conv.window.pads = {test.between(0, 3), test.between(0, 3), test.between(0, 3), test.between(0, 3)};
    conv.output = test.narrowing();
    Values operands{test.input(test.tensor(DType::i8, image), with_zero_point(test.between(-100, 127))),
                    test.graph.add_constant(test.tensor(DType::i8, weights),
                                            test.one_in(4) ? test.affine(DType::i8) : TensorAffineType()),
                    test.graph.add_constant(test.tensor(DType::i32, {weights[0]}))};
    if (!test.one_in(3)) test.add_multipliers(operands, weights[0], typical_sum_of(8000, 9 * image[3]));
    check_with_avx2_kernel(test, test.graph.add(conv, operands), "winograd");
  }
}

TEST_CASE("tiles are taken only while the largest sum leaves room for their factor") {
  struct Row {
    int64_t channels;
    int64_t weight_zero_point;
    const char* kernel;
  };
  // 9 * 114 * 255 * 128 is just under 2^25, and 9 * 917 * 255 * 255 under 2^29.
  const Row row = GENERATE(Row{114, 0, "winograd_4"}, Row{115, 0, "winograd_2"}, Row{32, 99, "winograd_4"},
                           Row{32, 100, "winograd_2"}, Row{917, 127, "winograd_2"}, Row{918, 127, "convolution"});
  const int64_t data = GENERATE(127, -128);
  Case test(0);
  const Values operands{
      test.input(filled(DType::i8, {1, 6, 6, row.channels}, data), with_zero_point(-1 - data)),
      test.graph.add_constant(filled(DType::i8, {8, 3, 3, row.channels}, -128), with_zero_point(row.weight_zero_point)),
      test.graph.add_constant(filled(DType::i32, {8}, 0))};
  check_with_avx2_kernel(test, test.graph.add(QConv(), operands), row.kernel);
}

/// As after a ReLU, with one code in `odds` taken from the whole range.
Tensor mostly_small(Case& test, const Shape& shape, int64_t odds) {
  Ints codes(element_count(shape));
  for (int64_t& code : codes) code = -128 + (test.one_in(odds) ? test.between(0, 255) : test.between(0, 64));
  for (int64_t i = 0; i + 8 <= std::ssize(codes); i += 8) {
    if (test.one_in(4 * odds)) std::fill_n(&codes[i], 8, test.one_of({-64, -63, 0, 1, 127}));
  }
  return Tensor::from_integers(DType::i8, shape, codes);
}

TEST_CASE("convolutions of mostly small data are exact, however many outliers it has") {
  for (uint64_t seed = 0; seed < 120; ++seed) {
    Case test(seed);
    const Shape image{test.between(1, 2), test.between(1, 9), test.between(1, 8), test.one_of({8, 16, 40})};
    const bool is_pointwise = test.one_in(3);
    const Shape shape{test.one_of({3, 8, 16, 21, 40}), is_pointwise ? 1 : test.between(1, 3),
                      is_pointwise ? 1 : test.between(1, 4), image[3]};
    QConv conv;
    if (!is_pointwise) conv.window = test.window(image, {shape[1], shape[2]});
    conv.output = test.narrowing();
    // With the extreme weights, every outlier that is missed overflows.
    const Tensor weights =
        test.one_in(2) ? filled(DType::i8, shape, test.one_of({-128, 127})) : test.tensor(DType::i8, shape);
    Values operands{test.input(mostly_small(test, image, test.one_of({1, 10, 30, 100, 1000})),
                               with_zero_point(test.one_of({-128, -128, -115}))),
                    test.graph.add_constant(weights, TensorAffineType()),
                    test.graph.add_constant(test.tensor(DType::i32, {shape[0]}))};
    if (test.one_in(3)) test.add_multipliers(operands, shape[0], typical_sum_of(8000, weights.size() / shape[0]));
    test.check(test.graph.add(conv, operands), "");
  }
}

/// Random codes, or now and then the lowest throughout, whose products overflow soonest.
Tensor random_or_lowest(Case& test, DType dtype, const Shape& shape) {
  return test.one_in(3) ? filled(dtype, shape, lowest(dtype)) : test.tensor(dtype, shape);
}

/// Mantissas of 15 bits, as lowering gives them, or a few more. Their products with the sums must fit 64 bits.
void add_wide_multipliers(Case& test, Values& operands, int64_t count, double typical) {
  Ints mantissas;
  Ints shifts;
  for (int64_t i = 0; i < count; ++i) {
    const Multiplier multiplier = Multiplier::of(static_cast<double>(test.between(20, 9000)) / typical, 15);
    const int more_bits = test.one_of({0, 0, 4});
    mantissas.push_back(multiplier.mantissa << more_bits);
    shifts.push_back(multiplier.shift + more_bits);
  }
  operands.push_back(test.graph.add_constant(Tensor::from_integers(DType::i32, {count}, mantissas)));
  operands.push_back(test.graph.add_constant(Tensor::from_integers(DType::i8, {count}, shifts)));
}

TEST_CASE("convolutions of i16 data are exact") {
  for (uint64_t seed = 0; seed < 50; ++seed) {
    Case test(seed);
    const int64_t groups = test.one_of({1, 1, 1, 3});
    const int64_t channels = test.one_of({1, 3, 8, 70, 301});
    const Shape image{test.between(1, 2), test.between(1, 6), test.between(1, channels > 8 ? 3 : 8), groups * channels};
    const Shape shape{groups * test.one_of({2, 8, 21, 70 / static_cast<int>(groups)}), test.between(1, 2),
                      test.between(1, 3), channels};
    QConv conv;
    conv.window = test.window(image, {shape[1], shape[2]});
    conv.groups = groups;
    conv.output = test.narrowing();
    Ints bias(shape[0]);
    for (int64_t& value : bias) value = test.between(-1000, 1000) * test.one_of({1, 1, 1 << 28});
    Values operands{
        test.input(random_or_lowest(test, DType::i16, image), test.affine(DType::i16)),
        test.graph.add_constant(random_or_lowest(test, DType::i8, shape), with_zero_point(test.one_of({0, 127}))),
        test.graph.add_constant(Tensor::from_integers(DType::i48, {shape[0]}, bias))};
    if (!test.one_in(3))
      add_wide_multipliers(test, operands, shape[0], typical_sum_of(2e6, element_count(shape) / shape[0]));
    test.check(test.graph.add(conv, operands), "convolution");
  }
}

TEST_CASE("matrix products with an i16 operand are exact") {
  for (uint64_t seed = 0; seed < 45; ++seed) {
    Case test(seed);
    const DType left = seed % 3 == 0 ? DType::i8 : DType::i16;
    const DType right = seed % 3 == 1 ? DType::i8 : DType::i16;
    const int64_t depth = test.one_of({1, 6, 33, 515});
    const Shape a{test.between(1, 2), test.between(1, depth > 33 ? 5 : 30), depth};
    const Shape b{test.one_in(3) ? 1 : a[0], depth, test.one_of({1, 7, 16, 21, 70})};
    QMatMul matmul;
    matmul.output = test.narrowing();
    Values operands{test.input(random_or_lowest(test, left, a), test.affine(left)),
                    test.input(random_or_lowest(test, right, b), test.affine(right))};
    if (!test.one_in(3)) add_wide_multipliers(test, operands, 1, typical_sum_of(left == right ? 3e8 : 2e6, depth));
    test.check(test.graph.add(matmul, operands), "matmul");
  }
}

}  // namespace
}  // namespace quantiler::test
