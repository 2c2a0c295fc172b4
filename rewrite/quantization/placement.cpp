#include <quantiler/analysis/affine_propagation.h>
#include <quantiler/analysis/output_channels.h>
#include <quantiler/analysis/real_values.h>
#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/normalize.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/random/draws.h>
#include <quantiler/ir/ops/reduce.h>
#include <quantiler/ir/ops/structure.h>
#include <quantiler/rewrite/quantization/op_kinds.h>
#include <quantiler/rewrite/quantization/placement.h>
#include <quantiler/rewrite/square.h>

namespace quantiler {
namespace {

bool is_embedding(const Graph& graph, Value user, Value operand) {
  constexpr int64_t least_size = 1 << 16;
  const auto* gather = graph.op_as<Gather>(user);
  const Tensor* rows = graph.constant(operand);
  return gather && gather->axis == 0 && rows && rows->rank() == 2 && rows->size() >= least_size;
}

class Placer {
 public:
  explicit Placer(const Graph& graph) : graph_(graph) {
    placements_.reserve(graph.size());
    for (Provenance& provenance : find_origins(graph)) placements_.push_back({std::move(provenance)});
  }

  std::vector<Placement> run() && {
    for (const Port& output : graph_.outputs()) {
      if (is_worth_quantizing_as_output(output.value)) ask(output.value, Demand::fine, true);
    }
    for (Placement& placement : placements_) placement.only_for_output = placement.needs_codes;
    for (uint32_t index = graph_.size(); index-- > 0;) make_demands({index});
    return std::move(placements_);
  }

 private:
  Placement& at(Value value) { return placements_[value.index]; }

  bool is_worth_quantizing_as_output(Value value) {
    const Origin origin = at(value).origin;
    if (origin == Origin::generated) return at(value).is_scaled;
    if (origin == Origin::input) return at(value).input != value;
    return origin == Origin::wide || origin == Origin::table;
  }

  void ask(Value value, Demand demand, bool needs_codes, bool only_for_output = false) {
    if (demand == Demand::none || !is_float_tensor(graph_, value)) return;
    Placement& placement = at(value);
    placement.only_for_output = only_for_output && (placement.only_for_output || placement.demand == Demand::none);
    placement.demand = std::max(placement.demand, demand);
    placement.needs_codes |= needs_codes;
    placement.has_fine_user |= demand == Demand::fine && !only_for_output;
  }

  void make_demands(Value value) {
    Placement& placement = at(value);
    // A shared result is narrowed once, by its producer, and not once for each user.
    const bool is_split_up = placement.uses > 1 && placement.origin != Origin::stored;
    placement.needs_codes |= is_split_up && placement.demand != Demand::none;
    if (placement.is_masked && !placement.is_read_narrow) placement.needs_codes = false;

    const Node& node = graph_[value];
    if (node.op->name() == "log" || (placement.is_under_log && keeps_proportions(value))) {
      for (const Value operand : node.operands) at(operand).is_under_log = true;
    }
    if (!placement.passed.empty()) {
      // An input is quantized where it enters, since that step runs on the host.
      const bool at_once = placement.origin == Origin::input && placement.needs_codes;
      const bool is_piece = node.op->as<Get>() != nullptr;
      for (const Value operand : placement.passed) {
        at(operand).is_read_narrow |= placement.is_read_narrow;
        at(operand).is_embedding |= is_embedding(graph_, value, operand);
        ask(operand, placement.demand, at_once || is_piece || at(operand).is_embedding, placement.only_for_output);
      }
    } else if (placement.origin == Origin::table) {
      // A function of 8 bits has only 256 values, however finely they are stored.
      const bool is_fine = placement.demand == Demand::fine || at(placement.argument).is_under_log;
      at(placement.argument).is_read_narrow |= squared_operand(graph_, value) != placement.argument;
      ask(placement.argument, is_fine ? Demand::fine : Demand::narrow, true);
    } else if (is_cut_off_from_input(value)) {
      ask(node.operands[0], Demand::fine, true);
    } else if (const auto* quantize = node.op->as<Quantize>(); quantize && bit_width(quantize->to.storage()) == 16) {
      // What leads up to 16 bits, as a recurrent cell's state does, must not pass through 8 on its way.
      const Placement& rounded = at(node.operands[0]);
      if (rounded.origin == Origin::wide && !rounded.input) ask(node.operands[0], Demand::fine, false);
    } else if (placement.origin != Origin::generated && has_integer_form(*node.op)) {
      for (size_t i = 0; i < node.operands.size(); ++i) {
        at(node.operands[i]).is_read_narrow |= node.op->role() == Role::contraction;
        ask(node.operands[i], demand_on(value, i), !takes_wide_operand(value, i));
      }
    }
  }

  // A quantize of a copy of an input moves up to it, unless a comparison on the way cannot be made on its codes.
  bool is_cut_off_from_input(Value value) const {
    constexpr int most_copies = 16;
    const auto* quantize = graph_.op_as<Quantize>(value);
    if (!quantize || placements_[graph_.operand(value, 0).index].origin != Origin::input) return false;
    std::optional<TensorAffineType> type = quantize->to;
    for (int step = 0; step < most_copies && type; ++step) {
      value = graph_.operand(value, 0);
      const Op& op = graph_.op(value);
      if (op.as<Input>()) return false;
      if (op.as<Get>()) return graph_.op(graph_.operand(value, 0)).name() == "top_k";
      type = op.on_codes(*type) ? op.carry_backward(graph_.operands(value), *type, 0) : std::nullopt;
      if (!type && op.role() == Role::selection) return true;
    }
    return false;
  }

  // The ops of a spectrogram, in which a quiet input gives a small result.
  bool keeps_proportions(Value value) const {
    const Node& node = graph_[value];
    if (node.op->role() == Role::contraction) return node.operands.size() == 2;
    return node.op->only_copies() || node.op->as<Clip>() || node.op->name() == "sqrt" || is_ring_op(*node.op) ||
           is_binary(*node.op, {BinaryKind::pow, BinaryKind::maximum});
  }

  Demand demand_on(Value user, size_t index) {
    const Op& op = graph_.op(user);
    const Value operand = graph_.operand(user, index);
    if (op.role() == Role::contraction) {
      const bool is_weights = index == 1 && graph_.constant(operand) && output_channels(graph_, user);
      if (index > 1 || is_weights) return Demand::none;
      return at(operand).is_under_log ? Demand::fine : Demand::narrow;
    }
    if (at(operand).is_under_log) return Demand::fine;
    if (op.as<LayerNorm>()) return index == 0 ? Demand::fine : Demand::none;
    if (op.as<Softmax>() || op.as<ArgMax>() || op.as<Multinomial>() || is_binary(op, {BinaryKind::div})) {
      return Demand::fine;
    }
    // So a residual stream stays fine from one norm to the next.
    if (at(user).demand == Demand::fine && !at(user).only_for_output) return Demand::fine;
    if (is_ring_op(op) && (graph_.constant(operand) || is_half_of_channel_affine(user, operand))) return Demand::fine;
    return Demand::narrow;
  }

  // Masked scores span too much for 16 bits, and a softmax can take their exact sum.
  bool takes_wide_operand(Value user, size_t index) const {
    const Value operand = graph_.operand(user, index);
    const bool is_log = graph_.op(user).name() == "log" || placements_[user.index].feeds_log;
    if (is_log && graph_.op(user).role() == Role::elementwise && placements_[operand.index].origin == Origin::wide)
      return true;
    const Op& producer = graph_.op(operand);
    const bool applies_mask = is_binary(producer, {BinaryKind::add, BinaryKind::maximum}) || producer.as<Select>();
    const bool stays_wide = graph_.op(user).as<Softmax>() ||
                            (placements_[user.index].demand == Demand::fine && !placements_[user.index].needs_codes);
    return applies_mask && stays_wide;
  }

  // In x * factors + offsets, as a lone batch norm leaves it, 8 bits between the two would add a rounding.
  bool is_half_of_channel_affine(Value user, Value operand) const {
    const auto takes_constant = [&](Value value) {
      return is_ring_op(graph_.op(value)) &&
             std::ranges::any_of(graph_[value].operands, [&](Value other) { return is_stored(graph_, other); });
    };
    return takes_constant(user) && takes_constant(operand);
  }

  const Graph& graph_;
  std::vector<Placement> placements_;
};

}  // namespace

std::vector<Placement> place_quantization(const Graph& graph) { return Placer(graph).run(); }

bool prefers_unrounded(const Graph& graph, const std::vector<Placement>& placements, Value user, Value operand) {
  const Op& op = graph.op(user);
  const Origin origin = placements[operand.index].origin;
  const Origin user_origin = placements[user.index].origin;
  if (op.as<Quantize>()) return true;
  if (user_origin == Origin::table && origin == Origin::table) return true;
  // The 8 bits that a contraction needs of a norm's result would be too few for the residual sum beside it.
  const bool is_norm = graph.op_as<LayerNorm>(operand) && placements[operand.index].has_fine_user;
  if (is_norm && is_ring_op(op) && placements[user.index].demand == Demand::fine) return true;
  if (origin == Origin::stored && !is_embedding(graph, user, operand)) {
    const bool is_bias =
        op.role() == Role::contraction && graph.operand(user, 0) != operand && graph.operand(user, 1) != operand;
    return is_bias || op.as<LayerNorm>() || user_origin == Origin::table || user_origin == Origin::generated ||
           !has_integer_form(op);
  }
  return user_origin == Origin::island && origin != Origin::wide && origin != Origin::table;
}

}  // namespace quantiler
