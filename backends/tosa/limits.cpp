#include <quantiler/backends/tosa/limits.h>
#include <quantiler/ir/error.h>

namespace quantiler::tosa {
namespace {

DType input_dtype(const Builder& builder, const Operator& op) {
  return op.inputs.empty() ? DType::unknown : builder.operators()[op.inputs[0]].dtype;
}

void check_level(const Builder& builder, const Operator& op) {
  if (op.opcode == Opcode::const_shape) return;
  const int64_t size = element_count(op.shape);
  if (size == 0) fail("it needs a tensor of shape {}, and TOSA has no empty ones", to_string(op.shape));
  if (op.shape.size() > most_axes) {
    fail("it needs a tensor of rank {}, and TOSA's level 8K allows {}; a reshape outside the model would work",
         op.shape.size(), most_axes);
  }
  if (size > most_tensor_bytes / byte_size(op.dtype)) {
    fail("it needs a tensor {}{}, and TOSA's level 8K allows under 2 GiB; a smaller input would work (--shape)",
         to_string(op.dtype), to_string(op.shape));
  }
  if (input_dtype(builder, op) == DType::i48 && op.opcode != Opcode::rescale && op.opcode != Opcode::identity) {
    fail("it needs {} on sums that may pass 32 bits, which TOSA can only rescale; 8-bit operands would work",
         to_string(op.opcode));
  }
}

/// Empty if Ethos-U55 and U65 have the operator.
std::string lacked_by_u55(const Builder& builder, const Operator& op) {
  using enum Opcode;
  const DType input = input_dtype(builder, op);
  const auto has_constant = [&](size_t index) { return builder.operators()[op.inputs[index]].opcode == constant; };
  const auto lacks_if = [&](bool condition, std::string_view form) {
    return condition ? fmt::format("{}{}", to_string(op.opcode), form) : std::string();
  };
  switch (op.opcode) {
    case bitwise_and:
    case bitwise_or:
    case bitwise_xor:
    case bitwise_not:
    case logical_right_shift:
    case intdiv:
    case gather: return lacks_if(true, "");
    case arithmetic_right_shift:
      return lacks_if(input != DType::i32 || !std::get<bool>(op.attributes[0]), " other than a rounding one of i32");
    case logical_left_shift: return lacks_if(input != DType::i32, " on under 32 bits");
    case matmul: return lacks_if(input != DType::i8, " on 16 bits");
    case conv2d:
    case depthwise_conv2d: return lacks_if(!has_constant(1) || !has_constant(2), " with computed weights");
    case cast: return lacks_if(input == DType::i32, " that wraps an i32");
    default: return "";
  }
}

}  // namespace

void check_limits(const Builder& builder, const Operator& op) {
  check_level(builder, op);
  if (!builder.is_for_ethos_u55()) return;
  const std::string lacked = lacked_by_u55(builder, op);
  if (lacked.empty()) return;
  const bool is_width = op.opcode == Opcode::matmul;
  fail("it needs {}, which Ethos-U55 and U65 lack; {}another target would work (--target ethos-u85)", lacked,
       is_width ? "8-bit operands here (--overrides) or " : "");
}

std::vector<std::string_view> extensions_of(const Builder& builder, const Operator& op) {
  using enum Opcode;
  std::vector<std::string_view> extensions;
  const DType input = input_dtype(builder, op);
  const bool has_16_bit_extension =
      op.opcode == table || op.opcode == clamp || op.opcode == max_pool2d || op.opcode == argmax || op.opcode == concat;
  if (op.dtype == DType::i48 || (input == DType::i16 && has_16_bit_extension)) extensions.emplace_back("EXT-INT16");
  if (op.opcode == rescale && std::get<int32_t>(op.attributes[1]) == double_round) {
    extensions.emplace_back("EXT-DOUBLEROUND");
  }
  return extensions;
}

}  // namespace quantiler::tosa
