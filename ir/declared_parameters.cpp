#include <quantiler/ir/attributes.h>
#include <quantiler/ir/declared_parameters.h>
#include <quantiler/ir/ops/structure.h>

#include <algorithm>

namespace quantiler {
namespace {

/// Takes the values that it uses off the front of `values`.
Type with_parameters(const Type& type, std::span<const Value>& values) {
  std::vector<TensorType> elements = type.elements();
  for (TensorType& element : elements) {
    if (!element.affine() || !element.affine()->is_dynamic()) continue;
    const TensorAffineType& old = *element.affine();
    const auto zero_point = old.zero_point_value() ? std::optional(values[1]) : std::nullopt;
    const auto affine = TensorAffineType::dynamic(old.storage(), values[0], zero_point, old.axis(), old.block());
    values = values.subspan(zero_point ? 2 : 1);
    element = element.with_affine(affine.with_location(old.location()));
  }
  return type.is_tuple() ? Type::tuple(std::move(elements)) : Type(elements.front());
}

/// The scale and the zero point of each dynamic element, in order.
Values parameters_of(const Type& type) {
  Values values;
  for (const TensorType& element : type.elements()) {
    if (!element.affine()) continue;
    for (const std::optional<Value> value : {element.affine()->scale_value(), element.affine()->zero_point_value()}) {
      if (value) values.push_back(*value);
    }
  }
  return values;
}

}  // namespace

Values declared_parameters(const Node& node) {
  Values values;
  if (parameters_of(node.type).empty()) return values;
  for (const Attribute& attribute : attributes_of(*node.op)) {
    const auto* type = std::get_if<Type>(&attribute.value);
    if (type != nullptr) std::ranges::copy(parameters_of(*type), std::back_inserter(values));
  }
  return values;
}

Node with_declared_parameters(Node node, std::span<const Value> values) {
  if (values.empty()) return node;
  const std::shared_ptr<Op> op = node.op->clone();
  for (const Attribute& attribute : attributes_of(*node.op)) {
    const auto* type = std::get_if<Type>(&attribute.value);
    if (type != nullptr) set_attribute(*op, attribute.name, with_parameters(*type, values));
  }
  node.op = op;
  return node;
}

std::vector<bool> needed_nodes(const Graph& graph) {
  std::vector<bool> needed(graph.size());
  for (const Port& input : graph.inputs()) needed[input.value.index] = true;
  for (const Port& output : graph.outputs()) needed[output.value.index] = true;
  for (uint32_t index = graph.size(); index-- > 0;) {
    if (!needed[index]) continue;
    for (const Value operand : graph[{index}].operands) needed[operand.index] = true;
    for (const Value parameter : declared_parameters(graph[{index}])) {
      if (parameter.index >= index)
        fail("{}: the parameters of its type do not come before it", describe(graph, {index}));
      needed[parameter.index] = true;
    }
  }
  return needed;
}

Value add_input_copy(Graph& graph, const std::string& port, const Node& input) {
  const Value value = graph.add_input(port, input.op->as<Input>()->declared, input.location);
  graph.set_label(value, input.label);
  return value;
}

}  // namespace quantiler
