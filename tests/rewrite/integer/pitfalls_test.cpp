// Ten ways in which a fake-quantization pass goes wrong, and the scenarios that combine several of its rules.
#include <quantiler/ir/evaluate.h>
#include <quantiler/rewrite/integer/to_integer.h>

#include "rewrite/integer/lowered.h"
#include "rewrite/support/models.h"
#include "support/catch.h"
#include "support/matchers.h"

namespace quantiler::test {
namespace {

constexpr std::string_view square = "i8[3,3]{scale=[0.1,0.01,0.037], axis=1}";
constexpr std::string_view bytes = "i8[16,16]{scale=0.02, zero_point=-9}";
constexpr std::string_view output = "i8{scale=0.0311, zero_point=5}";

Ints lowered_result(const std::string& text, const Ints& codes) {
  const IntegerGraph integer = to_integer(parse(text));
  CHECK(integer.float_ops.empty());
  const TensorType& input = integer.graph.type(integer.graph.inputs()[0].value);
  const Tensors inputs{Tensor::from_integers(input.dtype(), input.shape(), codes)};
  return evaluate(integer.graph, inputs)[0].integers();
}

TEST_CASE("the tail of a long softmax counts, though no one term of it would") {
  constexpr int64_t length = 40'000;
  Ints codes(length, 0);
  codes[7] = 120;
  for (const char* storage : {"i8", "i16"}) {
    const std::string text =
        between(fmt::format("{}[{}]{{scale=0.1}}", storage, length), "%y = softmax %x", "i16{scale=0.0001}");
    const double expected = 1 / (1 + (length - 1) * std::exp(-12.0));
    CHECK(static_cast<double>(lowered_result(text, codes)[7]) * 0.0001 == Approx(expected).margin(0.003));
  }
}

TEST_CASE("pitfall 1: the channel axis is kept up to date, and unlike scales are never compared") {
  for (const char* body :
       {"%y = transpose %x, perm=[1,0]", "%y = unsqueeze %x, axes=[0]", "%y = reduce_max %x, axes=[1]",
        "%y = reduce_min %x, axes=[0], keep_dims=false", "%y = slice %x, axes=[1], starts=[1], ends=[3]"}) {
    lowered_ops(between(square, body), WithinError{1e-6, 1e-6});
  }
}

TEST_CASE("pitfall 2: a sum does not saturate at the type of a later result") {
  const std::string body =
      "%t = transpose %x, perm=[1,0]\n %s = add %x, %t\n %c = constant f32[] 0.01\n %y = mul %s, %c";
  CHECK(lowered_result(between("i8[2,2]{scale=1}", body, "i8{scale=0.02}"), {100, 120, 80, -90}) ==
        Ints{100, 100, 100, -90});
}

TEST_CASE("pitfall 3: a float constant does not borrow the other operand's scale") {
  const std::string body = "%c = constant f32[2] [100, 0.01]\n %y = mul %x, %c";
  CHECK(lowered_result(between("i8[2]{scale=0.1}", body, "i16{scale=0.01}"), {10, 100}) == Ints{10000, 10});
}

TEST_CASE("pitfall 4: leaky_relu and tables give the type that they claim") {
  const std::string input = "i8[2]{scale=0.1, zero_point=10}";
  CHECK(lowered_result(between(input, "%y = leaky_relu %x, alpha=0.25", "u8{scale=0.05, zero_point=200}"), {-30, 30}) ==
        Ints{180, 240});
  CHECK(lowered_result(between(input, "%y = abs %x", "i16{scale=0.001}"), {-30, 30}) == Ints{4000, 2000});
}

TEST_CASE("pitfall 5: bounds and means round to nearest, and padding counts as a real zero") {
  CHECK(lowered_result(between("i8[2]{scale=0.07}", "%y = clip %x, max=6", "i8{scale=0.07}"), {127, -128}) ==
        Ints{86, -128});
  CHECK(lowered_result(between("i8[3]{scale=1}", "%y = reduce_mean %x, axes=[0]", "i8{scale=1}"), {1, 2, 2}) ==
        Ints{2});
  const std::string pool =
      "%y = average_pool %x, kernel=[2,2], pads=[1,1,0,0], count_padding=true, layout=channels_last";
  CHECK(lowered_result(between("i8[1,1,1,1]{scale=1, zero_point=-100}", pool, "i8{scale=1}"), {-60}) == Ints{10});
}

TEST_CASE("pitfall 6: a bias counts the zero point once, and neither it nor an accumulator wraps") {
  const std::string bias = "%b = constant f32[2] [100, 1]\n %y = add %x, %b";
  CHECK(lowered_result(between("i8[2]{scale=1, zero_point=20}", bias, "i8{scale=1, zero_point=20}"), {100, 30}) ==
        Ints{127, 31});
  const std::string sum = "%W = constant i8[140000,1]{scale=1} -128\n %w = dequantize %W\n %y = matmul %x, %w";
  CHECK(lowered_result(between("i8[1,140000]{scale=1}", sum, "i16{scale=140000}"), Ints(140000, -128)) == Ints{16384});
}

TEST_CASE("pitfall 7: a product keeps its transpose, and its scales may lie on the summed axis") {
  lowered_ops(between("i8[2,3,3]{scale=0.01}", "%y = matmul %x, %x, transpose_b=true", output));
  lowered_ops(between(square, "%y = matmul %x, %x", "i8{scale=1}"));
}

TEST_CASE("pitfall 8: tiny scales and different axes are told apart, and a sum may end per channel") {
  CHECK(lowered_result(between("i8[1]{scale=1e-8}", "%y = reshape %x, shape=[1]", "i8{scale=2e-9}"), {7}) == Ints{35});
  lowered_ops(between(square, "%y = reshape %x, shape=[3,3]", "i8{scale=[0.1,0.01,0.037], axis=0}"));
  for (const char* op : {"add", "sub", "mul", "maximum"}) {
    lowered_ops(between("i8[8,3]{scale=0.01}, %r: u8[8,3]{scale=0.007, zero_point=99}",
                        fmt::format("%z = dequantize %r\n %y = {} %x, %z", op),
                        "i8{scale=[0.1,0.01,0.037], zero_point=[1,2,3], axis=1}"));
  }
}

TEST_CASE("pitfall 9: split, pools and comparisons need no closing quantize") {
  lowered_ops(between("i8[1,4,4,4]{scale=0.02}", R"(%parts = split %x, axis=1, sizes=[2,2]
      %a = get %parts, index=0
      %b = get %parts, index=1
      %m = maximum %a, %b
      %y = average_pool %m, kernel=[2,2])"),
              WithinError{});
}

TEST_CASE("pitfall 10: an op with no integer form stays alone in float, and a shared value is computed once") {
  const Graph source = with_random_weights(R"(graph(%q: i8[4,8]{scale=0.02}, %W: i8[8,3]{scale=0.002}) {
      %x = dequantize %q
      %w = dequantize %W
      %m = matmul %x, %w
      %p = reduce_prod %m, axes=[1]
      %a = quantize %p, to=i8{scale=0.01}
      %b = quantize %m, to=i8{scale=0.02}
      return %a, %b })");
  const IntegerGraph integer = to_integer(source);
  REQUIRE(integer.float_ops.size() == 1);
  CHECK(integer.float_ops[0].node == "p");
  CHECK_FALSE(integer.float_ops[0].reason.empty());
  CHECK(nodes_called(integer.graph, "qconv").size() == 1);
  CHECK_THAT(integer.graph, ComputesSameAs(source, WithinSteps{1}));
}

TEST_CASE("a transpose and a convolution take a bias of any type") {
  for (const char* bias : {"i32[2,1,1]{scale=0.00002}", "i32[2,1,1]{scale=[0.00002,0.00004], axis=0}",
                           "i32[2,1,1]{scale=0.00013, zero_point=500}", "i8[2,1,1]{scale=0.01, zero_point=3}"}) {
    for (const char* name : {"B", "b"}) {
      lowered_ops(between(
          fmt::format("i8[1,6,6,3]{{scale=0.02}}, %W: i8[2,3,3,3]{{scale=[0.001,0.002], axis=0}}, %{}: {}", name, bias),
          fmt::format("%t = transpose %x, perm=[0,3,1,2]\n %w = dequantize %W\n %c = conv %t, %w\n"
                      "%d = dequantize %{}\n %y = add %c, %d",
                      name),
          output));
    }
  }
}

TEST_CASE("a dense layer takes a quantized bias and a float one") {
  const std::string inputs = std::string(bytes) + ", %W: i8[16,3]{scale=0.001}, %B: i32[3]{scale=0.00002}, %C: f32[3]";
  for (const char* sum : {"%b = dequantize %B\n %y = add %m, %b", "%y = add %m, %C"}) {
    lowered_ops(between(inputs, std::string("%w = dequantize %W\n %m = matmul %x, %w\n") + sum, output));
  }
}

TEST_CASE("an average pool feeds a convolution with no quantize between them") {
  lowered_ops(between("i8[1,3,8,8]{scale=0.02, zero_point=-9}, %W: i8[2,3,3,3]{scale=0.002}",
                      "%p = average_pool %x, kernel=[2,2]\n %w = dequantize %W\n %y = conv %p, %w", output));
}

TEST_CASE("a transpose and a reshape only move codes") {
  CHECK(lowered_ops(between(bytes, "%t = transpose %x, perm=[1,0]\n %y = reshape %t, shape=[4,-1]",
                            "i8{scale=0.02, zero_point=-9}"),
                    WithinSteps{0}) == "transpose");
}

TEST_CASE("a difference of unsigned codes takes a new zero point") {
  lowered_ops(between("u8[64]{scale=0.1}, %r: u8[64]{scale=0.1}", "%z = dequantize %r\n %y = sub %x, %z",
                      "u8{scale=0.2, zero_point=128}"));
}

TEST_CASE("padding with the lowest float gives the lowest code") {
  const std::string pad = "%y = pad %x, pads=[1,0], value=-3.4028234e38";
  CHECK(lowered_result(between("i8[1]{scale=0.5}", pad, "i8{scale=0.5}"), {3}) == Ints{-128, 3});
}

TEST_CASE("a graph with no closing quantize is lowered as far as its codes reach") {
  CHECK(lowered_ops(between(bytes, "%y = relu %x"), WithinError{0, 3e-7}) == "clip dequantize");
  CHECK(lowered_ops(between(bytes, "%t = transpose %x, perm=[1,0]\n %y = reduce_max %t, axes=[0]"), WithinSteps{0})
            .ends_with("reduce_max dequantize"));
  lowered_ops(between(bytes, fmt::format("%t = tanh %x\n %r = quantize %t, to={}\n %d = dequantize %r\n"
                                         "%y = matmul %d, %x",
                                         output)),
              WithinError{});

  const Graph partial = parse(between(std::string(bytes) + ", %f: f32[16]", "%m = matmul %x, %x\n %y = add %m, %f"));
  const IntegerGraph integer = to_integer(partial);
  REQUIRE(integer.float_ops.size() == 1);
  CHECK(integer.float_ops[0].op == "add");
  CHECK_THAT(integer.graph, ComputesSameAs(partial, WithinError{}));
}

TEST_CASE("a graph with no codes, or with nothing left to lower, stays as it is") {
  const Graph floats = parse("graph(%x: f32[4]) {\n %y = tanh %x\n return %y }");
  CHECK_THAT(to_integer(floats).graph, IsGraph(floats));
  const Graph once = to_integer(parse(between(bytes, "%y = matmul %x, %x"))).graph;
  CHECK_THAT(to_integer(once).graph, IsGraph(once));
}

}  // namespace
}  // namespace quantiler::test
