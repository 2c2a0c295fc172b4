// Resource variables. Reads and assignments become plain uses of values, and what outlives a run becomes state.
#pragma once

#include <quantiler/ir/formats/tflite/node_import.h>
#include <quantiler/ir/formats/tflite/operators.h>

#include <set>

namespace quantiler::tflite {

/// The stored elements, with quantized u8 as i8.
using VariableContents = std::map<VariableName, Tensor>;

enum class Runs { once, repeatedly };

/// The variables of one subgraph, as its operators are read in order.
class Resources {
 public:
  /// The graph has its other inputs already.
  Resources(Graph& graph, const std::vector<Operator>& operators, Runs runs, Location location);

  /// What the variables hold before the first run. The others hold zeros.
  void initialize(VariableContents contents);
  void read(NodeImport& node);
  void assign(NodeImport& node);

  /// What each variable that was used holds now.
  const std::map<VariableName, Value>& values() const { return values_; }
  /// Call it after the last operator, once the graph has its other outputs.
  void add_states();

 private:
  struct State {
    Value input;
    std::vector<double> start;
  };

  const VariableName& variable_of(const NodeImport& node) const;
  Value first_value(const VariableName& name, const TensorType& declared);

  Graph& graph_;
  Location location_;
  std::map<int64_t, VariableName> handles_;
  std::set<VariableName> changing_;
  std::set<std::string> input_names_;
  std::optional<VariableContents> initial_;
  std::map<VariableName, Value> values_;
  std::map<VariableName, State> states_;
  int64_t state_size_ = 0;
};

}  // namespace quantiler::tflite
