#include <quantiler/ir/formats/onnx/wire.h>
#include <quantiler/ir/formats/onnx/writer/attributes.h>
#include <quantiler/ir/formats/onnx/writer/encode.h>

namespace quantiler::onnx {
namespace {

template <typename T>
std::string one_field(AttributeField field, const T& value) {
  std::string bytes;
  append_field(bytes, field, value);
  return bytes;
}

}  // namespace

Attributes& Attributes::add(std::string_view name, AttributeKind kind, std::string_view value_fields) {
  std::string attribute = one_field(AttributeField::name, name);
  attribute += value_fields;
  append_field(attribute, AttributeField::kind, static_cast<int64_t>(kind));
  append_field(serialized_, NodeField::attribute, attribute);
  return *this;
}

Attributes& Attributes::integer(std::string_view name, int64_t value) {
  return add(name, AttributeKind::integer, one_field(AttributeField::integer, value));
}

Attributes& Attributes::real(std::string_view name, double value) {
  std::string field;
  append_float_field(field, static_cast<uint32_t>(AttributeField::real), static_cast<float>(value));
  return add(name, AttributeKind::real, field);
}

Attributes& Attributes::text(std::string_view name, std::string_view value) {
  return add(name, AttributeKind::text, one_field(AttributeField::text, value));
}

Attributes& Attributes::texts(std::string_view name, const std::vector<std::string_view>& values) {
  std::string fields;
  for (const std::string_view value : values) append_field(fields, AttributeField::texts, value);
  return values.empty() ? *this : add(name, AttributeKind::texts, fields);
}

Attributes& Attributes::dtype(std::string_view name, DType value) { return integer(name, written_element_type(value)); }

Attributes& Attributes::tensor(std::string_view name, const Tensor& value) {
  std::string tensor = encode_tensor_header("", value);
  append_field(tensor, TensorField::raw_data, bytes_of(packed(value)));
  return add(name, AttributeKind::tensor, one_field(AttributeField::tensor, tensor));
}

Attributes& Attributes::integers(std::string_view name, const Ints& values) {
  return values.empty() ? *this : integers_even_if_empty(name, values);
}

Attributes& Attributes::integers_even_if_empty(std::string_view name, const Ints& values) {
  std::string fields;
  for (const int64_t value : values) append_field(fields, AttributeField::integers, value);
  return add(name, AttributeKind::integers, fields);
}

Attributes& Attributes::reals(std::string_view name, const std::vector<double>& values) {
  return values.empty() ? *this : reals_even_if_empty(name, values);
}

Attributes& Attributes::reals_even_if_empty(std::string_view name, const std::vector<double>& values) {
  std::string fields;
  for (const double value : values) {
    append_float_field(fields, static_cast<uint32_t>(AttributeField::reals), static_cast<float>(value));
  }
  return add(name, AttributeKind::reals, fields);
}

}  // namespace quantiler::onnx
