// The ONNX nodes and initializers of a model that is being written, before its tensors have names.
#pragma once

#include <quantiler/ir/graph.h>

#include <map>

namespace quantiler::onnx {

/// Stands for the name of a tensor, which is spelled only once the model is complete.
/// The default is an optional input or output that is left out.
struct Name {
  uint32_t id = 0;
  explicit operator bool() const { return id != 0; }
  bool operator==(const Name&) const = default;
};
using Names = std::vector<Name>;

struct ListedNode {
  std::string_view domain;  ///< This and the op type are literals, or belong to the graph.
  std::string_view op_type;
  std::string attributes;
  Names inputs;  ///< For an opaque node, these end with what its subgraphs capture.
  Names outputs;
  Value origin;           ///< The node of the graph that this one helps to compute.
  bool is_alias = false;  ///< An Identity that only gives a tensor a second name.
};

struct Initializer {
  Name name;
  Tensor tensor;
};

/// Filled from the last node of a graph to the first, so that only what is asked for gets written.
class NodeList {
 public:
  explicit NodeList(const Graph& graph);

  /// One element of a value that may have no definition yet.
  Name name_of(Value value, size_t element = 0) const;
  /// The same, and notes that the value must be written.
  Name request(Value value, size_t element = 0);
  bool is_requested(Value value) const { return is_requested_[value.index]; }
  /// Says which tensor an element of a value is.
  void define(Value value, size_t element, Name name);

  Name fresh_name();
  /// The same fresh name for all who ask with the same value and index.
  Name side_output(Value value, size_t index);
  /// Equal small tensors share an initializer, and so do large ones that share their memory.
  Name add_initializer(const Tensor& tensor);
  Name add_unshared_initializer(const Tensor& tensor);
  void add(ListedNode node) { nodes_.push_back(std::move(node)); }

  /// Puts producers first, and makes every name that of an input, an initializer or a node's output.
  void finish();
  /// After finish(): the tensor that an element of a requested value is.
  Name tensor_of(Value value, size_t element = 0) const { return definitions_[name_of(value, element).id]; }
  uint32_t name_count() const { return static_cast<uint32_t>(definitions_.size()); }
  std::deque<ListedNode>& nodes() { return nodes_; }
  const std::deque<ListedNode>& nodes() const { return nodes_; }
  const std::vector<Initializer>& initializers() const { return initializers_; }

 private:
  std::vector<uint32_t> first_ids_;
  std::vector<bool> is_requested_;
  Names definitions_;  // By id. A tensor is its own definition.
  std::deque<ListedNode> nodes_;
  std::vector<Initializer> initializers_;
  std::map<std::pair<Value, size_t>, Name> side_outputs_;
  std::map<std::string, Name> initializers_by_key_;
};

}  // namespace quantiler::onnx
