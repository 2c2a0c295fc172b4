#include <quantiler/ir/ops/contraction.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/rewrite/integer/build.h>
#include <quantiler/rewrite/masks.h>
#include <quantiler/rewrite/prepare/prepare.h>

#include <array>

namespace quantiler {
namespace {

using namespace lowering;

// Bounding a constant that is no mask would change the result, so most places take only one that is beyond doubt.
enum class Evidence { likely, certain };

bool is_mask_constant(const Match& m, Value value, Evidence evidence) {
  constexpr double likely_mask = -1000;
  if (m.graph().constant(value) == nullptr || m.range(value).magnitude() < -likely_mask) return false;
  return evidence == Evidence::likely ? m.range(value).min <= likely_mask : has_mask_value(m.tensor(value).reals());
}

// Whether the op can pass a mask on. Through any other, a huge constant may be a mere limit or divisor.
bool passes_mask(const Op& op) {
  constexpr std::array<std::string_view, 6> names{"add", "sub", "mul", "neg", "select", "cast"};
  return op.only_copies() || std::ranges::count(names, op.name()) > 0;
}

// Whether a masking constant reaches the value through a few copies and elementwise steps.
bool holds_mask(const Match& m, Value value, Evidence evidence) {
  constexpr size_t most_visits = 32;
  // Exporters also write (mask - 1) * 1e9.
  const auto is_mask_factor = [&](Value factor) {
    const double least = evidence == Evidence::likely ? mask_bound : huge_mask;
    return m.graph().constant(factor) != nullptr && m.range(factor).min >= least;
  };
  Values found{value};
  for (size_t next = 0; next < std::min(found.size(), most_visits); ++next) {
    const Value current = found[next];
    if (m.graph()[current].type.is_tuple() || !is_float(m.type(current).dtype())) continue;
    if (is_mask_constant(m, current, evidence)) return true;
    const Op& op = m.graph().op(current);
    if (op.name() == "mul" && std::ranges::any_of(m.operands(current), is_mask_factor)) return true;
    if (passes_mask(op) || (evidence == Evidence::likely && op.role() == Role::elementwise)) {
      std::ranges::copy(m.operands(current), back_inserter(found));
    }
  }
  return false;
}

Value bounded(const Match& m, Value mask) {
  const Value codes = m.add(Quantize(bounded_mask_type()), {m.add(Clip({-mask_bound, mask_bound}), {mask})});
  return m.add(Dequantize(m.type(mask).dtype()), {codes});
}

// Whether the value is made of scores, as opposed to being only a mask.
bool holds_scores(const Match& m, Value value) {
  constexpr size_t most_visits = 32;
  Values found{value};
  for (size_t next = 0; next < std::min(found.size(), most_visits); ++next) {
    const Op& op = m.graph().op(found[next]);
    if (op.role() == Role::contraction) return true;
    if (op.role() == Role::elementwise || op.role() == Role::view) {
      std::ranges::copy(m.operands(found[next]), back_inserter(found));
    }
  }
  return false;
}

// A temperature: a constant factor under which a bounded mask still hides every score.
bool is_mild_scaling(const Match& m, Value value) {
  constexpr double least_factor = 0.01;
  const std::string_view name = m.graph().op(value).name();
  for (size_t side = name == "div" ? 1 : 0; side < 2 && (name == "mul" || name == "div"); ++side) {
    const Tensor* constant = m.graph().constant(m.operands(value)[side]);
    if (constant == nullptr || constant->size() != 1) continue;
    return (name == "div" ? 1 / constant->real(0) : constant->real(0)) >= least_factor;
  }
  return false;
}

// A bias with a mask in it would set the scale of the layer's result, so it becomes a sum of its own.
std::optional<Value> with_bias_apart(const Match& m, Value layer) {
  const Values& operands = m.operands(layer);
  if (operands.size() < 3 || !is_mask_constant(m, operands[2], Evidence::certain)) return std::nullopt;
  const Value product = m.add(m.graph()[layer].op, {operands[0], operands[1]});
  if (m.type(product).dtype() != m.type(operands[2]).dtype()) return std::nullopt;
  return binary(m, BinaryKind::add, product, bounded(m, operands[2]));
}

// The logits with each mask bounded, through the views, scalings, sums and selections on their way. Empty if there is
// none.
std::optional<Value> with_bounded_masks(const Match& m, Value logits, Evidence evidence, int levels) {
  const Op& op = m.graph().op(logits);
  if (op.as<MatMul>() != nullptr) return with_bias_apart(m, logits);
  const bool is_scaling = is_mild_scaling(m, logits);
  if (is_scaling || op.name() == "sub") evidence = Evidence::certain;
  const bool applies_mask = op.name() == "add" || op.name() == "sub" || op.name() == "select" ||
                            (op.name() == "maximum" && evidence == Evidence::likely);
  if (levels == 0 || (!applies_mask && !is_scaling && op.role() != Role::view)) return std::nullopt;
  Values operands = m.operands(logits);
  for (Value& operand : operands) {
    if (!is_float(m.type(operand).dtype())) continue;
    if (applies_mask && !holds_scores(m, operand) && holds_mask(m, operand, evidence)) {
      operand = bounded(m, operand);
    } else {
      operand = with_bounded_masks(m, operand, evidence, levels - 1).value_or(operand);
    }
  }
  return operands == m.operands(logits) ? std::nullopt : std::optional(m.add(m.graph()[logits].op, operands));
}

// A masked position has probability 0, and wins no maximum, whether its logit is 1e4 or 1e9 below the others.
Rewrite bound_mask(const Match& m) {
  constexpr int most_levels = 5;
  const DType dtype = m.type(m["logits"]).dtype();
  if (!is_float(dtype) || dtype == DType::f64) return decline("it computes in {}", to_string(dtype));
  const Evidence evidence = m.graph().op(m.root()).name() == "softmax" ? Evidence::likely : Evidence::certain;
  const std::optional<Value> logits = with_bounded_masks(m, m["logits"], evidence, most_levels);
  if (!logits) return decline("its logits have no unbounded mask");
  return m.add(m.graph()[m.root()].op, {*logits});
}

}  // namespace

Rules mask_rules() {
  return {
      {.name = "bound-mask",
       .accuracy = Accuracy::float_rounding,
       .pattern = "softmax|sigmoid|exp|arg_max|reduce_max|reduce_min|max_pool|top_k(logits)",
       .example = R"(graph(%scores: f32[2,3,3]) {
          %mask = constant f32[3,3] [0, -1e9, -inf, 0, 0.5, -1e9, 0, 0, 0]
          %logits = add %scores, %mask
          %y = softmax %logits
          return %y })",
       .rewrite = bound_mask},
  };
}

}  // namespace quantiler
