#include <quantiler/ir/declared_parameters.h>
#include <quantiler/ir/graph.h>
#include <quantiler/ir/ops/structure.h>
#include <quantiler/ir/size_limits.h>

namespace quantiler {
namespace {

std::string describe(const Op& op, const std::string& name, const Location& location) {
  const Location::Place& place = location.place();
  std::string text = to_string(location);
  if (place.op.empty()) {
    text += fmt::format("{}{}{}{}", text.empty() ? "" : ": ", op.name(), name.empty() ? "" : " %", name);
  } else if (place.node.empty() && !name.empty()) {
    text += fmt::format(" giving '{}'", name);
  }
  return text;
}

}  // namespace

Value Graph::add(OpRef op, Values operands, Location location, std::string name) {
  if (!op) fail("the op is null; OpRegistry::make gives that for a name that it does not know");
  Type type = in_context([&] { return describe(*op, name, location); },
                         [&] {
                           if (size() >= limits::nodes) fail("the limit is {} nodes in a graph", limits::nodes);
                           for (const Value operand : operands) {
                             if (operand.index >= size()) fail("operand {} is not in this graph", operand.index);
                           }
                           return op->type({*this, operands});
                         });
  nodes_.push_back(
      {std::move(op), std::move(operands), interned(std::move(type)), {std::move(name), {}}, std::move(location)});
  return {size() - 1};
}

Value Graph::add_input(std::string name, Type type, Location location) {
  Input input;
  input.declared = std::move(type);
  const Value value = add(input, {}, std::move(location), name);
  inputs_.push_back({std::move(name), value});
  return value;
}

Value Graph::add_constant(Tensor value, std::optional<TensorAffineType> affine, Location location) {
  return add(std::make_shared<Constant>(std::move(value), std::move(affine)), {}, std::move(location));
}

void Graph::add_output(std::string name, Value value) {
  if (value.index >= size()) fail("output '{}' is not a value of this graph", name);
  outputs_.push_back({std::move(name), value});
}

Value Graph::add_copy(const Node& node, Values operands) {
  const Value value = add(node.op, std::move(operands), node.location, node.label.name);
  nodes_.back().label.perm = node.label.perm;
  if (node.op->role() == Role::leaf && node.op->as<Input>() != nullptr) inputs_.push_back({node.label.name, value});
  return value;
}

Values Graph::values() const {
  Values all(size());
  for (uint32_t index = 0; index < all.size(); ++index) all[index].index = index;
  return all;
}

const Tensor* Graph::constant(Value value) const {
  const Op& leaf = op(value);
  const Constant* constant = leaf.role() == Role::leaf ? leaf.as<Constant>() : nullptr;
  return constant != nullptr ? &constant->value : nullptr;
}

std::string describe(const Graph& graph, Value value) {
  return describe(graph.op(value), graph[value].label.name, graph[value].location);
}

Graph without_dead_nodes(const Graph& graph) {
  const std::vector<bool> needed = needed_nodes(graph);
  Graph result;
  result.metadata() = graph.metadata();
  Values copies(graph.size());
  const auto renumbered = [&](Values values) {
    for (Value& value : values) value = copies[value.index];
    return values;
  };

  // Inputs come first, up to one whose type refers to other values.
  auto port = graph.inputs().begin();
  for (; port != graph.inputs().end() && declared_parameters(graph[port->value]).empty(); ++port) {
    copies[port->value.index] = add_input_copy(result, port->name, graph[port->value]);
  }
  for (const Value value : graph.values()) {
    if (!needed[value.index]) continue;
    const Node node = with_declared_parameters(graph[value], renumbered(declared_parameters(graph[value])));
    if (port != graph.inputs().end() && port->value == value) {
      copies[value.index] = add_input_copy(result, port++->name, node);
    } else if (node.op->as<Input>() == nullptr) {
      copies[value.index] = result.add_copy(node, renumbered(node.operands));
    }
  }
  for (const Port& output : graph.outputs()) result.add_output(output.name, copies[output.value.index]);
  return result;
}

}  // namespace quantiler
