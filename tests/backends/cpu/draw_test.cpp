#include <quantiler/ir/ops/random/random_codes.h>
#include <quantiler/ir/ops/random/random_values.h>

#include <algorithm>

#include "cases.h"
#include "support/catch.h"

namespace quantiler::test {
namespace {

Generator any_generator(Case& c) {
  const auto kind = static_cast<GeneratorKind>(c.between(0, 4));
  return {kind, kind == GeneratorKind::philox && c.one_in(3) ? 7 : 10};
}

Shape any_draw_shape(Case& c) {
  return {c.between(1, 3), c.one_in(6) ? 17'001 : c.between(1, c.one_in(3) ? 40 : 1500)};
}

/// Philox's counter often carries within the draw.
Values add_state(Case& c, const Generator& generator) {
  const auto input = [&](const Tensor& tensor) { return c.input(tensor, std::nullopt); };
  const auto word = [&] { return c.between(0, UINT32_MAX) << 32 | c.between(0, UINT32_MAX); };
  if (generator.kind == GeneratorKind::philox) {
    const int64_t counter = c.one_of<int64_t>({word(), int64_t{1} << 32, 0}) - c.between(0, 600);
    const auto scalar = [&](int64_t value) { return input(Tensor::from_integers(DType::u64, {}, {value})); };
    return {scalar(word()), scalar(counter), scalar(word())};
  }
  Ints state(generator.is_splittable() ? 10 : 2);
  std::ranges::generate(state, word);
  if (generator.is_splittable() && c.one_in(3)) state[7] = -c.between(1, 900);
  return {input(Tensor::from_integers(generator.word_type(), {std::ssize(state)}, state))};
}

RandomCodes any_codes(Case& c) {
  RandomCodes op;
  op.generator = any_generator(c);
  op.shape = any_draw_shape(c);
  op.distribution = c.one_in(3) ? Distribution::normal : Distribution::uniform;
  op.bits = op.distribution == Distribution::normal ? normal_bits : c.one_of({7, 10, 23, 23, 31});
  op.to = c.affine(c.one_of({DType::i8, DType::u8, DType::i16}));
  return op;
}

}  // namespace

TEST_CASE("drawn words and floats have the reference's bits") {
  for (uint64_t seed = 0; seed < 90; ++seed) {
    Case c(seed);
    RandomValues op;
    op.generator = any_generator(c);
    op.shape = any_draw_shape(c);
    op.dtype = c.one_of({DType::f32, DType::f32, DType::f16, DType::bf16});
    op.distribution = c.one_in(2) ? Distribution::normal : Distribution::uniform;
    op.scale = c.one_of({1.0, -0.3, 77.7});
    op.offset = c.one_of({0.0, -0.0, 1.1});
    RandomBits bits;
    bits.generator = op.generator;
    bits.shape = op.shape;
    const Values state = add_state(c, op.generator);
    c.check(c.one_in(3) ? c.graph.add(bits, state) : c.graph.add(op, state), "draw");
  }
}

TEST_CASE("codes drawn along a line have the reference's bits") {
  for (uint64_t seed = 0; seed < 120; ++seed) {
    Case c(seed);
    RandomCodes op = any_codes(c);
    const DType storage = op.to.storage();
    LinearMap& line = op.linear;
    line.shift = 29 + op.bits - bit_width(storage) - (op.distribution == Distribution::normal ? 1 : 0);
    line.slope = c.one_of({-1, 1}) * c.between(1 << 28, 1 << 30);
    const int64_t middle = (lowest(storage) + highest(storage)) / 2;
    line.intercept = (middle << line.shift) - (line.slope << (op.bits - 1));
    line.min = lowest(storage) + c.between(0, 9);
    line.max = highest(storage) - c.between(0, 9);
    if (c.one_in(2)) {
      line.margin = c.between(1, int64_t{1} << (line.shift - c.between(1, 8)));
      line.steps = {"*+", {99.5, -3.25}};
    } else if (c.one_in(4)) {
      line = {.slope = c.one_of({-1, 1}), .min = 0, .max = 1};
      line.intercept = -line.slope * c.between(0, int64_t{1} << op.bits);
    }
    c.check(c.graph.add(op, add_state(c, op.generator)), "draw");
  }
}

TEST_CASE("codes drawn along a staircase have the reference's bits") {
  for (uint64_t seed = 0; seed < 120; ++seed) {
    Case c(seed);
    RandomCodes op = any_codes(c);
    op.map = CodeMap::staircase;
    if (op.distribution == Distribution::uniform && c.one_in(2)) op.bits = 32;
    Ints thresholds(c.one_of({1, 2, 40, 255}));
    for (int64_t& threshold : thresholds) threshold = c.between(0, (int64_t{1} << op.bits) - 1);
    std::ranges::sort(thresholds);
    Values operands = add_state(c, op.generator);
    operands.push_back(c.graph.add_constant(Tensor::from_integers(DType::u32, {std::ssize(thresholds)}, thresholds)));
    operands.push_back(c.graph.add_constant(c.tensor(op.to.storage(), {std::ssize(thresholds) + 1})));
    c.check(c.graph.add(op, operands), "draw");
  }
}

}  // namespace quantiler::test
