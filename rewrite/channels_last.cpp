#include <quantiler/analysis/real_values.h>
#include <quantiler/ir/ops/contraction.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/pool.h>
#include <quantiler/rewrite/channels_last.h>
#include <quantiler/rewrite/rules/join.h>
#include <quantiler/rewrite/rules/views.h>
#include <quantiler/rewrite/simplify.h>

namespace quantiler {
namespace {

// Permutations here are empty where they are the identity.
Ints compose(const Ints& first, const Ints& second) {
  Ints perm = first.empty() ? second : second.empty() ? first : permute(first, second);
  if (std::ranges::is_sorted(perm)) perm.clear();
  return perm;
}

// Takes [N, spatial..., C] to [N, C, spatial...].
Ints channels_to_front(int rank) {
  Ints perm = identity_permutation(rank);
  std::rotate(perm.begin() + 1, perm.end() - 1, perm.end());
  return perm;
}

Ints long_axes(const Shape& shape) {
  Ints axes = identity_permutation(static_cast<int>(shape.size()));
  std::erase_if(axes, [&](int64_t axis) { return shape[axis] == 1; });
  return axes;
}

template <typename T>
OpRef with_layout(const Op& op, Layout layout) {
  const T* spatial = op.as<T>();
  if (!spatial || spatial->layout == layout) return nullptr;
  auto changed = std::make_shared<T>(*spatial);
  changed->layout = layout;
  return changed;
}

OpRef form_in_layout(const Op& op, Layout layout) {
  if (OpRef conv = with_layout<Conv>(op, layout)) return conv;
  if (OpRef transposed = with_layout<ConvTranspose>(op, layout)) return transposed;
  return with_layout<Pool>(op, layout);
}

// Copies a graph in one sweep. Each value may owe a transpose, which is paid only for a user that cannot take it on,
// and then once for all such users.
class LayoutConverter {
 public:
  LayoutConverter(const Graph& source, Layout layout) : source_(source), layout_(layout), placed_(source.size()) {}

  Graph run() && {
    result_.metadata() = source_.metadata();
    for (const Value value : source_.values()) placed_[value.index] = convert(value);
    for (const Port& output : source_.outputs()) result_.add_output(output.name, under(output.value, {}));
    return std::move(result_);
  }

 private:
  // The source's value is transpose(value, owed).
  struct Placed {
    Value value;
    Ints owed;
  };

  Placed convert(Value value) {
    const Node& node = source_[value];
    if (const auto* transpose = node.op->as<Transpose>()) {
      const Placed& operand = placed_[node.operands[0].index];
      return {operand.value, compose(operand.owed, transpose->perm)};
    }
    if (const OpRef op = form_in_layout(*node.op, layout_)) {
      const Ints to_front = channels_to_front(node.type.tensor().rank());
      const Ints owed = layout_ == Layout::channels_last ? to_front : inverse_permutation(to_front);
      // The weights move their channels just as the data does; the bias has only one axis.
      return emit(node, op, owed, [](size_t operand) { return operand < 2; });
    }
    // Lowering puts such views around its 1-D convolutions and pools.
    if (layout_ == Layout::channels_first && node.op->role() == Role::view) {
      if (const std::optional<Placed> viewed = with_other_unit_axes(node)) return *viewed;
    }
    const auto follows = [&](size_t operand) {
      return node.op->role() == Role::elementwise || node.op->is_data(operand);
    };
    if (const Ints owed = leading_debt(node, follows); !owed.empty()) {
      if (const OpRef op = node.op->before_transpose(owed)) return emit(node, op, owed, follows);
    }
    return emit(node, node.op, {}, follows);
  }

  // A view that only adds or drops axes of extent 1 passes on what its operand owes.
  std::optional<Placed> with_other_unit_axes(const Node& view) {
    const Placed& operand = placed_[view.operands[0].index];
    const TensorType& from = source_.type(view.operands[0]);
    const TensorType& to = view.type.tensor();
    if (operand.owed.empty() || (from.affine() && !from.affine()->is_per_tensor())) return std::nullopt;
    const Ints from_axes = long_axes(from.shape());
    const Ints to_axes = long_axes(to.shape());
    if (permute(from.shape(), from_axes) != permute(to.shape(), to_axes)) return std::nullopt;

    const Ints stored_axes = long_axes(result_.type(operand.value).shape());
    Ints owed = identity_permutation(to.rank());
    for (size_t i = 0; i < to_axes.size(); ++i) {
      owed[to_axes[i]] = to_axes[std::ranges::find(stored_axes, operand.owed[from_axes[i]]) - stored_axes.begin()];
    }
    const Reshape reshape = reshape_to(permute(to.shape(), inverse_permutation(owed)));
    return Placed{result_.add(reshape, {operand.value}, view.location), compose(owed, {})};
  }

  // What the largest operand owes, so that any transpose which the others then need is the smaller one.
  template <typename Follows>
  Ints leading_debt(const Node& node, Follows follows) const {
    if (node.type.is_tuple() || !node.type.tensor().is_static()) return {};
    Ints debt;
    int64_t largest = 0;
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const Value operand = node.operands[i];
      if (!follows(i) || is_stored(source_, operand)) continue;
      if (source_[operand].type.is_tuple() || !source_.type(operand).is_static()) return {};
      const int64_t size = source_.type(operand).size();
      if (size > largest || (size == largest && debt.empty())) debt = placed_[operand.index].owed;
      largest = std::max(largest, size);
    }
    return std::ssize(debt) == node.type.tensor().rank() ? debt : Ints{};
  }

  template <typename Follows>
  Placed emit(Node node, const OpRef& op, const Ints& owed, Follows follows) {
    const bool broadcasts = op->role() == Role::elementwise && node.operands.size() > 1;
    Values operands;
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const Value operand = node.operands[i];
      const bool moves = !owed.empty() && follows(i) && !(broadcasts && is_lower_rank_scalar(operand, owed.size()));
      operands.push_back(under(operand, moves ? owed : Ints{}));
    }
    node.op = op;
    node.label.perm = compose(owed, node.label.perm);
    return {result_.add_copy(node, std::move(operands)), owed};
  }

  bool is_lower_rank_scalar(Value value, size_t rank) const {
    return source_.type(value).size() == 1 && source_.type(value).shape().size() < rank;
  }

  // The v for which the source's value, with leading axes of extent 1 added as needed, is transpose(v, owed).
  Value under(Value value, const Ints& owed) {
    const Placed& placed = placed_[value.index];
    if (placed.owed == owed) return placed.value;
    const Node& node = source_[value];
    Shape shape = owed.empty() ? Shape{} : source_.type(value).shape();
    if (shape.size() < owed.size()) {
      shape.insert(shape.begin(), owed.size() - shape.size(), 1);
      const Value extended = result_.add(reshape_to(shape), {under(value, {})}, node.location);
      return result_.add(Transpose(inverse_permutation(owed)), {extended}, node.location);
    }
    const Ints perm = compose(placed.owed, inverse_permutation(owed));
    const auto [entry, is_new] = transposes_.try_emplace({placed.value, perm});
    if (is_new) {
      entry->second = result_.add(Transpose(perm), {placed.value}, node.location);
      result_.set_label(entry->second, {node.label.name, compose(owed, node.label.perm)});
    }
    return entry->second;
  }

  const Graph& source_;
  Layout layout_;
  Graph result_;
  std::vector<Placed> placed_;
  std::map<std::pair<Value, Ints>, Value> transposes_;
};

Graph to_layout(Graph graph, Layout layout, const RuleTrace& trace) {
  graph = apply_rules(std::move(graph), transpose_enabling_rules(), trace);
  graph = LayoutConverter(graph, layout).run();
  const Rules clean_up = joined_rules({constant_rules(), no_op_rules(), view_rules(), transpose_removal_rules()});
  return apply_rules(std::move(graph), clean_up, trace);
}

}  // namespace

Graph to_channels_last(Graph graph, const RuleTrace& trace) {
  return to_layout(std::move(graph), Layout::channels_last, trace);
}

Graph to_channels_first(Graph graph) { return to_layout(std::move(graph), Layout::channels_first, {}); }

}  // namespace quantiler
