#pragma once

#include <quantiler/ir/all_codes.h>
#include <quantiler/ir/ops/integer.h>
#include <quantiler/rewrite/rule.h>

namespace quantiler::lowering {

/// The codes from one knot of a 16-bit table to the next.
inline constexpr int64_t segment_codes = 128;

/// A real function of an i8 or i16 operand, as its value for every code from the lowest up.
/// A chain of elementwise ops grows into one of these, which then becomes a single integer table.
/// It never outlives to_integer.
struct Lookup : OpDef<Lookup> {
  static constexpr std::string_view id = "lookup";
  Tensor values;

  explicit Lookup(Tensor values = {}) : values(std::move(values)) {}

  void fields(Fields& field) override { field("values", values); }
  Type type(const Operands& operands) const override { return operands[0].with_dtype(values.dtype()); }
  Tensor evaluate(const Evaluation& call) const override;
  Interval range(const Operands& operands, std::span<const Interval> ranges) const override;
};

/// The function's value at every code of an 8- or 16-bit type, from the lowest up.
Tensor values_of(const TensorAffineType& type, double (*function)(double));

/// Codes of the per-tensor type `to` for values[x]. Exact for an 8-bit x, and interpolated for an i16.
Value tabulated(const Match& m, Value x, const Tensor& values, const TensorAffineType& to);
/// The same, to a type of its own choice that loses next to nothing.
Value tabulated(const Match& m, Value x, const Tensor& values);

}  // namespace quantiler::lowering
