// Whatever a callback does, at whichever of its calls, reaches the caller unchanged and leaves no file.
#include <quantiler/ir/error.h>
#include <quantiler/tools/driver/bench.h>
#include <quantiler/tools/driver/compile.h>
#include <quantiler/tools/driver/export.h>
#include <quantiler/tools/driver/optimize.h>
#include <quantiler/tools/driver/run.h>
#include <quantiler/tools/driver/verify.h>

#include <thread>

#include "saved_data.h"
#include "support/catch.h"
#include "support/graphs.h"
#include "support/temp_dir.h"

namespace quantiler::test {
namespace {

/// The hardest kind, since the library catches Errors of its own.
struct UsersError : Error {
  UsersError() : Error("mine") {}
};

/// Callbacks of each kind that count their calls together, and stop the work at a chosen one.
struct Tripwire {
  int64_t fatal_call = -1;
  bool cancels = false;  ///< Then only progress counts.
  int64_t calls = 0;
  std::thread::id caller = std::this_thread::get_id();

  bool pass() {
    if (std::this_thread::get_id() != caller) throw std::logic_error("called on another thread");
    if (calls++ != fatal_call) return true;
    if (cancels) return false;
    throw UsersError();
  }
  void touch() {
    if (!cancels) pass();
  }

  driver::ProgressCallback progress() {
    return [this](const driver::Progress&) { return pass(); };
  }
  RuleTrace trace() {
    return [this](const RuleEvent&) { touch(); };
  }
  driver::Metric metric() {
    return [this](const driver::NamedTensors&) {
      touch();
      return 0.0;
    };
  }
  driver::Data data() {
    return driver::Data::from_batches(2, [this](int64_t) {
      touch();
      return driver::NamedTensors{{"x", counting({1, 2})}};
    });
  }
};

template <typename Work>
void stop_at_every_call(const Work& work) {
  for (const bool cancels : {false, true}) {
    const TempDir folder;
    for (int64_t call = 0;; ++call) {
      CAPTURE(cancels, call);
      Tripwire wire{call, cancels};
      try {
        work(wire, folder.path());
        CHECK(wire.calls <= call);
        CHECK(call > 0);
        break;
      } catch (const UsersError& error) {
        REQUIRE(std::string(error.what()) == "mine");
      } catch (const driver::Cancelled&) {
        REQUIRE(cancels);
      }
      REQUIRE(wire.calls == call + 1);
      REQUIRE(std::filesystem::is_empty(folder.path()));
    }
  }
}

}  // namespace

TEST_CASE("each call of each callback can stop the work") {
  using driver::EngineKind;
  using Folder = const std::filesystem::path&;
  const driver::Model model = driver::Model::from_graph(parse(R"(graph(%x: f32[1,2]) {
    %w = constant f32[2,2] [1, -0.5, 0.25, 0.75]
    %hidden = matmul %x, %w
    %y = relu %hidden
    return %y })"));
  const driver::Data data = driver::Data::from_tensor(counting({2, 2}));
  const driver::Program program = driver::compile(model, {.calibration = data, .target = "mcu"}).program;

  stop_at_every_call([&](Tripwire& wire, Folder) {
    driver::compile(model, {.calibration = wire.data(),
                            .target = "npu",
                            .progress = wire.progress(),
                            .trace = wire.trace(),
                            .smallest_scratchpad = true});
  });
  stop_at_every_call([&](Tripwire& wire, Folder) {
    driver::compile(model, {.calibration = data, .target = "mcu", .progress = wire.progress(), .ram_bytes = 1 << 16});
  });
  stop_at_every_call([&](Tripwire& wire, Folder) {
    driver::compile(model, {.calibration = data,
                            .progress = wire.progress(),
                            .accuracy = {.target_metric = driver::MetricTarget{wire.metric(), 1, wire.data()}}});
  });
  stop_at_every_call(
      [&](Tripwire& wire, Folder) { driver::calibrate(model, wire.data(), {.progress = wire.progress()}); });
  stop_at_every_call([&](Tripwire& wire, Folder) {
    driver::optimize(model, {.passes = select_passes({"quantize", "to-integer"}),
                             .calibration = wire.data(),
                             .trace = wire.trace(),
                             .progress = wire.progress()});
  });
  stop_at_every_call([&](Tripwire& wire, Folder) {
    driver::verify(model, program, {.input = wire.data(), .progress = wire.progress(), .metric = wire.metric()});
  });
  stop_at_every_call([&](Tripwire& wire, Folder folder) {
    driver::run(program, folder / "out.npz",
                {.input = wire.data(), .progress = wire.progress(), .trace = folder / "t.json"}, {EngineKind::sim});
  });
  stop_at_every_call(
      [&](Tripwire& wire, Folder) { driver::run(model, {.input = wire.data(), .progress = wire.progress()}); });
  stop_at_every_call(
      [&](Tripwire& wire, Folder) { driver::bench(program, {.seconds = 0, .progress = wire.progress()}); });
  stop_at_every_call([&](Tripwire& wire, Folder) {
    driver::export_program(program, "net.c", {.self_test = wire.data(), .progress = wire.progress()});
  });
}

TEST_CASE("a step that has taken long reports again, and can be cancelled there") {
  const driver::Model model = driver::Model::load(digits("digits.onnx"));
  const driver::Data data = driver::Data::from_tensor(counting({1, 1, 8, 8}));
  const driver::Program program = driver::compile(model, {.calibration = data}).program;
  // With one sample, each of these stages is one step. Waiting in its first report makes it long.
  const auto cancel_within = [](std::string stage) {
    return [stage = std::move(stage), reports = 0](const driver::Progress& progress) mutable {
      if (progress.stage != stage || progress.done > 0) return true;
      if (++reports == 1) std::this_thread::sleep_for(std::chrono::milliseconds(60));
      return reports == 1;
    };
  };
  for (const char* stage : {"simplifying", "quantizing", "lowering", "proving", "tiling"}) {
    CAPTURE(stage);
    CHECK_THROWS_AS(driver::compile(model, {.calibration = data, .progress = cancel_within(stage)}), driver::Cancelled);
  }
  CHECK_THROWS_AS(driver::calibrate(model, data, {.progress = cancel_within("calibrating")}), driver::Cancelled);
  CHECK_THROWS_AS(driver::verify(model, program, {.input = data, .progress = cancel_within("verifying")}),
                  driver::Cancelled);
  for (const auto kind : {driver::EngineKind::sim, driver::EngineKind::reference}) {
    CHECK_THROWS_AS(driver::run(program, {.input = data, .progress = cancel_within("running")}, {kind}),
                    driver::Cancelled);
  }
  CHECK_THROWS_AS(driver::export_program(program, "net.c", {.self_test = data, .progress = cancel_within("exporting")}),
                  driver::Cancelled);
}

}  // namespace quantiler::test
