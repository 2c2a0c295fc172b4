// docs/targets.md says where each figure comes from.
#include <quantiler/ir/error.h>
#include <quantiler/ir/program/target.h>

namespace quantiler {
namespace {

constexpr int64_t kib_bytes = 1024;
constexpr int64_t mib_bytes = 1024 * kib_bytes;
constexpr int64_t gib_bytes = 1024 * mib_bytes;

/// The bytes or the multiply-accumulates of one cycle, and the cycles before the first.
struct Rate {
  int64_t per_cycle = 1;
  int64_t setup_cycles = 0;
};

Target general_target(std::string name, std::string description, std::vector<MemorySpace> spaces, Rate dma,
                      Rate kernels, int64_t vector_bytes) {
  return {.name = std::move(name),
          .description = std::move(description),
          .spaces = std::move(spaces),
          .dma_bytes_per_cycle = dma.per_cycle,
          .dma_setup_cycles = dma.setup_cycles,
          .macs_per_cycle = kernels.per_cycle,
          .kernel_setup_cycles = kernels.setup_cycles,
          .vector = {vector_bytes, {"add", "compare", "multiply", "shift", "xor"}}};
}

Target with_philox(Target target) {
  target.draws.instructions = {{.generator = "philox4x32", .blocks_per_cycle = 4}};
  return target;
}

Target without_bitwise_ops(Target target) {
  target.vector.abilities = {"add", "multiply"};
  return target;
}

Target ethos(std::string name, std::string description, int64_t sram_bytes, MemorySpace external, Rate dma,
             int64_t macs) {
  return general_target(std::move(name), std::move(description), {{"sram", sram_bytes, 16}, std::move(external)}, dma,
                        {macs, 32}, macs / 16);
}

/// What differs between the DaVinci cores.
struct DaVinciFigures {
  int64_t ub_kib = 0;
  int64_t l0c_kib = 0;
  int64_t bias_kib = 0;
  int64_t l2_mib = 0;
  int64_t ddr_gib = 0;
  int64_t dma_bytes_per_cycle = 0;
};

Target da_vinci(std::string name, std::string description, const DaVinciFigures& figures) {
  std::vector<MemorySpace> spaces{{"ub", figures.ub_kib * kib_bytes},
                                  {"l1", 512 * kib_bytes},
                                  {"l0a", 64 * kib_bytes},
                                  {"l0b", 64 * kib_bytes},
                                  {"l0c", figures.l0c_kib * kib_bytes},
                                  {"bias", figures.bias_kib * kib_bytes},
                                  {"l2", figures.l2_mib * mib_bytes},
                                  {"ddr", figures.ddr_gib * gib_bytes}};
  for (MemorySpace& space : spaces) space.alignment = 32;
  Target target = general_target(std::move(name), std::move(description), std::move(spaces),
                                 {figures.dma_bytes_per_cycle, 64}, {8192, 32}, 256);
  target.draws = {.tile_multiple = 4,
                  .scratch_alignment = 32,
                  .scratch_rooms = 1,
                  .extra_rooms_16_bit = 1,
                  .extra_rooms_vector = 1};
  return target;
}

std::vector<Target> builtin_targets() {
  const MemorySpace dram{"dram", 4 * gib_bytes, 16};
  return {
      general_target("host", "A desktop or server CPU, in round figures. Its scratchpad is the cache.",
                     {{"cache", 32 * mib_bytes, 64}, {"memory", 64 * gib_bytes, 64}}, {16, 0}, {64, 32}, 32),
      with_philox(general_target("npu", "A generic NPU, in round figures.", {{"sram", 512 * kib_bytes, 16}, dram},
                                 {8, 64}, {256, 32}, 64)),
      general_target("mcu", "A 32-bit microcontroller, in round figures.",
                     {{"sram", 128 * kib_bytes, 8}, {"external", 256 * mib_bytes, 8}}, {2, 32}, {1, 64}, 4),
      without_bitwise_ops(ethos("ethos-u55",
                                "A model of an Arm Ethos-U55-128 at 500 MHz, with external memory as slow as flash.",
                                256 * kib_bytes, {"external", 256 * mib_bytes, 16}, {1, 64}, 128)),
      without_bitwise_ops(ethos("ethos-u65", "A model of an Arm Ethos-U65-256 at 1 GHz, with dedicated SRAM and DRAM.",
                                384 * kib_bytes, dram, {3, 500}, 256)),
      ethos("ethos-u85", "A model of an Arm Ethos-U85-512 at 1 GHz, with dedicated SRAM and DRAM.", 512 * kib_bytes,
            dram, {12, 500}, 512),
      da_vinci("dav-2201", "A model of one core of DaVinci 2201 (Ascend 910B1), which has no generating instruction.",
               {.ub_kib = 192, .l0c_kib = 128, .bias_kib = 1, .l2_mib = 192, .ddr_gib = 64, .dma_bytes_per_cycle = 32}),
      with_philox(da_vinci(
          "dav-3510", "A model of one core of DaVinci 3510 (Ascend 950PR), which has a Philox instruction.",
          {.ub_kib = 248, .l0c_kib = 256, .bias_kib = 4, .l2_mib = 128, .ddr_gib = 128, .dma_bytes_per_cycle = 31})),
  };
}

}  // namespace

Target builtin_target(std::string_view name) {
  std::string known;
  for (const Target& target : builtin_targets()) {
    if (target.name == name) return target;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", target.name);
  }
  fail("unknown target '{}'; give a .json file or one of {}", name, known);
}

std::vector<std::string> builtin_target_names() {
  const std::vector<Target> targets = builtin_targets();
  std::vector<std::string> names;
  names.reserve(targets.size());
  for (const Target& target : targets) names.push_back(target.name);
  return names;
}

}  // namespace quantiler
