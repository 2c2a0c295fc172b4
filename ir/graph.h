#pragma once

#include <quantiler/ir/location.h>
#include <quantiler/ir/op.h>

#include <deque>
#include <map>
#include <string>

namespace quantiler {

/// The source tensor that a value stands for. Several values may have the same one.
struct Label {
  std::string name;
  Ints perm;  ///< The source tensor is transpose(value, perm). Empty if the layout is the source's.
};

/// An op applied to earlier values of its graph.
struct Node {
  OpRef op;
  Values operands;
  Type type;
  Label label;
  Location location;
};

/// A named input or output.
struct Port {
  std::string name;
  Value value;
};

/// Nodes in an order where operands come first. References to nodes stay valid as the graph grows.
/// Nodes of equal type share its storage, unless their affine types were stated in different places.
class Graph {
 public:
  /// Checks the operands and infers the type. An error names the location. `name` is the label.
  Value add(OpRef op, Values operands, Location location = {}, std::string name = {});
  Value add(const Op& op, Values operands, Location location = {}, std::string name = {}) {
    return add(op.clone(), std::move(operands), std::move(location), std::move(name));
  }
  Value add_input(std::string name, Type type, Location location = {});
  Value add_constant(Tensor value, std::optional<TensorAffineType> affine = std::nullopt, Location location = {});
  void add_output(std::string name, Value value);
  /// Adds a node of another graph on new operands, with its label and location. An input stays an input.
  Value add_copy(const Node& node, Values operands);

  uint32_t size() const { return static_cast<uint32_t>(nodes_.size()); }
  /// The value must be of this graph, which is not checked here or below.
  const Node& operator[](Value value) const { return nodes_[value.index]; }
  /// Every value, operands first.
  Values values() const;
  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }

  const Op& op(Value value) const { return *(*this)[value].op; }
  /// Null if the node has another op.
  template <typename T>
  const T* op_as(Value value) const {
    return op(value).as<T>();
  }
  Operands operands(Value value) const { return {*this, (*this)[value].operands}; }
  Value operand(Value value, size_t index) const { return operands(value).value(index); }
  /// Fails on a tuple; the node has the full type.
  const TensorType& type(Value value) const { return (*this)[value].type.tensor(); }
  /// Null unless the value is a constant.
  const Tensor* constant(Value value) const;

  void set_label(Value value, Label label) { nodes_[value.index].label = std::move(label); }

  /// What a file holds besides the computation, such as its opset. Counts for neither equality nor hash.
  using Metadata = std::map<std::string, std::string>;
  const Metadata& metadata() const { return metadata_; }
  Metadata& metadata() { return metadata_; }

 private:
  friend class Rewriter;

  /// An equal type that an earlier node has, or else this one.
  Type interned(Type type);

  std::deque<Node> nodes_;
  std::map<uint64_t, Type> types_;  // By hash.
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  Metadata metadata_;
};

/// Names a node in a message: "model.onnx: Conv 'stem'", or "model.qir:3:7: conv %y".
std::string describe(const Graph& graph, Value value);

/// The inputs and the nodes that the outputs need, with their types inferred again.
Graph without_dead_nodes(const Graph& graph);

}  // namespace quantiler
