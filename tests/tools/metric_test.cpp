#include <quantiler/tools/driver/html.h>
#include <quantiler/tools/driver/optimize.h>
#include <quantiler/tools/driver/run.h>

#include <thread>

#include "support/catch.h"
#include "support/graphs.h"
#include "support/random.h"

namespace quantiler::test {
namespace {

using driver::Data;
using driver::Model;
using driver::NamedTensors;

/// Two heads that share nothing, so a metric of one has no use for widening the other.
struct TwoHeads {
  Model model = Model::from_graph(parse(R"(graph(%a: f32[1,2], %b: f32[1,2]) {
    %v = constant f32[2,2] [1, -0.5, 0.25, 0.75]
    %w = constant f32[2,2] [0.5, 1, -1, 0.25]
    %a_hidden = matmul %a, %v
    %a_out = tanh %a_hidden
    %b_hidden = matmul %b, %w
    %b_out = tanh %b_hidden
    return %a_out, %b_out })"));
  Data data = random_data(64);

  static Data random_data(int64_t rows) {
    return Data::from_tensors(
        {{"a", random_tensor(DType::f32, {rows, 2})}, {"b", random_tensor(DType::f32, {rows, 2})}});
  }

  /// Minus the mean error of one output.
  driver::Metric closeness(const std::string& output, const Data& on) const {
    const Tensor wanted = driver::run(model, {.input = on}).outputs.at(output);
    return [output, wanted, caller = std::this_thread::get_id()](const NamedTensors& outputs) {
      const Tensor& got = outputs.at(output);
      if (got.shape() != wanted.shape() || std::this_thread::get_id() != caller) throw std::logic_error("a bad call");
      double error = 0;
      for (int64_t i = 0; i < got.size(); ++i) error += std::abs(got.real(i) - wanted.real(i));
      return -error / static_cast<double>(got.size());
    };
  }

  driver::Compiled compiled_for(const driver::MetricTarget& target) const {
    return driver::compile(model, {.calibration = data, .accuracy = {.target_metric = target}});
  }
};

}  // namespace

TEST_CASE("verify takes a metric of the source and of the program, in real numbers") {
  const TwoHeads heads;
  const driver::Metric metric = heads.closeness("b_out", heads.data);
  const driver::Program program = driver::compile(heads.model, {.calibration = heads.data}).program;
  const driver::VerifyReport report = driver::verify(heads.model, program, {.input = heads.data, .metric = metric});
  CHECK(report.metric.value().source == 0);
  CHECK(report.metric.value().program < 0);
  CHECK(report.metric.value().program == metric(driver::run(program, {.input = heads.data}).outputs));
  CHECK_THAT(to_json(report), Mentions("\"metric\": {"));
  CHECK_THAT(to_html(program, report), Mentions("\"metric\":{\"source\":"));

  const driver::Program coded =
      driver::compile(heads.model, {.calibration = heads.data, .accuracy = {.integer_outputs = DType::u8}}).program;
  CHECK(driver::verify(heads.model, coded, {.input = heads.data, .metric = metric}).metric.value().program > -0.05);
}

TEST_CASE("a metric gets the codes of a quantized model as what they stand for") {
  const Model model = Model::from_graph(parse("graph(%x: i8[1]{scale=0.5, zero_point=1}) { return %x }"));
  const driver::VerifyOptions options{.input = Data::from_tensor(Tensor::from_integers(DType::i8, {2}, {0, 8})),
                                      .metric = [](const NamedTensors& outputs) { return outputs.at("x").real(1); }};
  CHECK(driver::verify(model, driver::compile(model).program, options).metric.value().program == 3.5);
}

TEST_CASE("a search widens only what the metric cares about") {
  const TwoHeads heads;
  const std::string head = GENERATE("a", "b");
  const driver::Metric metric = heads.closeness(head + "_out", heads.data);
  const double initial = heads.compiled_for({metric, -1}).report.precision.value().metric.value().program;

  const auto [program, report] = heads.compiled_for({metric, initial / 2});
  const driver::PrecisionReport& precision = report.precision.value();
  CHECK(precision.is_met());
  CHECK(precision.metric.value().initial == initial);
  CHECK(precision.metric.value().program == metric(driver::run(program, {.input = heads.data}).outputs));
  REQUIRE_FALSE(precision.widened.empty());
  for (const driver::WidenedTensor& tensor : precision.widened) CHECK(tensor.name.starts_with(head));
  CHECK_THAT(to_json(report), Mentions("\"initial\":"));
  CHECK_FALSE(heads.compiled_for({metric, 1}).report.precision.value().is_met());
}

TEST_CASE("a search may measure on data of its own, with statistics in place of calibration data") {
  const TwoHeads heads;
  const Data held_out = TwoHeads::random_data(300);
  const driver::MetricTarget target{heads.closeness("a_out", held_out), 0, held_out};
  const driver::Compiled compiled = driver::compile(
      heads.model, {.statistics = driver::calibrate(heads.model, heads.data), .accuracy = {.target_metric = target}});
  CHECK(compiled.report.precision.value().samples == 300);
  CHECK((compiled.program.to_bytes() == heads.compiled_for(target).program.to_bytes()));
}

TEST_CASE("a target metric that cannot steer is refused") {
  const TwoHeads heads;
  const driver::Metric metric = heads.closeness("a_out", heads.data);
  CHECK_THROWS_WITH(heads.compiled_for({{}, 1}), Mentions("no function"));
  CHECK_THROWS_WITH(heads.compiled_for({metric, NAN}), Mentions("finite"));
  CHECK_THROWS_WITH(heads.compiled_for({[](const NamedTensors&) { return NAN; }, 1}), Mentions("gave NaN"));
  const driver::MetricTarget target{metric, 0};
  CHECK_THROWS_WITH(driver::compile(heads.model, {.accuracy = {.target_metric = target}}), Mentions("needs samples"));
  CHECK_THROWS_WITH(driver::compile(heads.model, {.accuracy = {.target_sqnr_db = 1, .target_metric = target}}),
                    Mentions("choose one"));
}

TEST_CASE("the pass quantize follows the accuracy options") {
  const TwoHeads heads;
  const auto error_with = [&](const driver::AccuracyOptions& accuracy) {
    const driver::OptimizeOptions options{
        .passes = select_passes({"quantize"}), .calibration = heads.data, .accuracy = accuracy};
    const Model quantized = driver::optimize(heads.model, options).model;
    return -heads.closeness("a_out", heads.data)(driver::run(quantized, {.input = heads.data}).outputs);
  };
  const double plain = error_with({});
  CHECK(error_with({.activations = DType::i16}) < plain);
  CHECK(error_with({.target_sqnr_db = 60}) < plain / 4);
  CHECK_THROWS_WITH(driver::optimize(heads.model, {.accuracy = {.equalize = false}}), Mentions("only the pass"));
  CHECK_THROWS_WITH(driver::optimize(heads.model, {.calibration = heads.data}), Mentions("only the pass"));
}

}  // namespace quantiler::test
