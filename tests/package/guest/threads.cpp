// Uses the library from several threads at once, for ThreadSanitizer to watch.
// Usage: threads FOLDER_OF_THE_DIGITS_EXAMPLE [--share-a-runner]. The flag breaks the rules, and must be reported.
#include <quantiler/ir/error.h>
#include <quantiler/ir/formats/text.h>
#include <quantiler/tools/driver/compile.h>
#include <quantiler/tools/driver/run.h>
#include <quantiler/tools/driver/verify.h>

#include <algorithm>
#include <cstdio>
#include <future>
#include <random>

#include "plain_tbb.h"

namespace {

using namespace quantiler;
using driver::EngineKind;

constexpr int callers = 3;

/// It has a draw, and a convolution that is large enough for the `cpu` engine to share among threads.
constexpr std::string_view wide_graph = R"(graph(%x: f32[1,16,16,16]) {
  %W = constant f32[32,16,3,3] 0.01
  %c = conv %x, %W, pads=[1,1,1,1]
  %r = relu %c
  %ratio = constant f32[] 0.25
  %d = dropout %r, %ratio
  %y = get %d, index=0
  return %y
})";

/// Calls `work(0)`, `work(1)`... each on a thread of its own, and demands the same result from all.
template <typename Work>
auto agreed(std::string_view what, int count, const Work& work) {
  std::vector<std::future<decltype(work(0))>> futures;
  futures.reserve(count);
  for (int i = 0; i < count; ++i) futures.push_back(std::async(std::launch::async, work, i));
  auto first = futures[0].get();
  for (int i = 1; i < count; ++i) {
    if (futures[i].get() != first) fail("{}: thread {} has another result than thread 0", what, i);
  }
  return first;
}

Tensor noise(const Shape& shape) {
  Tensor tensor(DType::f32, shape);
  std::mt19937 generator(1);
  std::uniform_real_distribution<float> unit;
  std::ranges::generate(tensor.mutable_data<float>(), [&] { return unit(generator); });
  return tensor;
}

/// Two threads for each engine.
void run_at_once(const driver::Program& program, const Tensors& inputs) {
  constexpr std::array kinds{EngineKind::cpu, EngineKind::sim, EngineKind::reference};
  agreed("run", 2 * kinds.size(), [&](int thread) {
    driver::Runner runner(program, {.kind = kinds[thread % kinds.size()], .threads = callers});
    runner.run(inputs);
    return runner.run(inputs).at(0).reals();
  });
}

/// All threads share the model, the data and then the program.
driver::Program compile_at_once(const driver::Model& model, const driver::Data& data) {
  const driver::CompileOptions options{.calibration = data, .target = "npu"};
  const auto bytes =
      agreed("compile", callers, [&](int) { return driver::compile(model, options).program.to_bytes(); });
  return driver::Program::from_bytes(bytes);
}

void use_digits(const std::filesystem::path& folder) {
  const driver::Model model = driver::Model::load(folder / "digits.onnx");
  const driver::Data data = driver::Data::open(folder / "calibration.npz");
  const driver::Program program = compile_at_once(model, data);
  run_at_once(program, {noise(program.inputs().at(0).shape)});
  agreed("verify", 2, [&](int) { return to_json(driver::verify(model, program, {.input = data})); });
  agreed("run on a data set", callers, [&](int) {
    return driver::run(program, {.input = data}, {.threads = callers}).outputs.begin()->second.reals();
  });
}

void use_wide_graph(bool share_a_runner) {
  const Tensors inputs{noise({1, 16, 16, 16})};
  const driver::Model model = driver::Model::from_graph(parse_text(wide_graph));
  const driver::Program program = compile_at_once(model, driver::Data::from_tensor(inputs[0]));
  if (share_a_runner) {
    driver::Runner runner(program, {.threads = 1});
    agreed("a shared runner", callers, [&](int) { return runner.run(inputs).size(); });
  } else {
    run_at_once(program, inputs);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) return 2;
  use_wide_graph(argc > 2);
  use_digits(argv[1]);
  if (tbb::loop_threads == 0 || tbb::enqueued_threads == 0) fail("the library did not start threads of its own");
  std::printf("the library started %d threads for loops and %d for layers\n", tbb::loop_threads.load(),
              tbb::enqueued_threads.load());
  return 0;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
