// Opaque nodes, symbolic shapes, and binding them.
#include <quantiler/ir/formats/onnx/messages.h>
#include <quantiler/ir/formats/text.h>
#include <quantiler/ir/ops/opaque.h>

#include "ir/onnx/models.h"
#include "support/graphs.h"

namespace quantiler::test {
namespace {

const Dim batch = Dim::symbol("N");
const Dim length = Dim::symbol("L");

/// Defines `name` as the list of x's extent on one axis.
void add_extent(OnnxBuilder& model, const std::string& name, int64_t axis) {
  model.list(name + "_axis", {axis}).node("Shape", {"x"}, {name + "_shape"});
  model.node("Gather", {name + "_shape", name + "_axis"}, {name});
}

TEST_CASE("an unknown op is kept whole, and refused by name") {
  const auto model = [](const std::vector<OnnxAttribute>& attributes) {
    OnnxBuilder builder;
    builder.import("com.example", 2).input("x", {2}).value_info("s", {DType::f32, {3}});
    return builder.node("com.example.Secret", {"x", "", "x", ""}, {"s"}, attributes).node("Relu", {"s"}, {"y"});
  };
  const Graph graph = read(model({{"mode", "a"}, {"level", 3}}));
  const auto* op = graph.op_as<Opaque>(graph.operand(output_of(graph), 0));
  REQUIRE(op != nullptr);
  CHECK(op->opset == 2);
  CHECK(op->absent_inputs == Ints{1});
  CHECK(onnx::decode_node(op->attributes).attributes.at(0).integer == 3);
  CHECK(to_string(graph.type(output_of(graph))) == "f32[3]");

  CHECK_THAT(read(model({{"level", 3}, {"mode", "a"}})), IsGraph(graph));
  CHECK_THAT(read(model({{"level", 4}, {"mode", "a"}})), !IsGraph(graph));
  CHECK_THAT(bind_shapes(parse_text(print_text(graph))), IsGraph(graph));
  CHECK_THROWS_WITH(require_known_ops(graph), Mentions("model.onnx: Secret 's_node'") && Mentions("not supported"));
}

TEST_CASE("extents with a placeholder for a name need not be equal") {
  const Dim open = Dim::symbol(GENERATE("?", "None", "-1"));
  OnnxBuilder model;
  model.input("x", {open, 3, open}).node("Relu", {"x"}, {"y"});
  const Graph bound = bind_shapes(read(model), {{"x", {1, 3, 4}}});
  CHECK(to_string(bound.type(output_of(bound))) == "f32[1,3,4]");
}

TEST_CASE("an unknown op that no output needs does no harm") {
  OnnxBuilder model;
  model.input("x", {2}).node("Mystery", {"x"}, {"unused"}).node("Relu", {"x"}, {"y"});
  CHECK(prepare(model).size() == 2);
}

TEST_CASE("what an importer does not understand is never dropped") {
  OnnxBuilder model;
  model.input("x", {1, 1, 2});
  SECTION("an attribute") {
    CHECK_THROWS_WITH(prepare(model.node("Relu", {"x"}, {"y"}, {{"slope", 2}})), Mentions("'slope'"));
  }
  SECTION("an output") {
    model.node("Relu", {"x"}, {"positive", "y"});
    CHECK_THROWS_WITH(prepare(model), Mentions("output 1"));
  }
  SECTION("an old opset") {
    CHECK_THROWS_WITH(prepare(OnnxBuilder(6).input("x", {2}).node("Add", {"x", "x"}, {"y"})), Mentions("opset 6"));
  }
  SECTION("an element type") {
    CHECK_THROWS_WITH(prepare(model.node("Cast", {"x"}, {"y"}, {{"to", 8}})), Mentions("element type 8"));
  }
}

TEST_CASE("the values that subgraphs read become operands") {
  OnnxBuilder inner;
  inner.node("Add", {"local", "late"}, {"sum"}).output("sum");
  OnnxBuilder branch;
  branch.node("Neg", {"x"}, {"local"}).node("If", {"c"}, {"chosen"}, {{"then_branch", inner}}).output("chosen");
  OnnxBuilder model;
  model.input("c", {}, DType::boolean).input("x", {2});
  model.node("If", {"c"}, {"y"}, {{"then_branch", branch}}).node("Relu", {"x"}, {"late"});

  const Graph graph = bind_shapes(read(model));
  CHECK(onnx::decode_node(graph.op_as<Opaque>(output_of(graph))->captures).inputs == onnx::Views{"c", "late", "x"});
  CHECK(graph.op(graph.operand(output_of(graph), 2)).name() == "relu");
}

TEST_CASE("a shape that is computed from symbolic extents becomes an attribute") {
  OnnxBuilder model;
  model.input("x", {batch, length, 6}).list("two", {2});
  add_extent(model, "n", 0);
  add_extent(model, "l", 1);
  add_extent(model, "c", 2);
  model.node("Mul", {"l", "two"}, {"rows"}).node("Div", {"c", "two"}, {"columns"});
  model.node("Concat", {"n", "rows", "columns"}, {"shape"}, {{"axis", 0}}).node("Reshape", {"x", "shape"}, {"y"});
  CHECK_THAT(prepare(model, {{"x", {4, 5, 6}}}), IsGraph(R"(
    graph(%x: f32[4,5,6]) {
      %y = reshape %x, shape=[0,-1,3]
      return %y
    })"));
}

TEST_CASE("a static extent of a symbolic shape is a constant") {
  OnnxBuilder model;
  model.input("x", {batch, 6});
  add_extent(model, "y", 1);
  const Graph graph = read(model);
  REQUIRE(graph.constant(output_of(graph)) != nullptr);
  CHECK(graph.constant(output_of(graph))->integers() == Ints{6});
}

TEST_CASE("types flow past the nodes that symbolic extents keep opaque") {
  OnnxBuilder model;
  model.input("x", {batch, length, 6}).list("open", {-1}).list("two", {2}).list("zero", {0}).list("one", {1});
  add_extent(model, "n", 0);
  add_extent(model, "l", 1);
  const auto joined = [&](const Names& extents) { model.node("Concat", extents, {"shape"}, {{"axis", 0}}); };
  const auto result = [&] {
    const Graph graph = read(model.node("Neg", {"t"}, {"y"}));
    return std::string(graph.op(graph.operand(output_of(graph), 0)).name()) + " " +
           to_string(graph.type(output_of(graph)));
  };
  SECTION("a reshape whose open extent can be worked out") {
    joined({"two", "l", "n", "open"});
    model.node("Reshape", {"x", "shape"}, {"t"});
    CHECK(result() == "reshape f32[2,L,N,3]");
  }
  SECTION("a reshape that swaps two symbols") {
    joined({"l", "n", "open"});
    model.node("Reshape", {"x", "shape"}, {"t"});
    CHECK(result() == "opaque f32[L,N,6]");
  }
  SECTION("an expansion to -1, as PyTorch writes it") {
    joined({"n", "open", "open"});
    model.node("Equal", {"shape", "open"}, {"is_open"}).node("Where", {"is_open", "one", "shape"}, {"target"});
    model.reals("token", {1, 1, 2}, {1, 2}).node("Expand", {"token", "target"}, {"t"});
    CHECK(result() == "opaque f32[N,1,2]");
  }
  SECTION("a fill") {
    joined({"n", "l"});
    model.node("ConstantOfShape", {"shape"}, {"t"});
    CHECK(result() == "opaque f32[N,L]");
  }
  SECTION("a range") {
    model.node("Range", {"zero", "l", "one"}, {"t"});
    CHECK(result() == "opaque i64[L]");
  }
  SECTION("a slice") {
    model.node("Slice", {"x", "zero", "l", "two"}, {"t"});
    CHECK(result() == "opaque f32[N,L,?]");
  }
}

TEST_CASE("a node that needs numbers waits for them, also through the text form") {
  OnnxBuilder model;
  model.input("x", {batch, 2}).node("Split", {"x"}, {"top", "bottom"}).node("Sub", {"top", "bottom"}, {"y"});
  const Graph symbolic = read(model);
  CHECK_THROWS_WITH(require_known_ops(symbolic), Mentions("Split 'top_node'") && Mentions("extent N"));

  const Graph bound = bind_shapes(parse_text(print_text(symbolic)), {{"x", {4, 2}}});
  CHECK_THAT(bound, IsGraph(R"(
    graph(%x: f32[4,2]) {
      %halves = split %x, axis=0, sizes=[2,2]
      %top = get %halves, index=0
      %bottom = get %halves, index=1
      %y = sub %top, %bottom
      return %y
    })"));
  CHECK(bound[bound.operand(output_of(bound), 1)].label.name == "bottom");
}

TEST_CASE("a stale batch size in value_info is not believed") {
  OnnxBuilder model;
  model.input("x", {batch}).node("Split", {"x"}, {"top", "bottom"}).value_info("top", {DType::f32, {1}});
  const Graph graph = prepare(model.node("Shape", {"top"}, {"y"}), {{"x", {6}}});
  CHECK(graph.constant(output_of(graph))->integers() == Ints{3});
}

TEST_CASE("input shapes are bound and checked") {
  const Graph graph = parse(R"(
    graph(%a: f32[N,L], %b: i8[?,L,3]{scale=0.5}, %c: f32[N]) {
      %y = relu %a
      return %y
    })");
  const auto types = [&](const std::map<std::string, Shape>& shapes) {
    const Graph bound = bind_shapes(graph, shapes);
    std::string text;
    for (const Port& input : bound.inputs()) text += to_string(bound.type(input.value).shape());
    return text + to_string(bound.type(output_of(bound)).shape());
  };
  CHECK(types({{"a", {4, 5}}}) == "[4,5][1,5,3][4][4,5]");
  CHECK(types({{"b", {2, 7, 3}}}) == "[1,7][2,7,3][1][1,7]");
  const Graph bound = bind_shapes(graph, {{"a", {4, 5}}});
  CHECK(bound.type(bound.inputs()[1].value).affine()->scale() == 0.5F);

  CHECK_THROWS_WITH(types({}), Mentions("--shape a=1x?"));
  CHECK_THROWS_WITH(types({{"image", {1}}}), Mentions("'image'") && Mentions("'a', 'b', 'c'"));
  CHECK_THROWS_WITH(types({{"a", {4}}}), Mentions("[4]") && Mentions("f32[N,L]"));
  CHECK_THROWS_WITH(types({{"b", {1, 5, 4}}}), Mentions("axis 2"));
  CHECK_THROWS_WITH(types({{"a", {4, 5}}, {"c", {3}}}), Mentions("makes N 3, but it is 4"));
}

}  // namespace
}  // namespace quantiler::test
