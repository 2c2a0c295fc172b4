// The ops that hold a graph together: its leaves, and tuples.
#pragma once

#include <quantiler/ir/op.h>

namespace quantiler {

/// Graph::add_input makes these.
struct Input : OpDef<Input> {
  static constexpr std::string_view id = "input";
  Type declared;

  void fields(Fields& field) override { field("type", declared); }
  Role role() const override { return Role::leaf; }
  Type type(const Operands& operands) const override;
};

/// A stored tensor, which holds codes if it has an affine type.
struct Constant : OpDef<Constant> {
  static constexpr std::string_view id = "constant";
  Tensor value;
  std::optional<TensorAffineType> affine;

  Constant() = default;
  explicit Constant(Tensor value, std::optional<TensorAffineType> affine = std::nullopt)
      : value(std::move(value)), affine(std::move(affine)) {}

  void fields(Fields& field) override;
  Role role() const override { return Role::leaf; }
  Type type(const Operands& operands) const override;
  Tensor evaluate(const Evaluation& /*call*/) const override { return value; }
  Interval range(const Operands& operands, std::span<const Interval> ranges) const override;
};

/// A u64 scalar that counts the runs before this one. Engines supply it like an input.
struct RunIndex : OpDef<RunIndex> {
  static constexpr std::string_view id = "run_index";

  Role role() const override { return Role::leaf; }
  Type type(const Operands& operands) const override;
  Tensor evaluate(const Evaluation& call) const override;
};

/// A flat tuple of its operands' tensors.
struct MakeTuple : OpDef<MakeTuple> {
  static constexpr std::string_view id = "tuple";

  Type type(const Operands& operands) const override;
  Tensors evaluate_all(const Evaluation& call) const override { return {call.inputs.begin(), call.inputs.end()}; }
};

/// One element of a tuple, with its affine type.
struct Get : OpDef<Get> {
  static constexpr std::string_view id = "get";
  int64_t index = 0;

  explicit Get(int64_t index = 0) : index(index) {}

  void fields(Fields& field) override { field("index", index); }
  Type type(const Operands& operands) const override;
  Tensor evaluate(const Evaluation& call) const override { return call[index]; }
  Interval range(const Operands& /*operands*/, std::span<const Interval> ranges) const override { return ranges[0]; }
};

}  // namespace quantiler
