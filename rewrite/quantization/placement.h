// Which float values the integer ops need as codes.
#pragma once

#include <quantiler/rewrite/quantization/origins.h>

namespace quantiler {

/// Ordered so that the greater demand serves all users.
enum class Demand { none, fine, narrow };

struct Placement : Provenance {
  /// What the users need, those behind copies and clamps included.
  Demand demand = Demand::none;
  /// Whether the value must lie on a grid itself, rather than leave the rounding to a later copy or clamp.
  bool needs_codes = false;
  bool has_fine_user = false;
  /// Whether a contraction or a table reads it, or a copy of it. Other ops take operands of any width.
  bool is_read_narrow = false;
  /// Whether only the graph's outputs ask for that.
  bool only_for_output = false;
  /// Whether a logarithm makes its small values count as much as its large ones.
  bool is_under_log = false;
  /// Whether it is a large constant matrix whose rows a gather picks. Like other weights, it gets 8 bits.
  bool is_embedding = false;
};

/// By value.
std::vector<Placement> place_quantization(const Graph& graph);

/// Whether `user` has no use for `operand` being rounded.
bool prefers_unrounded(const Graph& graph, const std::vector<Placement>& placements, Value user, Value operand);

}  // namespace quantiler
