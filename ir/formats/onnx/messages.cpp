#include <quantiler/ir/error.h>
#include <quantiler/ir/formats/onnx/messages.h>
#include <quantiler/ir/formats/onnx/wire.h>
#include <quantiler/ir/size_limits.h>

#include <cstring>
#include <set>
#include <unordered_set>

namespace quantiler::onnx {
namespace {

/// The last value of a field that holds bytes.
template <typename Field>
std::optional<std::string_view> find_bytes(std::string_view message, Field wanted) {
  std::optional<std::string_view> found;
  for (FieldReader reader(message); reader.next();) {
    if (reader.field<Field>() == wanted) found = reader.bytes();
  }
  return found;
}

void append_floats(std::vector<float>& values, std::string_view bytes) {
  if (bytes.empty()) return;
  const size_t start = values.size();
  values.resize(start + bytes.size() / sizeof(float));
  std::memcpy(&values[start], bytes.data(), bytes.size());
}

/// Exporters give these to extents that have nothing in common.
bool is_placeholder(std::string_view name) { return name.empty() || name == "?" || name == "None" || name == "-1"; }

/// A negative extent is open too.
Dim decode_dim(std::string_view bytes) {
  Dim dim = Dim::unknown();
  for (FieldReader reader(bytes); reader.next();) {
    if (reader.field<DimField>() == DimField::value) {
      if (reader.integer() >= 0) dim = reader.integer();
    } else if (reader.field<DimField>() == DimField::param) {
      if (!is_placeholder(reader.bytes())) dim = Dim::symbol(std::string(reader.bytes()));
    }
  }
  return dim;
}

Dims decode_shape(std::string_view bytes) {
  Dims dims;
  for (FieldReader reader(bytes); reader.next();) {
    if (reader.field<ShapeField>() == ShapeField::dim) dims.push_back(decode_dim(reader.bytes()));
  }
  return dims;
}

void drop_trailing_gaps(Views& names) {
  while (!names.empty() && names.back().empty()) names.pop_back();
}

using Scope = std::unordered_set<std::string_view>;

Scope names_defined_in(const GraphMessage& graph) {
  Scope names{""};
  for (const std::string_view input : graph.inputs) names.insert(decode_value_info(input).name);
  for (const std::string_view tensor : graph.initializers) names.insert(tensor_name(tensor));
  for (const std::string_view tensor : graph.sparse_initializers) names.insert(sparse_tensor_name(tensor));
  for (const std::string_view node : graph.nodes) {
    for (const std::string_view output : decode_node(node).outputs) names.insert(output);
  }
  return names;
}

}  // namespace

std::string_view normalized_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

int64_t opset_version(std::string_view opset) {
  int64_t version = 0;
  for (FieldReader reader(opset); reader.next();) {
    if (reader.field<OpsetField>() == OpsetField::version) version = reader.integer();
  }
  return version;
}

AttributeMessage decode_attribute(std::string_view bytes) {
  AttributeMessage attribute{.serialized = bytes};
  // Some exporters leave out the kind, and some a value that is zero or empty.
  AttributeKind seen = AttributeKind::undefined;
  for (FieldReader reader(bytes); reader.next();) {
    switch (reader.field<AttributeField>()) {
      case AttributeField::name: attribute.name = reader.bytes(); break;
      case AttributeField::kind: attribute.kind = static_cast<AttributeKind>(reader.integer()); break;
      case AttributeField::texts: attribute.texts.push_back(reader.bytes()); break;
      case AttributeField::graph:
      case AttributeField::graphs: attribute.graphs.push_back(reader.bytes()); break;
      case AttributeField::real:
      case AttributeField::reals:
        append_floats(attribute.reals, reader.fixed_width_elements(sizeof(float)));
        seen = reader.field<AttributeField>() == AttributeField::real ? AttributeKind::real : AttributeKind::reals;
        break;
      case AttributeField::integer:
        attribute.integer = reader.integer();
        seen = AttributeKind::integer;
        break;
      case AttributeField::integers:
        reader.append_integers(attribute.integers);
        seen = AttributeKind::integers;
        break;
      case AttributeField::text:
        attribute.bytes = reader.bytes();
        seen = AttributeKind::text;
        break;
      case AttributeField::tensor:
        attribute.bytes = reader.bytes();
        seen = AttributeKind::tensor;
        break;
      default: break;
    }
  }
  if (attribute.kind == AttributeKind::undefined) attribute.kind = seen;
  if (!attribute.reals.empty()) attribute.real = attribute.reals.back();
  return attribute;
}

std::pair<std::string_view, int64_t> decode_opset(std::string_view bytes) {
  return {normalized_domain(find_bytes(bytes, OpsetField::domain).value_or("")), opset_version(bytes)};
}

ModelMessage decode_model(std::string_view bytes) {
  ModelMessage model;
  for (FieldReader reader(bytes); reader.next();) {
    if (reader.field<ModelField>() == ModelField::graph) {
      if (model.graph) fail("the model is damaged: it holds two graphs");
      model.graph = reader.bytes();
      continue;
    }
    if (reader.field<ModelField>() == ModelField::opset_import) {
      const auto [domain, version] = decode_opset(reader.bytes());
      model.opsets[domain] = version;
    }
    model.rest += reader.serialized();
  }
  return model;
}

GraphMessage decode_graph(std::string_view bytes) {
  GraphMessage graph;
  for (FieldReader reader(bytes); reader.next();) {
    switch (reader.field<GraphField>()) {
      case GraphField::node: graph.nodes.push_back(reader.bytes()); break;
      case GraphField::initializer: graph.initializers.push_back(reader.bytes()); break;
      case GraphField::sparse_initializer: graph.sparse_initializers.push_back(reader.bytes()); break;
      case GraphField::input: graph.inputs.push_back(reader.bytes()); break;
      case GraphField::output: graph.outputs.push_back(reader.bytes()); break;
      case GraphField::value_info: graph.value_infos.push_back(reader.bytes()); break;
      default: graph.rest += reader.serialized();
    }
  }
  return graph;
}

NodeMessage decode_node(std::string_view bytes) {
  NodeMessage node;
  for (FieldReader reader(bytes); reader.next();) {
    switch (reader.field<NodeField>()) {
      case NodeField::input: node.inputs.push_back(reader.bytes()); break;
      case NodeField::output: node.outputs.push_back(reader.bytes()); break;
      case NodeField::name: node.name = reader.bytes(); break;
      case NodeField::op_type: node.op_type = reader.bytes(); break;
      case NodeField::domain: node.domain = normalized_domain(reader.bytes()); break;
      case NodeField::doc_string: node.doc_string = reader.bytes(); break;
      case NodeField::metadata_props: node.metadata_props += reader.serialized(); break;
      case NodeField::overload: node.overload = reader.bytes(); break;
      case NodeField::attribute: node.attributes.push_back(decode_attribute(reader.bytes())); break;
      default: break;
    }
  }
  drop_trailing_gaps(node.inputs);
  drop_trailing_gaps(node.outputs);
  return node;
}

TensorMessage decode_tensor(std::string_view bytes) {
  TensorMessage tensor;
  for (FieldReader reader(bytes); reader.next();) {
    switch (reader.field<TensorField>()) {
      case TensorField::name: tensor.name = reader.bytes(); break;
      case TensorField::data_type: tensor.data_type = reader.integer(); break;
      case TensorField::dims: reader.append_integers(tensor.dims); break;
      case TensorField::raw_data: tensor.raw_data = reader.bytes(); break;
      case TensorField::float_data: tensor.float_data += reader.fixed_width_elements(sizeof(float)); break;
      case TensorField::double_data: tensor.float_data += reader.fixed_width_elements(sizeof(double)); break;
      case TensorField::int32_data:
      case TensorField::int64_data:
      case TensorField::uint64_data: reader.append_integers(tensor.integer_data); break;
      case TensorField::data_location: tensor.is_external = reader.integer() == 1; break;
      case TensorField::external_data:
        tensor.external_data[find_bytes(reader.bytes(), EntryField::key).value_or("")] =
            find_bytes(reader.bytes(), EntryField::value).value_or("");
        break;
      default: break;
    }
  }
  return tensor;
}

ValueInfoMessage decode_value_info(std::string_view bytes) {
  ValueInfoMessage info{.name = find_bytes(bytes, ValueInfoField::name).value_or("")};
  const std::string_view type = find_bytes(bytes, ValueInfoField::type).value_or("");
  for (FieldReader reader(find_bytes(type, TypeField::tensor_type).value_or("")); reader.next();) {
    if (reader.field<TensorTypeField>() == TensorTypeField::element_type) info.element_type = reader.integer();
    if (reader.field<TensorTypeField>() == TensorTypeField::shape) info.dims = decode_shape(reader.bytes());
  }
  return info;
}

std::string_view tensor_name(std::string_view bytes) { return find_bytes(bytes, TensorField::name).value_or(""); }

std::string_view sparse_tensor_name(std::string_view bytes) {
  return tensor_name(find_bytes(bytes, SparseTensorField::values).value_or(""));
}

SubgraphContents subgraph_contents(const NodeMessage& node) {
  SubgraphContents contents;
  const auto add_subgraphs = [&](const NodeMessage& owner) {
    for (const AttributeMessage& attribute : owner.attributes) {
      for (const std::string_view bytes : attribute.graphs) {
        const GraphMessage graph = decode_graph(bytes);
        const Scope names = names_defined_in(graph);
        contents.nodes.insert(contents.nodes.end(), graph.nodes.begin(), graph.nodes.end());
        contents.defined_names.insert(contents.defined_names.end(), names.begin(), names.end());
      }
    }
  };
  add_subgraphs(node);
  for (size_t next = 0; next < contents.nodes.size();) add_subgraphs(decode_node(contents.nodes[next++]));
  return contents;
}

Views captured_names(const NodeMessage& node) {
  std::vector<std::pair<std::string_view, size_t>> pending;  // Each subgraph, and how many others are around it.
  const auto add_subgraphs = [&](const NodeMessage& owner, size_t depth) {
    for (const AttributeMessage& attribute : owner.attributes) {
      for (const std::string_view graph : attribute.graphs) pending.emplace_back(graph, depth);
    }
  };
  std::vector<Scope> scopes;
  std::set<std::string_view> captured;
  const auto use = [&](std::string_view name) {
    for (const Scope& scope : scopes) {
      if (scope.contains(name)) return;
    }
    captured.insert(name);
  };

  add_subgraphs(node, 0);
  while (!pending.empty()) {
    const auto [bytes, depth] = pending.back();
    pending.pop_back();
    if (depth >= limits::nesting) fail("subgraphs are nested deeper than the limit of {}", limits::nesting);
    const GraphMessage graph = decode_graph(bytes);
    scopes.resize(depth);
    scopes.push_back(names_defined_in(graph));
    for (const std::string_view output : graph.outputs) use(decode_value_info(output).name);
    for (const std::string_view inner_bytes : graph.nodes) {
      const NodeMessage inner = decode_node(inner_bytes);
      for (const std::string_view input : inner.inputs) use(input);
      add_subgraphs(inner, depth + 1);
    }
  }
  return {captured.begin(), captured.end()};
}

}  // namespace quantiler::onnx
