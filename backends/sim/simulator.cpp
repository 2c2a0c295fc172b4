#include <quantiler/backends/sim/stage_runner.h>

namespace quantiler {
namespace {

class ScheduleSimulator final : public Simulator {
 public:
  ScheduleSimulator(Program program, Checkpoint checkpoint)
      : program_(std::move(program)), checkpoint_(std::move(checkpoint)) {
    verify(program_);
  }

  Tensors run(std::span<const Tensor> inputs, uint64_t run_index) override {
    counters_ = {};
    sim::Machine machine(program_, inputs, run_index);
    if (trace_ != nullptr) trace_->clear();
    sim::Timeline timeline(program_, counters_, trace_);
    const std::vector<Stage>& stages = program_.schedule.stages;
    for (size_t index = 0; index < stages.size(); ++index) {
      reach(checkpoint_);
      in_context([&] { return fmt::format("stage {}", index); },
                 [&] { counters_.tiles += sim::run_stage(program_, stages[index], machine, timeline); });
    }
    counters_.scratchpad_peak_bytes = machine.scratchpad().high_water();

    Tensors outputs;
    for (const Port& output : program_.graph.outputs()) {
      for (Tensor& tensor : machine.fetch(output.value)) outputs.push_back(std::move(tensor));
    }
    return outputs;
  }

  const SimulatorCounters& counters() const override { return counters_; }
  void record_into(Trace& trace) override { trace_ = &trace; }

 private:
  Program program_;
  Checkpoint checkpoint_;
  SimulatorCounters counters_;
  Trace* trace_ = nullptr;
};

}  // namespace

std::unique_ptr<Simulator> make_simulator(Program program, Checkpoint checkpoint) {
  return std::make_unique<ScheduleSimulator>(std::move(program), std::move(checkpoint));
}

}  // namespace quantiler
