#include <quantiler/ir/formats/onnx/name_table.h>
#include <quantiler/ir/formats/onnx/read.h>
#include <quantiler/ir/formats/onnx/reader/foreign_files.h>
#include <quantiler/ir/formats/onnx/reader/graph_builder.h>
#include <quantiler/ir/formats/onnx/wire.h>
#include <quantiler/ir/ops/random/stream.h>
#include <quantiler/ir/size_limits.h>

#include <unordered_set>

namespace quantiler {
namespace onnx {
namespace {

/// Looks up a model's tensor names, and hands its nodes to a GraphBuilder with producers first.
class ModelReader {
 public:
  ModelReader(std::string name, TensorReader tensors, const OpRegistry& registry)
      : file_(std::make_shared<const std::string>(std::move(name))), builder_(std::move(tensors)) {
    if (&registry != &OpRegistry::builtin()) user_ops_ = std::make_shared<const OpRegistry>(registry);
  }

  Graph read(std::string_view bytes) {
    in_file([&] { declare_everything(bytes); });
    for (uint32_t index = 0; index < graph_.nodes.size(); ++index) add_with_producers(index);
    in_file([&] { add_outputs(); });
    builder_.graph().metadata()[model_metadata_key] = std::move(model_.rest);
    builder_.graph().metadata()[graph_metadata_key] = std::move(graph_.rest);
    if (!node_notes_.empty()) builder_.graph().metadata()[node_metadata_key] = std::move(node_notes_);
    for (const std::string& file : builder_.tensors().external_files()) {
      builder_.graph().metadata()[external_data_metadata_key] += file + '\n';
    }
    return assign_streams(std::move(builder_.graph()));
  }

 private:
  enum class Progress : uint8_t { untouched, waiting, added };

  struct Definition {
    std::optional<uint32_t> producer;
    Source source;  ///< Set once the producer has been added.
  };

  template <typename Work>
  void in_file(const Work& work) const {
    in_context([&] { return *file_; }, work);
  }

  Location location_of(std::string_view name, std::string_view op) const {
    return Location({.file = file_, .node = std::string(name), .op = std::string(op)});
  }

  /// Many exporters name no nodes.
  Location location_of(const NodeMessage& node) const {
    return location_of(node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name, node.op_type);
  }

  void define(std::string_view name, Definition definition) {
    if (!definitions_.add(name, definition)) fail("the tensor '{}' is defined twice", name);
  }

  void declare_everything(std::string_view bytes) {
    refuse_foreign_file(bytes);
    model_ = decode_model(bytes);
    if (!model_.graph) fail("the file holds no graph: it is truncated, or is not an ONNX model");
    if (model_.opsets.empty()) fail("the model names no opset: it is truncated, or older than opset 7");
    graph_ = decode_graph(*model_.graph);
    if (std::ssize(graph_.nodes) > limits::nodes) {
      fail("the model has {} nodes, which is over the limit of {}", graph_.nodes.size(), limits::nodes);
    }
    declare_initializers();
    add_inputs();
    progress_.resize(graph_.nodes.size(), Progress::untouched);
    for (uint32_t index = 0; index < graph_.nodes.size(); ++index) {
      for (const std::string_view output : decode_node(graph_.nodes[index]).outputs) {
        if (!output.empty()) define(output, {.producer = index});
      }
    }
  }

  void declare_initializers() {
    for (const std::string_view bytes : graph_.initializers) {
      const TensorMessage tensor = decode_tensor(bytes);
      if (dtype_of(tensor.data_type) == DType::unknown) {
        add_constant_node(tensor.name, "value", AttributeKind::tensor, AttributeField::tensor, bytes);
        continue;
      }
      Tensor value = builder_.tensors().read(tensor);
      const Location location = location_of(tensor.name, "initializer");
      define(tensor.name, {.source = builder_.add_constant(std::move(value), tensor.name, location)});
      initializer_names_.insert(tensor.name);
    }
    for (const std::string_view bytes : graph_.sparse_initializers) {
      add_constant_node(sparse_tensor_name(bytes), "sparse_value", AttributeKind::sparse_tensor,
                        AttributeField::sparse_tensor, bytes);
    }
  }

  /// An initializer that no Tensor can hold travels as the Constant node that means the same.
  void add_constant_node(std::string_view name, std::string_view attribute_name, AttributeKind kind,
                         AttributeField field, std::string_view tensor) {
    std::string attribute;
    append_field(attribute, AttributeField::name, attribute_name);
    append_field(attribute, AttributeField::kind, static_cast<int64_t>(kind));
    append_field(attribute, field, tensor);
    std::string& node = made_nodes_.emplace_back();
    append_field(node, NodeField::output, name);
    append_field(node, NodeField::op_type, "Constant");
    append_field(node, NodeField::attribute, attribute);
    graph_.nodes.emplace_back(node);
    initializer_names_.insert(name);
  }

  /// An input that has an initializer is a weight: older IR versions had to list them all.
  void add_inputs() {
    for (const std::string_view bytes : graph_.inputs) {
      const ValueInfoMessage input = decode_value_info(bytes);
      if (initializer_names_.contains(input.name)) continue;
      if (definitions_.find(input.name) != nullptr) fail("the input '{}' is listed twice", input.name);
      TensorType type =
          in_context([&] { return fmt::format("input '{}'", input.name); }, [&] { return type_of(input); });
      const Location location = location_of(input.name, "input");
      define(input.name, {.source = {builder_.graph().add_input(std::string(input.name), std::move(type), location)}});
      append_field(graph_.rest, GraphField::input, bytes);
    }
  }

  void add_outputs() {
    if (graph_.outputs.empty()) fail("the model has no outputs");
    std::unordered_set<std::string_view> seen;
    for (const std::string_view bytes : graph_.outputs) {
      const std::string_view name = decode_value_info(bytes).name;
      if (!seen.insert(name).second) continue;
      const Definition* definition = definitions_.find(name);
      if (definition == nullptr) fail("nothing defines the output '{}'", name);
      builder_.graph().add_output(std::string(name), builder_.value_of(definition->source));
      append_field(graph_.rest, GraphField::output, bytes);
    }
  }

  /// A depth-first walk, since not every exporter sorts its nodes.
  void add_with_producers(uint32_t first) {
    pending_.assign(1, first);
    while (!pending_.empty()) {
      const uint32_t index = pending_.back();
      if (progress_[index] == Progress::added) {
        pending_.pop_back();
        continue;
      }
      progress_[index] = Progress::waiting;
      NodeMessage message = decode_node(graph_.nodes[index]);
      SourceNode node{.location = location_of(message)};
      in_context([&] { return to_string(node.location); }, [&] { look_up_inputs(message, node); });
      if (pending_.back() != index) continue;
      add(std::move(message), std::move(node));
      progress_[index] = Progress::added;
    }
  }

  void look_up_inputs(const NodeMessage& message, SourceNode& node) {
    for (const std::string_view name : message.inputs) {
      node.inputs.push_back(name.empty() ? std::nullopt : std::optional(look_up(name)));
    }
    for (const std::string_view name : captured_names(message)) node.captures.emplace_back(name, look_up(name));
  }

  /// Queues the producer if it has yet to be added.
  Source look_up(std::string_view name) {
    const Definition* found = definitions_.find(name);
    if (found == nullptr) fail("it reads '{}', which no node, input or initializer defines", name);
    const std::optional<uint32_t> producer = found->producer;
    if (producer && progress_[*producer] == Progress::waiting) {
      fail("the graph has a cycle: this node reads '{}' from '{}', which depends on this node", name,
           location_of(decode_node(graph_.nodes[*producer])).place().node);
    }
    if (producer && progress_[*producer] == Progress::untouched) pending_.push_back(*producer);
    return found->source;
  }

  void add(NodeMessage message, SourceNode node) {
    keep_notes(message, node.location);
    node.domain = message.domain;
    node.op_type = message.op_type;
    node.overload = message.overload;
    node.doc_string = message.doc_string;
    node.user_ops = user_ops_;
    node.opset = opset_of(node);
    node.attributes = std::move(message.attributes);
    for (const std::string_view name : message.outputs) {
      node.outputs.push_back(name.empty() ? std::nullopt : std::optional(name));
    }
    node.declared_type = [&](size_t output) { return declared_type(message.outputs[output]); };
    const Sources outputs = builder_.add_node(node);
    for (size_t index = 0; index < outputs.size(); ++index) {
      Definition* definition = definitions_.find(message.outputs[index]);
      if (definition != nullptr && outputs[index]) definition->source = *outputs[index];
    }
  }

  void keep_notes(const NodeMessage& message, const Location& location) {
    if (message.doc_string.empty() && message.metadata_props.empty()) return;
    std::string notes = message.metadata_props;
    append_field(notes, NodeField::name, location.place().node);
    append_field(notes, NodeField::doc_string, message.doc_string);
    append_field(node_notes_, GraphField::node, notes);
  }

  /// Runtimes forgive a model that does not import a custom domain.
  int64_t opset_of(const SourceNode& node) const {
    const auto opset = model_.opsets.find(node.domain);
    if (opset != model_.opsets.end()) return opset->second;
    if (node.domain.empty()) fail("{}: the model names no opset for the standard ops", to_string(node.location));
    return 1;
  }

  TensorType declared_type(std::string_view name) {
    if (declarations_.empty()) {
      for (const Views* infos : {&graph_.value_infos, &graph_.outputs}) {
        for (const std::string_view info : *infos) declarations_[decode_value_info(info).name] = info;
      }
    }
    const auto found = declarations_.find(name);
    if (found == declarations_.end()) return {};
    const ValueInfoMessage info = decode_value_info(found->second);
    try {
      return type_of(info);
    } catch (const Error&) {
      // A shape past the limits. The reason why its node is opaque says more.
      return TensorType::unranked(dtype_of(info.element_type));
    }
  }

  std::shared_ptr<const std::string> file_;
  GraphBuilder builder_;
  std::shared_ptr<const OpRegistry> user_ops_;
  ModelMessage model_;
  GraphMessage graph_;
  std::string node_notes_;
  std::deque<std::string> made_nodes_;
  std::unordered_set<std::string_view> initializer_names_;
  NameTable<Definition> definitions_;
  std::unordered_map<std::string_view, std::string_view> declarations_;
  std::vector<Progress> progress_;
  std::vector<uint32_t> pending_;
};

}  // namespace
}  // namespace onnx

Graph read_onnx(const std::filesystem::path& path, const OpRegistry& registry) {
  const MappedFile file = read_file(path);
  return onnx::ModelReader(path.string(), onnx::TensorReader(file.owner, path), registry).read(file.text());
}

Graph parse_onnx(std::string bytes, std::string name, const OpRegistry& registry) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return onnx::ModelReader(std::move(name), onnx::TensorReader(owner), registry).read(*owner);
}

}  // namespace quantiler
