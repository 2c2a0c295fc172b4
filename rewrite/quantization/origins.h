// Where each float value comes from, which decides where it can be rounded.
#pragma once

#include <quantiler/ir/graph.h>

namespace quantiler {

/// How a value comes about, as far as quantization cares.
enum class Origin {
  other,      ///< Not a float tensor.
  stored,     ///< A constant, quantized or not.
  input,      ///< A float input, or a copy of one.
  generated,  ///< Made without a float operand, as random values are, and maybe scaled and shifted.
  island,     ///< The result of an op with no integer form.
  wide,       ///< The result of an integer op, which can narrow it to any type, or a copy or a clamp of one.
  table,      ///< A function, element by element, of one other value.
};

struct Provenance {
  Origin origin = Origin::other;
  /// What a table is a function of.
  Value argument;
  /// The input that it copies or clamps, if any.
  std::optional<Value> input;
  /// The operands that a quantize of this value can move up to.
  Values passed;
  uint32_t uses = 0;
  /// Of generated values: they are no longer as their kernel wrote them.
  bool is_scaled = false;
  bool feeds_log = false;
  /// Whether a bounded mask is in it, beside which the scores would have few codes or none.
  bool is_masked = false;
};

/// By value.
std::vector<Provenance> find_origins(const Graph& graph);

}  // namespace quantiler
