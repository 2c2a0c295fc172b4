#include <quantiler/ir/ops/normalize.h>
#include <quantiler/ir/ops/pool.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/random/draws.h>
#include <quantiler/ir/ops/reduce.h>
#include <quantiler/ir/ops/resize.h>
#include <quantiler/rewrite/quantization/op_kinds.h>

namespace quantiler {

bool is_binary(const Op& op, std::initializer_list<BinaryKind> kinds) {
  const auto* binary = op.as<Binary>();
  return binary && std::ranges::count(kinds, binary->kind) > 0;
}

bool is_ring_op(const Op& op) { return is_binary(op, {BinaryKind::add, BinaryKind::sub, BinaryKind::mul}); }

bool is_relu(const Op& op) {
  const auto* unary = op.as<Unary>();
  return unary && unary->kind == UnaryKind::relu;
}

bool is_conversion(const Op& op) { return op.as<Quantize>() || op.as<Dequantize>(); }

bool has_integer_form(const Op& op) {
  if (const auto* reduce = op.as<Reduce>()) return reduce->kind != ReduceKind::prod;
  if (op.role() == Role::elementwise) {
    return !is_conversion(op) && !is_binary(op, {BinaryKind::pow, BinaryKind::mod, BinaryKind::fmod});
  }
  return op.role() == Role::contraction || op.as<Pool>() || op.as<Softmax>() || op.as<Resize>() || op.as<ArgMax>() ||
         op.as<Multinomial>() || op.as<LayerNorm>();
}

}  // namespace quantiler
