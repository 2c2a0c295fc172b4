#include <quantiler/ir/formats/onnx/writer/encode.h>
#include <quantiler/ir/formats/onnx/writer/node_list.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

/// The list keeps every tensor alive, so an address cannot come to mean another.
std::string sharing_key(const Tensor& tensor) {
  constexpr size_t most_compared_bytes = 16384;
  const std::string_view bytes = bytes_of(tensor);
  std::string key = encode_tensor_header("", tensor) + '/';
  if (bytes.size() <= most_compared_bytes) return key.append(bytes);
  return key + std::to_string(reinterpret_cast<uintptr_t>(bytes.data()));
}

}  // namespace

NodeList::NodeList(const Graph& graph) : is_requested_(graph.size()) {
  first_ids_.reserve(graph.size());
  uint32_t next_id = 1;
  for (const Value value : graph.values()) {
    first_ids_.push_back(next_id);
    next_id += static_cast<uint32_t>(graph[value].type.elements().size());
  }
  definitions_.resize(next_id);
}

Name NodeList::name_of(Value value, size_t element) const {
  return {first_ids_[value.index] + static_cast<uint32_t>(element)};
}

Name NodeList::request(Value value, size_t element) {
  is_requested_[value.index] = true;
  return name_of(value, element);
}

void NodeList::define(Value value, size_t element, Name name) { definitions_[name_of(value, element).id] = name; }

Name NodeList::fresh_name() { return definitions_.emplace_back(Name{name_count()}); }

Name NodeList::side_output(Value value, size_t index) {
  is_requested_[value.index] = true;
  Name& name = side_outputs_[{value, index}];
  if (!name) name = fresh_name();
  return name;
}

Name NodeList::add_initializer(const Tensor& tensor) {
  Name& name = initializers_by_key_[sharing_key(tensor)];
  if (!name) name = add_unshared_initializer(tensor);
  return name;
}

Name NodeList::add_unshared_initializer(const Tensor& tensor) {
  initializers_.push_back({fresh_name(), tensor});
  return initializers_.back().name;
}

void NodeList::finish() {
  // A value is defined by a tensor or by an earlier value, so one step settles each.
  for (Name& definition : definitions_) definition = definitions_[definition.id];

  // The origins came last first, but the nodes of each in their order.
  for (auto first = nodes_.begin(); first != nodes_.end();) {
    const auto end = std::find_if(first, nodes_.end(), [&](const auto& node) { return node.origin != first->origin; });
    std::reverse(first, end);
    first = end;
  }
  std::ranges::reverse(nodes_);
  std::ranges::reverse(initializers_);

  for (ListedNode& node : nodes_) {
    for (Name& input : node.inputs) input = definitions_[input.id];
  }
}

}  // namespace quantiler::onnx
