// Adds an op, and compiles an ONNX model that uses it to an integer-only program. Usage: add_op snake.onnx
#include <quantiler/ir/evaluate.h>
#include <quantiler/tools/driver/compile.h>
#include <quantiler/tools/driver/runner.h>

#include <cmath>
#include <cstdio>

namespace {

using namespace quantiler;

/// x + sin(alpha * x)^2 / alpha
struct Snake : OpDef<Snake> {
  static constexpr std::string_view id = "com.example.Snake";
  double alpha = 1;

  void fields(Fields& field) override { field("alpha", alpha); }
  Role role() const override { return Role::elementwise; }
  OpRef before_transpose(const Ints& /*perm*/) const override { return clone(); }

  Type type(const Operands& operands) const override {
    operands.expect(1);
    if (!is_float(operands[0].dtype())) fail("the operand is {}; a float would work", to_string(operands[0]));
    if (alpha == 0) fail("alpha must not be 0");
    return operands[0];
  }

  Tensor evaluate(const Evaluation& call) const override {
    Tensor result = call.blank_result();
    for (int64_t i = 0; i < result.size(); ++i) {
      const double x = call[0].real(i);
      result.set_real(i, x + std::pow(std::sin(alpha * x), 2) / alpha);
    }
    return result;
  }
};

/// Stands in for real data: `count` samples of the model's input, a tone of 32 steps.
Tensor tones(int64_t count) {
  Tensor samples(DType::f32, {count, 1, 32});
  for (int64_t i = 0; i < samples.size(); ++i) samples.set_real(i, std::sin(0.37 * static_cast<double>(i)));
  return samples;
}

void show(const driver::Model& model, const driver::Compiled& compiled) {
  fmt::print("{} ops stay in float\n", compiled.report.float_ops.size());
  for (const driver::ProvedNode& proof : compiled.report.proofs) {
    fmt::print("{} '{}': {}\n", proof.op, proof.node, proof.status);
  }
  const Tensors inputs{tones(1)};
  const Tensor expected = evaluate(model.graph(), inputs).at(0);
  const Tensor found = driver::Runner(compiled.program).run(inputs).at(0);
  double error = 0;
  for (int64_t i = 0; i < found.size(); ++i) error = std::max(error, std::abs(found.real(i) - expected.real(i)));
  fmt::print("largest error: {:.2f}\n", error);
}

void compile_snake(const char* path) {
  OpRegistry registry = OpRegistry::builtin();
  registry.add(Snake());
  const driver::Model model = driver::Model::load(path, registry);
  const driver::Data samples = driver::Data::from_tensors({{"audio", tones(20)}});
  show(model, driver::compile(model, {.calibration = samples, .target = "npu"}));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) fail("usage: add_op snake.onnx");
  compile_snake(argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
