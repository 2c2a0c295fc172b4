#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/op_registry.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/rewrite/integer/build.h>
#include <quantiler/rewrite/integer/codes.h>
#include <quantiler/rewrite/integer/lookup.h>
#include <quantiler/rewrite/integer/requantize.h>
#include <quantiler/rewrite/integer/rules.h>
#include <quantiler/rewrite/square.h>

namespace quantiler {
namespace {

using namespace lowering;

// A value as a function of one tensor of codes.
struct Function {
  Value codes;
  Tensor values;
};

Value without_retypes(const Match& m, Value value) {
  while (m.graph().op_as<Retype>(value) != nullptr) value = m.operands(value)[0];
  return value;
}

std::optional<Function> as_function(const Match& m, Value value) {
  const Graph& graph = m.graph();
  if (const auto* lookup = graph.op_as<Lookup>(value)) return Function{m.operands(value)[0], lookup->values};
  if (graph.op_as<Table>(value) != nullptr && m.type(value).dtype() == DType::boolean) {
    if (const Tensor* table = graph.constant(m.operands(value)[1])) return Function{m.operands(value)[0], *table};
  }
  const auto* op = graph.op_as<Dequantize>(value);
  if (op == nullptr) return std::nullopt;
  const TensorType& type = m.type(m.operands(value)[0]);
  const bool is_small = byte_size(type.dtype()) == 1 && bit_width(type.dtype()) == 8;
  if (!type.affine()->is_per_tensor() || (!is_small && type.dtype() != DType::i16)) return std::nullopt;
  return Function{without_retypes(m, m.operands(value)[0]),
                  dequantize(all_codes(type.dtype()), *type.affine(), op->to)};
}

std::optional<Tensor> as_scalar(const Match& m, Value value) {
  if (m.type(value).size() != 1) return std::nullopt;
  const std::optional<Tensor> constant = constant_reals(m, value);
  return constant ? std::optional(constant->reshaped({})) : std::nullopt;
}

// Whether other rules lower the op exactly, where a 16-bit table would only interpolate.
bool has_exact_form(const Match& m) {
  const Op& op = m.graph().op(m.root());
  if (const auto* unary = op.as<Unary>()) {
    return unary->kind == UnaryKind::relu || unary->kind == UnaryKind::leaky_relu || unary->kind == UnaryKind::neg ||
           unary->kind == UnaryKind::abs;
  }
  const auto* binary = op.as<Binary>();
  // Clips, choices and casts have rules of their own, and a user's op has none.
  if (binary == nullptr) return OpRegistry::builtin().make(op.name()) != nullptr;
  if (binary->kind == BinaryKind::div) return !as_scalar(m, m.operands(m.root())[0]);
  return binary->kind != BinaryKind::pow || squared_operand(m.graph(), m.root());
}

Declined too_fast_for_table() {
  return decline("it changes too fast over its operand's range for a 16-bit table; calibration data may narrow that");
}

// Whether lines between the knots of a 16-bit table follow the function, a few steps and poles aside.
bool suits_interpolation(const Tensor& function, const Interval& reachable) {
  // A table zooms in on a narrow range.
  const int64_t step = std::max<int64_t>(2, std::llround((reachable.max - reachable.min) / UINT16_MAX * segment_codes));
  std::vector<double> errors;
  double magnitude = 0;
  for (auto code = static_cast<int64_t>(reachable.min); code + step <= static_cast<int64_t>(reachable.max);
       code += step) {
    const auto at = [&](int64_t offset) { return function.real(code + offset - INT16_MIN); };
    errors.push_back(std::abs(std::lerp(at(0), at(step), static_cast<double>(step >> 1) / static_cast<double>(step)) -
                              at(step >> 1)));
    if (std::isfinite(at(0))) magnitude = std::max(magnitude, std::abs(at(0)));
  }
  const auto is_far_off = [&](double error) { return error > magnitude / 16; };
  return std::ranges::count_if(errors, is_far_off) <= std::ssize(errors) / 4;
}

// f(g(x), h(x), c) is one more function of x.
Rewrite extend_lookup(const Match& m) {
  const Op& op = m.graph().op(m.root());
  if (op.as<Quantize>() != nullptr || op.as<Dequantize>() != nullptr) return decline("it is a conversion");
  const Values& operands = m.operands(m.root());
  const auto is_real = [&](Value value) { return is_float(m.type(value).dtype()); };
  if (std::ranges::none_of(operands, is_real)) return decline("it takes no floats");
  const auto is_lookup = [&](Value value) { return m.graph().op_as<Lookup>(value) != nullptr; };
  const auto is_16_bit = [&](Value value) {
    return m.graph().op_as<Dequantize>(value) != nullptr && m.type(m.operands(value)[0]).dtype() == DType::i16;
  };
  if (std::ranges::none_of(operands, is_lookup) && std::ranges::any_of(operands, is_16_bit) && has_exact_form(m)) {
    return decline("a 16-bit table would only approximate it");
  }

  std::optional<Value> codes;
  Tensors tables;
  for (const Value operand : operands) {
    if (const std::optional<Tensor> constant = as_scalar(m, operand)) {
      tables.push_back(*constant);
      continue;
    }
    const std::optional<Function> function = as_function(m, operand);
    if (!function || function->codes != codes.value_or(function->codes)) {
      return decline("its operands are not functions of one 8- or 16-bit tensor");
    }
    codes = function->codes;
    tables.push_back(function->values);
  }
  if (!codes && has_exact_form(m)) return decline("its operands are all constant");
  const Tensor values = evaluate_op(op, tables);
  const Shape& shape = m.type(m.root()).shape();
  if (!codes) return m.constant(values.reshaped(shape));
  if (m.type(*codes).dtype() == DType::i16 && !suits_interpolation(values, m.range(*codes)))
    return too_fast_for_table();
  if (is_float(values.dtype())) return m.add(Lookup(values), {reshaped(m, *codes, shape)});
  if (m.type(*codes).dtype() == DType::i16) return decline("a 16-bit table gives only real numbers");
  return m.add(Table(), {reshaped(m, *codes, shape), m.constant(values)});
}

// The same for the matched op, were its one variable operand narrowed to 16 bits over its range.
bool would_suit_interpolation(const Match& m, Value variable) {
  const Interval range = m.range(variable);
  if (!range.is_bounded()) return true;
  const TensorAffineType type = symmetric_type(DType::i16, range.magnitude());
  Tensors operands;
  for (const Value operand : m.operands(m.root())) {
    operands.push_back(operand == variable ? dequantize(all_codes(DType::i16), type, m.type(variable).dtype())
                                           : *as_scalar(m, operand));
  }
  const Interval reachable =
      clamp(Interval{range.min / type.scale(), range.max / type.scale()}, {INT16_MIN, INT16_MAX});
  return suits_interpolation(evaluate_op(m.graph().op(m.root()), operands), reachable);
}

// A function with no integer form of its own needs its operand as 16 bits or fewer.
Rewrite narrow_for_lookup(const Match& m) {
  if (const auto declined = needs_float(m)) return *declined;
  if (has_exact_form(m)) return decline("it has an exact integer form");
  Values operands = m.operands(m.root());
  const auto is_variable = [&](Value operand) { return !as_scalar(m, operand); };
  if (std::ranges::count_if(operands, is_variable) != 1) return decline("it is a function of more than one tensor");
  Value& operand = *std::ranges::find_if(operands, is_variable);
  if (!is_quantized(m, operand)) return decline("its operand cannot be made narrower");
  if (as_function(m, operand)) return too_fast_for_table();
  // Rounding the operand of an op that then stays in float would only lose accuracy.
  if (!would_suit_interpolation(m, operand)) return too_fast_for_table();
  operand = m.add(Dequantize(m.type(operand).dtype()), {narrow_codes_of(m, operand)});
  return m.add(m.graph()[m.root()].op, operands);
}

// quantize(f(x)) = table(x), or a plain rescale where that gives the same code for every x.
Rewrite quantize_function(const Match& m) {
  const TensorAffineType& to = m.op<Quantize>(m.root()).to;
  if (!to.is_per_tensor()) return decline("one table cannot serve several scales");
  if (const auto* op = m.graph().op_as<Dequantize>(m["x"])) {
    const Value codes = m.operands(m["x"])[0];
    if (m.type(codes).dtype() == DType::i16) return decline("16-bit codes are rescaled");
    if (op->to == DType::f32 && m.type(codes).affine() == to && bit_width(to.storage()) <= 8) return codes;
  }
  const std::optional<Function> function = as_function(m, m["x"]);
  if (!function) return decline("its operand is not a function of one 8- or 16-bit tensor");
  const Ties ties = m.op<Quantize>(m.root()).ties;
  if (ties == Ties::even || m.type(function->codes).dtype() == DType::i16) {
    return tabulated(m, function->codes, function->values, to);
  }
  // Values that lie on their codes already have no ties left to round.
  return tabulated(m, function->codes, dequantize(quantize(function->values, to, ties), to), to);
}

Rewrite requantize(const Match& m) {
  if (const auto declined = needs_float(m)) return *declined;
  const TensorAffineType& to = m.op<Quantize>(m.root()).to;
  const Ties ties = m.op<Quantize>(m.root()).ties;
  if (const auto reals = constant_reals(m, m["x"])) return m.constant(quantize(*reals, to, ties), to);
  if (const auto* op = m.graph().op_as<Dequantize>(m["x"]); op != nullptr && op->to == DType::f32) {
    const Value codes = m.operands(m["x"])[0];
    if (bit_width(to.storage()) <= 16 && same_quantization(*m.type(codes).affine(), to)) return retyped(m, codes, to);
  }
  if (to.block() > 0) return decline("only a constant can be quantized in blocks");
  return requantized(m, codes_of(m, m["x"]), to);
}

}  // namespace

Rules table_rules() {
  return {
      {.name = "extend-lookup",
       .pattern = "@elementwise(...)",
       .example = R"(graph(%x: i8[256]{scale=0.05, zero_point=3}) {
          %f = dequantize %x
          %s = sigmoid %f
          %y = mul %f, %s
          return %y })",
       .rewrite = extend_lookup},
      {.name = "narrow-for-lookup",
       .accuracy = Accuracy::approximate,
       .pattern = "@elementwise(...)",
       .example = R"(graph(%x: i8[16,2]{scale=[0.05,0.01], axis=1}) {
          %f = dequantize %x
          %y = tanh %f
          return %y })",
       .rewrite = narrow_for_lookup},
  };
}

Rules requantize_rules() {
  return {
      {.name = "quantize-by-table",
       .accuracy = Accuracy::one_step,
       .pattern = "quantize(x)",
       .example = R"(graph(%x: i8[256]{scale=0.25, zero_point=3}) {
          %f = dequantize %x
          %y = quantize %f, to=i8{scale=0.5, zero_point=-1}
          return %y })",
       .rewrite = quantize_function},
      {.name = "requantize",
       .accuracy = Accuracy::one_step,
       .pattern = "quantize(x)",
       .example = R"(graph(%x: i16[2,8,3]{scale=[0.001,-0.002], zero_point=[5,-7], axis=0}) {
          %f = dequantize %x
          %y = quantize %f, to=u8{scale=[0.5,0.25,0.3], zero_point=[128,100,3], axis=2}
          return %y })",
       .rewrite = requantize},
  };
}

Rules leftover_lookup_rules() {
  return {
      {.name = "tabulate-lookup",
       .accuracy = Accuracy::approximate,
       .pattern = "lookup(x)",
       .rewrite = [](const Match& m) -> Rewrite { return dequantized(m, codes_of(m, m.root())); }},
  };
}

}  // namespace quantiler
