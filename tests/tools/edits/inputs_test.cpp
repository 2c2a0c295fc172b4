#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/formats/text.h>
#include <quantiler/tools/driver/compile.h>
#include <quantiler/tools/driver/edits.h>
#include <quantiler/tools/driver/internal/sensor_input.h>
#include <quantiler/tools/driver/runner.h>
#include <quantiler/tools/driver/verify.h>

#include <cmath>

#include "../shell.h"

namespace quantiler::test {
namespace {

constexpr int64_t pixels = 20;

/// For f32[1,3,4,5].
Graph model_with(const std::string& layers) {
  std::string weights;
  for (int i = 0; i < 54; ++i) weights += fmt::format("{}{:.3f}", i == 0 ? "" : ", ", std::sin(i * i));
  return parse_text(
      fmt::format("graph(%x: f32[1,3,4,5]) {{\n%W = constant f32[2,3,3,3] [{}]\n{}\nreturn %y\n}}", weights, layers));
}

Tensor camera_bytes() {
  Tensor bytes(DType::u8, {1, 4, 5, 3});
  for (int64_t i = 0; i < bytes.size(); ++i) bytes.set_integer(i, i * i * 37 % 256);
  return bytes;
}

Tensor preprocessed(const driver::SensorInput& sensor) {
  const Tensor bytes = camera_bytes();
  Tensor x(DType::f32, {1, 3, 4, 5});
  for (int64_t i = 0; i < x.size(); ++i) {
    const int64_t c = i / pixels;
    x.set_real(i, (bytes.real(i % pixels * 3 + sensor.order[c]) - sensor.mean[c]) * sensor.scale[c]);
  }
  return x;
}

/// As a share of the largest wanted value.
double error_of(const Tensor& got, const Tensor& wanted) {
  REQUIRE(got.shape() == wanted.shape());
  double error = 0;
  double largest = 0;
  for (int64_t i = 0; i < got.size(); ++i) {
    error = std::max(error, std::abs(got.real(i) - wanted.real(i)));
    largest = std::max(largest, std::abs(wanted.real(i)));
  }
  return error / largest;
}

}  // namespace

TEST_CASE("a program on a sensor's bytes computes the model on their preprocessed values, borders included") {
  const std::string layers =
      GENERATE(as<std::string>{}, "%y = conv %x, %W, pads=[1,1,1,1]", "%y = conv %x, %W",
               "%t = transpose %x, perm=[0,2,3,1]\n%D = constant f32[3,2] [1,2,-3,4,5,-6]\n%y = matmul %t, %D",
               "%r = relu %x\n%y = conv %r, %W, pads=[1,1,1,1]");
  const auto mean =
      GENERATE(std::vector{123.7, 60.3, 103.5}, std::vector{250.5, 250.5, 250.5}, std::vector{128.0, 128.0, 128.0});
  CAPTURE(layers, mean);
  const driver::SensorInput sensor{
      .mean = mean, .scale = {0.017, 0.02, 0.011}, .order = {1, 2, 0}, .interleaved = true};
  const driver::Model source = driver::Model::from_graph(model_with(layers));
  const driver::Model model = driver::edited(source, {.sensor = sensor});
  const Tensor wanted = evaluate(source.graph(), Tensors{preprocessed(sensor)})[0];
  const Tensors bytes{camera_bytes()};
  for (const auto way : {driver::Preprocessing::folded, driver::Preprocessing::written_out}) {
    CHECK(error_of(evaluate(driver::with_sensor_input(model.graph(), way), bytes)[0], wanted) < 1e-5);
  }

  const driver::Data data = driver::Data::from_tensors({{"x", bytes[0]}});
  const auto [program, report] = driver::compile(model, {.calibration = data});
  CHECK(report.float_ops.empty());
  CHECK(error_of(driver::Runner(program).run(bytes)[0], wanted) < 0.03);
  CHECK(driver::verify(source, program, {.input = data}).outputs[0].sqnr_db > 30);
}

TEST_CASE("folding leaves no arithmetic before the first layer") {
  const driver::Model model =
      driver::edited(driver::Model::from_graph(model_with("%y = conv %x, %W, pads=[1,1,1,1]")),
                     {.sensor = driver::SensorInput{.mean = {1, 2, 4}, .scale = {1, 2, 3}, .order = {2, 1, 0}}});
  const std::string text = print_text(driver::with_sensor_input(model.graph(), driver::Preprocessing::folded));
  for (const char* op : {"= mul", "= add", "= gather"}) CHECK(text.find(op) == std::string::npos);
}

TEST_CASE_METHOD(Shell, "a cut leaves later nodes, and the inputs that only they read, outside") {
  write_file_atomically(folder / "m.qir", R"(graph(%x: f32[1,4], %size: f32[1,4]) {
    %boxes = relu %x
    %y = pow %boxes, %size
    return %y
  })");
  save_npy(folder / "x.npy", counting({1, 4}, -1, DType::f32));
  succeeds("compile m.qir --cut-at boxes --calibrate x.npy --require-integer -o m.qtp");
  succeeds("run m.qtp --input x.npy -o y.npz");
  CHECK(error_of(load_npz(folder / "y.npz", "boxes"), Tensor::from_reals(DType::f32, {1, 4}, {0, 0, 1, 2})) < 0.01);
  succeeds("verify m.qir m.qtp --input x.npy --tolerance 0.02");

  const auto refuses = [&](const std::string& options, const std::string& cause) {
    const std::string message = fails("compile m.qir --calibrate x.npy -o m.qtp " + options);
    CAPTURE(message);
    CHECK(message.find(cause) != std::string::npos);
  };
  refuses("--cut-at boxs", "the nearest name is 'boxes'");
  refuses("--mean 3", "say which is the sensor's");
  refuses("--sensor x --mean 1,2,3", "does not have 3 channels");
  refuses("--sensor x --scale 0", "must be positive");
  refuses("--sensor x --channel-order 0,0,1,2", "each of 0 to 3 once");
  refuses("--sensor x --interleaved", "needs 3 axes");
  CHECK_THAT(fails("compile digits.onnx --scale 0.0625 -o m.qtp"), Mentions("--calibrate"));
}

}  // namespace quantiler::test
