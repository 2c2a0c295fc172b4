#pragma once

#include <quantiler/ir/program/program.h>

#include <functional>

namespace quantiler {

/// Tiles one graph for the target given, and fails if it does not fit.
using TileFor = std::function<Program(const Target&)>;

/// The program for the smallest scratchpad found at which nothing is spilled: one unit of alignment less spills or does
/// not fit. That size is in the program's target. The search bisects.
Program tile_in_smallest_budget(const Target& target, const TileFor& tile_for);

}  // namespace quantiler
