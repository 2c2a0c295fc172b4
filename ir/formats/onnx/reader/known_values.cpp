#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/formats/onnx/reader/known_values.h>
#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/ir/ops/movement.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

/// The largest attribute is a grid of blocked scales.
constexpr int64_t most_elements = int64_t{1} << 26;
constexpr int64_t most_extents = 64;
/// Products of sums grow exponentially.
constexpr size_t most_terms = 8;

bool is_short_list(const Type& type) {
  if (type.is_tuple()) return false;
  const TensorType& tensor = type.tensor();
  const DType dtype = tensor.dtype();
  return (dtype == DType::i64 || dtype == DType::i32 || dtype == DType::boolean) && tensor.size() <= most_extents;
}

bool is_small(const Dim& dim) {
  const std::vector<Dim::Term> terms = dim.terms();
  return terms.size() <= most_terms && std::ranges::all_of(terms, [](const Dim::Term& term) {
           return term.symbols.size() <= most_terms && term.coefficient >= -INT32_MAX && term.coefficient <= INT32_MAX;
         });
}

/// 1 or 0, if the two are equal or differ whatever the symbols are. No symbol is negative.
std::optional<Dim> compared(const Dim& a, const Dim& b) {
  const Dim difference = a - b;
  if (difference.is_unknown()) return std::nullopt;
  if (difference.is_static()) return difference == 0 ? 1 : 0;
  const std::vector<Dim::Term> terms = difference.terms();
  const auto is_constant = [](const Dim::Term& term) { return term.symbols.empty(); };
  const auto shares_sign = [&](const Dim::Term& term) { return (term.coefficient < 0) == (terms[0].coefficient < 0); };
  if (std::ranges::any_of(terms, is_constant) && std::ranges::all_of(terms, shares_sign)) return 0;
  return std::nullopt;
}

std::optional<Dim> combined(BinaryKind kind, const Dim& a, const Dim& b) {
  if (!is_small(a) || !is_small(b)) return std::nullopt;
  switch (kind) {
    case BinaryKind::equal: return compared(a, b);
    case BinaryKind::add: return a + b;
    case BinaryKind::sub: return a - b;
    case BinaryKind::mul: return a * b;
    case BinaryKind::div: return b == Dim(0) ? std::nullopt : a.divided_by(b);
    default: return std::nullopt;
  }
}

}  // namespace

void KnownValues::set_extents(Value value, Dims extents) { known_[value.index].extents = std::move(extents); }

std::optional<Tensor> KnownValues::tensor(Value value) {
  const Knowledge* knowledge = find(value);
  if (!knowledge || !knowledge->tensors) return std::nullopt;
  return knowledge->tensors->front();
}

std::optional<Dims> KnownValues::extents(Value value) { return find(value) ? listed_extents(value) : std::nullopt; }

std::optional<Tensor> KnownValues::settled_extents(Value value) {
  if (!may_be_known(value) || !reads_shapes_[value.index] || !is_short_list(graph_[value].type)) return std::nullopt;
  return tensor(value);
}

bool KnownValues::may_be_known(Value value) {
  while (may_be_known_.size() <= value.index) {
    const Value next{static_cast<uint32_t>(may_be_known_.size())};
    const Node& node = graph_[next];
    const Role role = node.op->role();
    const bool is_computable =
        role != Role::leaf && role != Role::draw && role != Role::opaque &&
        std::ranges::all_of(node.operands, [&](Value operand) -> bool { return may_be_known_[operand.index]; }) &&
        std::ranges::all_of(node.type.elements(),
                            [](const TensorType& type) { return type.is_static() && type.size() <= most_elements; });
    may_be_known_.push_back(is_computable || graph_.constant(next) ||
                            (role == Role::opaque && known_.contains(next.index)));
    reads_shapes_.push_back(role == Role::opaque || std::ranges::any_of(node.operands, [&](Value operand) -> bool {
                              return reads_shapes_[operand.index];
                            }));
  }
  return may_be_known_[value.index];
}

const KnownValues::Knowledge* KnownValues::find(Value value) {
  if (!may_be_known(value)) return nullptr;
  Values pending{value};
  while (!pending.empty()) {
    const Value top = pending.back();
    if (known_.contains(top.index)) {
      pending.pop_back();
      continue;
    }
    for (const Value operand : graph_[top].operands) {
      if (!known_.contains(operand.index)) pending.push_back(operand);
    }
    if (pending.back() == top) known_.emplace(top.index, work_out(top));
  }
  return &known_.at(value.index);
}

KnownValues::Knowledge KnownValues::work_out(Value value) const {
  if (const Tensor* constant = graph_.constant(value)) return {.tensors = Tensors{*constant}};
  const Node& node = graph_[value];
  Tensors inputs;
  bool has_all_inputs = true;
  for (const Value operand : node.operands) {
    const std::optional<Tensors>& tensors = known_.at(operand.index).tensors;
    if (tensors) inputs.insert(inputs.end(), tensors->begin(), tensors->end());
    has_all_inputs = has_all_inputs && tensors;
  }
  if (has_all_inputs) return {.tensors = evaluate_node(graph_, value, inputs)};

  if (!is_short_list(node.type)) return {};
  std::optional<Dims> extents = node.op->as<Select>()    ? selected_extents(value)
                                : node.op->only_copies() ? moved_extents(value)
                                                         : computed_extents(value);
  if (!extents || !std::ranges::all_of(*extents, &Dim::is_static)) return {.extents = std::move(extents)};
  Ints numbers;
  for (const Dim& extent : *extents) numbers.push_back(extent.value());
  const TensorType& type = graph_.type(value);
  return {.tensors = Tensors{Tensor::from_integers(type.dtype(), type.shape(), numbers)}};
}

std::optional<Dims> KnownValues::listed_extents(Value value) const {
  const Knowledge& knowledge = known_.at(value.index);
  if (!knowledge.tensors) return knowledge.extents;
  if (!is_short_list(graph_[value].type)) return std::nullopt;
  const Ints numbers = knowledge.tensors->front().integers();
  return Dims(numbers.begin(), numbers.end());
}

// Runs the op on the positions of the extents, to see where each one goes.
std::optional<Dims> KnownValues::moved_extents(Value value) const {
  const Node& node = graph_[value];
  if (node.op->role() == Role::selection || node.op->as<Pad>()) return std::nullopt;
  Dims pool;
  Tensors inputs;
  for (size_t index = 0; index < node.operands.size(); ++index) {
    const Value operand = node.operands[index];
    if (!node.op->is_data(index)) {
      const std::optional<Tensors>& tensors = known_.at(operand.index).tensors;
      if (!tensors) return std::nullopt;
      inputs.push_back(tensors->front());
      continue;
    }
    const std::optional<Dims> extents = listed_extents(operand);
    if (!extents) return std::nullopt;
    Ints positions;
    for (const Dim& extent : *extents) {
      positions.push_back(std::ssize(pool));
      pool.push_back(extent);
    }
    inputs.push_back(Tensor::from_integers(graph_.type(operand).dtype(), graph_.type(operand).shape(), positions));
  }
  Dims moved;
  const Ints positions = evaluate_node(graph_, value, inputs).front().integers();
  for (const int64_t position : positions) moved.push_back(pool[position]);
  return moved;
}

// Exporters write an Expand to -1 as a choice between the extent and 1.
std::optional<Dims> KnownValues::selected_extents(Value value) const {
  const std::optional<Dims> condition = listed_extents(graph_.operand(value, 0));
  const std::optional<Dims> a = listed_extents(graph_.operand(value, 1));
  const std::optional<Dims> b = listed_extents(graph_.operand(value, 2));
  if (!condition || !a || !b || graph_.type(value).rank() > 1) return std::nullopt;
  Dims result;
  for (int64_t index = 0; index < graph_.type(value).size(); ++index) {
    const Dim& choice = (*condition)[index % condition->size()];
    if (!choice.is_static()) return std::nullopt;
    const Dims& chosen = choice == 0 ? *b : *a;
    result.push_back(chosen[index % chosen.size()]);
  }
  return result;
}

std::optional<Dims> KnownValues::computed_extents(Value value) const {
  if (const auto* cast = graph_.op_as<Cast>(value)) {
    return cast->to == DType::boolean ? std::nullopt : listed_extents(graph_.operand(value, 0));
  }
  const auto* binary = graph_.op_as<Binary>(value);
  if (!binary || graph_.type(value).rank() > 1) return std::nullopt;
  const std::optional<Dims> a = listed_extents(graph_.operand(value, 0));
  const std::optional<Dims> b = listed_extents(graph_.operand(value, 1));
  if (!a || !b) return std::nullopt;
  Dims result;
  for (int64_t index = 0; index < graph_.type(value).size(); ++index) {
    const std::optional<Dim> extent = combined(binary->kind, (*a)[index % a->size()], (*b)[index % b->size()]);
    if (!extent) return std::nullopt;
    result.push_back(*extent);
  }
  return result;
}

}  // namespace quantiler::onnx
