// The slots and codes of TFLite's schema, version 3, that are used here. An op's importer names those of its options.
#pragma once

#include <quantiler/ir/dtype.h>

#include <string>

namespace quantiler::tflite {

inline constexpr std::string_view file_identifier = "TFL3";
inline constexpr uint32_t schema_version = 3;
inline constexpr int64_t largest_file = INT32_MAX;
/// The TensorType code of the handle of a variable.
inline constexpr int8_t resource_type = 13;

namespace model_slot {
inline constexpr int version = 0, operator_codes = 1, subgraphs = 2, buffers = 4;
}
namespace code_slot {
inline constexpr int small_builtin = 0, custom = 1, version = 2, builtin = 3;
}
namespace subgraph_slot {
inline constexpr int tensors = 0, inputs = 1, outputs = 2, operators = 3, name = 4;
}
namespace tensor_slot {
inline constexpr int shape = 0, type = 1, buffer = 2, name = 3, quantization = 4, is_variable = 5, sparsity = 6,
                     external_buffer = 10;
}
namespace quantization_slot {
inline constexpr int scales = 2, zero_points = 3, details_type = 4, axis = 6;
}
namespace operator_slot {
inline constexpr int code = 0, inputs = 1, outputs = 2, options_type = 3, options = 4;
}
namespace buffer_slot {
inline constexpr int data = 0, offset = 1, size = 2;
}

enum class Activation : int8_t { none, relu, relu_n1_to_1, relu6, tanh, sign_bit };
enum class Padding : int8_t { same, valid };

/// "CONV_2D" for 3, and the reverse.
std::string builtin_name(int32_t code);
int32_t builtin_code(std::string_view name);

/// Between TensorType codes and dtypes. Both fail if the other side has no such type.
DType dtype_of(int code);
int element_type_code(DType dtype);

}  // namespace quantiler::tflite
