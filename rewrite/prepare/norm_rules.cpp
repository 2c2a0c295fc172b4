#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/normalize.h>
#include <quantiler/ir/ops/reduce.h>
#include <quantiler/rewrite/integer/build.h>
#include <quantiler/rewrite/prepare/prepare.h>
#include <quantiler/rewrite/square.h>

namespace quantiler {
namespace {

using namespace lowering;

std::optional<double> as_number(const Match& m, Value value) {
  const Tensor* constant = m.graph().constant(value);
  return constant != nullptr && constant->size() == 1 ? std::optional(constant->real(0)) : std::nullopt;
}

bool is_op(const Match& m, Value value, std::string_view name) { return m.graph().op(value).name() == name; }

// The sorted axes of a reduction that keeps them. Empty otherwise.
Ints kept_axes(const Match& m, Value value) {
  const auto& reduce = m.op<Reduce>(value);
  Ints axes;
  for (const int64_t axis : reduce.keep_dims ? reduce.axes : Ints()) {
    axes.push_back(normalize_axis(axis, m.type(value).rank()));
  }
  std::ranges::sort(axes);
  return axes;
}

// sqrt(weight * (mean(x^2) + epsilon)) over some axes.
struct Deviation {
  Value x;
  Ints axes;
  double epsilon = 0;
  double weight = 1;
};

// Takes an added constant or a lower bound off the value. Either only matters for a row that is almost all zeros.
double take_guard(const Match& m, Value& value) {
  const Values& operands = m.operands(value);
  if (const auto* clip = m.graph().op_as<Clip>(value); clip != nullptr && clip->bounds.max >= 1e38) {
    if (clip->bounds.min < 0 || clip->bounds.min > 1e-8) return 0;
    value = operands[0];
    return clip->bounds.min;
  }
  const bool is_sum = is_op(m, value, "add");
  for (size_t side = 0; side < 2 && (is_sum || is_op(m, value, "maximum")); ++side) {
    const std::optional<double> guard = as_number(m, operands[side]);
    if (!guard || *guard < 0 || (!is_sum && *guard > 1e-8)) continue;
    value = operands[1 - side];
    return *guard;
  }
  return 0;
}

std::optional<Deviation> reduced(const Match& m, Value reduction, Value x, double guard) {
  Deviation deviation{x, kept_axes(m, reduction), guard};
  if (deviation.axes.empty() || m.type(x).size() == 0) return std::nullopt;
  if (!is_op(m, reduction, "reduce_mean")) {
    deviation.weight = static_cast<double>(m.type(x).size()) / static_cast<double>(m.type(reduction).size());
    deviation.epsilon /= deviation.weight;
  }
  return deviation;
}

// For a value that is the square of a Deviation.
std::optional<Deviation> from_variance(const Match& m, Value variance) {
  const double guard = take_guard(m, variance);
  if (!is_op(m, variance, "reduce_mean") && !is_op(m, variance, "reduce_sum")) return std::nullopt;
  const std::optional<Value> x = squared_operand(m.graph(), m.operands(variance)[0]);
  return x ? reduced(m, variance, *x, guard) : std::nullopt;
}

std::optional<Deviation> as_deviation(const Match& m, Value value) {
  if (is_op(m, value, "broadcast")) value = m.operands(value)[0];
  const double guard = take_guard(m, value);
  if (guard > 1e-8) return std::nullopt;
  if (is_op(m, value, "reduce_l2")) return reduced(m, value, m.operands(value)[0], guard * guard);
  const bool is_root = is_op(m, value, "sqrt") || (is_op(m, value, "pow") && as_number(m, m.operands(value)[1]) == 0.5);
  std::optional<Deviation> deviation = is_root ? from_variance(m, m.operands(value)[0]) : std::nullopt;
  // A guard outside the root may be all that keeps a row of zeros from 0 / 0.
  if (deviation && deviation->epsilon == 0) deviation->epsilon = guard * guard / deviation->weight;
  return deviation;
}

// For a value that is 1 over a Deviation.
std::optional<Deviation> as_inverse_deviation(const Match& m, Value value) {
  const Values& operands = m.operands(value);
  if (is_op(m, value, "reciprocal")) return as_deviation(m, operands[0]);
  if (is_op(m, value, "div") && as_number(m, operands[0]) == 1.0) return as_deviation(m, operands[1]);
  const bool is_rsqrt = is_op(m, value, "rsqrt") || (is_op(m, value, "pow") && as_number(m, operands[1]) == -0.5);
  return is_rsqrt ? from_variance(m, operands[0]) : std::nullopt;
}

// The x for which the value is x - mean(x) over these axes.
std::optional<Value> uncentred(const Match& m, Value value, const Ints& axes) {
  if (!is_op(m, value, "sub")) return std::nullopt;
  const Value x = m.operands(value)[0];
  const Value mean = m.operands(value)[1];
  const bool is_mean = is_op(m, mean, "reduce_mean") && m.operands(mean)[0] == x && kept_axes(m, mean) == axes;
  return is_mean ? std::optional(x) : std::nullopt;
}

// `dividend` over the deviation, as one norm.
Rewrite normalized(const Match& m, Value dividend, const std::optional<Deviation>& deviation) {
  if (!deviation) return decline("the divisor is no root of a mean square");
  const std::optional<Value> raw = uncentred(m, deviation->x, deviation->axes);
  if (dividend != deviation->x && (!raw || raw != uncentred(m, dividend, deviation->axes))) {
    return decline("the deviation is that of another value");
  }
  const TensorType& type = m.type(deviation->x);
  if (type.shape() != m.type(m.root()).shape()) return decline("the result is broadcast");
  Ints perm = identity_permutation(type.rank());
  std::erase_if(perm, [&](int64_t axis) { return std::ranges::count(deviation->axes, axis) > 0; });
  LayerNorm norm;
  norm.axis = std::ssize(perm);
  norm.epsilon = deviation->epsilon;
  norm.centered = raw.has_value();
  perm.insert(perm.end(), deviation->axes.begin(), deviation->axes.end());
  const Value x = transposed(m, raw.value_or(dividend), perm);
  const Value result = m.add(norm, {x, scalar(m, type.dtype(), 1 / std::sqrt(deviation->weight))});
  return transposed(m, result, inverse_permutation(perm));
}

// As Keras writes it: x * k + (beta - mean * k), with k = gamma / deviation.
Rewrite fuse_keras_norm(const Match& m) {
  Value factor = m["k"];
  std::optional<Value> gamma;
  for (size_t side = 0; side < 2 && !gamma && is_op(m, factor, "mul"); ++side) {
    if (m.graph().constant(m.operands(factor)[side]) == nullptr) continue;
    gamma = m.operands(factor)[side];
    factor = m.operands(factor)[1 - side];
  }
  const std::optional<Deviation> deviation = as_inverse_deviation(m, factor);
  if (!deviation || kept_axes(m, m["mean"]) != deviation->axes ||
      uncentred(m, deviation->x, deviation->axes) != m["x"]) {
    return decline("the factor is not 1 over the deviation of x");
  }
  Rewrite norm = normalized(m, deviation->x, deviation);
  if (!norm.replacement) return norm;
  const Value scaled = gamma ? binary(m, BinaryKind::mul, *norm.replacement, *gamma) : *norm.replacement;
  return binary(m, BinaryKind::add, scaled, m["Beta"]);
}

// A constant factor or offset after a norm joins its own, so that nothing is rounded between the two.
Rewrite fold_into_norm(const Match& m) {
  const Value norm = m["norm"];
  if (!m.has_one_use(norm)) return decline("the norm has another user");
  if (m.type(norm).shape() != m.type(m.root()).shape()) return decline("the result is broadcast");
  Values operands = m.operands(norm);
  const auto is_constant = [&](Value value) { return m.graph().constant(value) != nullptr; };
  if (!std::all_of(operands.begin() + 1, operands.end(), is_constant)) return decline("its parameters are computed");
  const BinaryKind kind = m.op<Binary>(m.root()).kind;
  if (kind == BinaryKind::mul) operands[1] = binary(m, kind, operands[1], m["C"]);
  if (operands.size() > 2) {
    operands[2] = binary(m, kind, operands[2], m["C"]);
  } else if (kind == BinaryKind::add) {
    operands.push_back(m["C"]);
  }
  return m.add(m.graph()[norm].op, operands);
}

std::string after_variance(std::string_view ending) {
  return fmt::format(R"(graph(%x: f32[2,6,3], %Gamma: f32[6,1], %Beta: f32[6,1]) {{
      %epsilon = constant f32[] 0.01
      %mean = reduce_mean %x, axes=[1]
      %centred = sub %x, %mean
      %square = mul %centred, %centred
      %mean_square = reduce_mean %square, axes=[1]
      %variance = add %mean_square, %epsilon
      {}
      return %y }})",
                     ending);
}

}  // namespace

Rules norm_rules() {
  return {
      {.name = "fuse-norm-quotient",
       .accuracy = Accuracy::float_rounding,
       .pattern = "div(x, deviation)",
       .example = after_variance("%root = sqrt %variance\n %y = div %centred, %root"),
       .rewrite = [](const Match& m) { return normalized(m, m["x"], as_deviation(m, m["deviation"])); }},
      {.name = "fuse-norm-product",
       .accuracy = Accuracy::float_rounding,
       .pattern = "mul(x, inverse: rsqrt|reciprocal|div|pow(...))",
       .example = after_variance("%inverse = rsqrt %variance\n %y = mul %inverse, %centred"),
       .rewrite = [](const Match& m) { return normalized(m, m["x"], as_inverse_deviation(m, m["inverse"])); }},
      {.name = "fuse-keras-norm",
       .accuracy = Accuracy::float_rounding,
       .pattern = "add(mul(x, k), sub(Beta, mul(mean: reduce_mean(x), k)))",
       .example = after_variance(R"(%inverse = rsqrt %variance
          %k = mul %inverse, %Gamma
          %scaled = mul %x, %k
          %shift = mul %mean, %k
          %offset = sub %Beta, %shift
          %y = add %scaled, %offset)"),
       .rewrite = fuse_keras_norm},
      {.name = "fold-into-norm",
       .accuracy = Accuracy::float_rounding,
       .pattern = "mul|add(norm: layer_norm(...), C)",
       .example = R"(graph(%x: f32[2,6], %Gamma: f32[6], %Beta: f32[6], %C: f32[6]) {
          %norm = layer_norm %x, %Gamma, %Beta
          %y = mul %C, %norm
          return %y })",
       .rewrite = fold_into_norm},
  };
}

}  // namespace quantiler
