// The operators of a subgraph, before they are imported.
#pragma once

#include <quantiler/ir/formats/tflite/schema.h>
#include <quantiler/ir/formats/tflite/tensors.h>

namespace quantiler::tflite {

struct Operator {
  FlatTable table;
  int32_t code = 0;
  std::string_view custom_name;

  bool is(std::string_view builtin) const { return builtin_name(code) == builtin; }
  /// The schema's, or a custom op's own.
  std::string name() const;
  Ints inputs() const { return table.integers(operator_slot::inputs); }
  Ints outputs() const { return table.integers(operator_slot::outputs); }
};

std::vector<Operator> read_operators(const FlatTable& model, const FlatTable& subgraph);

/// A resource variable is known in every subgraph by its container and its name.
using VariableName = std::pair<std::string_view, std::string_view>;
/// By the index of each tensor that a VAR_HANDLE gives.
std::map<int64_t, VariableName> variable_handles(const std::vector<Operator>& operators);

/// Those on which the tensors depend, in this run or, through a variable, in a later one.
std::vector<Operator> needed_for(Ints wanted, const std::vector<Operator>& operators, const TensorTable& tensors);

}  // namespace quantiler::tflite
