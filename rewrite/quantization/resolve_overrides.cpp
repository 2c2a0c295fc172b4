#include <quantiler/analysis/affine_propagation.h>
#include <quantiler/analysis/output_channels.h>
#include <quantiler/ir/formats/stored.h>
#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/rewrite/quantization/op_kinds.h>
#include <quantiler/rewrite/quantization/overrides.h>
#include <quantiler/rewrite/quantization/placement.h>

namespace quantiler {
namespace {

using Names = std::map<std::string, Value>;

// Of several values with one label the last stands for the tensor, and a port comes before them all.
Names names_in(const Graph& graph) {
  Names names;
  for (const Value value : graph.values()) names[graph[value].label.name] = value;
  for (const auto* ports : {&graph.inputs(), &graph.outputs()}) {
    for (const Port& port : *ports) names[port.name] = port.value;
  }
  names.erase("");
  return names;
}

bool has_float_weights(const Graph& graph, Value layer) {
  return output_channels(graph, layer) && graph.constant(graph.operand(layer, 1));
}

class Resolver {
 public:
  Resolver(const Graph& source, const Graph& graph, QuantizeOptions& options)
      : source_(source),
        graph_(graph),
        options_(options),
        names_(names_in(graph)),
        placements_(place_quantization(graph)),
        propagation_(graph),
        users_(graph.size()) {
    for (const Value user : graph.values()) {
      for (const Value operand : graph[user].operands) users_[operand.index].push_back(user);
    }
  }

  void resolve(const Override& entry) {
    const auto found = names_.find(entry.name);
    if (found == names_.end()) refuse_name(entry.name);
    const Value value = found->second;
    if (entry.weights) add(options_.weights, layer_of(value), *entry.weights);
    if (!entry.tensor) return;
    if (!is_float_tensor(graph_, value)) fail("it is {}, and only floats get a type", to_string(graph_[value].type));
    if (propagation_.of(value) != nullptr && !is_integer_edge(value)) {
      fail("the model already quantizes it, as {}, and a quantized model keeps its meaning",
           to_string(propagation_.of(value)->type));
    }
    if (graph_.constant(value)) return resolve_constant(value, *entry.tensor);
    if (entry.tensor->storage == DType::i4) fail("only weights can be int4; use int8, uint8 or int16");
    add(options_.tensors, value, *entry.tensor);
  }

 private:
  static void add(std::map<Value, TypeRequest>& requests, Value value, const TypeRequest& request) {
    const auto [entry, is_new] = requests.emplace(value, request);
    if (!is_new) fail("it is the same tensor as that of {}; keep one of the two", entry->second.origin);
  }

  bool is_integer_edge(Value value) const {
    const auto has = [&](const std::vector<Port>& ports) { return std::ranges::count(ports, value, &Port::value) > 0; };
    return (options_.integer_inputs && has(graph_.inputs())) || (options_.integer_outputs && has(graph_.outputs()));
  }

  Value layer_of(Value value) const {
    if (is_relu(graph_.op(value)) || graph_.op_as<Clip>(value)) value = graph_.operand(value, 0);
    if (!has_float_weights(graph_, value)) {
      fail("it has no float weights, since it comes from {}; name the result of a convolution or a dense layer",
           graph_.op(value).name());
    }
    return value;
  }

  void resolve_constant(Value value, const TypeRequest& request) {
    if (users_[value.index].empty()) add(options_.tensors, value, request);
    for (const Value user : users_[value.index]) {
      if (has_float_weights(graph_, user) && graph_.operand(user, 1) == value) {
        add(options_.weights, user, request);
      } else if (prefers_unrounded(graph_, placements_, user, value)) {
        fail("it has no type of its own: {} folds it in, as it does any bias or parameter", describe(graph_, user));
      } else {
        options_.tensors.emplace(value, request);
      }
    }
  }

  // The first tensor that depends on `gone` in the source, and that is still there.
  std::optional<std::string> successor_of(Value gone) const {
    std::vector<bool> depends(source_.size());
    for (const Value value : source_.values()) {
      const auto is_marked = [&](Value operand) { return depends[operand.index]; };
      depends[value.index] = value == gone || std::ranges::any_of(source_[value].operands, is_marked);
      if (depends[value.index] && names_.contains(source_[value].label.name)) return source_[value].label.name;
    }
    return std::nullopt;
  }

  [[noreturn]] void refuse_name(const std::string& name) const {
    const Names source_names = names_in(source_);
    if (const auto gone = source_names.find(name); gone != source_names.end()) {
      const std::optional<std::string> successor = successor_of(gone->second);
      if (!successor) fail("no output depends on '{}', so it was removed", name);
      const bool is_layer = has_float_weights(graph_, names_.at(*successor));
      fail("'{}' was fused into '{}' before quantizing; override that tensor{}", name, *successor,
           is_layer ? ", or its \"weights\"" : "");
    }
    for (const Value value : source_.values()) {
      if (source_[value].location.place().node == name && names_.contains(source_[value].label.name)) {
        fail("'{}' is a node, and overrides name tensors; its result is '{}'", name, source_[value].label.name);
      }
    }
    std::vector<std::string> known;
    for (const auto& entry : source_names) known.push_back(entry.first);
    fail("the model has no tensor '{}'{}", name, nearest_name_hint(name, known));
  }

  const Graph& source_;
  const Graph& graph_;
  QuantizeOptions& options_;
  Names names_;
  std::vector<Placement> placements_;
  AffinePropagation propagation_;
  std::vector<Values> users_;
};

}  // namespace

void resolve_overrides(const std::vector<Override>& overrides, const Graph& source, const Graph& graph,
                       QuantizeOptions& options) {
  Resolver resolver(source, graph, options);
  for (const Override& entry : overrides) {
    in_context([&] { return entry.origin; }, [&] { resolver.resolve(entry); });
  }
}

}  // namespace quantiler
