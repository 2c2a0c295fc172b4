// Writing each op, in each opset's form.
#include <quantiler/ir/formats/onnx/messages.h>
#include <quantiler/ir/formats/onnx/standard_model.h>
#include <quantiler/ir/formats/onnx/write.h>
#include <quantiler/ir/state.h>

#include "ir/onnx/models.h"
#include "ir/onnx/written.h"
#include "support/graphs.h"

namespace quantiler::test {
namespace {

/// The graph of `body`, which defines %y, as if it came from a file of this opset.
Graph in_opset(int64_t opset, const std::string& inputs, const std::string& body) {
  Graph graph = parse("graph(" + inputs + ") {\n" + body + "\nreturn %y\n}");
  graph.metadata() = read(OnnxBuilder(opset).input("y", {1})).metadata();
  return graph;
}

TEST_CASE("every op means the same once it is written, in an old opset and a new one") {
  const std::string body = GENERATE(
      as<std::string>(), "%y = clip %x, min=-0.25, max=0.5", "%y = clip %x, max=0.5", "%y = gelu %x",
      "%y = gelu_tanh %x", "%y = hard_swish %x", "%y = mish %x", "%a = exp %x\n%y = rsqrt %a",
      "%y = selu %x, alpha=1.5, beta=1.25", "%y = softmax %x, axis=1", "%y = softmax %x, axis=-1, logarithm=true",
      "%y = layer_norm %x, %v, %v", "%y = layer_norm %x, %v, axis=2, centered=false",
      "%e = exp %v\n%y = batch_norm %x, %v, %v, %v, %e, axis=3", "%y = reduce_mean %x, axes=[2,3]",
      "%y = reduce_sum %x, axes=[-1], keep_dims=false", "%y = reduce_max %x, axes=[1]",
      "%y = arg_max %x, axis=-1, smallest=true, last=true", "%y = slice %x, axes=[-1], starts=[1], ends=[3]",
      "%y = slice %x, axes=[2], starts=[-1], ends=[-9], steps=[-2]", "%y = pad %x, pads=[0,0,1,0,0,0,0,2], value=3",
      "%y = pad %x, pads=[0,0,1,0,0,0,0,2], mode=wrap", "%s = split %x, axis=2, sizes=[1,3]\n%y = get %s, index=1",
      "%y = squeeze %x, axes=[0]", "%y = unsqueeze %x, axes=[-1]", "%y = flatten %x, axis=-1",
      "%y = broadcast %v, shape=[3,1]", "%y = tile %v, repeats=[2]",
      "%y = conv %x, %w, layout=channels_last, pads=[1,0,0,1]",
      "%y = conv_transpose %x, %t, layout=channels_last, strides=[2,1]",
      "%y = max_pool %x, kernel=[2,2], layout=channels_last", "%y = average_pool %x, kernel=[2,2], dilations=[1,2]",
      "%y = matmul %m, %m, %v, transpose_b=true", "%y = matmul %m, %m, transpose_b=true",
      "%y = matmul %x, %m, %v, transpose_b=true", "%y = resize %x, sizes=[-1,-1,3,7], mode=linear",
      "%y = resize %x, scales=[1,1,2,2], coordinates=asymmetric, rounding=floor",
      "%q = quantize %x, to=i4{scale=[0.5,0.25], zero_point=[1,-2], axis=1}\n%y = dequantize %q",
      "%q = quantize %x, to=i32{scale=[0.5,0.25], zero_point=7, axis=1}\n%y = dequantize %q",
      "%q = quantize %x, to=u8{scale=0.125, zero_point=9}\n%r = retype %q, to=u8{scale=3}\n%y = dequantize %r");
  const int64_t opset = GENERATE(7, 11, 13, 18, 23);
  CAPTURE(body, opset);
  const Graph graph =
      in_opset(opset, "%x: f32[1,2,4,4], %v: f32[4], %m: f32[4,4], %w: f32[3,2,2,4], %t: f32[4,2,2,3]", body);
  CHECK_THAT(Written(graph).read_back(), ComputesSameAs(graph, WithinError{1e-5, 1e-5}));
}

TEST_CASE("the opset is the source's, and rises only as far as an op needs") {
  const auto opset_for = [](const std::string& body) { return Written(in_opset(9, "%x: f32[2,2]", body)).opset(); };
  CHECK(opset_for("%y = hard_swish %x") == 9);
  CHECK(opset_for("%y = quantize %x, to=i8{scale=0.5}") == 10);
  CHECK(opset_for("%y = quantize %x, to=i8{scale=[0.5,1], axis=0}") == 13);
  CHECK(opset_for("%y = quantize %x, to=i16{scale=0.5}") == 21);
  CHECK(Written(parse("graph(%x: f32[2]) {\n%y = relu %x\nreturn %y\n}")).opset() == 21);
}

TEST_CASE("nodes that were written before a raise take the new opset's form") {
  const Graph graph =
      in_opset(11, "%x: f32[2,2]", "%q = quantize %x, to=i8{scale=[0.5,1], axis=0}\n%y = unsqueeze %q, axes=[0]");
  CHECK(Written(graph).nodes().back().inputs.size() == 2);
}

TEST_CASE("a raise that would change an opaque node is refused by name") {
  const auto quantized_after = [](const char* op) {
    OnnxBuilder model(11);
    model.input("x", {2, 2}).node(op, {"x"}, {"y"}).value_info("y", {DType::f32, {2, 2}});
    Graph graph = parse_onnx(model.output("y", {DType::f32, {2, 2}}).bytes());
    const Graph pattern = parse("graph(%x: f32[2,2]) {\n%y = quantize %x, to=i16{scale=1}\nreturn %y\n}");
    graph.add_output("codes", graph.add_copy(pattern[output_of(pattern)], {output_of(graph)}));
    return graph;
  };
  CHECK(Written(quantized_after("Atan")).opset() == 21);
  CHECK_THROWS_WITH(onnx_bytes(quantized_after("Hardmax")), Mentions("needs opset 21") && Mentions("Hardmax 'y_node'"));
}

TEST_CASE("ops take their shortest form") {
  const auto op_types = [](const std::string& body) {
    return Written(in_opset(13, "%x: f32[1,2,4,4], %m: f32[4,4], %v: f32[4], %q: i8[2]", body)).op_types();
  };
  CHECK(op_types("%y = matmul %m, %m, %v") == "Gemm");
  CHECK(op_types("%y = matmul %x, %m, %v") == "MatMul Add");
  CHECK(op_types("%y = reduce_mean %x, axes=[2,3]") == "GlobalAveragePool");
  CHECK(op_types("%r = retype %q, to=i8{scale=2}\n%y = dequantize %r") == "DequantizeLinear");
  CHECK(op_types("%unused = exp %v\n%y = relu %v") == "Relu");
}

TEST_CASE("equal constants share an initializer") {
  const Written model(in_opset(13, "%x: f32[2]", "%q = quantize %x, to=i8{scale=2, zero_point=1}\n%y = dequantize %q"));
  CHECK(model.graph().initializers.size() == 2);
}

TEST_CASE("i8 weights never share a zero point, which ONNX Runtime rewrites for each") {
  const Written model(in_opset(13, "%x: f32[2]", R"(
    %a = constant i8[2]{scale=2} [1,2]
    %b = constant i8[2]{scale=2} [3,4]
    %left = dequantize %a
    %right = dequantize %b
    %y = add %left, %right)"));
  const std::vector<onnx::NodeMessage> nodes = model.nodes();
  CHECK(nodes.at(0).inputs.at(1) == nodes.at(1).inputs.at(1));
  CHECK(nodes.at(0).inputs.at(2) != nodes.at(1).inputs.at(2));
}

TEST_CASE("a clip of integers is written with the whole numbers inside its bounds") {
  const Graph graph = parse("graph(%x: i32[2]) {\n%y = clip %x, min=0.5, max=2.5\nreturn %y\n}");
  const Graph negative = parse("graph(%x: i32[2]) {\n%y = clip %x, min=-2.5, max=-0.5\nreturn %y\n}");
  const Tensors x{Tensor::from_integers(DType::i32, {2}, {-9, 9})};
  CHECK(evaluate(Written(graph).read_back(), x).front().integers() == Ints{1, 2});
  CHECK(evaluate(Written(negative).read_back(), x).front().integers() == Ints{-2, -1});
}

TEST_CASE("a batch norm whose parameters have dtypes of their own raises the opset") {
  const std::string inputs = "%x: f16[1,2,3], %h: f16[2], %f: f32[2]";
  CHECK(Written(in_opset(13, inputs, "%y = batch_norm %x, %h, %h, %h, %h")).opset() == 13);
  CHECK(Written(in_opset(13, inputs, "%y = batch_norm %x, %h, %h, %f, %f")).opset() == 14);
  CHECK(Written(in_opset(13, inputs, "%y = batch_norm %x, %f, %f, %f, %f")).opset() == 15);
}

TEST_CASE("a state is refused, except in the standard form, where it is an input and an output") {
  Graph graph = parse("graph(%x: f32[2], %h: f32[2]) {\n%y = add %x, %h\nreturn %y\n}");
  add_state(graph, "h", output_of(graph));
  CHECK_THROWS_WITH(onnx_bytes(graph), Mentions("the state 'h'") && Mentions(".qir"));

  const Graph plain = Written(onnx::without_source_dialect(graph)).read_back();
  CHECK(plain.inputs().at(1).name == "h");
  CHECK(plain.outputs().at(1).name == "h.next");
}

TEST_CASE("an op that the reader expands is written as one node again") {
  OnnxBuilder model(21);
  model.import("com.microsoft", 1).input("x", {1, 4, 2, 2}).input("m", {4, 4}).input("q", {1, 1, 2, 2}, DType::u8);
  model.reals("v", {4}, {1, 2, 3, 4}).reals("s", {}, {0.5}).integers("z", {}, {3}, DType::u8);
  model.integers("w", {2, 1, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8}, DType::u8);
  struct Case {
    std::string op;
    Names inputs;
    std::vector<OnnxAttribute> attributes;
    Names outputs{"y"};
  };
  const std::vector<Case> cases{
      {"Gemm", {"m", "m", "v"}, {{"alpha", 0.5F}, {"beta", 2.0F}, {"transA", 1}}},
      {"Sum", {"m", "m", "v"}},
      {"Mean", {"m", "m", "v"}},
      {"Tan", {"m"}},
      {"ReduceL1", {"m"}},
      {"ThresholdedRelu", {"m"}, {{"alpha", 0.25F}}},
      {"InstanceNormalization", {"x", "v", "v"}, {{"epsilon", 0.25F}}},
      {"GroupNormalization", {"x", "v", "v"}, {{"num_groups", 2}}},
      {"LRN", {"x"}, {{"size", 3}, {"alpha", 0.5F}}},
      {"LpNormalization", {"x"}, {{"p", 1}}},
      {"DynamicQuantizeLinear", {"x"}, {}, {"y", "scale", "zero"}},
      {"MatMulInteger", {"q", "w", "z", "z"}},
      {"ConvInteger", {"q", "w", "z"}},
      {"QLinearConv", {"q", "s", "z", "w", "s", "z", "s", "z"}},
      {"QLinearMatMul", {"q", "s", "z", "w", "s", "z", "s", "z"}},
      {"com.microsoft.QLinearAdd", {"q", "s", "z", "w", "s", "z", "s", "z"}},
      {"com.microsoft.QLinearGlobalAveragePool", {"q", "s", "z", "s", "z"}},
  };
  for (const Case& entry : cases) {
    CAPTURE(entry.op);
    const Graph graph = read(OnnxBuilder(model).node(entry.op, entry.inputs, entry.outputs, entry.attributes));
    const Written written(graph);
    CHECK(written.op_types() == entry.op.substr(entry.op.rfind('.') + 1));
    CHECK_THAT(written.read_back(), IsGraph(graph));
  }
}

TEST_CASE("explicit-state draws give the same bits once they are written") {
  const std::string body = GENERATE(as<std::string>(), "%y = philox_uniform %k, %k, %k, shape=[5], rounds=7",
                                    "%y = philox_uniform %k, %k, %k, shape=[]",
                                    "%t = threefry_generate %s, shape=[3], generator=threefry\n%y = get %t, index=1",
                                    "%t = threefry_split %s\n%y = get %t, index=1", "%y = threefry_next %s, step=right",
                                    "%y = threefry_next %s, count=9", "%y = random_bits %s, generator=tvm, shape=[3]",
                                    "%y = random_bits %j, generator=jax_legacy, shape=[3]",
                                    "%y = random_values %j, generator=jax, shape=[3]");
  CAPTURE(body);
  const Graph graph =
      in_opset(13, "%k: u64[], %j: u32[2]", "%s = constant u64[10] [1,2,3,4,0,0,0,0,9223372036854775808,0]\n" + body);
  const Written written(graph);
  CHECK(written.opset("ai.quantiler") == 1);
  CHECK_THAT(written.read_back(), ComputesSameAs(graph));
}

TEST_CASE("what ONNX cannot say is refused by name") {
  CHECK_THROWS_WITH(onnx_bytes(in_opset(13, "%x: i16[1,1,2]", "%y = conv %x, %x")),
                    Mentions("conv %y") && Mentions("8-bit"));
}

}  // namespace
}  // namespace quantiler::test
