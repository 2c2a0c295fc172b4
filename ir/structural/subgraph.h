#pragma once

#include <quantiler/ir/graph.h>

namespace quantiler {

/// How to treat values that are referred to but not defined: the parameters of a dynamic affine type on its own, and
/// the inputs of a subgraph.
enum class FreeValues {
  same,    ///< They must have the same number.
  mapped,  ///< They pair up one to one as they are met, so x+y equals y+x but not x+x.
};

/// What `outputs` need, back to the graph's inputs and the values in `boundary`, which are free.
struct Subgraph {
  const Graph& graph;
  Values outputs;
  Values boundary = {};
};

}  // namespace quantiler
