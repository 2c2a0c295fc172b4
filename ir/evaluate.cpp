#include <quantiler/ir/evaluate_internal.h>

namespace quantiler {
namespace {

bool fits(const Tensor& tensor, const TensorType& type) {
  return tensor.dtype() == type.dtype() && tensor.shape() == type.shape();
}

// For each value, the last node that needs it, or graph.size() for an output. Empty for a dead value.
std::vector<std::optional<uint32_t>> last_uses(const Graph& graph) {
  std::vector<std::optional<uint32_t>> last(graph.size());
  for (const Port& output : graph.outputs()) last[output.value.index] = graph.size();
  for (uint32_t index = graph.size(); index-- > 0;) {
    if (!last[index]) continue;
    for (const Value operand : graph[{index}].operands) {
      if (!last[operand.index]) last[operand.index] = index;
    }
  }
  return last;
}

}  // namespace

void check_inputs(const Graph& graph, std::span<const Tensor> inputs) {
  if (inputs.size() != graph.inputs().size()) {
    fail("the graph has {} inputs, and {} were given", graph.inputs().size(), inputs.size());
  }
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Port& port = graph.inputs()[index];
    if (fits(inputs[index], graph.type(port.value))) continue;
    fail("input '{}' is {}, and {}{} was given", port.name, to_string(graph.type(port.value)),
         to_string(inputs[index].dtype()), to_string(inputs[index].shape()));
  }
}

Tensors evaluate_node(const Graph& graph, Value value, std::span<const Tensor> inputs, Draw draw) {
  const Node& node = graph[value];
  return in_context([&] { return describe(graph, value); },
                    [&] {
                      Tensors results = node.op->evaluate_all({inputs, graph.operands(value), node.type, draw});
                      if (!std::ranges::equal(results, node.type.elements(), fits)) {
                        fail("its result does not have its type, {}", to_string(node.type));
                      }
                      return results;
                    });
}

Tensors evaluate(const Graph& graph, std::span<const Tensor> inputs, Draw draw, const Observer& observer) {
  return evaluate_substituting(graph, inputs, draw, observer);
}

Tensors evaluate_substituting(const Graph& graph, std::span<const Tensor> inputs, Draw draw,
                              const std::function<void(Value, Tensor&)>& substitute) {
  check_inputs(graph, inputs);
  const std::vector<std::optional<uint32_t>> last = last_uses(graph);
  std::vector<Tensors> results(graph.size());
  for (size_t index = 0; index < inputs.size(); ++index) results[graph.inputs()[index].value.index] = {inputs[index]};

  Tensors operands;
  for (const Value value : graph.values()) {
    const Node& node = graph[value];
    Tensors& result = results[value.index];
    if (result.empty()) {
      if (!last[value.index]) continue;
      for (const Value operand : node.operands) std::ranges::copy(results[operand.index], std::back_inserter(operands));
      result = evaluate_node(graph, value, operands, draw);
      operands.clear();
    }
    if (substitute && !node.type.is_tuple() && graph.constant(value) == nullptr) substitute(value, result[0]);
    for (const Value operand : node.operands) {
      if (last[operand.index] == value.index) results[operand.index].clear();
    }
  }

  Tensors outputs;
  for (const Port& output : graph.outputs()) std::ranges::copy(results[output.value.index], back_inserter(outputs));
  return outputs;
}

Tensor evaluate_op(const Op& op, const Tensors& inputs) {
  Graph graph;
  Values operands;
  for (const Tensor& input : inputs) operands.push_back(graph.add_constant(input));
  return evaluate_node(graph, graph.add(op, operands), inputs).at(0);
}

}  // namespace quantiler
