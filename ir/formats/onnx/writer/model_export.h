#pragma once

#include <quantiler/ir/formats/onnx/export/node_export.h>
#include <quantiler/ir/formats/onnx/messages.h>
#include <quantiler/ir/formats/onnx/writer/spelling.h>

namespace quantiler::onnx {

/// A graph as the parts of an ONNX model. The graph must outlive it.
class ModelExport {
 public:
  explicit ModelExport(const Graph& graph);

  /// The ModelProto without its graph.
  std::string model_fields() const;
  /// The GraphProto without its initializers.
  std::string graph_fields() const;
  const std::vector<Initializer>& initializers() const { return list_->initializers(); }
  std::string_view spelling(Name name) const { return (*spelling_)[name]; }

 private:
  std::string_view metadata(const char* key) const;
  int64_t source_opset() const;
  void export_nodes();
  void check_raise() const;
  std::string describe_raise() const;
  void append_nodes(std::string& bytes) const;
  void append_ports(std::string& bytes, const GraphMessage& source) const;
  void append_opaque_types(std::string& bytes) const;

  const Graph& graph_;
  Opsets opsets_;
  int64_t source_opset_ = 0;
  std::optional<NodeList> list_;
  std::optional<Spelling> spelling_;
};

}  // namespace quantiler::onnx
