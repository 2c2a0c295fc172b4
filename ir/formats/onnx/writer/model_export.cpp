#include <quantiler/ir/formats/onnx/export/exporters.h>
#include <quantiler/ir/formats/onnx/read.h>
#include <quantiler/ir/formats/onnx/tensors.h>
#include <quantiler/ir/formats/onnx/wire.h>
#include <quantiler/ir/formats/onnx/writer/encode.h>
#include <quantiler/ir/formats/onnx/writer/model_export.h>
#include <quantiler/ir/formats/onnx/writer/opset_raise.h>
#include <quantiler/ir/ops/opaque.h>
#include <quantiler/ir/state.h>

#include <algorithm>
#include <unordered_set>

namespace quantiler::onnx {
namespace {

constexpr int64_t default_opset = 21;
/// Before it, every initializer had to be an input too.
constexpr int64_t oldest_ir_version = 4;

using ByName = std::unordered_map<std::string_view, std::string_view>;

std::vector<uint32_t> count_uses(const Graph& graph) {
  std::vector<uint32_t> counts(graph.size());
  for (const Port& output : graph.outputs()) ++counts[output.value.index];
  for (uint32_t index = graph.size(); index-- > 0;) {
    if (counts[index] == 0) continue;
    for (const Value operand : graph[Value{index}].operands) ++counts[operand.index];
  }
  return counts;
}

void refuse_state(const Graph& graph) {
  for (const Port& input : graph.inputs()) {
    if (!is_state(graph, input.name)) continue;
    fail(
        "ONNX cannot keep the state '{}' between runs; .qir or .json would work, or exporting the compiled program, "
        "where a state is an input and an output",
        input.name);
  }
}

NodeMessage message_of(const Opaque& op) {
  NodeMessage node = decode_node(op.attributes);
  node.domain = op.domain;
  node.op_type = op.op_type;
  return node;
}

ByName declarations(const Views& infos) {
  ByName by_name;
  for (const std::string_view info : infos) by_name[decode_value_info(info).name] = info;
  return by_name;
}

bool says_the_same(const ValueInfoMessage& declared, const TensorType& type) {
  return dtype_of(declared.element_type) == type.dtype() &&
         declared.dims == (type.is_ranked() ? std::optional(type.dims()) : std::nullopt);
}

/// Whether a declaration may stand for a type, as it is complete and contradicts nothing.
bool fits(const ValueInfoMessage& declared, const TensorType& type) {
  if (type.dtype() == DType::unknown) return true;
  if (dtype_of(declared.element_type) != type.dtype()) return false;
  return !type.is_ranked() || (declared.dims && std::ranges::equal(*declared.dims, type.dims(), may_equal));
}

void append_notes(std::string& message, std::string_view noted_node) {
  const NodeMessage notes = decode_node(noted_node);
  if (!notes.doc_string.empty()) append_field(message, NodeField::doc_string, notes.doc_string);
  message += notes.metadata_props;
}

bool has_field(std::string_view message, GraphField wanted) {
  for (FieldReader reader(message); reader.next();) {
    if (reader.field<GraphField>() == wanted && !reader.bytes().empty()) return true;
  }
  return false;
}

}  // namespace

ModelExport::ModelExport(const Graph& graph) : graph_(graph) {
  refuse_state(graph);
  opsets_.of_source = decode_model(metadata(model_metadata_key)).opsets;
  opsets_.standard = source_opset_ = source_opset();
  for (int64_t tried = -1; tried != opsets_.standard;) {
    tried = opsets_.standard;
    export_nodes();
  }
  check_raise();
  list_->finish();
  spelling_.emplace(graph, *list_);
}

std::string_view ModelExport::metadata(const char* key) const {
  const auto entry = graph_.metadata().find(key);
  return entry == graph_.metadata().end() ? std::string_view() : entry->second;
}

int64_t ModelExport::source_opset() const {
  if (opsets_.of_source.contains("")) return opsets_.of_source.at("");
  for (const Value value : graph_.values()) {
    const auto* opaque = graph_.op_as<Opaque>(value);
    if (opaque && opaque->domain.empty() && opaque->opset > 0) return opaque->opset;
  }
  return default_opset;
}

void ModelExport::export_nodes() {
  list_.emplace(graph_);
  opsets_.added.clear();
  for (const std::vector<Port>* ports : {&graph_.inputs(), &graph_.outputs()}) {
    for (const Port& port : *ports) {
      if (graph_[port.value].type.is_tuple()) fail("'{}' is a tuple, which ONNX lacks; list its elements", port.name);
      list_->request(port.value);
    }
  }
  const std::vector<uint32_t> use_counts = count_uses(graph_);
  for (uint32_t index = graph_.size(); index-- > 0;) {
    const Value value{index};
    if (!list_->is_requested(value)) continue;
    NodeExport node(graph_, value, use_counts, *list_, opsets_);
    for (const TensorType& type : graph_[value].type.elements()) {
      if (type.dtype() == DType::bf16) node.require_opset(13);
    }
    in_context([&] { return describe(graph_, value); }, [&] { Exporters::builtin().run(node); });
  }
}

std::string ModelExport::describe_raise() const {
  return fmt::format("{} needs opset {}", opsets_.raised_by ? describe(graph_, *opsets_.raised_by) : "the model",
                     opsets_.standard);
}

void ModelExport::check_raise() const {
  for (const ListedNode& node : list_->nodes()) {
    const auto* opaque = graph_.op_as<Opaque>(node.origin);
    if (!opaque) continue;
    const int64_t from = opaque->domain.empty() && opaque->opset > 0 ? opaque->opset : source_opset_;
    if (from >= opsets_.standard) continue;
    if (const auto obstacle = obstacle_to_raise(message_of(*opaque), from, opsets_.standard)) {
      fail("{}, but {} passes through unread, and {}; first raise the source with onnx.version_converter",
           describe_raise(), describe(graph_, node.origin), *obstacle);
    }
  }
}

std::string ModelExport::model_fields() const {
  const bool is_raised = opsets_.standard != source_opset_;
  const bool keeps_opset = opsets_.of_source.contains("") && !is_raised;
  int64_t ir_version = keeps_opset ? oldest_ir_version : std::max(oldest_ir_version, ir_version_for(opsets_.standard));
  std::string rest;
  if (metadata(model_metadata_key).empty()) append_field(rest, ModelField::producer_name, "quantiler");
  if (!opsets_.of_source.contains("")) append_field(rest, ModelField::opset_import, encode_opset("", opsets_.standard));
  for (FieldReader reader(metadata(model_metadata_key)); reader.next();) {
    const auto field = reader.field<ModelField>();
    if (field == ModelField::ir_version) {
      ir_version = std::max(ir_version, reader.integer());
    } else if (is_raised && field == ModelField::opset_import && is_standard_opset(reader.bytes())) {
      append_field(rest, field, encode_opset("", opsets_.standard));
    } else if (is_raised && field == ModelField::functions) {
      const auto raise = [&] { return raised_function(reader.bytes(), source_opset_, opsets_.standard); };
      append_field(rest, field, in_context([&] { return describe_raise(); }, raise));
    } else if (field != ModelField::graph) {
      rest += reader.serialized();
    }
  }
  for (const auto& [domain, version] : opsets_.added) {
    append_field(rest, ModelField::opset_import, encode_opset(domain, version));
  }
  std::string bytes;
  append_field(bytes, ModelField::ir_version, ir_version);
  return bytes + rest;
}

std::string ModelExport::graph_fields() const {
  const GraphMessage source = decode_graph(metadata(graph_metadata_key));
  std::string bytes;
  append_nodes(bytes);
  bytes += source.rest;
  if (!has_field(source.rest, GraphField::name)) append_field(bytes, GraphField::name, "main");
  append_ports(bytes, source);
  append_opaque_types(bytes);
  return bytes;
}

void ModelExport::append_nodes(std::string& bytes) const {
  const std::deque<ListedNode>& nodes = list_->nodes();
  const auto source_name = [&](size_t index) -> std::string_view {
    return graph_[nodes[index].origin].location.place().node;
  };

  // Runtimes want distinct names, so of the nodes that came from one, the last has its name.
  std::vector<bool> is_named(nodes.size());
  NameSet names;
  for (size_t index = nodes.size(); index-- > 0;) {
    is_named[index] = !nodes[index].is_alias && !source_name(index).empty() && names.add(source_name(index));
  }

  ByName notes;
  for (const std::string_view node : decode_graph(metadata(node_metadata_key)).nodes)
    notes[decode_node(node).name] = node;

  std::string message;
  for (size_t index = 0; index < nodes.size(); ++index) {
    const ListedNode& node = nodes[index];
    message.clear();
    for (const Name input : node.inputs) append_field(message, NodeField::input, spelling(input));
    for (const Name output : node.outputs) append_field(message, NodeField::output, spelling(output));
    if (is_named[index]) {
      append_field(message, NodeField::name, source_name(index));
      // A draw's attributes follow with a doc string of their own, and the later one counts.
      if (const auto note = notes.find(source_name(index)); note != notes.end()) append_notes(message, note->second);
    }
    append_field(message, NodeField::op_type, node.op_type);
    message += node.attributes;
    if (!node.domain.empty()) append_field(message, NodeField::domain, node.domain);
    append_field(bytes, GraphField::node, message);
  }
}

// The source's declarations also hold doc strings, denotations, and types and symbols that are not inferred here.
void ModelExport::append_ports(std::string& bytes, const GraphMessage& source) const {
  const auto append = [&](GraphField field, const Port& port) {
    const auto encode = [&] { return encode_value_info(port.name, graph_.type(port.value)); };
    append_field(bytes, field, in_context([&] { return fmt::format("'{}'", port.name); }, encode));
  };

  const ByName inputs = declarations(source.inputs);
  bool has_source_inputs = true;
  for (const Port& input : graph_.inputs()) {
    const auto declared = inputs.find(input.name);
    if (declared != inputs.end() && says_the_same(decode_value_info(declared->second), graph_.type(input.value))) {
      append_field(bytes, GraphField::input, declared->second);
    } else {
      append(GraphField::input, input);
      has_source_inputs = false;
    }
  }

  const ByName outputs = declarations(source.outputs);
  for (const Port& output : graph_.outputs()) {
    const TensorType& type = graph_.type(output.value);
    const auto declared = outputs.find(output.name);
    const bool may_be_declared = declared != outputs.end() && (has_source_inputs || !type.is_static());
    if (may_be_declared && fits(decode_value_info(declared->second), type)) {
      append_field(bytes, GraphField::output, declared->second);
    } else {
      append(GraphField::output, output);
    }
  }
}

// Every other type can be inferred.
void ModelExport::append_opaque_types(std::string& bytes) const {
  std::unordered_set<std::string_view> outputs;
  for (const Port& output : graph_.outputs()) outputs.insert(output.name);
  for (const ListedNode& node : list_->nodes()) {
    if (node.is_alias || !graph_.op_as<Opaque>(node.origin)) continue;
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      const TensorType& type = graph_[node.origin].type.elements()[index];
      const std::string_view name = spelling(node.outputs[index]);
      if (name.empty() || type.dtype() == DType::unknown || outputs.contains(name)) continue;
      append_field(bytes, GraphField::value_info, encode_value_info(name, type));
    }
  }
}

}  // namespace quantiler::onnx
