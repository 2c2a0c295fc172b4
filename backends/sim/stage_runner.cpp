#include <quantiler/backends/sim/compute_step.h>
#include <quantiler/backends/sim/draw_step.h>
#include <quantiler/backends/sim/stage_runner.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/program/storage.h>

namespace quantiler::sim {
namespace {

class StageRunner {
 public:
  StageRunner(const Program& program, const Stage& stage, Machine& machine, Timeline& timeline)
      : program_(program),
        graph_(program.graph),
        stage_(stage),
        machine_(machine),
        timeline_(timeline),
        buffers_(program, stage, machine, timeline),
        trip_(stage.loops.size()),
        kernels_(stage.steps.size()),
        draws_(stage.steps.size()) {
    for (const Loop& loop : stage.loops) trips_.push_back(loop.trips());
    for (size_t index = 0; index < stage.steps.size(); ++index) {
      const Step& step = stage.steps[index];
      if (step.kind == StepKind::compute) kernels_[index].emplace(program, stage, step);
      if (step.kind == StepKind::draw) draws_[index].emplace(graph_, program.target, stage.buffers[step.buffer], step);
    }
  }

  int64_t run() {
    timeline_.begin_stage();
    do {
      for (size_t index = 0; index < stage_.steps.size(); ++index) {
        if (is_due(stage_.steps[index])) execute(index);
      }
    } while (advance_index(trip_, trips_));
    buffers_.drain();
    timeline_.end_stage(addresses_used());
    return tiles_;
  }

 private:
  /// A step outside a loop runs on its first trip, or on its last if the step comes after it.
  bool is_due(const Step& step) const {
    for (size_t loop = step.depth; loop < trip_.size(); ++loop) {
      if (trip_[loop] != (step.is_after ? trips_[loop] - 1 : 0)) return false;
    }
    return true;
  }

  void execute(size_t number) {
    const Step& step = stage_.steps[number];
    if (step.kind == StepKind::host) return machine_.run_on_host(step.node);
    cover(stage_.loops, trip_, step.depth, covered_);
    const Box box = buffers_.box(step.buffer, covered_);
    if (box.volume() == 0) return;
    // Loads that run ahead go last in the DMA engine's queue, behind those that the core is waiting for.
    if (step.kind != StepKind::load) buffers_.prefetch();

    const Value value = stage_.buffers[step.buffer].value;
    in_context([&] { return fmt::format("{} {}", describe(graph_, value), to_string(box)); },
               [&] {
                 if (std::optional<ComputeStep>& kernel = kernels_[number]) return compute(*kernel, value, box);
                 if (std::optional<DrawStep>& drawing = draws_[number]) return draw(step, *drawing, box);
                 if (step.kind == StepKind::load) return buffers_.load(step.buffer, box);
                 if (step.kind == StepKind::store) return buffers_.store(step.buffer, box);
                 if (step.kind == StepKind::view) return buffers_.view(step.buffer, box);
                 const int64_t bytes = step.kind == StepKind::move ? move(step, box) : gather(step, value, box);
                 timeline_.wait_until(timeline_.start_transfer(step.kind, value, bytes));
               });
  }

  int64_t move(const Step& step, const Box& box) {
    const Room& from = buffers_.room(step.sources[0]);
    const Room& to = buffers_.room(step.buffer);
    if (const Narrator* narrator = machine_.narrator())
      narrator->copy(stage_.buffers[step.buffer].value, from, to, box);
    return copy_box(from, to, box);
  }

  int64_t gather(const Step& step, Value node, const Box& box) {
    ++tiles_;
    const Operands operands = graph_.operands(node);
    const int axis = normalize_axis(graph_.op_as<Gather>(node)->axis, operands[0].rank());
    const Room& indices = buffers_.room(step.sources[0]);
    const Room& result = buffers_.fill(step.buffer, box);
    if (const Narrator* narrator = machine_.narrator()) {
      result.mark_written(box);
      narrator->gather(node, axis, indices, result, box);
      return box.volume() * result.element_bytes();
    }
    return gather_box(machine_.external(operands.value(0)), axis, indices, operands[1].dtype(), result, box);
  }

  void compute(ComputeStep& kernel, Value node, const Box& box) {
    if (!kernel.aim(box, buffers_, covered_)) return;
    ++tiles_;
    timeline_.run_on_core(StepKind::compute, node, kernel.run(machine_, buffers_));
  }

  void draw(const Step& step, DrawStep& drawing, const Box& box) {
    ++tiles_;
    const Room& result = buffers_.fill(step.buffer, box);
    // The scratch is marked as written first, so that whatever it overlaps is found spoiled.
    result.mark_written(box);
    if (step.scratch != absent) {
      machine_.scratchpad().write(step.scratch, drawing.scratch_bytes(), machine_.accumulator_tag(drawing.draw(), 0));
    }
    in_context([] { return "its result and its scratch overlap"; }, [&] { result.expect_valid(box); });
    for (const int64_t source : step.sources) {
      buffers_.expect_valid(source, Box::whole(graph_.type(stage_.buffers[source].value).shape()));
    }
    if (const Narrator* narrator = machine_.narrator()) return narrate_draw(*narrator, step, drawing, box);
    const int64_t cycles = drawing.run(source_views(step, buffers_, views_), result, box);
    timeline_.run_on_core(StepKind::draw, drawing.draw(), cycles);
  }

  void narrate_draw(const Narrator& narrator, const Step& step, const DrawStep& drawing, const Box& box) const {
    tiles::Generate call{.node = drawing.draw(),
                         .result = narrator.region(stage_.buffers[step.buffer].value, buffers_.room(step.buffer), box),
                         .node_strides = drawing.strides(),
                         .tile_length = step.draw_length};
    for (const int64_t source : step.sources) {
      const Value value = stage_.buffers[source].value;
      call.operands.push_back(narrator.region(value, buffers_.room(source), Box::whole(graph_.type(value).shape())));
    }
    if (step.scratch != absent) {
      call.scratch = step.scratch;
      call.scratch_bytes = drawing.scratch_bytes();
    }
    narrator.visitor().generate(call);
  }

  std::vector<Span> addresses_used() const {
    std::vector<Span> spans;
    for (const Buffer& buffer : stage_.buffers) {
      for (int64_t copy = 0; copy < buffer.copies; ++copy) {
        const int64_t address = room_address(program_, buffer, copy);
        spans.push_back({address, address + room_bytes(graph_, buffer)});
      }
    }
    for (size_t index = 0; index < stage_.steps.size(); ++index) {
      const Step& step = stage_.steps[index];
      if (const auto& kernel = kernels_[index]; kernel && step.accumulators != absent) {
        spans.push_back({step.accumulators, step.accumulators + kernel->accumulators_used()});
      }
      if (const auto& drawing = draws_[index]; drawing && step.scratch != absent) {
        spans.push_back({step.scratch, step.scratch + drawing->scratch_bytes()});
      }
    }
    return spans;
  }

  const Program& program_;
  const Graph& graph_;
  const Stage& stage_;
  Machine& machine_;
  Timeline& timeline_;
  StageBuffers buffers_;
  Ints trips_;
  Ints trip_;
  std::vector<Span> covered_;                        // By each loop, at the current step.
  std::vector<std::optional<ComputeStep>> kernels_;  // By step.
  std::vector<std::optional<DrawStep>> draws_;       // By step.
  std::vector<TileView> views_;
  int64_t tiles_ = 0;
};

}  // namespace

int64_t run_stage(const Program& program, const Stage& stage, Machine& machine, Timeline& timeline) {
  return StageRunner(program, stage, machine, timeline).run();
}

}  // namespace quantiler::sim
