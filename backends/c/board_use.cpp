#include <quantiler/backends/c/board_use.h>
#include <quantiler/backends/c/stages.h>
#include <quantiler/backends/c/state_text.h>
#include <quantiler/backends/c/whole_arena.h>
#include <quantiler/ir/ops/random/sampling.h>

#include <algorithm>

extern "C" {
#include "runtime/stage.h"
}

namespace quantiler {
namespace c {
namespace {

// The figures below are measured with this compiler, and have a margin. tests/peers/compare_board.py checks them.
constexpr std::string_view compiler = "arm-none-eabi-gcc 12 at -O2 or -Os, for Cortex-M3, M4, M7 or M55";

struct KernelSize {
  std::string_view function;
  int64_t code = 0;   ///< With all that it calls, except what `shared_code` has.
  int64_t stack = 0;  ///< With all that it calls, for the default QT_ROW.
};

constexpr KernelSize kernel_sizes[] = {
    {"qt_arg_max", 1216, 3904}, {"qt_binary", 3840, 3072}, {"qt_clip", 896, 1920},      {"qt_conv", 12096, 7872},
    {"qt_copy", 512, 960},      {"qt_draw", 10432, 8704},  {"qt_fold_in", 704, 256},    {"qt_gather", 1088, 2112},
    {"qt_insert", 704, 1216},   {"qt_matmul", 3520, 3200}, {"qt_mul_shift", 768, 2624}, {"qt_pad", 1152, 1664},
    {"qt_pool", 4544, 4224},    {"qt_qadd", 2816, 3584},   {"qt_qmul", 1152, 3136},     {"qt_reduce", 3456, 5824},
    {"qt_rescale", 1792, 2112}, {"qt_select", 1216, 3648}, {"qt_table", 768, 896},      {"qt_threefry_next", 3072, 576},
    {"qt_unary", 2368, 1984},
};

/// The stage runner, rows and walks, the C library's copies, 64-bit division, and a minimal reset handler.
constexpr int64_t shared_code = 10240;
constexpr int64_t code_per_statement = 24;
/// The locals of the run function, the calls of the stage runner, and a minimal caller.
constexpr int64_t shared_stack = 512;

const KernelSize& size_of(std::string_view function) {
  const auto* found = std::ranges::find(kernel_sizes, function, &KernelSize::function);
  if (found == std::end(kernel_sizes)) fail("no bound is known for the code of the kernel {}", function);
  return *found;
}

int64_t code_bound(const StagesCode& stages, const Interface& interface) {
  const int64_t statements = stages.statements + std::ssize(stages.calls) + std::ssize(interface.inputs) +
                             2 * std::ssize(interface.outputs) + 3 * std::ssize(interface.states());
  int64_t bytes = shared_code + statements * code_per_statement;
  for (const std::string_view kernel : stages.kernels) bytes += size_of(kernel).code;
  return bytes;
}

/// No struct of the kernels is larger on a 32-bit core than here.
int64_t stack_bound(const StagesCode& stages, const Interface& interface) {
  int64_t deepest = 0;
  for (const std::string_view kernel : stages.kernels) deepest = std::max(deepest, size_of(kernel).stack);
  // A port is an argument, and an entry in the table of regions.
  const size_t ports = 2 * sizeof(uint32_t) * (interface.inputs.size() + interface.outputs.size());
  const size_t runner =
      sizeof(qt_runner) + stages.most_axes * sizeof(qt_axis_state) + stages.most_loops * sizeof(qt_loop);
  return round_up(shared_stack + static_cast<int64_t>(ports + runner) + deepest, MemoryMap::alignment);
}

int64_t constant_bytes(const Graph& graph, const StagesCode& stages, const Interface& interface,
                       const MemoryMap& memory) {
  std::set<uint32_t> constants = stages.constants;
  for (const CPort& output : interface.outputs) {
    const std::optional<Home> home = memory.home(output.value);
    if (home && home->constant) constants.insert(home->constant->index);
  }
  int64_t bytes = write_reset(graph, interface).constant_bytes;
  if (stages.needs_polynomials) bytes += std::ssize(quantile_polynomials()) * byte_size(DType::i32);
  for (const uint32_t index : constants) bytes += round_up(graph.type(Value{index}).bytes(), MemoryMap::alignment);
  return bytes;
}

int64_t port_bytes(const Graph& graph, std::span<const CPort> ports) {
  int64_t bytes = 0;
  for (const CPort& port : ports) bytes += graph.type(port.value).bytes();
  return bytes;
}

}  // namespace
}  // namespace c

int64_t MemoryUse::bytes() const {
  int64_t total = 0;
  for (const MemoryItem& item : items) total += item.bytes;
  return total;
}

std::string to_string(const MemoryUse& use) {
  std::string parts;
  for (const MemoryItem& item : use.items) {
    if (item.bytes == 0) continue;
    parts +=
        fmt::format("{}{}{} {}", parts.empty() ? "" : " + ", item.is_bound ? "at most " : "", item.bytes, item.name);
  }
  return fmt::format("{} bytes: {}", use.bytes(), parts);
}

BoardUse board_use(const Program& program) {
  const Graph& graph = program.graph;
  const c::Interface interface = c::interface_of(program, "net", {});
  const c::MemoryMap memory(program, interface);
  const c::StagesCode stages = c::write_stages(program, memory, {});
  BoardUse use{.input_bytes = c::port_bytes(graph, interface.passed_inputs()),
               .output_bytes = c::port_bytes(graph, interface.passed_outputs()),
               .compiler = std::string(c::compiler)};
  use.ram.items = {{"scratchpad", memory.scratchpad_bytes()},
                   {"spills", memory.arena_bytes() - memory.scratchpad_bytes()},
                   {"ports", c::whole_arena(program, interface, memory).bytes - memory.arena_bytes()},
                   {"state", c::state_bytes(graph, interface)},
                   {"stack", c::stack_bound(stages, interface), true}};
  use.flash.items = {{"constants", c::constant_bytes(graph, stages, interface, memory)},
                     {"tables", stages.table_bytes, true},
                     {"code", c::code_bound(stages, interface), true}};
  return use;
}

}  // namespace quantiler
