#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/formats/json_graph.h>
#include <quantiler/ir/formats/onnx/bind_shapes.h>
#include <quantiler/ir/formats/onnx/read.h>
#include <quantiler/ir/formats/onnx/write.h>
#include <quantiler/ir/formats/text.h>
#include <quantiler/ir/structural/hash.h>

#include "support/catch.h"
#include "support/graphs.h"
#include "support/onnx_builder.h"
#include "support/random.h"

namespace quantiler::test {
namespace {

Graph read_draws(const OnnxBuilder& model) { return parse_onnx(model.bytes(), "draws.onnx"); }

OnnxBuilder& add_uniform(OnnxBuilder& model, const std::string& name, const Ints& shape = {16}) {
  return model.node("RandomUniform", {}, {name}, {{"shape", shape}});
}

TEST_CASE("twins draw different values, with or without a seed") {
  const std::vector<OnnxAttribute> attributes{{"shape", Ints{16}}, {"seed", 3.0F}};
  OnnxBuilder model;
  model.node("RandomNormal", {}, {"a"}, attributes).node("RandomNormal", {}, {"b"}, attributes);
  add_uniform(add_uniform(model, "c"), "d").output("a").output("b").output("c").output("d");
  const Tensors drawn = evaluate(read_draws(model), {});
  CHECK((drawn[0] != drawn[1]));
  CHECK((drawn[2] != drawn[3]));
  CHECK((evaluate(read_draws(model), {}, {.seed = 1})[0] != drawn[0]));
  CHECK((evaluate(read_draws(model), {}, {.run = 1})[0] != drawn[0]));
}

TEST_CASE("a stream owes nothing to names, node order or other parts of the graph") {
  OnnxBuilder plain;
  add_uniform(add_uniform(plain, "a"), "b").node("Sub", {"a", "b"}, {"y"}).output("y");
  OnnxBuilder renamed;
  add_uniform(add_uniform(renamed, "right"), "left").node("Sub", {"left", "right"}, {"z"}).output("z");
  CHECK(structural_hash(read_draws(plain)) == structural_hash(read_draws(renamed)));

  OnnxBuilder grown;
  add_uniform(add_uniform(add_uniform(grown, "other", {5}), "dead"), "twin");
  add_uniform(add_uniform(grown, "a"), "b").node("Sub", {"a", "b"}, {"y"}).output("other").output("y").output("twin");
  CHECK((evaluate(read_draws(grown), {})[1] == evaluate(read_draws(plain), {})[0]));
}

TEST_CASE("a node that was copied with its stream gets another") {
  const Tensors drawn = evaluate(parse(R"(graph() {
    %a = random_uniform shape=[8], stream=5
    %b = random_uniform shape=[8], stream=5
    return %a, %b
  })"),
                                 {});
  CHECK((drawn[0] != drawn[1]));
}

TEST_CASE("every random op keeps its stream through each format") {
  OnnxBuilder model(15);
  model.input("x", {2, 3}).reals("ratio", {}, {0.25}).integers("training", {}, {1}, DType::boolean);
  model.node("RandomUniformLike", {"x"}, {"p"}, {{"seed", 1.5F}, {"high", 0.5F}});
  model.node("RandomNormalLike", {"x"}, {"n"}, {{"mean", 2.0F}, {"dtype", 11}});
  model.node("Bernoulli", {"p"}, {"b"}, {{"dtype", 9}}).node("Multinomial", {"x"}, {"m"}, {{"sample_size", 4}});
  model.node("Dropout", {"x", "ratio", "training"}, {"y", "mask"}, {{"seed", 8}});
  add_uniform(model, "u").output("u").output("n").output("b").output("m").output("y").output("mask");
  const Graph graph = read_draws(model);
  require_known_ops(graph);
  const Tensors inputs = random_inputs(graph);
  for (const Graph& again : {parse_text(print_text(graph)), parse_json_graph(print_json_graph(graph), "draws.json"),
                             parse_onnx(onnx_bytes(graph), "again.onnx")}) {
    CHECK(structural_hash(again) == structural_hash(graph));
    CHECK((evaluate(again, inputs) == evaluate(graph, inputs)));
  }

  const Graph stated =
      parse("graph() {\n%w = random_normal shape=[2,3,4], stream=7, fixed=true, channels_last=true\nreturn %w\n}");
  CHECK(structural_hash(parse_onnx(onnx_bytes(stated), "again.onnx")) == structural_hash(stated));
}

TEST_CASE("a bad attribute of a draw is named") {
  const auto refusal = [](const char* op, const std::vector<OnnxAttribute>& attributes) -> std::string {
    try {
      read_draws(OnnxBuilder().node(op, {}, {"y"}, attributes).output("y"));
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  };
  CHECK(refusal("RandomUniform", {}).find("shape") != std::string::npos);
  CHECK(refusal("RandomUniform", {{"shape", Ints{-1}}}).find("shape") != std::string::npos);
  CHECK(refusal("RandomUniform", {{"shape", Ints{1}}, {"low", 2.0F}}).find("low") != std::string::npos);
  CHECK(refusal("RandomNormal", {{"shape", Ints{1}}, {"scale", -1.0F}}).find("scale") != std::string::npos);
  CHECK(refusal("RandomNormal", {{"shape", Ints{1}}, {"dtype", 6}}).find("dtype") != std::string::npos);
}

}  // namespace
}  // namespace quantiler::test
