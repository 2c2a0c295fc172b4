// State: inputs that take, in each run, what an output gave in the run before. To every pass and engine they are
// ordinary ports. The graph's metadata marks the inputs, and whoever runs the graph feeds them.
#pragma once

#include <quantiler/ir/graph.h>

namespace quantiler {

/// Positions in the graph's inputs and outputs.
struct StatePorts {
  size_t input = 0;
  size_t output = 0;
};

/// Marks the input, and adds the output `INPUT.next`. `start` is what its elements stand for before the first run: one
/// number for all, or one for each. Unlike codes, those still hold once the state has been quantized.
void add_state(Graph& graph, const std::string& input, Value next, const std::vector<double>& start = {0});
/// Removes the mark, for a graph that does not get the state's ports.
void forget_state(Graph& graph, const std::string& input);
bool is_state(const Graph& graph, const std::string& input);

/// In the order of the inputs.
std::vector<StatePorts> state_ports(const Graph& graph);
/// The same, but fails unless both ports of each have one type. Shapes must be static.
std::vector<StatePorts> checked_state_ports(const Graph& graph);

/// What the state holds before the first run, in its type.
Tensor initial_state(const Graph& graph, const Port& input);
/// Between the elements of a state and the numbers that they stand for. One number fills the shape.
std::vector<double> meaning_of_state(const Tensor& elements, const TensorType& type);
Tensor state_standing_for(const std::vector<double>& numbers, const TensorType& type);

/// The ports that are no state, which are those that a caller sees.
std::vector<Port> given_inputs(const Graph& graph);
std::vector<Port> shown_outputs(const Graph& graph);

}  // namespace quantiler
