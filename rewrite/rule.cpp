#include <quantiler/ir/ops/structure.h>
#include <quantiler/rewrite/rewriter.h>
#include <quantiler/rewrite/rule.h>

namespace quantiler {

Match::Match(Rewriter& rewriter, Value root, const Bindings& bindings)
    : rewriter_(rewriter), graph_(rewriter.graph()), root_(root), bindings_(bindings) {}

Values Match::users(Value value) const { return rewriter_.users(value); }

bool Match::is_output(Value value) const { return rewriter_.is_output(value); }

bool Match::has_one_use(Value value) const { return rewriter_.use_count(value) == 1; }

Interval Match::range(Value value) const { return rewriter_.range(value); }

Value Match::add(OpRef op, Values operands) const {
  // So a convolution that takes in its rescale is still that source node.
  const auto is_made_again = [&](const Bindings::value_type& binding) {
    const Node& node = graph_[binding.second];
    return !operands.empty() && !node.operands.empty() && node.operands[0] == operands[0] &&
           node.op->name() == op->name();
  };
  const auto matched = std::ranges::find_if(bindings_, is_made_again);
  return rewriter_.add(std::move(op), std::move(operands), matched != bindings_.end() ? matched->second : root_);
}

Value Match::operator[](std::string_view name) const {
  for (const auto& [bound, value] : bindings_) {
    if (bound == name) return value;
  }
  fail("the pattern binds no '{}'", name);
}

const Tensor& Match::tensor(Value value) const {
  const Tensor* tensor = graph().constant(value);
  if (tensor == nullptr) fail("{} is not a constant", describe(graph(), value));
  return *tensor;
}

Value Match::constant(Tensor value, std::optional<TensorAffineType> affine) const {
  return add(std::make_shared<Constant>(std::move(value), std::move(affine)), {});
}

}  // namespace quantiler
