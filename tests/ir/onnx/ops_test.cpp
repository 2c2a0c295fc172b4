// The forms that float ops take over the opsets.
#include <quantiler/ir/ops/contraction.h>

#include <cmath>

#include "ir/onnx/models.h"

namespace quantiler::test {
namespace {

void check_near(const Tensor& actual, const Reals& expected) {
  REQUIRE(actual.size() == std::ssize(expected));
  for (int64_t index = 0; index < actual.size(); ++index) {
    CHECK(actual.real(index) == Approx(expected[index]).margin(1e-4));
  }
}

TEST_CASE("attributes of old opsets and inputs of new ones give the same graph") {
  OnnxBuilder old(7);
  old.input("x", {1, 4}).node("Clip", {"x"}, {"a"}, {{"max", 6.0F}});
  old.node("Pad", {"a"}, {"b"}, {{"pads", Ints{0, 1, 0, 2}}, {"value", 6.0F}});
  old.node("Slice", {"b"}, {"c"}, {{"starts", Ints{1}}, {"ends", Ints{5}}, {"axes", Ints{1}}});
  old.node("Upsample", {"c"}, {"d"}, {{"scales", std::vector<float>{1, 2}}});
  old.node("Squeeze", {"d"}, {"e"}, {{"axes", Ints{0}}}).node("Split", {"e"}, {"f", "g"}, {{"split", Ints{3, 5}}});
  old.node("Dropout", {"g"}, {"h"}, {{"ratio", 0.5F}}).node("ReduceMean", {"h"}, {"y"}, {{"axes", Ints{0}}});

  OnnxBuilder current(19);
  current.input("x", {1, 4}).reals("six", {}, {6}).list("last", {-1}).list("one", {1}).list("five", {5});
  current.node("Clip", {"x", "", "six"}, {"a"});
  current.list("pads", {1, 2}).node("Pad", {"a", "pads", "six", "last"}, {"b"});
  current.node("Slice", {"b", "one", "five", "last", "one"}, {"c"});
  current.reals("scales", {1}, {2})
      .node("Resize", {"c", "", "scales"}, {"d"},
            {{"axes", Ints{1}}, {"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}});
  current.node("Squeeze", {"d"}, {"e"}).list("sizes", {3, 5}).node("Split", {"e", "sizes"}, {"f", "g"});
  current.node("Identity", {"g"}, {"h"}).node("ReduceMean", {"h", "last"}, {"y"});
  CHECK_THAT(prepare(old), IsGraph(prepare(current)));
}

TEST_CASE("automatic padding is made explicit") {
  const auto pads = [](const char* mode, const Dim& extent, int64_t stride) {
    OnnxBuilder model;
    model.input("x", {1, 1, extent}).input("w", {1, 1, 4});
    const Graph graph = read(model.node("Conv", {"x", "w"}, {"y"}, {{"auto_pad", mode}, {"strides", Ints{stride}}}));
    require_known_ops(graph);
    return graph.op_as<Conv>(output_of(graph))->window.pads;
  };
  CHECK(pads("SAME_UPPER", 5, 2) == Ints{1, 2});
  CHECK(pads("SAME_LOWER", 5, 2) == Ints{2, 1});
  CHECK(pads("SAME_UPPER", 6, 2) == Ints{1, 1});
  CHECK(pads("SAME_UPPER", 10, 5).empty());
  CHECK(pads("VALID", 5, 2).empty());
  CHECK(pads("SAME_UPPER", Dim::symbol("W"), 1) == Ints{1, 2});
  CHECK_THROWS_WITH(pads("SAME_UPPER", Dim::symbol("W"), 2), Mentions("extent W"));
}

TEST_CASE("a transposed convolution is cropped or extended to its output shape") {
  const auto result = [](const OnnxAttribute& attribute) {
    OnnxBuilder model;
    model.reals("x", {1, 1, 2}, {1, 10}).reals("w", {1, 1, 3}, {1, 2, 3});
    return result_of(model.node("ConvTranspose", {"x", "w"}, {"y"}, {{"strides", Ints{2}}, attribute})).reals();
  };
  CHECK(result({"auto_pad", "SAME_UPPER"}) == Reals{1, 2, 13, 20});
  CHECK(result({"output_shape", Ints{4}}) == Reals{2, 13, 20, 30});
  CHECK(result({"output_shape", Ints{6}}) == Reals{1, 2, 13, 20, 30, 0});
}

TEST_CASE("an integer past 2^53 is never rounded into an attribute") {
  constexpr int64_t odd = (int64_t{1} << 53) + 1;
  OnnxBuilder model;
  model.list("x", {0, odd + 4}).list("pads", {1, 0}).integers("low", {}, {odd}).integers("top", {}, {INT64_MAX});
  CHECK(result_of(OnnxBuilder(model).node("Clip", {"x", "low", "top"}, {"y"})).integers() == Ints{odd, odd + 4});
  CHECK(result_of(OnnxBuilder(model).node("Pad", {"x", "pads", "top"}, {"y"})).integer(0) == INT64_MAX);
  CHECK_THROWS_WITH(result_of(model.node("Pad", {"x", "pads", "low"}, {"y"})), Mentions("2^53"));
}

TEST_CASE("a batch norm of halves keeps statistics that only f32 holds") {
  OnnxBuilder model(15);
  model.initializer("x", Tensor::from_reals(DType::f16, {1, 1, 2}, {600, -150}));
  model.reals("one", {1}, {1}).reals("zero", {1}, {0}).reals("variance", {1}, {90000});
  const Tensor y = result_of(model.node("BatchNormalization", {"x", "one", "zero", "zero", "variance"}, {"y"}));
  CHECK(y == Tensor::from_reals(DType::f16, {1, 1, 2}, {2, -0.5}));
}

TEST_CASE("a resize that keeps the aspect ratio reaches a size whose scale is inexact") {
  OnnxBuilder model(18);
  model.input("x", {49, 98}).list("sizes", {32, 99});
  const Graph graph =
      prepare(model.node("Resize", {"x", "", "", "sizes"}, {"y"}, {{"keep_aspect_ratio_policy", "not_larger"}}));
  CHECK(graph.type(output_of(graph)).shape() == Shape{32, 64});
}

TEST_CASE("an empty sequence ends with a state of zeros") {
  OnnxBuilder model;
  model.reals("x", {1, 2, 1}, {0, 0}).reals("w", {1, 1, 1}, {1}).reals("h", {1, 2, 1}, {0.5, 0.5});
  model.integers("lengths", {2}, {0, 1}, DType::i32).node("RNN", {"x", "w", "w", "", "lengths", "h"}, {"", "y"});
  check_near(result_of(model), {0, std::tanh(0.5)});
}

TEST_CASE("a plain Gemm is one matmul with a bias") {
  OnnxBuilder model;
  model.input("x", {1, 2}).input("w", {3, 2}).input("b", {3}).node("Gemm", {"x", "w", "b"}, {"y"}, {{"transB", 1}});
  CHECK_THAT(read(model), IsGraph(R"(
    graph(%x: f32[1,2], %w: f32[3,2], %b: f32[3]) {
      %y = matmul %x, %w, %b, transpose_b=true
      return %y
    })"));
}

TEST_CASE("Gemm with every attribute") {
  OnnxBuilder model;
  model.reals("a", {1, 2}, {1, 2}).reals("b", {1, 1}, {3}).reals("c", {2, 1}, {10, 20});
  model.node("Gemm", {"a", "b", "c"}, {"y"}, {{"transA", 1}, {"alpha", 2.0F}, {"beta", 0.5F}});
  CHECK(result_of(model).reals() == Reals{11, 22});
}

TEST_CASE("Gemm keeps the leading axes of a") {
  OnnxBuilder model(29);
  model.reals("a", {2, 2, 1}, {1, 2, 3, 4}).reals("b", {2, 1}, {1, 10});
  model.node("Gemm", {"a", "b"}, {"y"}, {{"transA", 1}});
  CHECK(result_of(model) == Tensor::from_reals(DType::f32, {2, 1, 1}, {21, 43}));
}

TEST_CASE("align_corners keeps the last corner when a scale gives a fractional extent") {
  OnnxBuilder model;
  model.reals("x", {4}, {1, 2, 3, 4}).reals("scales", {1}, {0.6});
  model.node("Resize", {"x", "", "scales"}, {"y"},
             {{"mode", "linear"}, {"coordinate_transformation_mode", "align_corners"}});
  CHECK(result_of(model).reals() == Reals{1, 4});
}

TEST_CASE("the squares in LRN do not overflow f16") {
  OnnxBuilder model;
  model.initializer("x", Tensor::from_reals(DType::f16, {1, 1, 1}, {512}));
  model.node("LRN", {"x"}, {"y"}, {{"size", 1}, {"alpha", 1.0F}, {"bias", 0.0F}, {"beta", 0.5F}});
  CHECK(result_of(model) == Tensor::from_reals(DType::f16, {1, 1, 1}, {1}));
}

TEST_CASE("Softmax flattens before opset 13") {
  const auto softmax = [](int64_t opset) {
    return result_of(
        OnnxBuilder(opset).reals("x", {1, 2, 2}, Reals(4, 1)).node("Softmax", {"x"}, {"y"}, {{"axis", 1}}));
  };
  CHECK(softmax(11) == Tensor::from_reals(DType::f32, {1, 2, 2}, Reals(4, 0.25)));
  CHECK(softmax(13) == Tensor::from_reals(DType::f32, {1, 2, 2}, Reals(4, 0.5)));
}

TEST_CASE("the norms without an op of their own") {
  OnnxBuilder model(21);
  model.reals("x", {1, 2, 2}, {0, 2, 2, 4}).reals("scale", {2}, {1, 3}).reals("bias", {2}, {0, 10});
  SECTION("instance") {
    check_near(result_of(model.node("InstanceNormalization", {"x", "scale", "bias"}, {"y"})), {-1, 1, 7, 13});
  }
  SECTION("group") {
    model.node("GroupNormalization", {"x", "scale", "bias"}, {"y"}, {{"num_groups", 1}});
    check_near(result_of(model), {-std::sqrt(2), 0, 10, 10 + 3 * std::sqrt(2)});
  }
  SECTION("local response, whose even window reaches further up") {
    model.node("LRN", {"x"}, {"y"}, {{"size", 2}, {"alpha", 2.0F}, {"beta", 1.0F}});
    check_near(result_of(model), {0, 2.0 / 21, 2.0 / 5, 4.0 / 17});
  }
}

TEST_CASE("ops that take any number of inputs") {
  const auto result = [](const char* op) {
    OnnxBuilder model;
    model.reals("a", {2}, {1, 7}).reals("b", {}, {2}).reals("c", {1}, {3});
    return result_of(model.node(op, {"a", "b", "c"}, {"y"})).reals();
  };
  CHECK(result("Sum") == Reals{6, 12});
  CHECK(result("Mean") == Reals{2, 4});
  CHECK(result("Min") == Reals{1, 2});
  CHECK(result("Max") == Reals{3, 7});
}

TEST_CASE("a reduction with no axes covers all of them, unless it is told to do nothing") {
  const auto sum = [](int is_noop) {
    OnnxBuilder model;
    return result_of(
        model.reals("x", {2}, {1, 2}).node("ReduceSum", {"x"}, {"y"}, {{"noop_with_empty_axes", is_noop}}));
  };
  CHECK(sum(0).reals() == Reals{3});
  CHECK(sum(1).reals() == Reals{1, 2});
}

TEST_CASE("values that follow from attributes and shapes") {
  OnnxBuilder model(15);
  model.reals("x", {2, 3}, {1, 2, 3, 4, 5, 6});
  SECTION("Range") {
    model.integers("from", {}, {9}).integers("step", {}, {-2}).node("Size", {"x"}, {"to"});
    CHECK(result_of(model.node("Range", {"from", "to", "step"}, {"y"})).integers() == Ints{9, 7});
  }
  SECTION("ConstantOfShape") {
    model.node("Shape", {"x"}, {"shape"}, {{"start", -1}}).node("ConstantOfShape", {"shape"}, {"y"});
    CHECK(result_of(model) == Tensor(DType::f32, {3}));
  }
  SECTION("Trilu") {
    model.integers("k", {}, {1}).node("Trilu", {"x", "k"}, {"y"});
    CHECK(result_of(model).reals() == Reals{0, 2, 3, 0, 0, 6});
  }
}

TEST_CASE("bounds that are inputs of the model still clip") {
  OnnxBuilder model;
  model.reals("x", {3}, {-2, 0, 2}).input("low", {}).node("Clip", {"x", "low"}, {"y"});
  CHECK(evaluate(prepare(model), Tensors{Tensor::from_reals(DType::f32, {}, {-1})})[0].reals() == Reals{-1, 0, 2});
}

TEST_CASE("Dropout in training mode is not taken for the identity") {
  OnnxBuilder model;
  model.input("x", {2}).integers("training", {}, {1}, DType::boolean).node("Dropout", {"x", "", "training"}, {"y"});
  const Graph graph = read(model);
  CHECK(output_of(graph) != graph.inputs()[0].value);
}

}  // namespace
}  // namespace quantiler::test
