#include <quantiler/ir/formats/onnx/read.h>
#include <quantiler/ir/formats/onnx/reader/functions.h>
#include <quantiler/ir/formats/onnx/wire.h>
#include <quantiler/ir/size_limits.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

constexpr int64_t most_inlined_nodes = 1 << 20;

/// The name of the call's attribute that this one stands for, if it is such a reference.
std::optional<std::string_view> referred_name(const AttributeMessage& attribute) {
  for (FieldReader reader(attribute.serialized); reader.next();) {
    if (reader.field<AttributeField>() == AttributeField::reference && !reader.bytes().empty()) return reader.bytes();
  }
  return std::nullopt;
}

const AttributeMessage* find_attribute(const std::vector<AttributeMessage>& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &AttributeMessage::name);
  return found == attributes.end() ? nullptr : &*found;
}

}  // namespace

Functions::Functions(const Graph& graph) {
  const auto model = graph.metadata().find(model_metadata_key);
  if (model == graph.metadata().end()) return;
  for (FieldReader reader(model->second); reader.next();) {
    if (reader.field<ModelField>() == ModelField::functions) define(reader.bytes());
  }
}

void Functions::define(std::string_view bytes) {
  Function function;
  std::string_view domain;
  std::string_view name;
  std::string_view overload;
  for (FieldReader reader(bytes); reader.next();) {
    switch (reader.field<FunctionField>()) {
      case FunctionField::domain: domain = normalized_domain(reader.bytes()); break;
      case FunctionField::name: name = reader.bytes(); break;
      case FunctionField::overload: overload = reader.bytes(); break;
      case FunctionField::input: function.inputs.push_back(reader.bytes()); break;
      case FunctionField::output: function.outputs.push_back(reader.bytes()); break;
      case FunctionField::node: function.nodes.push_back(reader.bytes()); break;
      case FunctionField::default_attribute: function.defaults.push_back(decode_attribute(reader.bytes())); break;
      case FunctionField::opset_import: function.opsets.insert(decode_opset(reader.bytes())); break;
      default: break;
    }
  }
  functions_[{domain, name, overload}] = std::move(function);
}

SourceNode Functions::body_node(const Function& function, const SourceNode& call, const NodeMessage& message,
                                const Scope& scope) {
  SourceNode node{.domain = message.domain, .op_type = message.op_type, .overload = message.overload};
  node.user_ops = call.user_ops;
  const auto opset = function.opsets.find(message.domain);
  node.opset = opset == function.opsets.end() ? 1 : opset->second;
  node.declared_type = [](size_t /*output*/) { return TensorType(); };
  // Its own place keeps each random node of each call on a stream of its own.
  auto place = call.location.place();
  place.node = fmt::format("{}/{}", place.node, message.outputs.empty() ? message.name : message.outputs[0]);
  place.op = message.op_type;
  node.location = Location(std::move(place));

  for (const std::string_view name : message.inputs) {
    const auto found = scope.find(name);
    if (!name.empty() && found == scope.end()) {
      fail("{}: it reads '{}', which no earlier node of the function defines", to_string(node.location), name);
    }
    node.inputs.push_back(name.empty() ? std::nullopt : found->second);
  }
  while (!node.inputs.empty() && !node.inputs.back()) node.inputs.pop_back();
  for (const AttributeMessage& attribute : message.attributes) {
    const AttributeMessage* value = &attribute;
    if (const auto name = referred_name(attribute)) {
      value = find_attribute(call.attributes, *name);
      if (value == nullptr) value = find_attribute(function.defaults, *name);
    }
    if (value != nullptr) node.attributes.emplace_back(*value).name = attribute.name;
  }
  return node;
}

Sources Functions::add(GraphBuilder& builder, const SourceNode& node, int depth) {
  const auto found = functions_.find({node.domain, node.op_type, node.overload});
  if (found == functions_.end() || has_import(node)) return builder.add_node(node);
  const Function& function = found->second;
  const auto refuse = [&](std::string_view cause) {
    fail("{}: the function {} {}", to_string(node.location), node.op_type, cause);
  };
  inlined_nodes_ += std::ssize(function.nodes);
  if (depth == limits::nesting) refuse(fmt::format("calls itself, or nests more than {} deep", limits::nesting));
  if (inlined_nodes_ > most_inlined_nodes) refuse(fmt::format("expands to more than {} nodes", most_inlined_nodes));
  if (node.inputs.size() > function.inputs.size() || node.outputs.size() > function.outputs.size()) {
    refuse("has fewer inputs or outputs than its call");
  }

  Scope scope;
  for (size_t index = 0; index < function.inputs.size(); ++index) {
    scope[function.inputs[index]] = index < node.inputs.size() ? node.inputs[index] : std::nullopt;
  }
  for (const std::string_view bytes : function.nodes) {
    const NodeMessage message = decode_node(bytes);
    SourceNode inner = body_node(function, node, message, scope);
    for (const std::string_view name : message.outputs) {
      // Only what the caller can see has a name in the model.
      const auto port = static_cast<size_t>(std::ranges::find(function.outputs, name) - function.outputs.begin());
      const std::string_view label = port < node.outputs.size() ? node.outputs[port].value_or("") : "";
      inner.outputs.push_back(name.empty() ? std::nullopt : std::optional(label));
    }
    const Sources outputs = add(builder, inner, depth + 1);
    for (size_t index = 0; index < message.outputs.size(); ++index) scope[message.outputs[index]] = outputs.at(index);
  }
  Sources outputs;
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    outputs.push_back(scope[function.outputs[index]]);
    if (!outputs.back()) refuse(fmt::format("does not define its output '{}'", function.outputs[index]));
  }
  return outputs;
}

}  // namespace quantiler::onnx
