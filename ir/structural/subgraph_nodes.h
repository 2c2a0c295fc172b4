#pragma once

#include <quantiler/ir/ops/structure.h>
#include <quantiler/ir/structural/subgraph.h>

#include <unordered_set>

namespace quantiler::structural {

/// False for constants, projections and the empty tuple, which are equal whether they are shared or repeated.
inline bool sharing_counts(const Node& node) {
  const std::string_view name = node.op->name();
  return name != Constant::id && name != Get::id && (name != MakeTuple::id || !node.operands.empty());
}

/// The nodes of a subgraph, as equality and the hash both see them.
class SubgraphNodes {
 public:
  explicit SubgraphNodes(const Graph& graph, const Values& boundary = {}) : graph_(graph) {
    for (const Value value : boundary) boundary_.insert(value.index);
  }

  /// Checked, since nothing ties a value in a dynamic affine type to its graph.
  const Node& operator[](Value value) const {
    if (value.index >= graph_.size()) fail("value {} is not in this graph", value.index);
    return graph_[value];
  }
  bool is_free(Value value) const { return boundary_.contains(value.index) || (*this)[value].op->name() == Input::id; }
  /// Whether the value is equal to one value of the other side at most.
  bool has_identity(Value value) const { return is_free(value) || sharing_counts((*this)[value]); }

 private:
  const Graph& graph_;
  std::unordered_set<uint32_t> boundary_;
};

inline Values values_of(const std::vector<Port>& ports) {
  Values values;
  for (const Port& port : ports) values.push_back(port.value);
  return values;
}

}  // namespace quantiler::structural
