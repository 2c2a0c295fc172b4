// The functions that a model defines for itself.
#pragma once

#include <quantiler/ir/formats/onnx/reader/graph_builder.h>

namespace quantiler::onnx {

class Functions {
 public:
  /// Those in a graph's metadata, which must outlive this.
  explicit Functions(const Graph& graph);

  /// Adds the body of the function that the node calls, or the node itself if it calls none. Gives its outputs.
  /// Fails past the limits on nesting and on nodes.
  Sources add_inlined(GraphBuilder& builder, const SourceNode& node) { return add(builder, node, 0); }

 private:
  struct Function {
    Views inputs;
    Views outputs;
    Views nodes;
    std::vector<AttributeMessage> defaults;
    std::map<std::string_view, int64_t> opsets;
  };
  using Scope = std::map<std::string_view, std::optional<Source>>;

  void define(std::string_view bytes);
  Sources add(GraphBuilder& builder, const SourceNode& node, int depth);
  static SourceNode body_node(const Function& function, const SourceNode& call, const NodeMessage& message,
                              const Scope& scope);

  /// By domain, name and overload.
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, Function> functions_;
  int64_t inlined_nodes_ = 0;
};

}  // namespace quantiler::onnx
