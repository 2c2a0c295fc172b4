#include <quantiler/ir/declared_parameters.h>
#include <quantiler/ir/formats/onnx/bind_shapes.h>
#include <quantiler/ir/formats/onnx/reader/functions.h>
#include <quantiler/ir/formats/onnx/reader/input_shapes.h>
#include <quantiler/ir/ops/opaque.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/random/stream.h>
#include <quantiler/ir/ops/structure.h>

#include <algorithm>

namespace quantiler {
namespace onnx {
namespace {

/// Copies a graph onto inputs of static shapes.
class Rebuilder {
 public:
  Rebuilder(const Graph& old, InputShapes shapes)
      : old_(old), shapes_(std::move(shapes)), is_live_(needed_nodes(old)), sources_(old.size()) {
    for (const Value value : old.values()) {
      if (is_live_[value.index] && is_opaque_output(value)) tuple_users_[old.operand(value, 0)].push_back(value);
    }
  }

  Graph run() {
    Graph& graph = builder_.graph();
    graph.metadata() = old_.metadata();
    // Inputs come first, up to one whose type refers to other values.
    auto port = old_.inputs().begin();
    while (port != old_.inputs().end() && declared_parameters(old_[port->value]).empty()) copy_input(*port++);
    bool met_opaque = false;
    for (const Value value : old_.values()) {
      if (!is_live_[value.index] || sources_[value.index]) continue;
      if (port != old_.inputs().end() && port->value == value) {
        copy_input(*port++);
        continue;
      }
      const auto* opaque = old_.op_as<Opaque>(value);
      met_opaque = met_opaque || opaque != nullptr;
      opaque ? import_again(value, *opaque) : copy(value);
    }
    for (const Port& output : old_.outputs()) graph.add_output(output.name, builder_.value_of(source(output.value)));
    // What computed a shape is dead once that shape is an attribute.
    return met_opaque ? without_dead_nodes(graph) : std::move(graph);
  }

 private:
  bool is_opaque_output(Value value) const {
    return old_.op_as<Get>(value) != nullptr && old_.op_as<Opaque>(old_.operand(value, 0)) != nullptr;
  }

  const Source& source(Value value) const {
    if (!sources_[value.index])
      fail("{}: the outputs of an opaque node must be used one by one", describe(old_, value));
    return *sources_[value.index];
  }

  void copy_input(const Port& port) {
    Node node = old_[port.value];
    Values parameters = declared_parameters(node);
    for (Value& parameter : parameters) parameter = builder_.value_of(source(parameter));
    const auto input = std::make_shared<Input>();
    input->declared = shapes_.type(port.name);
    node.op = input;
    node = with_declared_parameters(std::move(node), parameters);
    sources_[port.value.index] = Source{add_input_copy(builder_.graph(), port.name, node)};
  }

  void copy(Value value) {
    const Node& node = old_[value];
    Values operands;
    operands.reserve(node.operands.size());
    for (const Value operand : node.operands) operands.push_back(builder_.value_of(source(operand)));
    // An operand that was opaque had no affine type, and may now have the very one that it was to be given.
    const auto* retype = node.op->as<Retype>();
    if (retype && old_.type(node.operands[0]).affine() != retype->to &&
        builder_.graph().type(operands[0]).affine() == retype->to) {
      sources_[value.index] = Source{operands[0]};
      return;
    }
    sources_[value.index] = Source{builder_.graph().add_copy(node, std::move(operands))};
  }

  void import_again(Value value, const Opaque& op) {
    const Node& old = old_[value];
    SourceNode node{.domain = op.domain, .op_type = op.op_type, .overload = op.overload, .opset = op.opset};
    node.location = old.location;
    node.user_ops = op.user_ops;
    node.declared_type = [&](size_t output) { return shapes_.substitute(old.type.elements()[output]); };
    in_context([&] { return describe(old_, value); },
               [&] {
                 node.attributes = decode_node(op.attributes).attributes;
                 restore_inputs(old, op, node);
               });

    // Outputs that nothing reads are still asked for, since an op may count them.
    node.outputs.assign(old.type.elements().size(), std::string_view(old.label.name));
    for (const int64_t absent : op.absent_outputs) {
      if (absent >= 0 && absent < std::ssize(node.outputs)) node.outputs[absent].reset();
    }
    const Values& users = tuple_users_[value];
    for (const Value user : users) node.outputs[old_.op_as<Get>(user)->index] = old_[user].label.name;

    const Sources outputs = functions_.add_inlined(builder_, node);
    if (!old.type.is_tuple()) sources_[value.index] = outputs.front();
    for (const Value user : users) sources_[user.index] = outputs[old_.op_as<Get>(user)->index];
  }

  void restore_inputs(const Node& old, const Opaque& op, SourceNode& node) const {
    const Views captures = decode_node(op.captures).inputs;
    if (captures.size() > old.operands.size()) fail("it captures more values than it has operands");
    const size_t input_count = old.operands.size() - captures.size();
    auto absent = op.absent_inputs.begin();
    for (size_t index = 0; index < input_count; ++index) {
      for (; absent != op.absent_inputs.end() && *absent == std::ssize(node.inputs); ++absent)
        node.inputs.emplace_back();
      node.inputs.emplace_back(source(old.operands[index]));
    }
    if (absent != op.absent_inputs.end()) fail("absent_inputs {} do not fit its operands", to_string(op.absent_inputs));
    for (size_t index = 0; index < captures.size(); ++index) {
      node.captures.emplace_back(captures[index], source(old.operands[input_count + index]));
    }
  }

  const Graph& old_;
  Functions functions_{old_};
  InputShapes shapes_;
  std::vector<bool> is_live_;
  Sources sources_;
  std::map<Value, Values> tuple_users_;
  GraphBuilder builder_;
};

}  // namespace
}  // namespace onnx

Graph bind_shapes(const Graph& graph, const std::map<std::string, Shape>& shapes) {
  return assign_streams(onnx::Rebuilder(graph, onnx::InputShapes(graph, shapes)).run());
}

void require_known_ops(const Graph& graph) {
  const std::vector<bool> is_live = needed_nodes(graph);
  for (const Value value : graph.values()) {
    const auto* opaque = graph.op_as<Opaque>(value);
    if (opaque && is_live[value.index])
      fail("{}: {}; a cut before it would work (--cut-at)", describe(graph, value), opaque->refusal());
  }
}

}  // namespace quantiler
