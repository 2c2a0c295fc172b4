// The ops between real numbers and codes.
#pragma once

#include <quantiler/ir/op.h>

namespace quantiler {

/// Where a value halfway between two steps goes: to the even one as in ONNX, or away from zero as in TFLite.
enum class Ties { even, away };

/// clamp(round(x / scale) + zero_point). Divides in f32. NaN gives the lowest code.
int64_t quantize_value(float x, float scale, int64_t zero_point, DType storage, Ties ties = Ties::even);
/// (code - zero_point) * scale, in f32.
float dequantize_value(int64_t code, float scale, int64_t zero_point);

/// The same for each element, with the parameters of its cell.
Tensor quantize(const Tensor& reals, const TensorAffineType& type, Ties ties = Ties::even);
Tensor dequantize(const Tensor& codes, const TensorAffineType& type, DType result = DType::f32);

/// The codes of the type `to` that are nearest to a float tensor.
struct Quantize : OpDef<Quantize> {
  static constexpr std::string_view id = "quantize";
  TensorAffineType to;
  Ties ties = Ties::even;

  explicit Quantize(TensorAffineType to = {}, Ties ties = Ties::even) : to(std::move(to)), ties(ties) {}

  void fields(Fields& field) override;
  Role role() const override { return Role::elementwise; }
  Type type(const Operands& operands) const override;
  Tensor evaluate(const Evaluation& call) const override { return quantize(call[0], to, ties); }
  OpRef before_transpose(const Ints& perm) const override;
  Interval range(const Operands& operands, std::span<const Interval> ranges) const override;
};

/// The real numbers that a quantized tensor stands for, by its own affine type.
struct Dequantize : OpDef<Dequantize> {
  static constexpr std::string_view id = "dequantize";
  DType to = DType::f32;

  explicit Dequantize(DType to = DType::f32) : to(to) {}

  void fields(Fields& field) override { field("to", to); }
  Role role() const override { return Role::elementwise; }
  Type type(const Operands& operands) const override;
  Tensor evaluate(const Evaluation& call) const override;
  OpRef before_transpose(const Ints& /*perm*/) const override { return clone(); }
  Interval range(const Operands& operands, std::span<const Interval> ranges) const override;
};

/// The same integers under another affine type, or under none. It costs nothing at run time.
/// Its role is not `view`, since it changes what the elements mean.
struct Retype : OpDef<Retype> {
  static constexpr std::string_view id = "retype";
  std::optional<TensorAffineType> to;

  explicit Retype(std::optional<TensorAffineType> to = std::nullopt) : to(std::move(to)) {}

  void fields(Fields& field) override { field("to", to); }
  Role role() const override { return Role::elementwise; }
  Type type(const Operands& operands) const override;
  Tensor evaluate(const Evaluation& call) const override { return call[0]; }
  OpRef before_transpose(const Ints& perm) const override;
  Interval range(const Operands& /*operands*/, std::span<const Interval> ranges) const override { return ranges[0]; }
};

/// Whether the result is the bytes of operand 0, so that an engine has nothing to compute.
inline bool is_alias(const Op& op) { return op.role() == Role::view || op.as<Retype>() != nullptr; }

}  // namespace quantiler
