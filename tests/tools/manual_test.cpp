// The C++ snippets of the manual's topic pages. tests/docs checks that the pages quote them.
#include <quantiler/ir/formats/text.h>
#include <quantiler/tools/driver/edits.h>
#include <quantiler/tools/driver/generate.h>
#include <quantiler/tools/driver/html.h>
#include <quantiler/tools/driver/runner.h>

#include <cmath>

#include "shell.h"

namespace quantiler::test {
namespace {

TEST_CASE("the snippet of reports.md") {
  const driver::Model model = driver::Model::load(digits("digits.onnx"));
  const driver::Data data = driver::Data::open(digits("calibration.npz"));
  const auto [program, report] = driver::compile(model, {.calibration = data, .histograms = true});
  const std::string compiled = driver::to_html(program, report);
  const std::string verified =
      driver::to_html(program, driver::verify(model, program, {.input = data, .histograms = true}));
  CHECK(!report.histograms.empty());
  CHECK((compiled.find("stem_relu") != std::string::npos && verified != compiled));
}

TEST_CASE("the snippet of generators.md") {
  const std::string config_text = R"({"tensors": {"x": {"generator": "BOUNDARY", "data_type": "INT8", "shape": [2],
    "input_type": "VARIABLE", "op": "ADD", "input_pos": 0}}})";
  const Tensor x = driver::generate_tensor(config_text, "x", {.dialect = "2026"});
  CHECK(x.integers() == Ints{-128, 127});
}

TEST_CASE("the snippet of inputs.md") {
  const fs::path path = digits("digits.onnx");
  const driver::CompileOptions options{
      .calibration = driver::Data::from_tensor(Tensor::from_integers(DType::u8, {1, 1, 8, 8}, Ints(64, 9)))};
  const driver::Edits edits{.outputs = {"logits"}, .sensor = driver::SensorInput{.scale = {0.0625}}};
  const driver::Compiled compiled = driver::compile(driver::load_edited(path, edits), options);
  CHECK(compiled.program.inputs().at(0).dtype == DType::u8);
  CHECK(compiled.program.outputs().at(0).name == "logits");
}

TEST_CASE("the snippet of streaming.md") {
  const driver::Model source = driver::Model::from_graph(parse_text(R"(graph(%x: f32[1], %before: f32[1]) {
    %half = constant f32[] 0.5
    %sum = add %x, %before
    %average = mul %sum, %half
    return %average
  })"));
  const driver::CompileOptions options{.calibration =
                                           driver::Data::from_tensor(Tensor::from_reals(DType::f32, {3}, {1, 1, 1}))};
  const Tensors frames(2, Tensor::from_reals(DType::f32, {1}, {1}));
  Tensors averages;
  const driver::Model model = driver::edited(source, {.state = {{"average", "before"}}});
  driver::Runner runner(driver::compile(model, options).program);
  for (const Tensor& frame : frames) averages.push_back(runner.run({&frame, 1})[0]);
  runner.reset();
  CHECK(std::abs(averages[1].real(0) - 0.75) < 0.01);
  CHECK(runner.run({frames.data(), 1})[0] == averages[0]);
}

}  // namespace
}  // namespace quantiler::test
