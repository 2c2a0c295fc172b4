// Our tensors and types as ONNX's messages.
#pragma once

#include <quantiler/ir/tensor.h>
#include <quantiler/ir/type.h>

#include <string>
#include <string_view>

namespace quantiler::onnx {

/// i48 is written as i64. Fails on an unknown dtype.
int64_t written_element_type(DType dtype);

/// A TensorProto without its data.
std::string encode_tensor_header(std::string_view name, const Tensor& tensor);
/// A tensor whose bytes are the raw data: the same one, unless its elements have 4 bits.
Tensor packed(const Tensor& tensor);
std::string_view bytes_of(const Tensor& tensor);

std::string encode_value_info(std::string_view name, const TensorType& type);

}  // namespace quantiler::onnx
