#pragma once

#include <quantiler/ir/formats/onnx/name_table.h>
#include <quantiler/ir/formats/onnx/writer/node_list.h>

#include <unordered_map>

namespace quantiler::onnx {

/// Gives each tensor of a finished list a name of its own.
///
/// Inputs, outputs and what subgraphs capture have the names that they must, by an Identity node where one tensor
/// needs two. Other tensors keep their labels as far as those are distinct.
class Spelling {
 public:
  Spelling(const Graph& graph, NodeList& list);

  /// Empty for a name that is left out.
  std::string_view operator[](Name name) const { return texts_[name.id]; }

 private:
  /// A name that must stand for one tensor.
  struct Pin {
    Name tensor;
    bool is_defined = false;
  };

  Pin& pin(std::string_view text, Name tensor);
  void pin_ports();
  void pin_captures();
  /// Spells the tensor so, or else adds an Identity before the nodes that are yet to be placed.
  void define(std::string_view text, Name tensor, Value origin);
  void reserve_inner_names();
  void use_labels();
  void make_up(Name name, std::string_view stem);

  const Graph& graph_;
  NodeList& list_;
  std::vector<std::string_view> texts_;
  std::unordered_map<std::string_view, Pin> pins_;
  std::deque<std::string> made_up_;
  NameSet taken_;
};

}  // namespace quantiler::onnx
