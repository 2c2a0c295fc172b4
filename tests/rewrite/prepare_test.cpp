#include <quantiler/analysis/calibration.h>
#include <quantiler/ir/evaluate.h>
#include <quantiler/rewrite/integer/to_integer.h>
#include <quantiler/rewrite/prepare/prepare.h>
#include <quantiler/rewrite/quantize.h>

#include "rewrite/support/check_rules.h"
#include "rewrite/support/models.h"
#include "support/catch.h"
#include "support/matchers.h"

namespace quantiler::test {
namespace {

TEST_CASE("the rules that prepare for quantization keep their claims") {
  check_rules(norm_rules());
  check_rules(mask_rules());
}

TEST_CASE("spelled-out norms become one op") {
  for (const char* body : {
           R"(%mean = reduce_mean %x, axes=[-1]
              %d = sub %x, %mean
              %p = pow %d, %two
              %v = reduce_mean %p, axes=[-1]
              %e = add %v, %tiny
              %s = sqrt %e
              %n = div %d, %s)",
           R"(%p = mul %x, %x
              %v = reduce_mean %p, axes=[1]
              %e = add %tiny, %v
              %s = sqrt %e
              %r = reciprocal %s
              %n = mul %x, %r)",
           R"(%l = reduce_l2 %x, axes=[1]
              %c = clip %l, min=1e-12
              %b = broadcast %c, shape=[3,8]
              %n = div %x, %b)"}) {
    const Graph source = with_random_weights(fmt::format(R"(graph(%x: f32[3,8], %G: f32[8], %B: f32[8]) {{
        %two = constant f32[] 2
        %tiny = constant f32[] 1e-5
        {}
        %g = mul %n, %G
        %y = add %g, %B
        return %y }})",
                                                         body));
    const Graph prepared = prepare_for_quantization(source);
    CHECK(prepared.size() == 4);
    CHECK(nodes_called(prepared, "layer_norm").size() == 1);
    CHECK_THAT(prepared, ComputesSameAs(source, WithinError{}));
  }
}

TEST_CASE("a guard outside the root still keeps a row of zeros finite") {
  const Graph source = parse(R"(graph(%x: f32[2,2]) {
      %tiny = constant f32[] 1e-10
      %p = mul %x, %x
      %s = reduce_sum %p, axes=[1]
      %r = sqrt %s
      %d = add %r, %tiny
      %y = div %x, %d
      return %y })");
  const Graph prepared = prepare_for_quantization(source);
  CHECK(nodes_called(prepared, "layer_norm").size() == 1);
  const Tensors inputs{Tensor::from_reals(DType::f32, {2, 2}, {0, 0, 3, 4})};
  CHECK(output_difference(prepared, source, inputs, WithinError{}).value_or("none") == "none");
}

TEST_CASE("a quotient by the deviation of another value is no norm") {
  const Graph source = parse(R"(graph(%x: f32[3,8], %z: f32[3,8]) {
      %l = reduce_l2 %z, axes=[1]
      %y = div %x, %l
      return %y })");
  CHECK_THAT(prepare_for_quantization(source), IsGraph(source));
}

TEST_CASE("a mask works even if calibration saw nothing masked") {
  for (const char* masking : {R"(%on = cast %mask, to=f32
                                 %off = sub %one, %on
                                 %bias = mul %off, %lowest
                                 %logits = add %scores, %bias)",
                              R"(%on = cast %mask, to=bool
                                 %logits = select %on, %scores, %lowest)"}) {
    const Graph source = parse(fmt::format(R"(graph(%x: f32[4,6], %mask: i64[4]) {{
        %one = constant f32[] 1
        %lowest = constant f32[] -3.4028235e38
        %scores = matmul %x, %x, transpose_b=true
        {}
        %y = softmax %logits
        return %y }})",
                                           masking));
    const Tensor x = random_tensor(DType::f32, {4, 6});
    const Graph prepared = prepare_for_quantization(source);
    Calibrator calibrator(prepared);
    calibrator.add(Tensors{x, Tensor::from_integers(DType::i64, {4}, {1, 1, 1, 1})});
    const IntegerGraph integer = to_integer(quantize_graph(prepared, calibrator.statistics()));
    CHECK(integer.float_ops.empty());
    const Tensors padded{x, Tensor::from_integers(DType::i64, {4}, {1, 1, 0, 0})};
    CHECK(output_difference(integer.graph, source, padded, WithinError{.absolute = 0.02}).value_or("none") == "none");
  }
}

// Calibrates on the inputs that it then checks.
std::string integer_difference(const Graph& source, const Tolerance& tolerance) {
  const Tensors inputs = random_inputs(source);
  const Graph prepared = prepare_for_quantization(source);
  Calibrator calibrator(prepared);
  calibrator.add(inputs);
  const IntegerGraph integer = to_integer(quantize_graph(prepared, calibrator.statistics()));
  CHECK(integer.float_ops.empty());
  return output_difference(integer.graph, source, inputs, tolerance).value_or("none");
}

TEST_CASE("a mask leaves the scores their precision, however it is applied and whatever reads them") {
  const std::string hidden = GENERATE("-1e4", "-1e9", "-inf");
  const std::string masking =
      GENERATE("%l = add %scores, %mask", "%l = matmul %x, %W, %mask", "%l = select %keep, %scores, %hidden",
               "%s = select %keep, %scores, %hidden\n %l = div %s, %temperature");
  const std::string reading = GENERATE("%y = softmax %l", "%y = reduce_max %l, axes=[1]", "%y = arg_max %l, axis=1",
                                       "%t = top_k %l, k=2, axis=1\n %y = get %t, index=0");
  CAPTURE(hidden, masking, reading);
  const Graph source = with_random_weights(fmt::format(R"(graph(%x: f32[4,6], %W: f32[6,5]) {{
      %hidden = constant f32[] {0}
      %mask = constant f32[5] [0, {0}, 0, 0, {0}]
      %keep = constant bool[5] [true, false, true, true, false]
      %temperature = constant f32[] 2
      %scores = matmul %x, %W
      {1}
      {2}
      return %y }})",
                                                       hidden, masking, reading));
  CHECK(integer_difference(source, WithinRange{0.03}) == "none");
}

TEST_CASE("a mask above the scores hides them from a minimum") {
  const Graph source = with_random_weights(R"(graph(%x: f32[4,6], %W: f32[6,3]) {
      %far = constant f32[] inf
      %keep = constant bool[3] [true, false, true]
      %distances = matmul %x, %W
      %kept = select %keep, %distances, %far
      %y = reduce_min %kept, axes=[1]
      return %y })");
  CHECK(integer_difference(source, WithinRange{0.03}) == "none");
}

TEST_CASE("large constants that are no masks stay as they are") {
  for (const char* body :
       {"%c = constant f32[] 2000\n %s = mul %x, %c\n %l = add %s, %z\n %y = softmax %l",
        "%c = constant f32[] 10000\n %s = mul %x, %c\n %l = add %s, %z\n %y = reduce_max %l, axes=[1]",
        "%c = constant f32[2] [-25301.5, -24007]\n %l = add %x, %c\n %y = arg_max %l, axis=1",
        "%c = constant f32[2] [-25301.5, -24007]\n %l = matmul %x, %z, %c\n %y = softmax %l"}) {
    const Graph source = parse(fmt::format("graph(%x: f32[2,2], %z: f32[2,2]) {{\n {}\n return %y }}", body));
    CHECK_THAT(prepare_for_quantization(source), IsGraph(source));
  }
}

}  // namespace
}  // namespace quantiler::test
