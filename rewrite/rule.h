#pragma once

#include <quantiler/ir/graph.h>

#include <functional>
#include <string>
#include <string_view>

namespace quantiler {

class Rewriter;

/// How close a rule's replacement is to what it replaces. Our tests hold each built-in rule to its claim.
enum class Accuracy {
  bit_exact,
  float_rounding,  ///< Equal on real numbers, so only float rounding differs.
  one_step,        ///< Within one step of the result's quantization.
  approximate,     ///< Adds a quantization of its own: within 2% of the result's range.
};

/// Why a rule left a node alone.
struct Declined {
  std::string reason;
};

/// What a rule returns to leave the node alone, with a reason that fmt formats.
template <typename... Args>
Declined decline(fmt::format_string<Args...> format, Args&&... args) {
  return {fmt::vformat(format, fmt::make_format_args(args...))};
}

/// The value that replaces the matched node, or the reason why none does.
struct Rewrite {
  Rewrite(Value value) : replacement(value) {}
  Rewrite(Declined declined) : reason(std::move(declined.reason)) {}

  std::optional<Value> replacement;
  std::string reason;
};

/// A pattern found in the graph. New nodes are dropped if the rule declines.
class Match {
 public:
  /// Only apply_rules makes a Match. These two are its own, and may change in any release.
  using Bindings = std::vector<std::pair<std::string_view, Value>>;
  Match(Rewriter& rewriter, Value root, const Bindings& bindings);

  /// The node that the whole pattern matched, and that the rule's result replaces.
  Value root() const { return root_; }
  /// The value that the pattern calls `name`.
  Value operator[](std::string_view name) const;

  const Graph& graph() const { return graph_; }
  const TensorType& type(Value value) const { return graph().type(value); }
  const Values& operands(Value value) const { return graph()[value].operands; }
  /// The op of a value that is known to be a T.
  template <typename T>
  const T& op(Value value) const {
    return dynamic_cast<const T&>(graph().op(value));
  }
  /// The elements of a value that is known to be a constant.
  const Tensor& tensor(Value value) const;

  /// The nodes that have the value as an operand.
  Values users(Value value) const;
  bool is_output(Value value) const;
  /// Whether exactly one operand or output refers to the value.
  bool has_one_use(Value value) const;
  /// Bounds on the value's elements, from interval analysis.
  Interval range(Value value) const;

  /// These three add a node to the graph.
  /// The new node has the location of the root, by which errors and reports name it. But if the pattern names a node
  /// with the same op name and the same first operand, the new one is that node made again, and has its location.
  Value add(OpRef op, Values operands) const;
  Value add(const Op& op, Values operands) const { return add(op.clone(), std::move(operands)); }
  Value constant(Tensor value, std::optional<TensorAffineType> affine = std::nullopt) const;

 private:
  Rewriter& rewriter_;
  const Graph& graph_;
  Value root_;
  const Bindings& bindings_;
};

/// One named step of algebra.
struct Rule {
  std::string name;
  Accuracy accuracy = Accuracy::bit_exact;
  /// Such as "quantize(r: relu|clip(x))".
  /// - `x` matches any value and `X` any constant; a name used twice must be the same value; `_` binds nothing.
  /// - `a|b(...)` matches either op, `@movement(...)` any op of that Role, and `*(...)` any op.
  /// - `name:` binds the node that follows, and a closing `...` allows more operands.
  /// The operands of a commutative op are tried both ways round.
  std::string pattern;
  /// A graph in text form on which the rule fires, for tests; it may be empty. Ours draw its inputs at random, and turn
  /// those whose name starts with a capital into constants.
  std::string example;
  std::function<Rewrite(const Match&)> rewrite;
};

using Rules = std::vector<Rule>;

}  // namespace quantiler
