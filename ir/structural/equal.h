// Structural equality. Names, labels, locations, metadata, node order and dead nodes do not count; sharing does.
// Nothing is normalised. Tensors compare by their bytes, and float attributes by their bits with all NaNs alike.
#pragma once

#include <quantiler/ir/structural/subgraph.h>

#include <optional>
#include <string>

namespace quantiler {

/// The first difference in a depth-first walk that looks at a node before its operands.
struct Mismatch {
  std::string path;  ///< Such as "outputs[0].operands[1].to.scale[3]".
  std::string left;
  std::string right;
  /// In graphs, the two nodes that the path leads to.
  std::optional<Value> left_node;
  std::optional<Value> right_node;
};

/// "types[1].zero_point: 3 against 4". The middle of a very long path is left out.
std::string to_string(const Mismatch& mismatch);

/// Each is empty if the two are equal.
std::optional<Mismatch> first_mismatch(const Tensor& a, const Tensor& b);
std::optional<Mismatch> first_mismatch(const TensorAffineType& a, const TensorAffineType& b,
                                       FreeValues free = FreeValues::same);
std::optional<Mismatch> first_mismatch(const TupleAffineType& a, const TupleAffineType& b,
                                       FreeValues free = FreeValues::same);
std::optional<Mismatch> first_mismatch(const Type& a, const Type& b, FreeValues free = FreeValues::same);
std::optional<Mismatch> first_mismatch(const Op& a, const Op& b, FreeValues free = FreeValues::same);
std::optional<Mismatch> first_mismatch(const Subgraph& a, const Subgraph& b, FreeValues free = FreeValues::same);
/// Inputs and outputs pair up by position.
std::optional<Mismatch> first_mismatch(const Graph& a, const Graph& b);

/// For anything that first_mismatch takes.
template <typename A, typename B, typename... Options>
bool structurally_equal(const A& a, const B& b, Options... options) {
  return !first_mismatch(a, b, options...);
}

}  // namespace quantiler
