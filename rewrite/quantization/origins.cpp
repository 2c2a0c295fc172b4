#include <quantiler/analysis/affine_propagation.h>
#include <quantiler/analysis/real_values.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/reduce.h>
#include <quantiler/ir/ops/structure.h>
#include <quantiler/rewrite/masks.h>
#include <quantiler/rewrite/quantization/op_kinds.h>
#include <quantiler/rewrite/quantization/origins.h>

namespace quantiler {
namespace {

class OriginFinder {
 public:
  explicit OriginFinder(const Graph& graph) : graph_(graph), found_(graph.size()) {}

  std::vector<Provenance> run() && {
    for (const Value value : graph_.values()) {
      for (const Value operand : graph_[value].operands) ++at(operand).uses;
      if (graph_.op(value).name() == "log") at(graph_.operand(value, 0)).feeds_log = true;
    }
    for (const Port& output : graph_.outputs()) ++at(output.value).uses;
    for (const Value value : graph_.values()) {
      at(value).is_masked = is_masked(value);
      at(value).origin = classify(value);
    }
    return std::move(found_);
  }

 private:
  Provenance& at(Value value) { return found_[value.index]; }
  bool is_scalar(Value value) const { return is_stored(graph_, value) && graph_.type(value).size() == 1; }

  bool is_masked(Value value) {
    const Op& op = graph_.op(value);
    if (op.as<Dequantize>()) return graph_.type(graph_.operand(value, 0)).affine() == bounded_mask_type();
    const bool passes_it_on = op.role() == Role::view || op.as<Select>() || is_ring_op(op) ||
                              is_binary(op, {BinaryKind::div, BinaryKind::maximum});
    return passes_it_on && std::ranges::any_of(graph_[value].operands, [&](Value part) { return at(part).is_masked; });
  }

  Origin classify(Value value) {
    const Op& op = graph_.op(value);
    const bool is_real = is_float_tensor(graph_, value);
    if (is_real && is_stored(graph_, value)) return Origin::stored;
    if (is_real && op.as<Input>()) {
      at(value).input = value;
      return Origin::input;
    }
    if (const auto argument = sole_argument(value)) return classify_function(value, *argument);
    if (!is_real) return Origin::other;
    if (op.as<Dequantize>()) return Origin::wide;
    if (Values data = copied_operands(graph_, value); !data.empty() && !op.as<Reduce>()) {
      return classify_copy(value, std::move(data));
    }
    if (is_generated(op.as<Get>() ? graph_.operand(value, 0) : value)) return Origin::generated;
    return has_integer_form(op) ? Origin::wide : Origin::island;
  }

  bool is_generated(Value value) const {
    const auto is_computed_float = [&](Value operand) {
      return is_float_tensor(graph_, operand) && !is_stored(graph_, operand);
    };
    const Node& node = graph_[value];
    return node.op->role() == Role::draw || (node.op->role() == Role::other && !has_integer_form(*node.op) &&
                                             std::ranges::none_of(node.operands, is_computed_float));
  }

  // The one float value of which an elementwise node is a function, through any tables before it.
  std::optional<Value> sole_argument(Value value) {
    const Op& op = graph_.op(value);
    if (op.role() != Role::elementwise || is_conversion(op)) return std::nullopt;
    std::optional<Value> argument;
    for (const Value operand : graph_[value].operands) {
      if (is_scalar(operand)) continue;
      const Value source = at(operand).origin == Origin::table ? at(operand).argument : operand;
      if (argument.value_or(source) != source || !is_float_tensor(graph_, source)) return std::nullopt;
      argument = source;
    }
    return argument;
  }

  bool fuses_into_draw(Value value, Value argument) const {
    const Op& op = graph_.op(value);
    if (is_binary(op, {BinaryKind::div})) return graph_.operand(value, 0) == argument;
    if (op.as<Cast>()) return is_float_tensor(graph_, value);
    return is_ring_op(op) || is_relu(op) || op.as<Clip>() || op.name() == "neg";
  }

  // log(x), log(x + c) and log(max(x, c)) take an exact sum as it is, where a table would need it rounded.
  bool is_log_or_its_guard(Value value, Value argument) {
    const Node& node = graph_[value];
    if (at(argument).origin != Origin::wide || !std::ranges::count(node.operands, argument)) return false;
    return node.op->name() == "log" ||
           (at(value).feeds_log && is_binary(*node.op, {BinaryKind::add, BinaryKind::maximum}));
  }

  Origin classify_function(Value value, Value argument) {
    const Node& node = graph_[value];
    const bool is_only_user = at(argument).uses == 1 && std::ranges::count(node.operands, argument) == 1;
    // A random kernel scales, shifts, clamps and quantizes in one step.
    if (is_only_user && at(argument).origin == Origin::generated && fuses_into_draw(value, argument)) {
      at(value).is_scaled = true;
      return Origin::generated;
    }
    if (is_only_user && (is_relu(*node.op) || node.op->as<Clip>())) {
      at(value).passed = {argument};
      at(value).input = at(argument).input;
      return Origin::wide;
    }
    if (at(value).is_masked || is_log_or_its_guard(value, argument)) return Origin::wide;
    at(value).argument = argument;
    return Origin::table;
  }

  Origin classify_copy(Value value, Values data) {
    const auto all_are = [&](Origin origin) {
      return std::ranges::all_of(data, [&](Value operand) { return at(operand).origin == origin; });
    };
    Origin origin = Origin::wide;
    if (all_are(Origin::island)) origin = Origin::island;
    const bool only_reorders = graph_.op(value).role() == Role::view || graph_.op_as<Transpose>(value);
    if (all_are(Origin::generated) && only_reorders) origin = Origin::generated;
    if (all_are(Origin::input) && data.size() == 1) origin = Origin::input;
    for (const Value operand : data) {
      if (at(operand).input) at(value).input = at(operand).input;
    }
    at(value).is_scaled = at(data[0]).is_scaled;
    at(value).passed = std::move(data);
    return origin;
  }

  const Graph& graph_;
  std::vector<Provenance> found_;
};

}  // namespace

std::vector<Provenance> find_origins(const Graph& graph) { return OriginFinder(graph).run(); }

}  // namespace quantiler
