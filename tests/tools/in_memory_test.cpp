// The library without files: bytes, batches and outputs in memory.
#include <quantiler/ir/structural/hash.h>
#include <quantiler/tools/driver/compile.h>
#include <quantiler/tools/driver/edits.h>
#include <quantiler/tools/driver/export.h>
#include <quantiler/tools/driver/run.h>
#include <quantiler/tools/driver/verify.h>

#include "saved_data.h"
#include "support/catch.h"
#include "support/graphs.h"
#include "support/temp_dir.h"

namespace quantiler::test {
namespace {

using driver::Data;
using driver::Model;
using driver::ModelFormat;
using driver::NamedTensors;

std::span<const std::byte> bytes_in(std::string_view text) { return std::as_bytes(std::span(text)); }

driver::Program compiled_digits(const Model& model, const driver::AccuracyOptions& accuracy = {}) {
  return driver::compile(model, {.calibration = Data::open(digits("calibration.npz")), .accuracy = accuracy}).program;
}

Model doubling_model() { return Model::from_graph(parse("graph(%x: f32[1,2]) { %y = add %x, %x\n return %y }")); }

}  // namespace

TEST_CASE("a model goes to bytes and back in each format, which its content tells") {
  const Model model = Model::load(digits("digits.onnx"));
  std::vector<std::byte> bytes = model.to_bytes(GENERATE(ModelFormat::onnx, ModelFormat::qir, ModelFormat::json));
  const Model copy = Model::from_bytes(bytes);
  std::ranges::fill(bytes, std::byte{0});
  CHECK(structural_hash(copy.graph()) == structural_hash(model.graph()));
}

TEST_CASE("bytes may be TFLite, or text as an editor saves it") {
  const driver::Program program =
      compiled_digits(Model::load(digits("digits.onnx")), {.arithmetic = driver::Arithmetic::tflite});
  const auto file = driver::export_program(program, "digits.tflite").files.at(0).bytes;
  CHECK(Model::from_bytes(std::as_bytes(std::span(file))).graph().inputs().size() == 1);
  CHECK(Model::from_bytes(bytes_in("\xEF\xBB\xBF\r\n# mine\ngraph(%x: f32[1]) { return %x }")).graph().size() == 1);

  CHECK_THROWS_WITH(Model::from_bytes({}), Mentions("<model>: the file is empty"));
  CHECK_THROWS_WITH(Model::from_bytes(bytes_in("PK\x03\x04.."), "mine"), Mentions("mine: this is not an ONNX model"));
  CHECK_THROWS_WITH(Model::from_bytes(program.to_bytes()), Mentions("is a compiled program"));
}

TEST_CASE("a model's edits survive its bytes") {
  const Model model =
      driver::load_edited(read_file(digits("digits.onnx")).bytes, {.sensor = driver::SensorInput{.scale = {1.0 / 16}}});
  const Data data = Data::from_tensor(counting({3, 1, 8, 8}, 0, DType::u8));
  CHECK(
      (driver::compile(Model::from_bytes(model.to_bytes(ModelFormat::qir)), {.calibration = data}).program.to_bytes() ==
       driver::compile(model, {.calibration = data}).program.to_bytes()));
}

TEST_CASE("a program's bytes are its file, and its outputs in memory are those of a run to a file") {
  const TempDir folder;
  const driver::Program program = compiled_digits(Model::load(digits("digits.onnx")));
  program.save(folder / "p.qtp");
  std::vector<std::byte> bytes = program.to_bytes();
  CHECK(std::ranges::equal(bytes, read_file(folder / "p.qtp").bytes));
  const driver::Program copy = driver::Program::from_bytes(bytes);
  bytes[bytes.size() / 2] ^= std::byte{1};
  CHECK_THROWS_WITH(driver::Program::from_bytes(bytes), Mentions("<program>: its checksum is wrong"));

  const driver::RunOptions options{.input = Data::open(digits("calibration.npz"))};
  driver::run(program, folder / "out.npz", options);
  const auto kind = GENERATE(driver::EngineKind::cpu, driver::EngineKind::sim, driver::EngineKind::reference);
  const driver::RunResult result = driver::run(copy, options, {.kind = kind});
  CHECK(result.report.runs == 100);
  CHECK(result.outputs.at("probabilities") == load_npz(folder / "out.npz", "probabilities"));
}

TEST_CASE("a target and overrides may be JSON text") {
  const std::string overrides = R"( {"version": 1, "tensors": {"x": {"range": [-100, 100]}}})";
  const driver::CompileOptions options{.target = driver::target_json("npu"),
                                       .accuracy = {.overrides = overrides, .integer_inputs = DType::i8}};
  const driver::Program program = driver::compile(doubling_model(), options).program;
  CHECK(program.target() == "npu");
  CHECK(program.inputs().at(0).affine.value().scale() == Approx(200.0 / 255).epsilon(0.01));
}

TEST_CASE("outputs in memory are concatenated, and a lone run keeps its shape") {
  const Model scalar = Model::from_graph(parse("graph(%x: f32[]) { return %x }"));
  CHECK(driver::run(scalar, {.input = Data::from_tensor(counting({}))}).outputs.at("x") == counting({}));
  CHECK(driver::run(scalar, {.input = Data::from_tensor(counting({3}))}).outputs.at("x") == counting({3}));
  const Model constant = Model::from_graph(parse("graph() { %c = constant f32[2] [0, 1]\n return %c }"));
  CHECK(driver::run(constant, {.runs = 2}).outputs.at("c").reals() == std::vector<double>{0, 1, 0, 1});
  CHECK_THROWS_WITH(driver::run(constant, {.runs = INT64_MAX}), Mentions("running to a file would work"));
}

TEST_CASE("batches are made once each, in order, and only as they are used") {
  std::vector<int64_t> made;
  const Data data = Data::from_batches(4, [&](int64_t index) {
    made.push_back(index);
    return NamedTensors{{index % 2 == 0 ? "x" : "", counting({index, 2}, static_cast<double>(index * (index - 1)))}};
  });
  CHECK(made.empty());
  const driver::Compiled compiled = driver::compile(doubling_model(), {.calibration = data});
  CHECK(made == std::vector<int64_t>{0, 1, 2, 3});
  const Data whole = Data::from_tensor(counting({6, 2}));
  CHECK((compiled.program.to_bytes() == driver::compile(doubling_model(), {.calibration = whole}).program.to_bytes()));

  made.clear();
  CHECK(driver::run(compiled.program, {.input = data}).outputs ==
        driver::run(compiled.program, {.input = whole}).outputs);
  CHECK(driver::verify(doubling_model(), compiled.program, {.input = data}).samples == 6);
  CHECK(made == std::vector<int64_t>{0, 1, 2, 3, 0, 1, 2, 3});
}

TEST_CASE("an error in a batch gives its number") {
  const auto calibrate_with = [](const NamedTensors& last) {
    const auto batch = [&](int64_t index) { return index == 3 ? last : NamedTensors{{"x", counting({2, 2})}}; };
    driver::calibrate(doubling_model(), Data::from_batches(4, batch));
  };
  CHECK_THROWS_WITH(calibrate_with({{"x", counting({2, 3})}}), Mentions("batch 3: 'x' has the shape"));
  CHECK_THROWS_WITH(calibrate_with({{"z", counting({2, 2})}}), Mentions("batch 3: has no array 'x'"));
  CHECK_THROWS_WITH(calibrate_with({{"x", counting({1, 2}, NAN)}}), Mentions("batch 3: sample 6"));
  CHECK_THROWS_WITH(calibrate_with({{"x", Tensor()}}), Mentions("batch 3: 'x' is a tensor that holds nothing"));
  CHECK_THROWS_WITH(Data::from_batches(0, {}), Mentions("no samples"));
  const Data hollow = Data::from_batches(2, [](int64_t) { return NamedTensors{{"x", counting({0, 2})}}; });
  CHECK_THROWS_WITH(driver::calibrate(doubling_model(), hollow), Mentions("holds no samples"));
}

TEST_CASE("labels are counted against batches once those have all come") {
  const Data data = Data::from_batches(3, [](int64_t) { return NamedTensors{{"x", counting({1, 2})}}; });
  const driver::Program program = driver::compile(doubling_model(), {.calibration = data}).program;
  const auto top1 = [&](const Ints& labels) {
    const Data given = Data::from_tensor(Tensor::from_integers(DType::i64, {std::ssize(labels)}, labels));
    return driver::verify(doubling_model(), program, {.input = data, .labels = given}).top1.value().program;
  };
  CHECK(top1({1, 0, 1}) == Approx(2.0 / 3));
  CHECK_THROWS_WITH(top1({1, 0}), Mentions("2 labels for 3 rows"));
  CHECK_THROWS_WITH(top1({1, 0, 1, 1}), Mentions("4 labels for 3 rows"));
}

}  // namespace quantiler::test
