#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/ops/random/blocks.h>
#include <quantiler/ir/ops/random/random_codes.h>
#include <quantiler/ir/ops/random/threefry.h>

#include <algorithm>
#include <bit>
#include <numbers>

#include <Random123/threefry.h>

#include "support/catch.h"
#include "support/graphs.h"
#include "trial.h"

namespace quantiler::test {
namespace {

using Words = std::vector<uint64_t>;

Tensor list(DType dtype, const Words& words) {
  return Tensor::from_integers(dtype, {std::ssize(words)}, Ints(words.begin(), words.end()));
}

Tensors results_of(const std::string& op, const Words& state) {
  return evaluate(parse("graph(%s: u64[10]) {\n %zero = constant f32[] 0\n %one = constant f32[] 1\n %t = " + op +
                        "\n %a = get %t, index=0\n %b = get %t, index=1\n return %a, %b\n}"),
                  Tensors{list(DType::u64, state)});
}

/// Often with a counter that is about to run out, or a path that is full or nearly so.
Values add_generator_state(Trial& trial, const Generator& generator) {
  if (generator.kind == GeneratorKind::philox) {
    return {trial.add(trial.tensor(DType::u64, {})), trial.add(trial.tensor(DType::u64, {})),
            trial.add(trial.tensor(DType::u64, {}))};
  }
  if (!generator.is_splittable()) return {trial.add(trial.tensor(DType::u32, {2}))};
  Words state(10);
  std::ranges::generate(state, [&] { return trial.word(); });
  if (trial.one_in(2)) state[7] = UINT64_MAX - trial.between(0, 20);
  state[8] = trial.one_of<uint64_t>({0, 1, 2, uint64_t{1} << 63});
  return {trial.add(list(DType::u64, state))};
}

Generator any_generator(Trial& trial) { return {static_cast<GeneratorKind>(trial.between(0, 4))}; }

double real_of(int64_t sample) { return std::ldexp(static_cast<double>(sample - normal_zero), -normal_point); }

}  // namespace

TEST_CASE("the Threefry blocks are Random123's, and TVM's is not") {
  for_each_seed(30, [](Trial& trial) {
    const Words4x64 key{trial.word(), trial.word(), trial.word(), trial.word()};
    const Words4x64 x{trial.word(), trial.word(), trial.word(), trial.word()};
    const auto wide = threefry4x64_R(20, {{x[0], x[1], x[2], x[3]}}, {{key[0], key[1], key[2], key[3]}});
    CHECK(std::ranges::equal((threefry4x64)(GeneratorKind::threefry, key, x), wide.v));
    CHECK_FALSE(std::ranges::equal((threefry4x64)(GeneratorKind::tvm, key, x), wide.v));
    const auto [k0, k1, c0, c1] = std::bit_cast<Words4x32>(std::array{x[0], x[1]});
    CHECK(std::ranges::equal((threefry2x32)({k0, k1}, {c0, c1}), threefry2x32_R(20, {{c0, c1}}, {{k0, k1}}).v));
  });
}

// From python/tvm/topi/random/kernel.py of Apache TVM v0.18.0, traced and interpreted rather than compiled.
TEST_CASE("the splittable generator gives TVM's values") {
  const Tensors generated =
      results_of("threefry_generate %s, shape=[5]", {0x1, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x8000000000000000, 0x0});
  CHECK((generated[0] == list(DType::u64, {0x1, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x8, 0x8000000000000000, 0x0})));
  CHECK((generated[1] == list(DType::u64, {0xee645155fd86327c, 0x33ce7486d9ee2681, 0xeeade93f4f57b2c5,
                                           0x4eb965c9661be53a, 0xc3b2965bba8fb629})));

  const Words five{0x5, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x8000000000000000, 0x0};
  const Tensor uniform = results_of("threefry_uniform %s, %zero, %one, shape=[10]", five)[1];
  CHECK(
      std::ranges::equal(uniform.data<uint32_t>(), Words{0x3d342060, 0x3f777080, 0x3e959b14, 0x3f678008, 0x3e80dae4,
                                                         0x3f059346, 0x3f476b8a, 0x3daf0710, 0x3f7099b8, 0x3e46dc88}));

  const Tensor normal = results_of("threefry_normal %s, %zero, %one, shape=[8]", five)[1];
  int64_t index = 0;
  for (const uint32_t pattern : std::vector<uint32_t>{0xbe12f1d4, 0xc0214f63, 0x3e96a4b5, 0x3fba04a7, 0xbf36545d,
                                                      0x3f6f190a, 0xbfd27e1c, 0x3eb1d9c1}) {
    CHECK(std::abs(normal.real(index++) - std::bit_cast<float>(pattern)) < 2e-6);
  }

  SplittableState state =
      SplittableState::from(list(DType::u64, {0x1, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x8000000000000000, 0x0}));
  for (int split = 0; split < 131; ++split) state = state.child(GeneratorKind::tvm, true);
  CHECK((state.tensor() ==
         list(DType::u64, {0xef182c1f8a240946, 0x39916583f29c23d, 0xfad1c8947c5a2dff, 0xd1e539f24882d3ff,
                           0xe000000000000000, 0x0, 0x0, 0x0, 0x1000000000000000, 0x0})));
}

TEST_CASE("a draw of rank 0 is a draw of one word") {
  const Words state{1, 2, 3, 4, 0, 0, 0, 0, 1, 0};
  const Tensors scalar = results_of("threefry_generate %s, shape=[]", state);
  const Tensors one = results_of("threefry_generate %s, shape=[1]", state);
  CHECK((scalar[0] == one[0]));
  CHECK((scalar[1] == one[1].reshaped({})));
}

// From JAX 0.9.0 with the seed 42.
TEST_CASE("the jax generators give JAX's values") {
  const Tensors key{list(DType::u32, {0, 42})};
  CHECK(Generator{GeneratorKind::jax}.words(key, 7) ==
        Words{0x7d1c13a2, 0xae0730d9, 0x9dc3f9f9, 0x8f9ec1d7, 0x735d7315, 0x95fb4ed8, 0x1326b799});
  CHECK(Generator{GeneratorKind::jax_legacy}.words(key, 7) ==
        Words{0xb013aee3, 0x997e0266, 0x43e44385, 0x64337688, 0xc34eddf6, 0x48ebcd9f, 0xa56f817});
  RandomValues uniform;
  uniform.generator.kind = GeneratorKind::jax;
  uniform.shape = {3};
  const Tensor values = evaluate_op(uniform, key);
  CHECK(std::ranges::equal(values.data<uint32_t>(), Words{0x3efa3824, 0x3f2e0730, 0x3f1dc3f8}));
  const Tensor children = evaluate_op(JaxFoldIn(), Tensors{key[0], list(DType::u32, {0, 1, 0x17362f25})});
  CHECK(std::ranges::equal(children.data<uint32_t>(),
                           Words{0x6d3e048f, 0x1022172d, 0x3d7b32d, 0xadd083f4, 0x6de2c06f, 0x621f2518}));
}

TEST_CASE("a normal sample is the quantile of its word, and never falls") {
  for_each_seed(2000, [](Trial& trial) {
    const auto word = static_cast<uint32_t>(trial.word() >> 33 >> trial.between(0, 31));
    const double z = real_of(normal_sample(word));
    const double tail = std::ldexp(word + 0.5, -32);
    const auto below = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
    REQUIRE((below(z - 2e-6) < tail && tail < below(z + 2e-6)));
    REQUIRE(real_of(normal_sample(~word)) == -z);
    const uint32_t edge = std::bit_ceil(word);
    REQUIRE(normal_sample(edge - 1) <= normal_sample(edge));
    REQUIRE(normal_sample(word) <= normal_sample(word + 256));
  });
}

TEST_CASE("a Box-Muller sample agrees with the C library") {
  for_each_seed(2000, [](Trial& trial) {
    const uint64_t small = trial.word() >> 12 >> trial.between(0, 52);
    const uint64_t u = trial.one_in(2) ? small : (uint64_t{1} << wide_bits) - 1 - small;
    const uint64_t v = trial.word() >> 12;
    const auto unit = [](uint64_t fraction) { return std::ldexp(static_cast<double>(fraction), -wide_bits); };
    const double exact = std::sqrt(-2 * std::log1p(-unit(u))) * std::sin(2 * std::numbers::pi * unit(v));
    REQUIRE(std::abs(real_of(box_muller_sample(u, v)) - exact) < 1e-7);
  });
}

TEST_CASE("the kernels of states and words match the reference in any box") {
  for_each_seed(150, [](Trial& trial) {
    RandomBits bits;
    bits.generator = any_generator(trial);
    bits.shape = trial.shape();
    const Values state = add_generator_state(trial, bits.generator);
    trial.check(bits, state);
    if (bits.generator.is_splittable()) {
      ThreefryNext next;
      next.generator = bits.generator.kind;
      next.step = static_cast<ThreefryStep>(trial.between(0, 2));
      next.count = trial.between(0, 30);
      trial.check(next, state);
    } else if (bits.generator.kind != GeneratorKind::philox) {
      trial.check(JaxFoldIn(), {state[0], trial.add(trial.tensor(DType::u32, trial.shape(0, 1)))});
    }
  });
}

TEST_CASE("the kernels of values and codes match the reference for every generator, type and distribution") {
  for_each_seed(400, [](Trial& trial) {
    RandomValues op;
    op.generator = any_generator(trial);
    op.shape = trial.shape();
    op.dtype = trial.one_of<DType>({DType::f16, DType::bf16, DType::f32, DType::f64});
    op.distribution = static_cast<Distribution>(trial.between(0, 2));
    const auto parameter = [&] {
      return static_cast<double>(trial.between(-999, 999)) / 7 *
             trial.one_of<double>({0, 1, 1, 1, 1e-3, 1e-8, 1e-42, 1e-312});
    };
    if (!trial.one_in(5)) {
      op.scale = parameter();
      op.offset = parameter();
    }
    const Values state = add_generator_state(trial, op.generator);
    trial.check(op, state);

    RandomCodes codes;
    codes.generator = op.generator;
    codes.shape = op.shape;
    codes.distribution = op.distribution;
    codes.is_wide = op.is_wide();
    codes.bits = std::min(op.sample_bits(), 31);
    codes.to = trial.affine(DType::i16);
    codes.linear = {.slope = 1 << 30, .shift = codes.bits + 15, .min = 0, .max = INT16_MAX};
    trial.check(codes, state);
  });
}

TEST_CASE("the Threefry ops name what they cannot take") {
  const Words state(10);
  CHECK_THROWS_WITH(results_of("threefry_uniform %s, %one, %zero, shape=[2]", state), Mentions("low is 1"));
  CHECK_THROWS_WITH(results_of("threefry_normal %s, %s, %one, shape=[2]", state), Mentions("mean is u64[10]"));
  CHECK_THROWS_WITH(results_of("threefry_generate %s, shape=[-2]", state), Mentions("attribute shape"));
  CHECK_THROWS_WITH(parse("graph(%s: u64[9]) {\n %t = threefry_split %s\n return %s\n}"), Mentions("must be u64[10]"));
  RandomValues half;
  half.dtype = DType::f16;
  half.distribution = Distribution::normal;
  CHECK_THROWS_WITH(half.set_moments(0, -1), Mentions("scale is -1"));
  CHECK_THROWS_WITH(half.set_moments(0, 20000), Mentions("overflow f16"));
}

}  // namespace quantiler::test
