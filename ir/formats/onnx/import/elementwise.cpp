#include <quantiler/ir/formats/onnx/expansions.h>

#include <array>
#include <limits>

namespace quantiler::onnx {
namespace {

// clang-format off
constexpr auto plain_unary_ops = std::to_array<std::pair<std::string_view, UnaryKind>>({
    {"Abs", UnaryKind::abs}, {"BitwiseNot", UnaryKind::bit_not}, {"Ceil", UnaryKind::ceil}, {"Cos", UnaryKind::cos},
    {"Erf", UnaryKind::erf}, {"Exp", UnaryKind::exp}, {"Floor", UnaryKind::floor}, {"HardSwish", UnaryKind::hard_swish},
    {"Log", UnaryKind::log}, {"Mish", UnaryKind::mish}, {"Neg", UnaryKind::neg}, {"Not", UnaryKind::logical_not},
    {"Reciprocal", UnaryKind::reciprocal}, {"Relu", UnaryKind::relu}, {"Round", UnaryKind::round},
    {"Sigmoid", UnaryKind::sigmoid}, {"Sign", UnaryKind::sign}, {"Sin", UnaryKind::sin},
    {"Softplus", UnaryKind::softplus}, {"Softsign", UnaryKind::softsign}, {"Sqrt", UnaryKind::sqrt},
    {"Tanh", UnaryKind::tanh},
});

constexpr auto plain_binary_ops = std::to_array<std::pair<std::string_view, BinaryKind>>({
    {"Add", BinaryKind::add}, {"And", BinaryKind::logical_and}, {"BitwiseAnd", BinaryKind::bit_and},
    {"BitwiseOr", BinaryKind::bit_or}, {"BitwiseXor", BinaryKind::bit_xor}, {"Div", BinaryKind::div},
    {"Equal", BinaryKind::equal}, {"Greater", BinaryKind::greater}, {"GreaterOrEqual", BinaryKind::greater_equal},
    {"Less", BinaryKind::less}, {"LessOrEqual", BinaryKind::less_equal}, {"Mul", BinaryKind::mul},
    {"Or", BinaryKind::logical_or}, {"Pow", BinaryKind::pow}, {"PRelu", BinaryKind::prelu}, {"Sub", BinaryKind::sub},
    {"Xor", BinaryKind::logical_xor},
});
// clang-format on

constexpr float infinity = std::numeric_limits<float>::infinity();

void emit_unary(NodeImport& node, UnaryKind kind, double alpha = 0, double beta = 0) {
  node.emit(Unary(kind, alpha, beta), node.inputs());
}

void emit_binary(NodeImport& node, BinaryKind kind) { node.emit(Binary(kind), node.inputs()); }

/// For the ops that take any number of inputs.
Value fold_inputs(NodeImport& node, BinaryKind kind) {
  Value result = node.input(0);
  for (size_t index = 1; index < node.input_count(); ++index)
    result = add_binary(node, kind, result, node.input(index));
  return result;
}

void import_mean(NodeImport& node) {
  const Value sum = fold_inputs(node, BinaryKind::add);
  node.set_output(0, add_binary(node, BinaryKind::div, sum, static_cast<double>(node.input_count())));
}

void import_clip(NodeImport& node) {
  const auto fits = [&](size_t index) {
    return !node.has_input(index) || (node.known_input(index) && node.is_exact_scalar(index));
  };
  if (fits(1) && fits(2)) {
    const double min = node.has_input(1) ? node.scalar_input(1) : node.real("min", -infinity);
    const double max = node.has_input(2) ? node.scalar_input(2) : node.real("max", infinity);
    node.emit(Clip({min, max}), {node.input(0)});
    return;
  }
  Value result = node.input(0);
  if (node.has_input(1)) result = add_binary(node, BinaryKind::maximum, result, node.input(1));
  if (node.has_input(2)) result = add_binary(node, BinaryKind::minimum, result, node.input(2));
  node.set_output(0, result);
}

void emit_cast(NodeImport& node, DType to) {
  // These two concern only the 8-bit floats.
  node.ignore("saturate");
  node.ignore("round_mode");
  if (is_float(node.input_type(0).dtype()) && (to == DType::i4 || to == DType::u4)) {
    unsupported("runtimes disagree on a cast from a float to 4 bits; use QuantizeLinear");
  }
  node.emit(Cast(to), {node.input(0)});
}

void import_gelu(NodeImport& node) {
  emit_unary(node, node.choice<bool>("approximate", {"none", "tanh"}) ? UnaryKind::gelu_tanh : UnaryKind::gelu);
}

void import_bit_shift(NodeImport& node) {
  if (!node.has("direction")) fail("the attribute 'direction' is missing");
  emit_binary(node,
              node.choice<bool>("direction", {"LEFT", "RIGHT"}) ? BinaryKind::shift_right : BinaryKind::shift_left);
}

void import_thresholded_relu(NodeImport& node) {
  const Value x = node.input(0);
  const Value passes = add_binary(node, BinaryKind::greater, x, node.real("alpha", 1));
  node.emit(Select(), {passes, x, node.add_scalar(node.type(x).dtype(), 0)});
}

void import_swish(NodeImport& node) {
  const Value x = node.input(0);
  const float alpha = node.real("alpha", 1);
  const Value scaled = alpha == 1 ? x : add_binary(node, BinaryKind::mul, x, alpha);
  node.emit(Binary(BinaryKind::mul), {x, add_unary(node, UnaryKind::sigmoid, scaled)});
}

void import_tan(NodeImport& node) {
  const Value x = node.input(0);
  node.emit(Binary(BinaryKind::div), {add_unary(node, UnaryKind::sin, x), add_unary(node, UnaryKind::cos, x)});
}

void import_is_nan(NodeImport& node) {
  node.emit(Unary(UnaryKind::logical_not), {add_binary(node, BinaryKind::equal, node.input(0), node.input(0))});
}

void import_is_inf(NodeImport& node) {
  const Value x = node.input(0);
  const bool negative = node.flag("detect_negative", true);
  const bool positive = node.flag("detect_positive", true);
  if (!negative && !positive) {
    node.emit(Binary(BinaryKind::less), {x, x});
    return;
  }
  const Value compared = negative && positive ? add_unary(node, UnaryKind::abs, x) : x;
  node.set_output(0, add_binary(node, BinaryKind::equal, compared, positive ? infinity : -infinity));
}

void add_activations(Importers& table) {
  table.add("Celu", [](NodeImport& node) { emit_unary(node, UnaryKind::celu, node.real("alpha", 1)); });
  table.add("Elu", [](NodeImport& node) { emit_unary(node, UnaryKind::elu, node.real("alpha", 1)); });
  table.add("LeakyRelu", [](NodeImport& node) { emit_unary(node, UnaryKind::leaky_relu, node.real("alpha", 0.01F)); });
  table.add("HardSigmoid", [](NodeImport& node) {
    emit_unary(node, UnaryKind::hard_sigmoid, node.real("alpha", 0.2F), node.real("beta", 0.5F));
  });
  table.add("Selu", [](NodeImport& node) {
    emit_unary(node, UnaryKind::selu, node.real("alpha", 1.67326319F), node.real("gamma", 1.05070102F));
  });
  table.add("Clip", import_clip);
  table.add("Gelu", import_gelu);
  table.add(microsoft_domain, "Gelu", import_gelu);
  table.add("Swish", import_swish);
  table.add("ThresholdedRelu", import_thresholded_relu);
}

}  // namespace

void add_elementwise_importers(Importers& table) {
  for (const auto& [name, kind] : plain_unary_ops) {
    table.add(name, [kind = kind](NodeImport& node) { emit_unary(node, kind); }, 1);
  }
  for (const auto& [name, kind] : plain_binary_ops) {
    table.add(name, [kind = kind](NodeImport& node) { emit_binary(node, kind); });
  }
  add_activations(table);
  table.add("BitShift", import_bit_shift);
  table.add("Cast", [](NodeImport& node) { emit_cast(node, node.dtype("to")); });
  table.add("CastLike", [](NodeImport& node) { emit_cast(node, node.input_type(1).dtype()); });
  table.add("IsInf", import_is_inf);
  table.add("IsNaN", import_is_nan);
  table.add("Max", [](NodeImport& node) { node.set_output(0, fold_inputs(node, BinaryKind::maximum)); });
  table.add("Mean", import_mean);
  table.add("Min", [](NodeImport& node) { node.set_output(0, fold_inputs(node, BinaryKind::minimum)); });
  table.add("Mod", [](NodeImport& node) { emit_binary(node, node.flag("fmod") ? BinaryKind::fmod : BinaryKind::mod); });
  table.add("Sum", [](NodeImport& node) { node.set_output(0, fold_inputs(node, BinaryKind::add)); });
  table.add("Tan", import_tan);
  table.add("Where", [](NodeImport& node) { node.emit(Select(), node.inputs()); });
}

}  // namespace quantiler::onnx
