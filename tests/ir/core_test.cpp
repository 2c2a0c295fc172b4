// The classes that a graph is made of.
#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/formats/text.h>
#include <quantiler/ir/half.h>
#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/ir/size_limits.h>
#include <quantiler/ir/verify.h>

#include <cmath>

#include "support/graphs.h"
#include "support/matchers.h"

namespace quantiler::test {
namespace {

TEST_CASE("extents are normalised polynomials") {
  const Dim n = Dim::symbol("N");
  const Dim m = Dim::symbol("M");
  CHECK(n * (m + 1) == m * n + n);
  CHECK(((n + 3) - n).value() == 3);
  CHECK((n * m * 6).divided_by(m * 2) == n * 3);
  CHECK_FALSE((n + 1).divided_by(2));
  CHECK((n * m + 1).substitute([](const std::string& name) { return Dim(name == "N" ? 2 : 5); }).value() == 11);
  CHECK((n + Dim::unknown()).is_unknown());
  CHECK(may_equal(n, 3));
  CHECK_FALSE(may_equal(2, 3));
  CHECK_THROWS_WITH(n.value(), Mentions("symbolic"));
  CHECK_THROWS_WITH(Dim(INT64_MAX) * 2, Mentions("size limit"));
}

TEST_CASE("shapes broadcast as in NumPy") {
  const Dim n = Dim::symbol("N");
  CHECK(broadcast({n, 1, 3}, {4, 1}) == Dims{n, 4, 3});
  CHECK_THROWS_WITH(broadcast({2, 3}, {4}), Mentions("do not broadcast"));
}

TEST_CASE("16-bit floats round to nearest, with ties to even") {
  CHECK(to_f16(1 + 0x1p-11) == 0x3c00);
  CHECK(to_f16(1 + 0x3p-11) == 0x3c02);
  CHECK(to_f16(65520) == 0x7c00);
  CHECK(to_bf16(1 + 0x1p-8) == 0x3f80);
  int changed = 0;
  for (uint16_t bits = 0; bits <= 0x7c00; ++bits) changed += to_f16(f16_to_float(bits)) != bits ? 1 : 0;
  CHECK(changed == 0);
}

TEST_CASE("a tensor saturates reals and wraps integers") {
  CHECK(Tensor::from_reals(DType::i8, {4}, {300, -300, -1.9, NAN}).integers() == Ints{127, -128, -1, 0});
  CHECK(Tensor::from_integers(DType::i8, {1}, {200}).integer(0) == -56);
  CHECK(Tensor::from_integers(DType::i4, {1}, {9}).integer(0) == -7);
}

TEST_CASE("tensors compare by their bytes") {
  const auto scalar = [](double value) { return Tensor::from_reals(DType::f32, {}, {value}); };
  CHECK(scalar(NAN) == scalar(NAN));
  CHECK(scalar(0.0) != scalar(-0.0));
  CHECK(scalar(1) != scalar(1).reshaped({1}));
}

TEST_CASE("a tensor refuses sizes that make no sense") {
  CHECK_THROWS_WITH(Tensor(DType::f32, {-1}), Mentions("negative"));
  CHECK_THROWS_WITH(Tensor(DType::f32, {1 << 30, 1 << 30, 1 << 30}), Mentions("size limit"));
  CHECK_THROWS_AS(Tensor(DType::f32, {2}).reshaped({3}), Error);
  CHECK_THROWS_AS(TensorType(DType::f32, Shape(limits::rank + 1, 1)), Error);
}

TEST_CASE("an affine type refuses parameters that make no sense") {
  using Affine = TensorAffineType;
  CHECK_THROWS_WITH(Affine::per_tensor(DType::f32, 1), Mentions("storage"));
  CHECK_THROWS_WITH(Affine::per_tensor(DType::i64, 1), Mentions("storage"));
  for (const float scale : {0.0F, INFINITY, NAN})
    CHECK_THROWS_WITH(Affine::per_tensor(DType::i8, scale), Mentions("scale"));
  CHECK_THROWS_WITH(Affine::per_tensor(DType::u4, 1, 16), Mentions("zero point 16"));
  CHECK_THROWS_WITH(Affine::per_axis(DType::i8, {1, 2, 3}, {0, 0}, 0), Mentions("zero points"));
  CHECK_THROWS_WITH(Affine::blocked(DType::i4, {1, 2, 3}, {0}, 1, 2, {2, 2}), Mentions("grid"));
  CHECK_THROWS_WITH(TensorType(DType::i8, {2, 3}).with_affine(Affine::per_axis(DType::i8, {1, 2}, {0}, 1)),
                    Mentions("does not fit"));
}

TEST_CASE("each element finds the cell of its scale") {
  const auto cells = [](std::string_view text) {
    const TensorType type = parse_type(text).tensor();
    Ints found;
    for (int64_t i = 0; i < type.size(); ++i)
      found.push_back(static_cast<int64_t>(type.affine()->cell_of(i, type.shape())));
    return found;
  };
  CHECK(cells("i8[2,3]{scale=[1,2,3], axis=1}") == Ints{0, 1, 2, 0, 1, 2});
  CHECK(cells("i8[2,3]{scale=[1,2,3,4], axis=1, block=2}") == Ints{0, 0, 1, 2, 2, 3});
  CHECK(cells("i8[3,2]{scale=[1,2,3,4], axis=0, block=2}") == Ints{0, 1, 0, 1, 2, 3});
}

TEST_CASE("equal scales along an axis quantize like one scale, but are another type") {
  const auto along_axis = TensorAffineType::per_axis(DType::i8, {0.5, 0.5}, {3}, 0);
  const auto whole = TensorAffineType::per_tensor(DType::i8, 0.5, 3);
  CHECK(same_quantization(along_axis, whole));
  CHECK(along_axis != whole);
  CHECK_FALSE(same_quantization(whole, TensorAffineType::per_tensor(DType::i8, 0.5, 4)));
}

TEST_CASE("a tuple carries the affine type of each element") {
  const Type tuple = parse_type("(i8[2]{scale=0.5}, u8[3]{scale=2, zero_point=9})");
  CHECK(tuple.tuple_affine()->project(1).zero_point() == 9);
  CHECK_THROWS_AS(tuple.tuple_affine()->project(2), Error);
  CHECK_FALSE(parse_type("(i8[2]{scale=0.5}, f32[3])").tuple_affine());
}

TEST_CASE("a graph refuses a node that does not fit, and stays as it was") {
  Graph graph = parse("graph(%x: f32[2], %y: f32[3]) { return %x }");
  CHECK_THROWS_WITH(graph.add(Binary(), {{0}, {1}}, {}, "sum"), Mentions("add %sum") && Mentions("broadcast"));
  CHECK_THROWS_WITH(graph.add(Binary(), {{0}, {7}}), Mentions("not in this graph"));
  CHECK(graph.size() == 2);
}

TEST_CASE("a graph that is built by hand is refused a missing op, and a scale that is not in it") {
  Graph graph;
  CHECK_THROWS_WITH(graph.add(OpRef(), {}), Mentions("OpRegistry::make"));
  const auto dangling = TensorAffineType::dynamic(DType::i8, Value{1000}, std::nullopt);
  graph.add_output("y", graph.add_input("x", TensorType(DType::i8, {2}).with_affine(dangling)));
  CHECK_THROWS_WITH(without_dead_nodes(graph), Mentions("%x") && Mentions("do not come before it"));
}

TEST_CASE("dropping dead nodes keeps unused inputs") {
  const Graph graph =
      without_dead_nodes(parse("graph(%x: f32[2], %y: f32[2]) { %d = abs %y  %r = neg %x  return %r }"));
  CHECK(graph.size() == 3);
  CHECK_THAT(graph, IsGraph("graph(%x: f32[2], %y: f32[2]) { %r = neg %x  return %r }"));
}

TEST_CASE("the verifier finds a stale type and a repeated port") {
  Graph graph = parse("graph(%x: f32[2]) { return %x }");
  const auto cast = std::make_shared<Cast>(DType::i32);
  graph.add(cast, {{0}});
  verify(graph);
  SECTION("a stale type") {
    cast->to = DType::i8;
    CHECK_THROWS_WITH(verify(graph), Mentions("i32[2]") && Mentions("i8[2]"));
  }
  SECTION("a repeated port") {
    graph.add_output("x", {1});
    CHECK_THROWS_WITH(verify(graph), Mentions("two outputs"));
  }
}

TEST_CASE("the evaluator follows tuples and affine types, and checks its inputs") {
  const Graph graph = parse(R"(
    graph(%x: f32[3]) {
      %q = quantize %x, to=i8{scale=0.5, zero_point=1}
      %both = tuple %x, %q
      %codes = get %both, index=1
      %y = dequantize %codes
      return %y, %q
    })");
  const Tensors outputs = evaluate(graph, Tensors{Tensor::from_reals(DType::f32, {3}, {0.25, 0.75, 100})});
  CHECK(outputs[0].reals() == std::vector<double>{0, 1, 63});
  CHECK(outputs[1].integers() == Ints{1, 3, 127});
  CHECK_THROWS_WITH(evaluate(graph, Tensors{Tensor(DType::f32, {4})}), Mentions("input 'x'"));
  CHECK_THROWS_AS(evaluate(graph, Tensors{}), Error);
}

}  // namespace
}  // namespace quantiler::test
