#include <quantiler/ir/program/storage.h>
#include <quantiler/rewrite/tiling/smallest_budget.h>

#include <algorithm>
#include <numeric>

namespace quantiler {
namespace {

constexpr int64_t largest_budget = int64_t{1} << 32;

/// Budgets are counted in units of the scratchpad's alignment. The last one that worked is always the smallest.
class BudgetSearch {
 public:
  BudgetSearch(const Target& target, const TileFor& tile_for)
      : target_(target), tile_for_(tile_for), unit_(target.scratchpad().alignment) {}

  Program run() && {
    grow();
    bisect();
    return std::move(best_);
  }

 private:
  bool works(int64_t units) {
    try {
      Program program = tile_for_(target_.with_scratchpad(units * unit_));
      if (arena_end(program) > 0) return false;
      best_ = std::move(program);
      enough_ = units;
      return true;
    } catch (const Error&) {
      // With the largest budget, the fault is not one of size.
      if (units * unit_ == largest_budget) throw;
      return false;
    }
  }

  /// The start is the same for every size of the target's own, so that the result does not depend on that.
  void grow() {
    constexpr int64_t first_budget = 16 << 10;
    for (int64_t units = first_budget / unit_; !works(units); units *= 4) {
      if (units * unit_ == largest_budget) fail("tensors are spilled even with a scratchpad of 4 GiB; give a size");
      too_few_ = units;
    }
  }

  void bisect() {
    while (enough_ - too_few_ > 1) {
      const int64_t middle = std::midpoint(too_few_, enough_);
      if (!works(middle)) too_few_ = middle;
    }
  }

  const Target& target_;
  const TileFor& tile_for_;
  int64_t unit_;
  int64_t too_few_ = 0;
  int64_t enough_ = 0;
  Program best_;
};

}  // namespace

Program tile_in_smallest_budget(const Target& target, const TileFor& tile_for) {
  verify(target);
  return BudgetSearch(target, tile_for).run();
}

}  // namespace quantiler
