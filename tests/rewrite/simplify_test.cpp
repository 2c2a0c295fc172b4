#include <quantiler/rewrite/simplify.h>

#include "rewrite/support/check_rules.h"
#include "support/graphs.h"
#include "support/matchers.h"

namespace quantiler::test {

TEST_CASE("each simplification keeps its claim") { check_rules(simplify_rules()); }

TEST_CASE("simplify leaves alone what it cannot prove or should not store") {
  const auto [why, body] = GENERATE(table<std::string, std::string>({
      {"int8 weights stay int8", "%w = constant i8[2]{scale=0.5} [1,2]\n %y = dequantize %w"},
      {"nor does a cast widen them", "%w = constant i8[2000] 3\n %y = cast %w, to=f32"},
      {"a broadcast would grow", "%c = constant f32[1] 2\n %y = broadcast %c, shape=[1000,1000]"},
      {"padding never wins a maximum", "%p = pad %x, pads=[0,0,1,1,0,0,1,1]\n %y = max_pool %p, kernel=[2,2]"},
      {"a window would hold only padding",
       "%p = pad %x, pads=[0,0,2,0,0,0,0,0], value=-inf\n %y = max_pool %p, kernel=[2,2]"},
      {"a weight would overflow f16",
       "%h = cast %x, to=f16\n %w = constant f16[2,2] 300\n %c = constant f16[] 300\n %m = matmul %h, %w\n %y = mul "
       "%m, %c"},
      {"the fill is not zero", "%p = pad %x, pads=[0,0,1,1,0,0,1,1], value=1\n %y = conv %p, %x"},
      {"the batch is padded", "%p = pad %x, pads=[1,0,0,0,0,0,0,0]\n %y = conv %p, %x"},
      {"a reversal has the same shape", "%y = slice %x, axes=[3], starts=[-1], ends=[-9], steps=[-1]"},
      {"so has a shift", "%y = pad %x, pads=[0,0,0,1,0,0,0,-1]"},
      {"zero minus x is not x", "%c = constant f32[] 0\n %y = sub %c, %x"},
      {"adding zeros broadcasts", "%c = constant f32[3,1,1,1] 0\n %y = add %x, %c"},
      {"the constant follows the width",
       "%w = constant f32[2,2,1,1] 3\n %c = constant f32[2] [1,2]\n %v = conv %x, %w\n %y = add %v, %c"},
      {"the product has another user",
       "%w = constant f32[2,2] 3\n %c = constant f32[] 2\n %m = matmul %x, %w\n %s = mul %m, %c\n %y = add %s, %m"},
      {"the coarse rounding counts",
       "%q = quantize %x, to=i8{scale=0.5}\n %d = dequantize %q\n %y = quantize %d, to=i8{scale=0.1}"},
      {"f32 cannot hold every i32",
       "%q = quantize %x, to=i32{scale=0.3}\n %d = dequantize %q\n %y = quantize %d, to=i32{scale=0.3}"},
  }));
  INFO(why);
  const Graph graph = parse("graph(%x: f32[1,2,2,2]) {\n" + body + "\n return %y\n}");
  CHECK_THAT(simplify(graph), IsGraph(graph));
}

TEST_CASE("fake-quantized weights become a typed constant, and their scales follow a transpose") {
  const Graph graph = parse(R"(graph() {
    %w = constant f32[2,2] [1, 2, 3, 4]
    %q = quantize %w, to=i8{scale=[0.5,0.25], axis=0}
    %d = dequantize %q
    %y = transpose %d, perm=[1,0]
    return %y
  })");
  CHECK_THAT(simplify(graph), IsGraph(R"(graph() {
    %w = constant i8[2,2]{scale=[0.5,0.25], axis=1} [2, 12, 4, 16]
    %y = dequantize %w
    return %y
  })"));
}

TEST_CASE("a factor folds into the scales of quantized weights") {
  const Graph graph = parse(R"(graph(%x: f32[N,2]) {
    %q = constant i8[2,2]{scale=0.5} [1, 2, 3, 4]
    %w = dequantize %q
    %c = constant f32[2] [2, 4]
    %m = matmul %x, %w
    %y = mul %m, %c
    return %y
  })");
  CHECK_THAT(simplify(graph), IsGraph(R"(graph(%x: f32[N,2]) {
    %q = constant i8[2,2]{scale=[1,2], axis=1} [1, 2, 3, 4]
    %w = dequantize %q
    %y = matmul %x, %w
    return %y
  })"));
}

TEST_CASE("views merge over one symbolic extent, and not over two") {
  const std::string body = ") {\n %u = unsqueeze %x, axes=[0]\n %y = unsqueeze %u, axes=[3]\n return %y\n}";
  CHECK_THAT(simplify(parse("graph(%x: f32[N,3]" + body)),
             IsGraph("graph(%x: f32[N,3]) {\n %y = reshape %x, shape=[1,-1,3,1]\n return %y\n}"));
  const Graph two = parse("graph(%x: f32[N,M]" + body);
  CHECK_THAT(simplify(two), IsGraph(two));
}

}  // namespace quantiler::test
