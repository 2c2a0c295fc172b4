// Turns ONNX nodes, given in order, into a graph. They come from a file, or from the opaque nodes of another graph.
#pragma once

#include <quantiler/ir/formats/onnx/reader/known_values.h>
#include <quantiler/ir/formats/onnx/tensors.h>
#include <quantiler/ir/op_registry.h>

#include <functional>
#include <tuple>

namespace quantiler::onnx {

/// What an ONNX tensor name stands for. A constant gets a node only once it is an operand, since most are scales,
/// shapes and axes that end up as attributes.
struct Source {
  Value value;
  std::optional<uint32_t> constant;  ///< Which of the builder's constants, in place of `value`.
};
/// With gaps for optional inputs and outputs that are left out.
using Sources = std::vector<std::optional<Source>>;

/// A node whose inputs have been looked up.
struct SourceNode {
  std::string_view domain;
  std::string_view op_type;
  std::string_view overload;
  std::string_view doc_string;
  int64_t opset = 0;
  std::vector<AttributeMessage> attributes;
  Sources inputs;
  std::vector<std::pair<std::string_view, Source>> captures;
  std::vector<std::optional<std::string_view>> outputs;  ///< The names of those that are wanted.
  std::function<TensorType(size_t)> declared_type;       ///< Of an output. Asked only if the node stays opaque.
  Location location;
  std::shared_ptr<const OpRegistry> user_ops;  ///< Null if there are none.
};

/// Whether the node's op is one that we or the user know.
bool has_import(const SourceNode& node);

/// Add the graph's inputs before any node.
class GraphBuilder {
 public:
  explicit GraphBuilder(TensorReader tensors = TensorReader()) : tensors_(std::move(tensors)) {}
  GraphBuilder(const GraphBuilder&) = delete;
  GraphBuilder& operator=(const GraphBuilder&) = delete;

  Graph& graph() { return graph_; }
  TensorReader& tensors() { return tensors_; }

  Source add_constant(Tensor value, std::string_view name, Location location);
  /// Imports the node, or else adds it as an Opaque. Gives its outputs. Fails if it is malformed.
  Sources add_node(const SourceNode& node);

  Value value_of(const Source& source);
  /// A constant under an affine type, shared by all who ask for the same. Empty if the source is no constant.
  std::optional<Value> typed_constant(const Source& source, const TensorAffineType& affine);
  const TensorType& type_of(const Source& source) const;
  const std::string& name_of(const Source& source) const;
  std::optional<Tensor> known_value(const Source& source);
  std::optional<Dims> known_extents(const Source& source);

 private:
  struct PendingConstant {
    Tensor tensor;
    TensorType type;
    std::string name;
    Location location;
    std::optional<Value> value;
  };
  /// What is left of an attempt to import a node.
  struct Refusal {
    std::string reason;
    std::optional<TensorType> promised_type;
    std::optional<Dims> extents;
  };

  std::optional<Sources> try_import(const SourceNode& node, Refusal& refusal);
  Sources add_opaque(const SourceNode& node, Refusal refusal);
  TensorType opaque_result_type(const SourceNode& node, size_t output);

  Graph graph_;
  TensorReader tensors_;
  std::optional<bool> has_open_inputs_;
  KnownValues known_{graph_};
  std::deque<PendingConstant> constants_;
  /// Keyed by the source and by the first scale.
  std::multimap<std::tuple<std::optional<uint32_t>, Value, float>, Value> typed_constants_;
};

}  // namespace quantiler::onnx
