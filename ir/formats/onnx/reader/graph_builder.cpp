#include <quantiler/ir/formats/onnx/import/importers.h>
#include <quantiler/ir/formats/onnx/user_ops.h>
#include <quantiler/ir/formats/onnx/wire.h>
#include <quantiler/ir/ops/opaque.h>
#include <quantiler/ir/ops/structure.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

/// A tensor may have been renamed, or kept outside the model, without changing what the node means.
std::string canonical_attribute(const AttributeMessage& attribute, TensorReader& tensors) {
  if (!attribute.graphs.empty()) return tensors.self_contained_subgraphs(attribute.serialized);
  if (attribute.kind != AttributeKind::tensor) return std::string(attribute.serialized);
  std::string bytes;
  append_field(bytes, AttributeField::name, attribute.name);
  append_field(bytes, AttributeField::tensor, tensors.self_contained(attribute.bytes));
  append_field(bytes, AttributeField::kind, static_cast<int64_t>(AttributeKind::tensor));
  return bytes;
}

std::string canonical_attributes(std::vector<AttributeMessage> attributes, TensorReader& tensors) {
  std::ranges::sort(attributes, {}, &AttributeMessage::name);
  std::string bytes;
  for (const AttributeMessage& attribute : attributes) {
    append_field(bytes, NodeField::attribute, canonical_attribute(attribute, tensors));
  }
  return bytes;
}

/// The declared type if it is static and agrees with the promised one, and otherwise the promised one.
TensorType completed(const TensorType& promised, const TensorType& declared) {
  if (!promised.is_ranked() || !declared.is_ranked() || promised.rank() != declared.rank()) return promised;
  if (declared.is_static() && declared.dtype() == promised.dtype() &&
      std::ranges::equal(promised.dims(), declared.dims(), may_equal))
    return declared;
  return promised;
}

template <typename T>
Ints gaps_in(const std::vector<std::optional<T>>& entries) {
  Ints gaps;
  for (int64_t index = 0; index < std::ssize(entries); ++index) {
    if (!entries[index]) gaps.push_back(index);
  }
  return gaps;
}

}  // namespace

bool has_import(const SourceNode& node) {
  return Importers::builtin().find(node.domain, node.op_type) != nullptr || user_op_for(node) != nullptr;
}

Source GraphBuilder::add_constant(Tensor value, std::string_view name, Location location) {
  TensorType type(value.dtype(), value.shape());
  constants_.push_back({std::move(value), std::move(type), std::string(name), std::move(location)});
  return {.constant = static_cast<uint32_t>(constants_.size() - 1)};
}

Sources GraphBuilder::add_node(const SourceNode& node) {
  const auto context = [&] { return to_string(node.location); };
  return in_context(context, [&] {
    Refusal refusal;
    std::optional<Sources> outputs = try_import(node, refusal);
    return outputs ? std::move(*outputs) : add_opaque(node, std::move(refusal));
  });
}

std::optional<Sources> GraphBuilder::try_import(const SourceNode& node, Refusal& refusal) {
  const std::shared_ptr<Op> user_op = user_op_for(node);
  const Importer* importer = user_op ? nullptr : Importers::builtin().find(node.domain, node.op_type);
  if (!user_op && !importer) {
    refusal.reason = "the op is not supported";
    return std::nullopt;
  }
  if (importer && node.opset < importer->since) {
    refusal.reason = fmt::format("opset {} is too old; raise the model to {} or later with onnx.version_converter",
                                 node.opset, importer->since);
    return std::nullopt;
  }
  for (const std::optional<Source>& input : node.inputs) {
    if (input && (type_of(*input).dtype() == DType::unknown || !type_of(*input).is_ranked())) {
      refusal.reason = fmt::format("the type of '{}' is unknown or not supported", name_of(*input));
      return std::nullopt;
    }
  }

  const uint32_t first_new = graph_.size();
  NodeImport import(*this, node);
  try {
    user_op ? import_user_op(import, *user_op) : importer->run(import);
    Sources outputs = import.finish();
    for (size_t index = 0; index < outputs.size(); ++index) {
      std::optional<Source>& output = outputs[index];
      if (!output || output->constant || output->value.index < first_new) continue;
      if (std::optional<Tensor> extents = known_.settled_extents(output->value)) {
        output = add_constant(std::move(*extents), *node.outputs[index], node.location);
      } else {
        graph_.set_label(output->value, {std::string(*node.outputs[index])});
      }
    }
    return outputs;
  } catch (const Unsupported& error) {
    refusal = {error.what(), std::move(import.promised_type_), std::move(import.promised_extents_)};
    return std::nullopt;
  }
}

Sources GraphBuilder::add_opaque(const SourceNode& node, Refusal refusal) {
  auto op = std::make_shared<Opaque>();
  op->domain = node.domain;
  op->op_type = node.op_type;
  op->overload = node.overload;
  op->opset = node.opset;
  op->attributes = canonical_attributes(node.attributes, tensors_);
  op->absent_inputs = gaps_in(node.inputs);
  op->absent_outputs = gaps_in(node.outputs);
  op->reason = std::move(refusal.reason);
  op->user_ops = node.user_ops;

  Values operands;
  for (const std::optional<Source>& input : node.inputs) {
    if (input) operands.push_back(value_of(*input));
  }
  for (const auto& [name, source] : node.captures) {
    append_field(op->captures, NodeField::input, name);
    operands.push_back(value_of(source));
  }
  std::vector<TensorType> types;
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    const bool is_promised = index == 0 && refusal.promised_type;
    if (is_promised && refusal.promised_type->is_static()) {
      types.push_back(*refusal.promised_type);
    } else {
      const TensorType declared = opaque_result_type(node, index);
      types.push_back(is_promised ? completed(*refusal.promised_type, declared) : declared);
    }
  }

  if (types.size() == 1) {
    op->results = types.front();
    const Value value = graph_.add(op, std::move(operands), node.location, std::string(node.outputs[0].value_or("")));
    if (refusal.extents) known_.set_extents(value, std::move(*refusal.extents));
    return {Source{value}};
  }
  op->results = Type::tuple(std::move(types));
  const Value tuple = graph_.add(op, std::move(operands), node.location);
  Sources outputs(node.outputs.size());
  for (int64_t index = 0; index < std::ssize(outputs); ++index) {
    if (!node.outputs[index]) continue;
    outputs[index] = Source{graph_.add(Get(index), {tuple}, node.location, std::string(*node.outputs[index]))};
  }
  return outputs;
}

// People open a model's batch size by hand and leave the old one in value_info. A node that may be imported once
// shapes are bound must not pass such a number on, or its users would build it into their attributes.
TensorType GraphBuilder::opaque_result_type(const SourceNode& node, size_t output) {
  if (!node.outputs[output]) return {};
  TensorType declared = node.declared_type(output);
  if (!has_open_inputs_) {
    has_open_inputs_ = std::ranges::any_of(graph_.inputs(), [&](const Port& input) {
      return !std::ranges::all_of(graph_[input.value].type.elements(), &TensorType::is_static);
    });
  }
  if (!*has_open_inputs_ || !declared.is_ranked() || !has_import(node)) return declared;
  Dims dims = declared.dims();
  std::ranges::replace_if(dims, &Dim::is_static, Dim::unknown());
  return declared.with_dims(std::move(dims));
}

Value GraphBuilder::value_of(const Source& source) {
  if (!source.constant) return source.value;
  PendingConstant& constant = constants_[*source.constant];
  if (!constant.value) constant.value = graph_.add(Constant(constant.tensor), {}, constant.location, constant.name);
  return *constant.value;
}

std::optional<Value> GraphBuilder::typed_constant(const Source& source, const TensorAffineType& affine) {
  const Tensor* tensor = source.constant ? &constants_[*source.constant].tensor : graph_.constant(source.value);
  if (!tensor) return std::nullopt;
  const std::tuple key{source.constant, source.value, affine.scales().front()};
  for (auto [entry, end] = typed_constants_.equal_range(key); entry != end; ++entry) {
    if (graph_.type(entry->second).affine() == affine) return entry->second;
  }
  const Location& location = source.constant ? constants_[*source.constant].location : graph_[source.value].location;
  const Value value = graph_.add(Constant(*tensor, affine), {}, location, name_of(source));
  typed_constants_.emplace(key, value);
  return value;
}

const TensorType& GraphBuilder::type_of(const Source& source) const {
  return source.constant ? constants_[*source.constant].type : graph_.type(source.value);
}

const std::string& GraphBuilder::name_of(const Source& source) const {
  return source.constant ? constants_[*source.constant].name : graph_[source.value].label.name;
}

std::optional<Tensor> GraphBuilder::known_value(const Source& source) {
  return source.constant ? constants_[*source.constant].tensor : known_.tensor(source.value);
}

std::optional<Dims> GraphBuilder::known_extents(const Source& source) {
  const std::optional<Tensor> tensor = known_value(source);
  if (!tensor) return known_.extents(source.value);
  const Ints numbers = tensor->integers();
  return Dims(numbers.begin(), numbers.end());
}

}  // namespace quantiler::onnx
