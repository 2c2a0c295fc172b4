#include <quantiler/backends/c/board_use.h>
#include <quantiler/ir/program/storage.h>
#include <quantiler/tools/driver/internal/board_fit.h>

#include <algorithm>

namespace quantiler::driver {
namespace {

int64_t excess(const MemoryUse& use, std::optional<int64_t> allowed) {
  return allowed ? std::max<int64_t>(use.bytes() - *allowed, 0) : 0;
}

int64_t excess(const BoardUse& use, const BoardBudget& budget) {
  return excess(use.ram, budget.ram_bytes) + excess(use.flash, budget.flash_bytes);
}

[[noreturn]] void refuse(const BoardUse& nearest, const BoardBudget& budget) {
  std::string lacks;
  if (excess(nearest.ram, budget.ram_bytes) > 0) lacks = fmt::format("{} bytes of RAM", budget.ram_bytes.value_or(0));
  if (excess(nearest.flash, budget.flash_bytes) > 0) {
    lacks += fmt::format("{}{} bytes of flash", lacks.empty() ? "" : " and ", budget.flash_bytes.value_or(0));
  }
  fail("it does not fit in {}; the least found would work (--ram {} --flash {})\n  RAM    {}\n  flash  {}", lacks,
       nearest.ram.bytes(), nearest.flash.bytes(), to_string(nearest.ram), to_string(nearest.flash));
}

int64_t scratchpad_peak(const quantiler::Program& program) {
  int64_t peak = 0;
  for (const Stage& stage : program.schedule.stages) peak = std::max(peak, scratchpad_end(program, stage));
  return peak;
}

template <typename Tile>
std::optional<quantiler::Program> unless_refused(const Tile& tile) {
  try {
    return tile();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void expect_fit(const quantiler::Program& program, const BoardBudget& budget) {
  if (const BoardUse use = board_use(program); excess(use, budget) > 0) refuse(use, budget);
}

quantiler::Program tile_for_board(const Target& target, const BoardBudget& budget, const TileFor& tile_for) {
  std::optional<quantiler::Program> program = tile_for(target);
  BoardUse nearest = board_use(*program);
  const auto fits = [&](const quantiler::Program& tried) {
    BoardUse use = board_use(tried);
    if (excess(use, budget) < excess(nearest, budget)) nearest = std::move(use);
    return excess(nearest, budget) == 0;
  };
  int64_t least_memory = INT64_MAX;
  while (program) {
    if (fits(*program)) return std::move(*program);
    const int64_t peak = scratchpad_peak(*program);
    const int64_t spilled = arena_end(*program);
    const int64_t smaller = peak * 7 / 8;
    // Once the spills alone take more than an earlier schedule did in all, smaller scratchpads are of no use.
    if (smaller == 0 || spilled >= least_memory) break;
    least_memory = std::min(least_memory, peak + spilled);
    program = unless_refused([&] { return tile_for(target.with_scratchpad(smaller)); });
  }
  // The steps may have passed over the tightest schedule without spills.
  program = unless_refused([&] { return tile_in_smallest_budget(target, tile_for); });
  if (program && program->target.scratchpad().bytes <= target.scratchpad().bytes && fits(*program)) {
    return std::move(*program);
  }
  refuse(nearest, budget);
}

}  // namespace quantiler::driver
