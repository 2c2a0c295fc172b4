#include <quantiler/backends/tosa/opcodes.h>
#include <quantiler/ir/error.h>

namespace quantiler::tosa {

std::string_view to_string(Opcode opcode) {
  using enum Opcode;
  switch (opcode) {
    case argmax: return "ARGMAX";
    case conv2d: return "CONV2D";
    case depthwise_conv2d: return "DEPTHWISE_CONV2D";
    case matmul: return "MATMUL";
    case max_pool2d: return "MAX_POOL2D";
    case clamp: return "CLAMP";
    case add: return "ADD";
    case arithmetic_right_shift: return "ARITHMETIC_RIGHT_SHIFT";
    case bitwise_and: return "BITWISE_AND";
    case bitwise_or: return "BITWISE_OR";
    case bitwise_xor: return "BITWISE_XOR";
    case intdiv: return "INTDIV";
    case logical_and: return "LOGICAL_AND";
    case logical_left_shift: return "LOGICAL_LEFT_SHIFT";
    case logical_right_shift: return "LOGICAL_RIGHT_SHIFT";
    case logical_or: return "LOGICAL_OR";
    case logical_xor: return "LOGICAL_XOR";
    case maximum: return "MAXIMUM";
    case minimum: return "MINIMUM";
    case mul: return "MUL";
    case sub: return "SUB";
    case table: return "TABLE";
    case abs: return "ABS";
    case bitwise_not: return "BITWISE_NOT";
    case clz: return "CLZ";
    case logical_not: return "LOGICAL_NOT";
    case negate: return "NEGATE";
    case select: return "SELECT";
    case equal: return "EQUAL";
    case greater: return "GREATER";
    case greater_equal: return "GREATER_EQUAL";
    case reduce_max: return "REDUCE_MAX";
    case reduce_min: return "REDUCE_MIN";
    case reduce_sum: return "REDUCE_SUM";
    case concat: return "CONCAT";
    case pad: return "PAD";
    case reshape: return "RESHAPE";
    case reverse: return "REVERSE";
    case slice: return "SLICE";
    case tile: return "TILE";
    case transpose: return "TRANSPOSE";
    case gather: return "GATHER";
    case cast: return "CAST";
    case rescale: return "RESCALE";
    case constant: return "CONST";
    case identity: return "IDENTITY";
    case const_shape: return "CONST_SHAPE";
  }
  return "UNKNOWN";
}

int32_t number_of(DType dtype) {
  switch (dtype) {
    case DType::boolean: return 1;
    case DType::i8: return 3;
    case DType::i16: return 4;
    case DType::i32: return 5;
    case DType::i48: return 6;
    default: fail("TOSA's integer profile has no {}", to_string(dtype));
  }
}

}  // namespace quantiler::tosa
