#pragma once

#include <quantiler/ir/graph.h>
#include <quantiler/ir/ops/view.h>
#include <quantiler/rewrite/rule.h>

namespace quantiler {

/// A reshape to exactly this shape, in which a 0 means an empty axis.
inline Reshape reshape_to(Shape shape) {
  Reshape reshape(std::move(shape));
  reshape.allow_zero = std::ranges::count(reshape.shape, 0) > 0;
  return reshape;
}

/// Whether a transpose moves only axes of extent 1, so that its elements keep their order.
bool moves_no_element(const Graph& graph, Value transpose);

/// Gives each piece of a split a slice of its own.
Rule split_to_slice_rule();

}  // namespace quantiler
