// Recurrent layers, Einsum, scans, and indexing by tensors of positions.
#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/formats/onnx/recurrent_names.h>
#include <quantiler/ir/ops/einsum.h>
#include <quantiler/ir/ops/indexing.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/scans.h>
#include <quantiler/ir/ops/structure.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

// Exporters differ in the case of these names.
GateActivation activation_called(std::string_view name) {
  const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : int{letter}; };
  for (size_t index = 0; index < activation_names.size(); ++index) {
    if (std::ranges::equal(name, activation_names.at(index), {}, lower, lower))
      return static_cast<GateActivation>(index);
  }
  unsupported("the activation '{}' is not one of Sigmoid, Tanh, Relu, Softsign and HardSigmoid", name);
}

/// Each HardSigmoid takes the next entry of the list, or else the default.
double shared_parameter(NodeImport& node, std::string_view name, size_t users, double fallback) {
  std::vector<double> values = node.reals(name);
  values.resize(users, fallback);
  if (std::ranges::adjacent_find(values, std::not_equal_to()) != values.end()) {
    unsupported("every HardSigmoid must have the same {}", name);
  }
  return values.empty() ? fallback : values[0];
}

void read_activations(NodeImport& node, Recurrent& op) {
  Views names = node.texts("activations");
  const auto members = listed_activations(op.kind);
  const size_t count = members.size() * op.direction_count();
  if (!names.empty() && names.size() < count) fail("it lists {} activations, but needs {}", names.size(), count);
  names.resize(std::min(names.size(), count));
  size_t hard_sigmoids = 0;
  for (size_t index = 0; index < names.size(); ++index) {
    const GateActivation activation = activation_called(names[index]);
    GateActivation& member = op.*members[index % members.size()];
    if (index >= members.size() && member != activation) unsupported("its two directions have different activations");
    member = activation;
    if (activation == GateActivation::hard_sigmoid) ++hard_sigmoids;
  }
  op.alpha = shared_parameter(node, "activation_alpha", hard_sigmoids, op.alpha);
  op.beta = shared_parameter(node, "activation_beta", hard_sigmoids, op.beta);
}

void emit_recurrent(NodeImport& node, RecurrentKind kind) {
  Recurrent op(kind);
  op.direction = node.choice<RecurrentDirection>("direction", {"forward", "reverse", "bidirectional"});
  op.clip = node.real("clip", 0);
  op.linear_before_reset = kind == RecurrentKind::gru && node.flag("linear_before_reset");
  op.input_forget = kind == RecurrentKind::lstm && node.flag("input_forget");
  read_activations(node, op);
  const Dim units = node.input_type(2).dim(-1);
  if (node.has("hidden_size") && !may_equal(node.integer("hidden_size"), units)) {
    fail("hidden_size differs from its weights {}", to_string(node.input_type(2)));
  }

  const bool batch_first = node.flag("layout");
  const auto laid_out = [&](Value x, const Ints& perm) { return batch_first ? node.add(Transpose(perm), {x}) : x; };
  const Ints swap_first_two{1, 0, 2};
  Values operands{laid_out(node.input(0), swap_first_two), node.input(1), node.input(2)};
  const size_t last = kind == RecurrentKind::lstm ? Recurrent::peepholes : Recurrent::initial_hidden;
  for (size_t which = 0; which <= last; ++which) {
    op.has.at(which) = node.has_input(Recurrent::required_operands + which);
    if (!op.has.at(which)) continue;
    const Value input = node.input(Recurrent::required_operands + which);
    const bool is_state = which == Recurrent::initial_hidden || which == Recurrent::initial_cell;
    operands.push_back(is_state ? laid_out(input, swap_first_two) : input);
  }
  const Value results = node.add(op, std::move(operands));
  for (int64_t index = 0; index < static_cast<int64_t>(node.output_count()); ++index) {
    if (!node.wants_output(index)) continue;
    node.set_output(index, laid_out(node.add(Get(index), {results}), index == 0 ? Ints{2, 0, 1, 3} : swap_first_two));
  }
}

void import_cumsum(NodeImport& node) {
  node.promise_type(node.input_type(0).with_dtype(node.input_type(0).dtype()));
  CumSum op;
  const Ints axis = node.integers_input(1);
  if (axis.size() != 1) fail("its axis must be one number, not {}", to_string(axis));
  op.axis = normalize_axis(axis[0], node.input_type(0).rank());
  op.exclusive = node.flag("exclusive");
  op.reverse = node.flag("reverse");
  node.emit(op, {node.input(0)});
}

void import_einsum(NodeImport& node) {
  Einsum op;
  op.equation = node.text("equation");
  node.emit(op, node.inputs());
}

void import_gather_elements(NodeImport& node) {
  GatherElements op;
  op.axis = normalize_axis(node.integer("axis", 0), node.input_type(0).rank());
  node.emit(op, node.inputs());
}

void import_gather_nd(NodeImport& node) {
  GatherND op;
  op.batch_axes = node.integer("batch_dims", 0);
  node.emit(op, node.inputs());
}

void import_scatter_nd(NodeImport& node) {
  ScatterND op;
  op.reduction = node.choice<ScatterReduction>("reduction", {"none", "add", "mul", "max", "min"});
  node.emit(op, node.inputs());
}

}  // namespace

void add_composite_importers(Importers& table) {
  for (const RecurrentKind kind : {RecurrentKind::rnn, RecurrentKind::gru, RecurrentKind::lstm}) {
    table.add(recurrent_op_types.at(static_cast<size_t>(kind)),
              [kind](NodeImport& node) { emit_recurrent(node, kind); });
  }
  table.add("CumSum", import_cumsum);
  table.add("Det", [](NodeImport& node) { node.emit(Det(), node.inputs()); });
  table.add("Einsum", import_einsum);
  table.add("GatherElements", import_gather_elements);
  table.add("GatherND", import_gather_nd);
  table.add("ScatterND", import_scatter_nd);
}

}  // namespace quantiler::onnx
