#include <quantiler/ir/error.h>
#include <quantiler/ir/formats/onnx/tensors.h>
#include <quantiler/ir/formats/onnx/wire.h>
#include <quantiler/ir/formats/onnx/writer/encode.h>

namespace quantiler::onnx {
namespace {

/// ONNX has no arithmetic on symbols, so a polynomial is one more name.
std::string encode_dim(const Dim& dim) {
  std::string bytes;
  if (dim.is_static()) {
    append_field(bytes, DimField::value, dim.value());
  } else if (!dim.is_unknown()) {
    const std::string first = dim.terms().back().symbols.front();
    append_field(bytes, DimField::param, dim == Dim::symbol(first) ? first : to_string(dim));
  }
  return bytes;
}

}  // namespace

int64_t written_element_type(DType dtype) {
  if (dtype == DType::unknown) fail("its element type is unknown");
  return element_type_of(dtype == DType::i48 ? DType::i64 : dtype);
}

std::string encode_tensor_header(std::string_view name, const Tensor& tensor) {
  std::string bytes;
  for (const int64_t extent : tensor.shape()) append_field(bytes, TensorField::dims, extent);
  append_field(bytes, TensorField::data_type, written_element_type(tensor.dtype()));
  if (!name.empty()) append_field(bytes, TensorField::name, name);
  return bytes;
}

Tensor packed(const Tensor& tensor) {
  if (tensor.dtype() != DType::i4 && tensor.dtype() != DType::u4) return tensor;
  Tensor pairs(DType::u8, {ceil_div(tensor.size(), 2)});
  const std::span<const uint8_t> elements = tensor.data<uint8_t>();
  const std::span<uint8_t> bytes = pairs.mutable_data<uint8_t>();
  for (size_t index = 0; index < elements.size(); ++index) {
    bytes[index / 2] |= static_cast<uint8_t>((elements[index] & 15) << (index % 2 * 4));
  }
  return pairs;
}

std::string_view bytes_of(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()};
}

std::string encode_value_info(std::string_view name, const TensorType& type) {
  std::string tensor_type;
  append_field(tensor_type, TensorTypeField::element_type, written_element_type(type.dtype()));
  if (type.is_ranked()) {
    std::string shape;
    for (const Dim& dim : type.dims()) append_field(shape, ShapeField::dim, encode_dim(dim));
    append_field(tensor_type, TensorTypeField::shape, shape);
  }
  std::string any_type;
  append_field(any_type, TypeField::tensor_type, tensor_type);
  std::string info;
  append_field(info, ValueInfoField::name, name);
  append_field(info, ValueInfoField::type, any_type);
  return info;
}

}  // namespace quantiler::onnx
