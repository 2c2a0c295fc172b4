#include <quantiler/ir/half.h>
#include <quantiler/tools/harness/generator/boundary.h>
#include <quantiler/tools/harness/generator/draws.h>

#include <cmath>
#include <set>

#include "configs.h"

namespace quantiler::test {
namespace {

using Reals = std::vector<double>;

TEST_CASE("dialect 2026 gives what the library in tosa-tools 2026.11.0 gave") {
  const std::string seed = R"("pseudo_random_info": {"rng_seed": 7})";
  const std::string ranged = R"("pseudo_random_info": {"rng_seed": 7, "range": ["-0.3", "3.21"]})";
  CHECK(Request{"PSEUDO_RANDOM", "INT48", "[2]", "ADD", 0, seed, "2026"}.hex() == "66eb31651f41347a54670573");
  CHECK(Request{"PSEUDO_RANDOM", "FP32", "[3]", "ADD", 0, ranged, "2026"}.hex() == "de431640100d424054a1e53d");
  CHECK(Request{"PSEUDO_RANDOM", "BF16", "[4]", "ADD", 0, seed, "2026"}.hex() == "0444b27e17fe347e");
  CHECK(Request{"SPECIAL", "FP16", "[6]", "ADD", 1, R"("special_info": {"rng_seed": 7})", "2026"}.hex() ==
        "ff7be9ec0050fffb00fc007c");
  int set = 0;
  for (const char* wanted : {"33bb9bbb0000d7b96f36ff37", "7df7dcf75077db76fcf476f7", "003c92378133003c22b84938",
                             "004c733f3a3a004c4137c7b8", "000000b80000d16f0038d8f5", "ad6e5d72a7756f711d746a75"}) {
    const std::string info = fmt::format(R"("dot_product_info": {{"s": {}, "ks": 3, "out_type": "FP32"}})", set++);
    CHECK(Request{"DOT_PRODUCT", "FP16", "[1,2,3]", "MATMUL", 0, info, "2026"}.hex() == wanted);
  }
}

TEST_CASE("a whole range shows the 10000th word that the C++ standard requires of each engine") {
  Request request{.type = "INT32", .shape = "[10000]", .more = R"("pseudo_random_info": {"rng_seed": 5489})"};
  CHECK(request.tensor().integer(9999) == INT32_MIN + static_cast<int64_t>(9981545732273789042U >> 32));
  request.dialect = "2024";
  CHECK(request.tensor().integer(9999) == INT32_MIN + int64_t{4123659995});
}

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE == 12
template <typename Engine>
void compare_with_libstdcxx(generator::Draws::Engine kind) {
  Engine engine(11);
  generator::Draws draws(kind, 11, generator::Dialect::v2025);
  const generator::Pieces pieces{{-9e8, -1000, -1, 0, 1, 1000, 5e4}, {1, 0.1, 1, 2, 1, 0.1}};
  std::piecewise_constant_distribution<float> piecewise(pieces.knots.begin(), pieces.knots.end(),
                                                        pieces.weights.begin());
  for (int round = 0; round < 2000; ++round) {
    const int64_t high = (int64_t{1} << (round % 50)) + round % 3 - 1;
    REQUIRE(draws.integer(-1, high) == std::uniform_int_distribution<int64_t>(-1, high)(engine));
    REQUIRE(draws.narrow_real(-0.3F, 7) == std::uniform_real_distribution<float>(-0.3F, 7)(engine));
    REQUIRE(draws.wide_real(1, 3e38F) == static_cast<float>(std::uniform_real_distribution<>(1, 3e38F)(engine)));
    REQUIRE(draws.real(pieces) == piecewise(engine));
  }
}

TEST_CASE("the draws up to 2025 are those of libstdc++ 12") {
  compare_with_libstdcxx<std::mt19937>(generator::Draws::Engine::mt19937);
  compare_with_libstdcxx<std::mt19937_64>(generator::Draws::Engine::mt19937_64);
}
#endif

TEST_CASE("narrow floats keep every value, and break each tie to the even code") {
  for (const char* name : {"FP16", "BF16", "FP8E4M3", "FP8E5M2"}) {
    const generator::ElementType& type = *generator::find_element_type(name);
    int wrong = 0;
    for (uint32_t code = 0; code < type.largest_code(); ++code) {
      const auto tie = static_cast<float>((double{type.decode(code)} + type.decode(code + 1)) / 2);
      wrong += type.encode(type.decode(code)) != code || type.encode(tie) != code + code % 2;
      wrong += type.is("FP16") && type.decode(code) != f16_to_float(code);
    }
    CHECK(wrong == 0);
  }
  CHECK(generator::find_element_type("FP8E4M3")->largest() == 448);
  CHECK(generator::find_element_type("FP8E4M3")->encode(-480) == 0x7f);
  CHECK(generator::find_element_type("FP8E5M2")->encode(-61440) == 0xfc);
}

TEST_CASE("fixed data is packed, repeated and cut to the type") {
  const auto fixed = [](const char* type, const char* data, const char* dialect = "2025") {
    return Request{"FIXED_DATA", type, "[3]", "CONST", 0, fmt::format(R"("fixed_data_info": {{"data": {}}})", data),
                   dialect};
  };
  CHECK(fixed("INT4", "[1, -2, 7]").hex() == "e107");
  CHECK(fixed("INT4", "[1, -2, 7]").tensor().integers() == Ints{1, -2, 7});
  CHECK(fixed("INT48", "[-2]").tensor().integers() == Ints{-2, -2, -2});
  CHECK(fixed("BOOL", "[0, 256, -1]").hex() == "000101");
  CHECK(fixed("INT8", "[257, -1, 0]").hex() == "01ff00");
  CHECK(fixed("INT64", "[0.0, -2.5, 5e9]", "2026").tensor().integers() == Ints{0, -3, 5000000000});
}

TEST_CASE("the full range loses its subnormals from 2025 on") {
  Request request{"FULL_RANGE", "FP16", "[3]", "ABS", 0, R"("full_range_info": {"start_val": 32767})"};
  CHECK(request.hex() == "ff7f00800000");
  request.dialect = "2024";
  CHECK(request.hex() == "ff7f00800180");
}

TEST_CASE("special values go by the op, the operand and the start") {
  CHECK(Request{"SPECIAL", "INT4", "[6]", "CLAMP"}.tensor().integers() == Ints{0, -7, 7, -7, 1, -1});
  CHECK(Request{"SPECIAL", "INT8", "[4]", "MUL", 1, R"("unsigned_data": true)"}.tensor().integers() ==
        Ints{0, 1, 0, 0});
  const std::string first = R"("special_info": {"start_idx": 6, "special_test_set": "FIRST_MAX_THEN_MINUS_ONES"})";
  CHECK(Request{"SPECIAL", "INT8", "[4]", "ADD", 1, first}.tensor().integers() == Ints{-1, -1, 127, -1});
  CHECK(Request{"FP_SPECIAL", "FP16", "[2]", "ABS", 0, R"("fp_special_info": {"start_idx": 4})", "2024"}.hex() ==
        "ff7f0004");
}

TEST_CASE("each row of SCATTER's indices is free of repeats") {
  const std::string info = R"("pseudo_random_info": {"rng_seed": 3, "range": ["0", "5"]})";
  for (const char* dialect : {"2024", "2025", "2026"}) {
    const Ints indices = Request{"PSEUDO_RANDOM", "INT32", "[2,6]", "SCATTER", 1, info, dialect}.tensor().integers();
    for (const auto row : {indices.begin(), indices.begin() + 6}) {
      CHECK(std::set(row, row + 6) == std::set<int64_t>{0, 1, 2, 3, 4, 5});
    }
  }
}

TEST_CASE("the weights of CONV3D follow the specification only from 2026 on") {
  const std::string info = R"("dot_product_info": {"s": 2, "ks": 3, "acc_type": "FP32"})";
  for (const auto& [dialect, period] : {std::pair("2025", 2), std::pair("2026", 3)}) {
    const Tensor weights = Request{"DOT_PRODUCT", "FP32", "[2,1,1,1,3]", "CONV3D", 1, info, dialect}.tensor();
    for (int t = 0; t < 6; ++t) CHECK((weights.real(t) == 1) == (t % period == 0));
  }
}

TEST_CASE("boundary values are the limits, the zero point and the ties") {
  const Request codes{"BOUNDARY", "INT8", "[22]", "RESCALE", 0, R"("boundary_info": {"zero_point": 10, "shift": 4})"};
  CHECK(codes.tensor().integers() ==
        Ints{-128, 127, 10, -127, 126, 9, 11, 0, -1, 1, 18, 17, 19, 2, 3, 34, 33, 35, -14, -15, -13, -128});
  CHECK(generator::boundary_codes(INT64_MIN, INT64_MAX, INT64_MAX, 62).size() == 13);

  const std::string info = R"("boundary_info": {"scale": 0.25, "zero_point": 3, "quantized_type": "UINT8"})";
  const Reals reals = Request{"BOUNDARY", "FP16", "[14]", "CAST", 0, info}.tensor().reals();
  CHECK(reals ==
        Reals{-65504, 65504, 0, 0, -0x1p-14, 0x1p-14, -0x1p-24, 0x1p-24, -0.75, -0.875, -0.625, 63, 62.875, 63.125});
}

TEST_CASE("two operands meet in every pair of boundary values") {
  const size_t size = generator::boundary_codes(-128, 127).size();
  Request request{"BOUNDARY", "INT8", fmt::format("[{}]", size * size), "ADD"};
  const Ints left = request.tensor().integers();
  request.operand = 1;
  const Ints right = request.tensor().integers();
  std::set<std::pair<int64_t, int64_t>> pairs;
  for (size_t t = 0; t < left.size(); ++t) pairs.emplace(left[t], right[t]);
  CHECK(pairs.size() == size * size);
}

TEST_CASE("boundary sums pair each limit of the data with each limit of the weights") {
  const auto sums = [](const char* op, const char* shape, int operand) {
    return Request{"BOUNDARY", "INT8", shape, op, operand, R"("boundary_info": {"set": "SUMS"})"}.hex();
  };
  CHECK(sums("MATMUL", "[1,2,3]", 0) == "8080807f7f7f");
  CHECK(sums("MATMUL", "[1,3,2]", 1) == "807f807f807f");
  CHECK(sums("CONV2D", "[1,2,1,3]", 0) == "8080807f7f7f");
  CHECK(sums("CONV2D", "[2,1,3,1]", 1) == "8080807f7f7f");
  CHECK(sums("DEPTHWISE_CONV2D", "[3,1,2,1]", 1) == "807f807f807f");
}

}  // namespace
}  // namespace quantiler::test
