#pragma once

#include <quantiler/ir/op_registry.h>

#include <memory>
#include <string>

namespace quantiler {

/// An ONNX node that has no meaning here, kept whole so that it can be written back or imported later.
/// Its operands are the node's inputs that are present, then the outer values that its subgraphs read.
struct Opaque : OpDef<Opaque> {
  static constexpr std::string_view id = "opaque";
  std::string domain;  ///< Empty for the standard one.
  std::string op_type;
  std::string overload;    ///< Picks among the model's functions of one name.
  int64_t opset = 0;       ///< The version of the domain.
  std::string attributes;  ///< A serialized NodeProto that holds only attributes, sorted by name.
  Ints absent_inputs;      ///< The positions of the optional inputs that are left out before a later one.
  Ints absent_outputs;     ///< The same for outputs. They keep their places in the tuple.
  std::string captures;    ///< A serialized NodeProto whose inputs are the subgraphs' names for the last operands.
  Type results;            ///< A tuple unless there is exactly one output.
  std::string reason;      ///< Why it was not imported. Not an attribute, so it is neither compared nor stored.
  /// The user's ops, if the model was read with any, for importing it later. No attribute either.
  std::shared_ptr<const OpRegistry> user_ops;

  void fields(Fields& field) override;
  Role role() const override { return Role::opaque; }
  Type type(const Operands& /*operands*/) const override { return results; }
  Tensors evaluate_all(const Evaluation& call) const override;

  /// Says that the op cannot be computed, and why.
  std::string refusal() const;
};

}  // namespace quantiler
