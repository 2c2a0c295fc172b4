#include <quantiler/ir/formats/onnx/wire.h>
#include <quantiler/tools/driver/compile.h>
#include <quantiler/tools/driver/internal/engines.h>
#include <quantiler/tools/driver/runner.h>
#include <quantiler/tools/driver/verify.h>

#include <algorithm>

#include "saved_data.h"
#include "support/catch.h"
#include "support/onnx_builder.h"
#include "support/random.h"

namespace quantiler::test {
namespace {

using driver::Data;
using driver::EngineKind;
using driver::Model;

driver::Compiled compiled_digits(driver::CompileOptions options = {}) {
  options.calibration = Data::open(digits("calibration.npz"));
  return driver::compile(Model::load(digits("digits.onnx")), options);
}

TEST_CASE("the example compiles to integers and keeps its accuracy") {
  const auto [program, compiled] = compiled_digits();
  CHECK(compiled.float_ops.empty());
  CHECK(compiled.cost.macs == 64 * 9 * 16 + 16 * 9 * 16 + 16 * 16 * 32 + 512 * 10);

  const Data test = Data::open(digits("test.npz"));
  const driver::VerifyReport report = driver::verify(Model::load(digits("digits.onnx")), program, {test, test});
  CHECK(report.samples == 400);
  CHECK(report.top1->source == Approx(0.9825));  // As train.py measures it with NumPy.
  CHECK(report.top1->program >= report.top1->source - 0.01);
  CHECK(report.outputs.at(0).sqnr_db > 30);
  for (const char* name : {"stem_relu", "pool", "depthwise_relu", "pointwise_relu", "logits"}) {
    CHECK(std::ranges::count(report.layers, name, &driver::TensorError::name) == 1);
  }
  // The softmax inherits much error and adds almost none, and a max pool adds none at all.
  REQUIRE(!report.ranking.empty());
  CHECK(report.ranking.back() == "probabilities");
  CHECK(std::ranges::count(report.ranking, "pool") == 0);
  CHECK(report.layers.back().added_sqnr_db > report.layers.back().sqnr_db + 20);
  for (const driver::TensorError& layer : report.layers) {
    CAPTURE(layer.name);
    CHECK(layer.sqnr_db > 25);
    CHECK(layer.max_error > 0);
  }
}

TEST_CASE("neither the engine nor the budget changes a bit") {
  const Tensors image{random_tensor(DType::f32, {1, 1, 8, 8})};
  const Tensors wanted = driver::Runner(compiled_digits().program, {EngineKind::reference}).run(image);
  const auto [program, report] = compiled_digits({.target = "npu", .scratchpad_bytes = 2048});
  CHECK(report.cost.scratchpad_peak_bytes <= 2048);
  for (const EngineKind kind : {EngineKind::cpu, EngineKind::sim, EngineKind::reference}) {
    driver::Runner runner(program, {kind});
    const Tensors first = runner.run(image);
    CHECK(runner.run(Tensors{Tensor(DType::f32, {1, 1, 8, 8})}) != wanted);
    CHECK(first == wanted);
    CHECK_THROWS_WITH(runner.run(Tensors{counting({8, 8})}), Mentions("image"));
  }
}

TEST_CASE("a program does not carry the notes on its model's nodes") {
  std::string node;
  onnx::append_field(node, onnx::NodeField::input, "x");
  onnx::append_field(node, onnx::NodeField::output, "y");
  onnx::append_field(node, onnx::NodeField::op_type, "Neg");
  onnx::append_field(node, onnx::NodeField::doc_string, "File /home/someone/net.py");
  const std::string file =
      OnnxBuilder().input("x", {2}, DType::i32).part(onnx::GraphField::node, node).output("y").bytes();
  const driver::Model model = driver::Model::from_bytes(std::as_bytes(std::span(file)));
  const auto has_note = [](const std::vector<std::byte>& bytes) {
    return !std::ranges::search(bytes, std::as_bytes(std::span(std::string_view("someone")))).empty();
  };
  CHECK(has_note(model.to_bytes()));
  CHECK_FALSE(has_note(driver::compile(model).program.to_bytes()));
}

TEST_CASE("instruction sets go by their documented names") {
  CHECK(driver::cpu_options({.isa = "avx512-vnni"}).isa == Isa::avx512_vnni);
  CHECK(driver::cpu_options({.isa = "avx2"}).isa == Isa::avx2);
  CHECK_THROWS_WITH(driver::cpu_options({.isa = "sse"}), Mentions("'portable'"));
}

TEST_CASE("progress is reported, and can cancel") {
  int64_t last = 0;
  const auto stop_at_ten = [&](const driver::Progress& progress) {
    if (progress.stage == "calibrating") CHECK(progress.total == 100);
    last = progress.done;
    return progress.done < 10;
  };
  CHECK_THROWS_AS(compiled_digits({.progress = stop_at_ten}), driver::Cancelled);
  CHECK(last == 10);
}

TEST_CASE("labels must be one class number for each sample") {
  const driver::Program program = compiled_digits().program;
  const auto verify_with = [&](const Tensor& labels) {
    return driver::verify(
        Model::load(digits("digits.onnx")), program,
        {Data::from_tensors({{"image", counting({2, 1, 8, 8})}}), Data::from_tensors({{"y", labels}})});
  };
  CHECK(verify_with(counting({2, 1})).top1.has_value());
  CHECK_THROWS_WITH(verify_with(counting({3})), Mentions("3 labels for 2 rows"));
  CHECK_THROWS_WITH(verify_with(counting({2}, 9)), Mentions("label 10") && Mentions("0 to 9"));
}

}  // namespace
}  // namespace quantiler::test
