#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/tools/driver/compile.h>
#include <quantiler/tools/driver/optimize.h>
#include <quantiler/tools/driver/runner.h>

#include <algorithm>
#include <cmath>

#include "support/catch.h"
#include "support/onnx_builder.h"
#include "support/random.h"

namespace quantiler::test {
namespace {

/// a * sin(b), where b is a unless there is a second operand.
struct Wave : OpDef<Wave> {
  static constexpr std::string_view id = "com.example.Wave";

  Role role() const override { return Role::elementwise; }
  Type type(const Operands& operands) const override { return operands[0]; }
  Tensor evaluate(const Evaluation& call) const override {
    Tensor result = call.blank_result();
    for (int64_t i = 0; i < result.size(); ++i)
      result.set_real(i, call[0].real(i) * std::sin(call.inputs.back().real(i)));
    return result;
  }
};

driver::Model loaded(const OnnxBuilder& model) {
  OpRegistry registry = OpRegistry::builtin();
  registry.add(Wave());
  const std::string bytes = model.bytes();
  return driver::Model::from_bytes(std::as_bytes(std::span(bytes)), "wave.onnx", registry);
}

driver::Model wave_of(const Names& inputs) {
  OnnxBuilder model;
  for (const std::string& name : inputs) model.input(name, {Dim::symbol("N"), 64});
  return loaded(model.import("com.example", 1).node("com.example.Wave", inputs, {"y"}).output("y"));
}

/// Checks the program against the op's meaning on its calibration sample.
driver::Compiled compile_waves(const driver::Model& model) {
  driver::NamedTensors samples;
  Tensors inputs;
  for (const Port& input : model.graph().inputs()) {
    inputs.push_back(random_tensor(DType::f32, {1, 64}, inputs.size()));
    samples[input.name] = inputs.back();
  }
  driver::Compiled compiled = driver::compile(model, {.calibration = driver::Data::from_tensors(samples)});
  const Tensor expected = evaluate_op(Wave(), inputs);
  const Tensor found = driver::Runner(compiled.program).run(inputs).at(0);
  double error = 0;
  for (int64_t i = 0; i < expected.size(); ++i) error = std::max(error, std::abs(found.real(i) - expected.real(i)));
  CHECK(error < 0.05);
  return compiled;
}

TEST_CASE("a user's function of one tensor becomes a table, in a program that loads with no registry") {
  const driver::Compiled compiled = compile_waves(wave_of({"a"}));
  CHECK(compiled.report.float_ops.empty());
  const Graph graph = driver::Program::from_bytes(compiled.program.to_bytes()).graph();
  CHECK(std::ranges::count(graph.values(), "table", [&](Value value) { return graph.op(value).name(); }) == 1);
}

TEST_CASE("any other op of a user is reported as left in float, until a rule expands it") {
  const driver::Model model = wave_of({"a", "b"});
  const driver::Compiled island = compile_waves(model);
  REQUIRE(island.report.float_ops.size() == 1);
  CHECK_THROWS_WITH(island.program.to_bytes(), Mentions("com.example.Wave") && Mentions("built-in ops"));

  const Rule expand{
      .name = "expand-wave", .pattern = "com.example.Wave(a, b)", .rewrite = [](const Match& m) -> Rewrite {
        return m.add(Binary(BinaryKind::mul), {m["a"], m.add(Unary(UnaryKind::sin), {m["b"]})});
      }};
  const driver::Model expanded = driver::optimize(model, {.passes = {clean_up_pass({expand})}}).model;
  CHECK(compile_waves(expanded).report.float_ops.empty());
}

}  // namespace
}  // namespace quantiler::test
