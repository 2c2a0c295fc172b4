#include <quantiler/ir/attributes.h>
#include <quantiler/ir/formats/onnx/write.h>
#include <quantiler/ir/formats/text.h>
#include <quantiler/ir/structural/equal.h>

#include "models.h"
#include "support/catch.h"
#include "support/temp_dir.h"

namespace quantiler::test {
namespace {

/// Gives its first operand times `gain`. It needs static shapes, and has an attribute of each kind.
struct Gain : OpDef<Gain> {
  static constexpr std::string_view id = "com.example.Gain";
  enum class Mode { plain, fancy } mode = Mode::plain;
  double gain = 1;
  bool is_loud = false;
  int64_t count = 7;
  std::string note;
  DType dtype = DType::f32;
  Ints sizes;
  std::vector<double> levels{1};
  Tensor table;

  void fields(Fields& field) override {
    field.choice("mode", mode, {"plain", "fancy"});
    field("gain", gain);
    field("is_loud", is_loud);
    field("count", count);
    field("note", note);
    field("dtype", dtype);
    field("sizes", sizes);
    field("levels", levels);
    field("table", table);
  }
  Type type(const Operands& operands) const override { return TensorType(operands[0].dtype(), operands[0].shape()); }
  Tensor evaluate(const Evaluation& call) const override {
    Tensor result = call.blank_result();
    for (int64_t i = 0; i < result.size(); ++i) result.set_real(i, call[0].real(i) * gain);
    return result;
  }
};

struct OwnRelu : OpDef<OwnRelu> {
  static constexpr std::string_view id = "ai.onnx.Relu";
  Type type(const Operands& operands) const override { return operands[0]; }
};

OpRegistry with_user_ops() {
  OpRegistry registry = OpRegistry::builtin();
  registry.add(Gain());
  registry.add(OwnRelu());
  return registry;
}

Graph read_with_user_ops(OnnxBuilder model) {
  return parse_onnx(model.import("com.example", 1).output("y").bytes(), "model.onnx", with_user_ops());
}

OnnxBuilder gain_of(const std::vector<OnnxAttribute>& attributes, const Dims& dims = {2}, const Names& inputs = {"x"}) {
  return OnnxBuilder().input("x", dims).node("com.example.Gain", inputs, {"y"}, attributes);
}

TEST_CASE("a node of a custom domain becomes the user's op, and is written back") {
  const Tensor table = Tensor::from_integers(DType::i8, {2}, {3, -4});
  const Graph graph = read_with_user_ops(gain_of({{"mode", "fancy"},
                                                  {"gain", 2.5F},
                                                  {"is_loud", 1},
                                                  {"note", "hello"},
                                                  {"dtype", 3},
                                                  {"sizes", Ints{4, 5}},
                                                  {"levels", std::vector<float>{}},
                                                  {"table", table}}));
  CHECK_THAT(
      print_text(graph),
      Mentions(
          R"(com.example.Gain %x, mode=fancy, gain=2.5, is_loud=true, note="hello", dtype=i8, sizes=[4,5], levels=[], table=i8[2] [3)"));
  CHECK(graph.op_as<Gain>(output_of(graph))->count == 7);

  const TempDir folder;
  write_onnx(graph, folder / "again.onnx");
  CHECK(structurally_equal(read_onnx(folder / "again.onnx", with_user_ops()), graph));
  CHECK(structurally_equal(parse_text(print_text(graph), "", with_user_ops()), graph));
  CHECK_THROWS_WITH(require_known_ops(read_onnx(folder / "again.onnx")), Mentions("com.example.Gain"));
}

TEST_CASE("a user's op that needs static shapes is imported when they are bound") {
  const Graph open = read_with_user_ops(gain_of({{"gain", 3.0F}}, {Dim::symbol("N")}));
  CHECK(open.op(output_of(open)).role() == Role::opaque);
  const Tensors inputs{Tensor::from_reals(DType::f32, {2}, {1, -2})};
  CHECK(evaluate(bind_shapes(open, {{"x", {2}}}), inputs).at(0).reals() == Reals{3, -6});
}

TEST_CASE("a user's op goes before the built-in import of its name") {
  const Graph graph = read_with_user_ops(OnnxBuilder().input("x", {2}).node("Relu", {"x"}, {"y"}));
  CHECK(graph.op(output_of(graph)).name() == OwnRelu::id);
}

TEST_CASE("a node that does not fit the user's op is refused with the cause") {
  const auto prepared = [](const OnnxBuilder& model) { require_known_ops(bind_shapes(read_with_user_ops(model), {})); };
  CHECK_THROWS_WITH(prepared(gain_of({{"volume", 1}})), Mentions("Gain 'y_node'") && Mentions("'volume'"));
  CHECK_THROWS_WITH(prepared(gain_of({{"gain", 2}})), Mentions("'gain' has the wrong type"));
  CHECK_THROWS_WITH(prepared(gain_of({{"mode", "odd"}})), Mentions("plain, fancy"));
  CHECK_THROWS_WITH(prepared(gain_of({}, {2}, {"x", "", "x"})), Mentions("input 1 is left out"));
}

}  // namespace
}  // namespace quantiler::test
