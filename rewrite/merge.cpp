#include <quantiler/ir/hasher.h>
#include <quantiler/ir/ops/structure.h>
#include <quantiler/ir/structural/equal.h>
#include <quantiler/ir/structural/hash.h>
#include <quantiler/rewrite/merge.h>
#include <quantiler/rewrite/rewriter.h>

#include <algorithm>
#include <unordered_map>

namespace quantiler {
namespace {

/// Finds, for each node, the first one that equals it.
class FirstEquals {
 public:
  explicit FirstEquals(const Graph& graph) : graph_(graph), firsts_(graph.values()), by_last_operand_(graph.size()) {}

  Value of(Value value) const { return firsts_[value.index]; }

  /// Operands must be added before their users. Says whether the node repeats an earlier one.
  bool add(Value value) {
    // Most nodes are alone in their group, so their attributes and weights need not be read at all.
    Group& group = group_of(value);
    if (++group.size == 1) {
      group.first = value;
      return false;
    }
    if (group.size == 2) by_hash_.emplace(hash_of(group.first), group.first);
    const Value first = by_hash_.try_emplace(hash_of(value), value).first->second;
    if (first == value || !are_equal(first, value)) return false;
    firsts_[value.index] = first;
    return true;
  }

 private:
  /// Nodes that may be equal, at a glance.
  struct Group {
    uint32_t size = 0;
    Value first;
  };

  Values operands_of(Value value) const {
    Values operands = graph_[value].operands;
    for (Value& operand : operands) operand = of(operand);
    if (operands.size() == 2 && graph_.op(value).is_commutative()) std::ranges::sort(operands);
    return operands;
  }

  Group& group_of(Value value) {
    const Values& operands = graph_[value].operands;
    if (!operands.empty()) {
      return by_last_operand_[of(std::ranges::max(operands, {}, [&](Value operand) { return of(operand); })).index];
    }
    constexpr size_t leading_bytes = 64;
    const Tensor* constant = graph_.constant(value);
    const std::span<const std::byte> bytes = constant != nullptr ? constant->bytes() : std::span<const std::byte>();
    return by_leading_bytes_[digest_of(bytes.first(std::min(bytes.size(), leading_bytes)))];
  }

  Digest hash_of(Value value) const {
    Hasher hasher;
    for (const Value operand : operands_of(value)) hasher.add(operand.index);
    return hasher.add(structural_hash(graph_.op(value))).finish();
  }

  bool are_equal(Value a, Value b) const {
    return operands_of(a) == operands_of(b) && graph_[a].type == graph_[b].type &&
           structurally_equal(graph_.op(a), graph_.op(b));
  }

  const Graph& graph_;
  Values firsts_;
  std::vector<Group> by_last_operand_;
  std::unordered_map<Digest, Group, DigestHash> by_leading_bytes_;
  std::unordered_map<Digest, Value, DigestHash> by_hash_;
};

struct Repeat {
  Value value;
  Value first;
};

std::vector<Repeat> find_repeats(const Graph& graph, bool (*may_merge)(const Op&)) {
  FirstEquals firsts(graph);
  std::vector<Repeat> repeats;
  for (const Value value : graph.values()) {
    if (may_merge(graph.op(value)) && firsts.add(value)) repeats.push_back({value, firsts.of(value)});
  }
  return repeats;
}

Graph merge(Graph graph, bool (*may_merge)(const Op&)) {
  const std::vector<Repeat> repeats = find_repeats(graph, may_merge);
  if (repeats.empty()) return graph;

  Values kept = graph.values();
  Rewriter rewriter(std::move(graph));
  for (const auto& [value, first] : repeats) {
    if (!rewriter.is_live(value)) continue;
    // The first may be dead, and then the next one takes its place.
    if (rewriter.is_live(kept[first.index])) {
      rewriter.replace(value, kept[first.index]);
    } else {
      kept[first.index] = value;
    }
  }
  return std::move(rewriter).finish();
}

}  // namespace

Graph merge_subexpressions(Graph graph) {
  return merge(std::move(graph), [](const Op& op) {
    return op.role() != Role::draw && op.role() != Role::opaque && op.name() != Input::id;
  });
}

Graph share_constants(Graph graph) {
  return merge(std::move(graph), [](const Op& op) { return op.name() == Constant::id; });
}

}  // namespace quantiler
