// The integer primitives that carry a quantized graph. Each is a TOSA 1.0 operator or a fixed sequence of them.
// They take zero points from their operands' affine types: one for each operand, and 0 for a plain integer.
// Products are exact. Lowering proves that sums fit their type, so kernels need not check.
#pragma once

#include <quantiler/ir/ops/window.h>

namespace quantiler {

/// `single` is (v * m + 2^(k-1)) >> k, with ties going up. `twice` is TOSA's DOUBLE_ROUND, as in TFLite's kernels.
enum class Rounding { single, twice };

/// The factor mantissa / 2^shift, with a mantissa in [0, 2^31) and a shift in [2, 62].
struct Multiplier {
  int64_t mantissa = int64_t{1} << 30;
  int64_t shift = 30;

  /// The nearest one with a mantissa of `bits` bits: 31, or 15 to scale an i48. Fails outside [0, 2^(bits-2)).
  static Multiplier of(double factor, int bits = 31);
  double factor() const;
  int64_t apply(int64_t value, Rounding rounding = Rounding::single) const;
  bool operator==(const Multiplier&) const = default;
};

/// The last step of an integer op: scale, add the zero point of `to`, then clamp to [min, max] and to the storage.
struct Narrowing {
  TensorAffineType to;  ///< Has one zero point.
  int64_t min = INT32_MIN;
  int64_t max = INT32_MAX;
  Rounding rounding = Rounding::single;

  int64_t lowest_code() const { return std::max(min, lowest(to.storage())); }
  int64_t highest_code() const { return std::min(max, highest(to.storage())); }
  int64_t apply(int64_t value, Multiplier multiplier) const;
  void fields(Fields& field);
};

/// Operands: x (an integer of up to 32 bits, or i48), mantissas (i32) and shifts (i8).
/// The last two have shape [1], or one entry for each position on x's last axis. Narrows x - zero_point.
struct Rescale : OpDef<Rescale> {
  static constexpr std::string_view id = "rescale";
  Narrowing output;

  explicit Rescale(Narrowing output = {}) : output(std::move(output)) {}

  void fields(Fields& field) override { output.fields(field); }
  Role role() const override { return Role::elementwise; }
  Type type(const Operands& operands) const override;
  Tensor evaluate(const Evaluation& call) const override;
  Interval range(const Operands& operands, std::span<const Interval> ranges) const override;
};

/// Operands: x and a table. An 8-bit x picks entry x - lowest(dtype) out of 256, of any integer dtype or bool.
/// An i16 x interpolates 513 i16 entries to the i32 128 * T[i] + (T[i+1] - T[i]) * (x & 127), i = (x + 32768) >> 7.
struct Table : OpDef<Table> {
  static constexpr std::string_view id = "table";
  std::optional<TensorAffineType> to;

  explicit Table(std::optional<TensorAffineType> to = std::nullopt) : to(std::move(to)) {}

  void fields(Fields& field) override { field("to", to); }
  Type type(const Operands& operands) const override;
  Tensor evaluate(const Evaluation& call) const override;
  Interval range(const Operands& operands, std::span<const Interval> ranges) const override;
  std::optional<Footprint> footprint(const Operands& operands, const TensorType& result) const override;
};

/// Narrows left * ((a - za) << lift) +- right * ((b - zb) << lift) by `sum`. a and b are i8 or i16, of one rank, and
/// broadcast. Each term is rounded on its own, and the terms and their sum fit i32.
struct QAdd : OpDef<QAdd> {
  static constexpr std::string_view id = "qadd";
  Multiplier left;
  Multiplier right;
  Multiplier sum;
  int64_t lift = 0;
  bool subtract = false;
  Narrowing output;

  void fields(Fields& field) override;
  Role role() const override { return Role::elementwise; }
  Type type(const Operands& operands) const override;
  Tensor evaluate(const Evaluation& call) const override;
  Interval range(const Operands& operands, std::span<const Interval> ranges) const override;
};

/// Narrows (a - za) * (b - zb), which fits i32, by `product`. a and b are i8 or i16, of one rank, and broadcast.
struct QMul : OpDef<QMul> {
  static constexpr std::string_view id = "qmul";
  Multiplier product;
  Narrowing output;

  void fields(Fields& field) override;
  Role role() const override { return Role::elementwise; }
  Type type(const Operands& operands) const override;
  Tensor evaluate(const Evaluation& call) const override;
  Interval range(const Operands& operands, std::span<const Interval> ranges) const override;
};

/// (a * b + 2^(shift-1)) >> shift on i32 operands that broadcast, for a shift in [1, 62]. The result fits i32.
struct MulShift : OpDef<MulShift> {
  static constexpr std::string_view id = "mul_shift";
  int64_t shift = 31;

  explicit MulShift(int64_t shift = 31) : shift(shift) {}

  void fields(Fields& field) override { field("shift", shift); }
  Role role() const override { return Role::elementwise; }
  Type type(const Operands& operands) const override;
  Tensor evaluate(const Evaluation& call) const override;
  Interval range(const Operands& operands, std::span<const Interval> ranges) const override;
};

}  // namespace quantiler
