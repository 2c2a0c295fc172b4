#include "support/onnx_builder.h"

#include <quantiler/ir/formats/onnx/tensors.h>
#include <quantiler/ir/formats/onnx/wire.h>

namespace quantiler::test {

using namespace onnx;

namespace {

constexpr int64_t ir_version = 10;

template <typename T>
std::string_view bytes_of(std::span<const T> elements) {
  return {reinterpret_cast<const char*>(elements.data()), elements.size_bytes()};
}

template <typename Field, typename Content>
std::string message_of(Field field, const Content& content) {
  std::string message;
  append_field(message, field, content);
  return message;
}

std::string attribute_header(std::string_view name, AttributeKind kind) {
  return message_of(AttributeField::name, name) + message_of(AttributeField::kind, static_cast<int64_t>(kind));
}

std::string raw_data(const Tensor& value) {
  if (bit_width(value.dtype()) != 4) return std::string(bytes_of(value.bytes()));
  std::string packed(ceil_div(value.size(), 2), '\0');
  for (int64_t index = 0; index < value.size(); ++index) {
    packed[index / 2] = static_cast<char>(packed[index / 2] | (value.integer(index) & 15) << (index % 2 * 4));
  }
  return packed;
}

std::string tensor_message(std::string_view name, const Tensor& value) {
  return onnx_tensor_header(name, value.dtype(), value.shape()) + message_of(TensorField::raw_data, raw_data(value));
}

std::string dim_message(const Dim& dim) {
  if (dim.is_unknown()) return {};
  if (dim.is_static()) return message_of(DimField::value, dim.value());
  const std::string first = dim.terms().back().symbols.front();
  return message_of(DimField::param, dim == Dim::symbol(first) ? first : to_string(dim));
}

std::string value_info_message(std::string_view name, const TensorType& type) {
  std::string tensor = message_of(TensorTypeField::element_type, element_type_of(type.dtype()));
  if (type.is_ranked()) {
    std::string shape;
    for (const Dim& dim : type.dims()) append_field(shape, ShapeField::dim, dim_message(dim));
    append_field(tensor, TensorTypeField::shape, shape);
  }
  return message_of(ValueInfoField::name, name) +
         message_of(ValueInfoField::type, message_of(TypeField::tensor_type, tensor));
}

}  // namespace

OnnxAttribute::OnnxAttribute(std::string_view name, int value)
    : bytes(attribute_header(name, AttributeKind::integer) + message_of(AttributeField::integer, value)) {}

OnnxAttribute::OnnxAttribute(std::string_view name, float value) : bytes(attribute_header(name, AttributeKind::real)) {
  constexpr int fixed32_wire_type = 5;
  bytes += static_cast<char>(static_cast<int>(AttributeField::real) << 3 | fixed32_wire_type);
  bytes += bytes_of(std::span<const float>(&value, 1));
}

OnnxAttribute::OnnxAttribute(std::string_view name, const char* value)
    : bytes(attribute_header(name, AttributeKind::text) + message_of(AttributeField::text, value)) {}

OnnxAttribute::OnnxAttribute(std::string_view name, const Ints& values)
    : bytes(attribute_header(name, AttributeKind::integers)) {
  for (const int64_t value : values) append_field(bytes, AttributeField::integers, value);
}

OnnxAttribute::OnnxAttribute(std::string_view name, const std::vector<float>& values)
    : bytes(attribute_header(name, AttributeKind::reals) +
            message_of(AttributeField::reals, bytes_of(std::span(values)))) {}

OnnxAttribute::OnnxAttribute(std::string_view name, const Tensor& value)
    : bytes(attribute_header(name, AttributeKind::tensor) +
            message_of(AttributeField::tensor, tensor_message("", value))) {}

OnnxAttribute::OnnxAttribute(std::string_view name, const OnnxBuilder& subgraph)
    : bytes(attribute_header(name, AttributeKind::graph) + message_of(AttributeField::graph, subgraph.graph_bytes())) {}

std::string onnx_tensor_header(std::string_view name, DType dtype, const Shape& shape) {
  std::string tensor = message_of(TensorField::name, name) + message_of(TensorField::data_type, element_type_of(dtype));
  for (const int64_t extent : shape) append_field(tensor, TensorField::dims, extent);
  return tensor;
}

OnnxBuilder& OnnxBuilder::import(std::string_view domain, int64_t version) {
  append_field(model_, ModelField::opset_import,
               message_of(OpsetField::domain, domain) + message_of(OpsetField::version, version));
  return *this;
}

OnnxBuilder& OnnxBuilder::property(std::string_view key, std::string_view value) {
  append_field(model_, ModelField::metadata_props,
               message_of(EntryField::key, key) + message_of(EntryField::value, value));
  return *this;
}

OnnxBuilder& OnnxBuilder::input(std::string_view name, const Dims& dims, DType dtype) {
  return part(GraphField::input, value_info_message(name, TensorType::symbolic(dtype, dims)));
}

OnnxBuilder& OnnxBuilder::output(std::string_view name, const TensorType& type) {
  return part(GraphField::output, value_info_message(name, type));
}

OnnxBuilder& OnnxBuilder::value_info(std::string_view name, const TensorType& type) {
  return part(GraphField::value_info, value_info_message(name, type));
}

OnnxBuilder& OnnxBuilder::initializer(std::string_view name, const Tensor& value) {
  return part(GraphField::initializer, tensor_message(name, value));
}

OnnxBuilder& OnnxBuilder::reals(std::string_view name, const Shape& shape, const std::vector<double>& values) {
  return initializer(name, Tensor::from_reals(DType::f32, shape, values));
}

OnnxBuilder& OnnxBuilder::integers(std::string_view name, const Shape& shape, const Ints& values, DType dtype) {
  return initializer(name, Tensor::from_integers(dtype, shape, values));
}

OnnxBuilder& OnnxBuilder::node(std::string_view op, const Names& inputs, const Names& outputs,
                               const std::vector<OnnxAttribute>& attributes) {
  std::string node = message_of(NodeField::name, outputs.at(0) + "_node");
  if (const size_t dot = op.rfind('.'); dot != std::string_view::npos) {
    append_field(node, NodeField::domain, op.substr(0, dot));
    op.remove_prefix(dot + 1);
  }
  append_field(node, NodeField::op_type, op);
  for (const std::string& name : inputs) append_field(node, NodeField::input, name);
  for (const std::string& name : outputs) append_field(node, NodeField::output, name);
  for (const OnnxAttribute& attribute : attributes) append_field(node, NodeField::attribute, attribute.bytes);
  return part(GraphField::node, node);
}

OnnxBuilder& OnnxBuilder::part(GraphField field, std::string_view bytes) {
  append_field(graph_, field, bytes);
  return *this;
}

std::string OnnxBuilder::bytes() const {
  return message_of(ModelField::ir_version, ir_version) + message_of(ModelField::graph, graph_) + model_;
}

}  // namespace quantiler::test
