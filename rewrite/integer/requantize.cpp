#include <quantiler/ir/ops/carry.h>
#include <quantiler/ir/ops/detail/bounds.h>
#include <quantiler/ir/ops/multiplier_tensors.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/rewrite/integer/build.h>
#include <quantiler/rewrite/integer/codes.h>
#include <quantiler/rewrite/integer/requantize.h>

namespace quantiler::lowering {
namespace {

TensorAffineType collapsed_affine(const Match& m, Value codes) { return m.type(codes).affine()->collapsed(); }

// One i32 for all elements, or one for each position on the last axis.
Value per_channel(const Match& m, const Ints& values) {
  const Shape shape = values.size() == 1 ? Shape{} : Shape{std::ssize(values)};
  return m.constant(Tensor::from_integers(DType::i32, shape, values));
}

std::vector<double> factors_between(const TensorAffineType& from, const TensorAffineType& to) {
  std::vector<double> factors(std::max(from.scales().size(), to.scales().size()));
  for (size_t cell = 0; cell < factors.size(); ++cell) {
    factors[cell] = static_cast<double>(from.scales()[from.axis() ? cell : 0]) / to.scales()[to.axis() ? cell : 0];
  }
  return factors;
}

Value rescaled(const Match& m, Value codes, const std::vector<Multiplier>& multipliers, const TensorAffineType& to) {
  const Values operands = multiplier_operands(m, multipliers);
  return m.add(Rescale({.to = to}), {codes, operands[0], operands[1]});
}

// A 31-bit mantissa times an i48 can overflow 64 bits, so a power of two first brings the sum into i32.
Value within_i32(const Match& m, Value codes) {
  const double magnitude = m.range(codes).magnitude();
  const int excess = magnitude > INT32_MAX ? std::ilogb(magnitude) - 29 : 0;
  const TensorAffineType type = collapsed_affine(m, codes);
  std::vector<float> scales = type.scales();
  for (float& scale : scales) scale = as_scale(std::ldexp(scale, excess));
  return rescaled(m, codes, {Multiplier::of(std::ldexp(1, -excess), 15)},
                  type.with_parameters(DType::i32, scales, {0}));
}

// For types whose channel axis, if they have one, is the last.
Value requantized_channels_last(const Match& m, Value codes, const TensorAffineType& to) {
  if (!to.has_one_zero_point()) {
    const Value steps = requantized_channels_last(m, codes, to.with_parameters(DType::i32, to.scales(), {0}));
    // The inner clip keeps the sum from overflowing.
    const Value bounded = m.add(Clip({-0x1p30, 0x1p30}), {steps});
    const Value sum = binary(m, BinaryKind::add, bounded, per_channel(m, to.zero_points()));
    return retyped(m, m.add(Cast(to.storage()), {m.add(Clip(detail::all_of(to.storage())), {sum})}), to);
  }
  if (m.type(codes).dtype() == DType::i48) codes = within_i32(m, codes);
  const TensorAffineType from = collapsed_affine(m, codes);
  const std::vector<double> factors = factors_between(from, to);

  // A rescale takes one zero point and no negative factor.
  Ints signs;
  std::vector<Multiplier> multipliers;
  for (const double factor : factors) {
    signs.push_back(factor < 0 ? -1 : 1);
    multipliers.push_back(Multiplier::of(std::min(std::abs(factor), largest_factor)));
  }
  const bool negates = std::ranges::count(signs, -1) > 0;
  if (negates || !from.has_one_zero_point()) {
    codes = binary(m, BinaryKind::sub, m.add(Cast(DType::i32), {codes}), per_channel(m, from.zero_points()));
    if (negates) codes = binary(m, BinaryKind::mul, codes, per_channel(m, signs));
  }
  return rescaled(m, codes, multipliers, to);
}

}  // namespace

Value requantized(const Match& m, Value codes, const TensorAffineType& to) {
  if (same_quantization(collapsed_affine(m, codes), to)) return retyped(m, codes, to);
  if (const Tensor* constant = m.graph().constant(codes)) {
    return m.constant(quantize(dequantize(*constant, collapsed_affine(m, codes)), to), to);
  }
  const TensorAffineType target = to.collapsed();
  if (target.axis() && collapsed_affine(m, codes).axis().value_or(*target.axis()) != *target.axis())
    codes = widened(m, codes);

  const int rank = m.type(codes).rank();
  Ints perm = identity_permutation(rank);
  if (const std::optional<int> axis = target.axis() ? target.axis() : collapsed_affine(m, codes).axis()) {
    std::swap(perm[*axis], perm[rank - 1]);
  }
  const Value last = requantized_channels_last(m, transposed(m, codes, perm), carry_through_transpose(target, perm));
  return retyped(m, transposed(m, last, perm), to);
}

Values multiplier_operands(const Match& m, const std::vector<Multiplier>& multipliers) {
  const auto [mantissas, shifts] = multiplier_tensors(multipliers);
  return {m.constant(mantissas), m.constant(shifts)};
}

std::vector<Multiplier> multipliers_of(const Match& m, Value node, size_t first) {
  const Ints mantissas = m.tensor(m.operands(node).at(first)).integers();
  const Ints shifts = m.tensor(m.operands(node).at(first + 1)).integers();
  std::vector<Multiplier> multipliers;
  for (size_t index = 0; index < mantissas.size(); ++index) multipliers.push_back({mantissas[index], shifts.at(index)});
  return multipliers;
}

TensorAffineType signed_type(const TensorAffineType& type) {
  const DType storage = type.storage();
  const int bits = bit_width(storage);
  if (bits > 16 || storage == DType::i8 || storage == DType::i16) return type;
  const DType wanted = bits == 16 ? DType::i16 : DType::i8;
  Ints zero_points = type.zero_points();
  for (int64_t& zero_point : zero_points) zero_point += bits == 4 ? 0 : lowest(wanted);
  return type.with_parameters(wanted, type.scales(), zero_points);
}

Value with_signed_storage(const Match& m, Value codes) {
  const TensorAffineType& from = *m.type(codes).affine();
  const TensorAffineType to = signed_type(from);
  if (to == from) return codes;
  const int64_t offset = to.zero_points()[0] - from.zero_points()[0];
  if (const Tensor* constant = m.graph().constant(codes)) {
    Ints values = constant->integers();
    for (int64_t& value : values) value += offset;
    return m.constant(Tensor::from_integers(to.storage(), constant->shape(), values), to);
  }
  if (from.is_per_tensor()) return requantized(m, codes, to);
  const auto shifted = TensorAffineType::per_tensor(to.storage(), 1, offset);
  return retyped(m, rescaled(m, retyped(m, codes, std::nullopt), {Multiplier{}}, shifted), to);
}

}  // namespace quantiler::lowering
