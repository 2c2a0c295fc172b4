#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/ops/accumulate.h>
#include <quantiler/ir/ops/contraction.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/rewrite/integer/batched_product.h>
#include <quantiler/rewrite/integer/build.h>
#include <quantiler/rewrite/integer/plain_contraction_rules.h>
#include <quantiler/rewrite/integer/weights.h>

namespace quantiler {
namespace {

using namespace lowering;

// The integers as codes of scale 1: i8 if a zero point can bring their range into it, and otherwise i16.
std::optional<Value> as_codes(const Match& m, Value x) {
  const Interval range = hull(m.range(x), {0, 0});
  x = retyped(m, x, std::nullopt);
  const bool fits_byte = range.max - range.min <= UINT8_MAX;
  if (!fits_byte && !Interval{INT16_MIN, INT16_MAX}.contains(range)) return std::nullopt;
  const bool needs_offset = fits_byte && !Interval{INT8_MIN, INT8_MAX}.contains(range);
  const double offset = needs_offset ? INT8_MIN - range.min : 0;
  const TensorAffineType type =
      TensorAffineType::per_tensor(fits_byte ? DType::i8 : DType::i16, 1, std::lround(offset));
  if (const Tensor* constant = m.graph().constant(x)) {
    Ints codes = constant->integers();
    for (int64_t& code : codes) code += type.zero_point();
    return m.constant(Tensor::from_integers(type.storage(), constant->shape(), codes), type);
  }
  if (needs_offset) x = binary(m, BinaryKind::add, cast_to(m, x, DType::i16), offset);
  return retyped(m, cast_to(m, x, type.storage()), type);
}

Value convolve_codes(const Match& m, const QConv& op, Value x, Value weights) {
  const bool is_wide = m.type(x).dtype() == DType::i16 || m.type(weights).dtype() == DType::i16;
  const Tensor no_bias(is_wide ? DType::i48 : DType::i32, {m.type(weights).shape()[0]});
  return m.add(op, {x, weights, m.constant(no_bias)});
}

Value multiply_codes(const Match& m, Value a, Value b) {
  const bool transpose_b = m.op<MatMul>(m.root()).transpose_b;
  const Tensor* matrix = m.graph().constant(b);
  if (matrix == nullptr || matrix->rank() != 2) return batched_product(m, a, b, transpose_b);
  const Tensor rows = transpose_b ? *matrix : evaluate_op(Transpose({1, 0}), {*matrix});
  const int64_t depth = rows.shape()[1];
  const Value weights = m.constant(rows.reshaped({rows.shape()[0], 1, 1, depth}), m.type(b).affine());
  return convolve_codes(m, QConv(), reshaped(m, a, {1, 1, m.type(a).size() / depth, depth}), weights);
}

// The sums are exact, and then wrap as the declared accumulator and output would.
Rewrite lower_plain_contraction(const Match& m) {
  const TensorType& result = m.type(m.root());
  const ContractionTypes types = contraction_types(m.graph(), m.root()).value();
  if (!is_integer(types.input) || !is_integer(types.accumulator) || !is_integer(types.output)) {
    return decline("it is not on plain integers");
  }
  if (m.type(m["a"]).size() == 0 || m.type(m["b"]).size() == 0) return decline("it is empty");
  const auto* conv = m.graph().op_as<Conv>(m.root());
  if (conv && (result.rank() != 4 || conv->layout != Layout::channels_last)) {
    return decline("it is not over [N,H,W,C]");
  }
  std::optional<Value> a = as_codes(m, m["a"]);
  const std::optional<Value> b = as_codes(m, m["b"]);
  if (!a || !b) return decline("an operand may need more than 16 bits");
  const int64_t terms = conv ? extent_between(m.type(*b).shape(), 1, 4) : m.type(*a).shape().back();
  const double bound = sum_bound(m, *a, *b, terms);
  if (bound > largest_wide_sum) return decline("its sums could reach {:.3g}, past a 48-bit accumulator", bound);
  if (bound > INT32_MAX) a = as_i16(m, *a);

  QConv op;
  if (conv) {
    op.window = conv->window;
    op.groups = conv->groups;
  }
  Value sums = retyped(m, conv ? convolve_codes(m, op, *a, *b) : multiply_codes(m, *a, *b), std::nullopt);
  sums = cast_to(m, reshaped(m, sums, result.shape()), types.accumulator);
  if (const Values& operands = m.operands(m.root()); operands.size() > 2) {
    const Value bias = cast_to(m, retyped(m, operands[2], std::nullopt), types.accumulator);
    sums = reshaped(m, binary(m, BinaryKind::add, sums, bias), result.shape());
  }
  return cast_to(m, sums, types.output);
}

}  // namespace

Rules plain_contraction_rules() {
  return {
      {.name = "lower-plain-contraction",
       .pattern = "conv|matmul(a, b, ...)",
       .example = R"(graph(%x: u8[1,5,5,4], %W: i8[2,3,3,2], %B: i32[2]) {
          %y = conv %x, %W, %B, pads=[1,0,1,1], groups=2, layout=channels_last
          return %y })",
       .rewrite = lower_plain_contraction},
  };
}

}  // namespace quantiler
