#include <quantiler/backends/c/whole_arena.h>
#include <quantiler/ir/program/boxes.h>
#include <quantiler/ir/program/largest_tile.h>
#include <quantiler/ir/program/storage.h>

#include <algorithm>

namespace quantiler::c {
namespace {

/// Bytes of the arena, and the stages from `first` to `last` that use them.
struct Tenancy {
  Span bytes;
  int64_t first = 0;
  int64_t last = 0;
};

/// An input lives from the start and an output to the end. So a tensor that merely waits between two stages needs no
/// tenancy of its own: if a port lives meanwhile, it also lives in one of those stages.
class PortPlacer {
 public:
  PortPlacer(const Program& program, const Interface& interface, const MemoryMap& memory)
      : graph_(program.graph), interface_(interface), memory_(memory) {
    for (const Stage& stage : program.schedule.stages) {
      add_stage(stage);
      ++now_;
    }
    // After the stages, the outputs that none of them stored are copied.
    for (size_t i = 0; i < interface.outputs.size(); ++i) {
      touch_home(interface.outputs[i].value);
      touch_region(memory.output_region(i));
    }
  }

  WholeArena place() && {
    WholeArena arena{.bytes = memory_.arena_bytes()};
    const auto place_port = [&](const CPort& port, int64_t first, int64_t last) {
      const int64_t size = round_up(graph_.type(port.value).bytes(), MemoryMap::alignment);
      const int64_t offset = lowest_gap(size, first, last);
      tenancies_.push_back({{offset, offset + size}, first, last});
      arena.bytes = std::max(arena.bytes, offset + size);
      return offset;
    };
    int64_t region = 1;
    for (const CPort& input : interface_.passed_inputs()) {
      arena.input_offsets.push_back(place_port(input, 0, last_use_[region++]));
    }
    for (size_t i = 0; i < interface_.passed_outputs().size(); ++i) {
      arena.output_offsets.push_back(place_port(interface_.outputs[i], first_use_.at(memory_.output_region(i)), now_));
    }
    return arena;
  }

 private:
  void occupy(int64_t offset, int64_t size) {
    if (size > 0) tenancies_.push_back({{offset, round_up(offset + size, MemoryMap::alignment)}, now_, now_});
  }

  void touch_region(int64_t region) {
    first_use_.try_emplace(region, now_);
    last_use_[region] = now_;
  }

  void touch_home(Value value) {
    const std::optional<Home> home = memory_.home(value);
    if (!home || home->constant) return;
    if (home->region == 0) occupy(home->offset, graph_.type(value).bytes());
    touch_region(home->region);
  }

  void add_stage(const Stage& stage) {
    for (const Buffer& buffer : stage.buffers) {
      if (memory_.is_read_in_place(buffer.value)) {
        touch_home(buffer.value);
      } else {
        occupy(memory_.arena_address(buffer.address), room_bytes(graph_, buffer));
      }
    }
    for (const Step& step : stage.steps) {
      if (step.kind == StepKind::host) continue;
      const Value value = stage.buffers[step.buffer].value;
      if (step.kind == StepKind::load || step.kind == StepKind::store) touch_home(value);
      if (step.kind == StepKind::gather) touch_home(graph_.operand(value, 0));
      if (step.accumulators != absent) {
        occupy(memory_.arena_address(step.accumulators),
               largest_tile(graph_, stage, step) * accumulator_bytes(graph_, value));
      }
    }
  }

  int64_t lowest_gap(int64_t size, int64_t first, int64_t last) const {
    std::vector<Span> taken;
    for (const Tenancy& other : tenancies_) {
      if (other.first <= last && first <= other.last) taken.push_back(other.bytes);
    }
    std::ranges::sort(taken, {}, &Span::begin);
    int64_t offset = 0;
    for (const Span& span : taken) {
      if (span.begin - offset >= size) break;
      offset = std::max(offset, span.end);
    }
    return offset;
  }

  const Graph& graph_;
  const Interface& interface_;
  const MemoryMap& memory_;
  int64_t now_ = 0;
  std::vector<Tenancy> tenancies_;
  std::map<int64_t, int64_t> first_use_;  // By region.
  std::map<int64_t, int64_t> last_use_;
};

}  // namespace

WholeArena whole_arena(const Program& program, const Interface& interface, const MemoryMap& memory) {
  return PortPlacer(program, interface, memory).place();
}

}  // namespace quantiler::c
