// The values that dynamic affine types refer to.
//
// An inferred type refers only to what its node's operands lead to, and is inferred again in a copy of the graph. A
// declared type, such as an input's, is an attribute, so whoever copies the node must keep and renumber those values.
#pragma once

#include <quantiler/ir/graph.h>

namespace quantiler {

/// The values that the types among the node's attributes refer to.
Values declared_parameters(const Node& node);
/// The node with others in their place, in the same order. Its own type is stale until it is added to a graph.
Node with_declared_parameters(Node node, std::span<const Value> values);

/// For each value: whether it is an input, or an output or a declared type of a needed node leads to it.
std::vector<bool> needed_nodes(const Graph& graph);

/// As Graph::add_copy, but an input gets this port name.
Value add_input_copy(Graph& graph, const std::string& port, const Node& input);

}  // namespace quantiler
