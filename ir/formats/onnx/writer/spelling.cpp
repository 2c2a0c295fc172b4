#include <quantiler/ir/formats/onnx/messages.h>
#include <quantiler/ir/formats/onnx/writer/spelling.h>
#include <quantiler/ir/ops/opaque.h>

#include <utility>

namespace quantiler::onnx {

Spelling::Spelling(const Graph& graph, NodeList& list) : graph_(graph), list_(list), texts_(list.name_count()) {
  pin_ports();
  pin_captures();
  for (const Port& output : graph.outputs()) {
    const Name tensor = list.tensor_of(output.value);
    // Many tools take an initializer that is an output for an error.
    if (graph.constant(output.value) && texts_[tensor.id].empty()) make_up(tensor, output.name);
    define(output.name, tensor, output.value);
  }
  reserve_inner_names();
  use_labels();
  for (const Initializer& initializer : list.initializers()) make_up(initializer.name, "constant");
  for (const ListedNode& node : list.nodes()) {
    for (const Name output : node.outputs) make_up(output, node.op_type);
  }
}

Spelling::Pin& Spelling::pin(std::string_view text, Name tensor) {
  if (text.empty()) fail("an input or an output has no name, which ONNX needs");
  Pin& entry = pins_.emplace(text, Pin{tensor}).first->second;
  if (entry.tensor != tensor) fail("two different tensors would need the name '{}'; rename one", text);
  taken_.add(text);
  return entry;
}

void Spelling::pin_ports() {
  for (const Port& input : graph_.inputs()) define(input.name, list_.tensor_of(input.value), input.value);

  std::vector<bool> is_computed(texts_.size());
  for (const ListedNode& node : list_.nodes()) {
    for (const Name output : node.outputs) is_computed[output.id] = true;
  }
  for (const Port& output : graph_.outputs()) {
    const Name tensor = list_.tensor_of(output.value);
    pin(output.name, tensor);
    if (is_computed[tensor.id] && texts_[tensor.id].empty()) define(output.name, tensor, output.value);
  }
}

void Spelling::pin_captures() {
  std::deque<ListedNode> unplaced = std::exchange(list_.nodes(), {});
  for (; !unplaced.empty(); unplaced.pop_front()) {
    ListedNode& node = unplaced.front();
    if (const auto* opaque = graph_.op_as<Opaque>(node.origin)) {
      const Views captures = decode_node(opaque->captures).inputs;
      const size_t first = node.inputs.size() - captures.size();
      for (size_t index = 0; index < captures.size(); ++index) {
        define(captures[index], node.inputs[first + index], graph_[node.origin].operands.back());
      }
      node.inputs.resize(first);
    }
    list_.add(std::move(node));
  }
}

void Spelling::define(std::string_view text, Name tensor, Value origin) {
  if (std::exchange(pin(text, tensor).is_defined, true)) return;
  if (texts_[tensor.id].empty()) {
    texts_[tensor.id] = text;
    return;
  }
  list_.add(
      {.op_type = "Identity", .inputs = {tensor}, .outputs = {list_.fresh_name()}, .origin = origin, .is_alias = true});
  texts_.push_back(text);
}

// A subgraph may not define a name that it can see outside, and nodes need not be in their old order.
void Spelling::reserve_inner_names() {
  for (const ListedNode& node : list_.nodes()) {
    const auto* opaque = node.is_alias ? nullptr : graph_.op_as<Opaque>(node.origin);
    if (!opaque) continue;
    for (const std::string_view name : subgraph_contents(decode_node(opaque->attributes)).defined_names) {
      taken_.add(name);
    }
  }
}

void Spelling::use_labels() {
  Values outrun;
  for (const Value value : graph_.values()) {
    const Node& node = graph_[value];
    if (!list_.is_requested(value) || node.type.is_tuple() || node.label.name.empty()) continue;
    std::string_view& text = texts_[list_.tensor_of(value).id];
    if (!text.empty()) continue;
    if (node.label.perm.empty() && taken_.add(node.label.name)) {
      text = node.label.name;
    } else {
      outrun.push_back(value);
    }
  }
  for (const Value value : outrun) make_up(list_.tensor_of(value), graph_[value].label.name);
}

void Spelling::make_up(Name name, std::string_view stem) {
  if (!name || !texts_[name.id].empty()) return;
  std::string& text = made_up_.emplace_back(stem);
  text += '_' + std::to_string(made_up_.size());
  while (!taken_.add(text)) text += '_';
  texts_[name.id] = text;
}

}  // namespace quantiler::onnx
