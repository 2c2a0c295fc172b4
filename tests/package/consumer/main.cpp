// Compiles the digit classifier, verifies it, and runs it once. Usage: consumer FOLDER_OF_THE_EXAMPLE
#include <quantiler/ir/error.h>
#include <quantiler/tools/driver/compile.h>
#include <quantiler/tools/driver/runner.h>
#include <quantiler/tools/driver/verify.h>

#include <cmath>
#include <cstdio>
#include <numeric>

int main(int argc, char** argv) try {
  namespace driver = quantiler::driver;
  if (argc != 2) return 2;
  const std::filesystem::path folder = argv[1];
  const driver::Model model = driver::Model::load(folder / "digits.onnx");
  const driver::Data calibration = driver::Data::open(folder / "calibration.npz");
  const auto [program, report] = driver::compile(model, {.calibration = calibration, .target = "npu"});

  const driver::Data test = driver::Data::open(folder / "test.npz");
  const double sqnr_db = driver::verify(model, program, {.input = test}).outputs.at(0).sqnr_db;

  const driver::TensorSpec input = program.inputs().at(0);
  const quantiler::Tensors blank{quantiler::Tensor(input.dtype, input.shape)};
  const std::vector<double> probabilities = driver::Runner(program).run(blank).at(0).reals();
  const double total = std::accumulate(probabilities.begin(), probabilities.end(), 0.0);

  std::printf("%zu ops in float, %.1f dB, probabilities add up to %.3f\n", report.float_ops.size(), sqnr_db, total);
  return report.float_ops.empty() && sqnr_db > 30 && std::abs(total - 1) < 0.05 ? 0 : 1;
} catch (const quantiler::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
