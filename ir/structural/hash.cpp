#include <quantiler/ir/attributes.h>
#include <quantiler/ir/hasher.h>
#include <quantiler/ir/structural/hash.h>
#include <quantiler/ir/structural/subgraph_nodes.h>

#include <algorithm>
#include <unordered_map>

namespace quantiler {
namespace {

using structural::SubgraphNodes;

/// Hashes everything but nodes. Values of a graph that it meets are set aside for the caller to add.
struct FieldHasher {
  Hasher hasher;
  Values references;

  void add(bool value) { hasher.add(value ? 1 : 0); }
  void add(int64_t value) { hasher.add(static_cast<uint64_t>(value)); }
  void add(double value) { hasher.add(canonical_bits(value)); }
  void add(const std::string& value) { hasher.add(value); }
  void add(const Word& value) { hasher.add(value.text); }
  void add(DType value) { hasher.add(to_string(value)); }
  void add(Value value) { references.push_back(value); }
  void add(const TupleAffineType& type) { add(type.types()); }

  template <typename T>
  void add(const std::optional<T>& value) {
    add(value.has_value());
    if (value) add(*value);
  }

  template <typename T>
  void add(const std::vector<T>& values) {
    hasher.add(values.size());
    for (const T& value : values) add(value);
  }

  void add(const Tensor& tensor) {
    add(tensor.dtype());
    add(tensor.shape());
    hasher.add(tensor.bytes());
  }

  void add(const TensorAffineType& type) {
    add(type.storage());
    add(int64_t{type.axis().value_or(-1)});
    add(type.block());
    add(type.grid());
    add(type.scales());
    add(type.zero_points());
    add(type.scale_value());
    add(type.zero_point_value());
  }

  void add(const Dim::Term& term) {
    add(term.symbols);
    add(term.coefficient);
  }

  void add(const Dim& dim) {
    add(dim.is_unknown());
    add(dim.terms());
  }

  void add(const TensorType& type) {
    add(type.dtype());
    add(type.is_ranked());
    if (type.is_ranked()) add(type.dims());
    add(type.affine());
  }

  void add(const Type& type) {
    add(type.is_tuple());
    add(type.elements());
  }

  void add(const Attribute& attribute) {
    add(attribute.name);
    std::visit([&](const auto& value) { add(value); }, attribute.value);
  }

  void add(const Op& op) {
    Attributes attributes = changed_attributes(op);
    std::ranges::sort(attributes, {}, &Attribute::name);
    hasher.add(op.name());
    add(attributes);
  }
};

template <typename T>
Digest standalone_hash(std::string_view kind, const T& item, FreeValues free) {
  FieldHasher fields;
  fields.hasher.add(kind);
  fields.add(item);
  std::unordered_map<uint32_t, size_t> first_meetings;
  for (const Value value : fields.references) {
    const size_t meeting = first_meetings.try_emplace(value.index, first_meetings.size()).first->second;
    fields.hasher.add(free == FreeValues::same ? value.index : meeting);
  }
  return fields.hasher.finish();
}

/// Walks a graph depth first. A node whose sharing counts also hashes how many such nodes finished before it, which
/// tells one node with two users from two nodes.
class GraphHasher {
 public:
  GraphHasher(SubgraphNodes nodes, FreeValues free) : nodes_(std::move(nodes)), free_(free) {}

  void add(Hasher& hasher, const Values& roots) {
    hasher.add(roots.size());
    for (const Value root : roots) hasher.add(digest(root));
  }

 private:
  struct Frame {
    Value value;
    Digest own;
    Values children;
    size_t visited = 0;
  };

  Digest digest(Value root) {
    enter(root);
    while (!stack_.empty()) {
      Frame& top = stack_.back();
      if (top.visited < top.children.size()) {
        enter(top.children[top.visited++]);
      } else {
        finish(top);
        stack_.pop_back();
      }
    }
    return digests_[root.index];
  }

  void enter(Value value) {
    if (!digests_.try_emplace(value.index).second) return;
    const Node& node = nodes_[value];
    const bool is_free = nodes_.is_free(value);
    FieldHasher fields;
    fields.add(is_free);
    if (is_free) {
      fields.add(node.type);
      if (free_ == FreeValues::same) fields.hasher.add(value.index);
    } else {
      fields.add(*node.op);
      fields.add(node.operands);
    }
    stack_.push_back({value, fields.hasher.finish(), std::move(fields.references)});
  }

  void finish(const Frame& frame) {
    Hasher hasher;
    hasher.add(frame.own);
    for (const Value child : frame.children) hasher.add(digests_[child.index]);
    if (nodes_.has_identity(frame.value)) hasher.add(finished_++);
    digests_[frame.value.index] = hasher.finish();
  }

  SubgraphNodes nodes_;
  FreeValues free_;
  std::unordered_map<uint32_t, Digest> digests_;
  std::vector<Frame> stack_;
  uint64_t finished_ = 0;
};

}  // namespace

Digest structural_hash(const Tensor& tensor) { return standalone_hash("tensor", tensor, FreeValues::same); }
Digest structural_hash(const TensorAffineType& type, FreeValues free) { return standalone_hash("affine", type, free); }
Digest structural_hash(const TupleAffineType& type, FreeValues free) { return standalone_hash("affines", type, free); }
Digest structural_hash(const Type& type, FreeValues free) { return standalone_hash("type", type, free); }
Digest structural_hash(const Op& op, FreeValues free) { return standalone_hash("op", op, free); }

Digest structural_hash(const Subgraph& subgraph, FreeValues free) {
  Hasher hasher;
  hasher.add("subgraph");
  GraphHasher(SubgraphNodes(subgraph.graph, subgraph.boundary), free).add(hasher, subgraph.outputs);
  return hasher.finish();
}

Digest structural_hash(const Graph& graph) {
  Hasher hasher;
  hasher.add("graph");
  GraphHasher walk(SubgraphNodes(graph), FreeValues::mapped);
  walk.add(hasher, structural::values_of(graph.inputs()));
  walk.add(hasher, structural::values_of(graph.outputs()));
  return hasher.finish();
}

}  // namespace quantiler
