#include <quantiler/ir/formats/onnx/export/exporters.h>
#include <quantiler/ir/ops/elementwise.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace quantiler::onnx {
namespace {

/// An op without attributes, and the first opsets that have it for floats, for wide integers and for narrow ones.
struct PlainOp {
  std::string_view name;
  std::string_view op_type;
  int64_t float_since;
  int64_t wide_since = 0;
  int64_t narrow_since = 0;
};

// clang-format off
constexpr auto plain_ops = std::to_array<PlainOp>({
    {"abs", "Abs", 1, 6, 6}, {"neg", "Neg", 1, 6, 6}, {"sign", "Sign", 9}, {"floor", "Floor", 1}, {"ceil", "Ceil", 1},
    {"round", "Round", 11}, {"reciprocal", "Reciprocal", 1}, {"sqrt", "Sqrt", 1}, {"exp", "Exp", 1}, {"log", "Log", 1},
    {"sin", "Sin", 7}, {"cos", "Cos", 7}, {"erf", "Erf", 9}, {"tanh", "Tanh", 1}, {"sigmoid", "Sigmoid", 1},
    {"relu", "Relu", 1, 14, 14}, {"softplus", "Softplus", 1}, {"softsign", "Softsign", 1}, {"logical_not", "Not", 1},
    {"bit_not", "BitwiseNot", 18},
    {"add", "Add", 7, 7, 14}, {"sub", "Sub", 7, 7, 14}, {"mul", "Mul", 7, 7, 14}, {"div", "Div", 7, 7, 14},
    {"minimum", "Min", 8, 12, 12}, {"maximum", "Max", 8, 12, 12}, {"prelu", "PRelu", 7, 9, 9},
    {"less", "Less", 7, 9, 9}, {"greater", "Greater", 7, 9, 9}, {"less_equal", "LessOrEqual", 12},
    {"greater_equal", "GreaterOrEqual", 12}, {"logical_and", "And", 7}, {"logical_or", "Or", 7},
    {"logical_xor", "Xor", 7}, {"bit_and", "BitwiseAnd", 18}, {"bit_or", "BitwiseOr", 18},
    {"bit_xor", "BitwiseXor", 18}, {"select", "Where", 9},
});
// clang-format on

DType operand_dtype(const NodeExport& node) { return node.input_type(0).dtype(); }

void export_plain(NodeExport& node, const PlainOp& op) {
  const DType dtype = operand_dtype(node);
  node.require_opset(op.float_since);
  if (is_integer(dtype)) node.require_opset(bit_width(dtype) >= 32 ? op.wide_since : op.narrow_since);
  node.emit(op.op_type, node.inputs());
}

bool export_integer_rounding(NodeExport& node) {
  if (is_float(operand_dtype(node))) return false;
  node.set_output(node.input(0));
  return true;
}

void export_equal(NodeExport& node) {
  const DType dtype = operand_dtype(node);
  node.require_opset(dtype == DType::boolean || dtype == DType::i32 || dtype == DType::i64 ? 7 : 11);
  node.emit("Equal", node.inputs());
}

void export_pow(NodeExport& node) {
  const bool is_plain = is_float(operand_dtype(node)) && node.input_type(1).dtype() == operand_dtype(node);
  node.require_opset(is_plain ? 7 : 12);
  node.emit("Pow", node.inputs());
}

void emit_mod(NodeExport& node, bool follows_dividend) {
  node.require_opset(10);
  node.emit("Mod", node.inputs(), Attributes().flag("fmod", follows_dividend));
}

void emit_shift(NodeExport& node, std::string_view direction) {
  node.require_opset(11);
  node.emit("BitShift", node.inputs(), Attributes().text("direction", direction));
}

void export_clip(NodeExport& node) {
  Interval bounds = node.op<Clip>().bounds;
  const DType dtype = operand_dtype(node);
  if (is_integer(dtype)) bounds = {std::ceil(bounds.min), std::floor(bounds.max)};
  const auto fits_attribute = [](double bound) { return static_cast<float>(bound) == bound; };
  if (is_integer(dtype)) node.require_opset(12);
  if (dtype == DType::f64 && !(fits_attribute(bounds.min) && fits_attribute(bounds.max))) node.require_opset(11);

  const bool has_min = bounds.min != Interval().min;
  const bool has_max = bounds.max != Interval().max;
  if (node.opset() >= 11) {
    node.emit("Clip", {node.input(0), has_min ? node.add_scalar(dtype, bounds.min) : Name(),
                       has_max ? node.add_scalar(dtype, bounds.max) : Name()});
    return;
  }
  Attributes attributes;
  if (has_min) attributes.real("min", bounds.min);
  if (has_max) attributes.real("max", bounds.max);
  node.emit("Clip", node.inputs(), attributes);
}

void export_cast(NodeExport& node) {
  const DType to = node.op<Cast>().to;
  if (bit_width(to) == 4 || bit_width(operand_dtype(node)) == 4) node.require_opset(21);
  node.set_output(node.add_cast(node.input(0), operand_dtype(node), to));
}

// The activations that came late are spelled out in an older opset, which is no reason to raise it.

Name add_with_scalar(NodeExport& node, std::string_view op_type, Name x, double scalar) {
  return node.add(op_type, {x, node.add_scalar(operand_dtype(node), scalar)});
}

/// x * (1 + curve) / 2
void emit_gated(NodeExport& node, Name curve) {
  const Name doubled = node.add("Mul", {node.input(0), add_with_scalar(node, "Add", curve, 1)});
  node.set_output(add_with_scalar(node, "Mul", doubled, 0.5));
}

void export_gelu(NodeExport& node) {
  if (node.opset() >= 20) {
    node.emit("Gelu", node.inputs());
  } else if (node.source_op() == "Gelu" && node.source_imports(microsoft_domain)) {
    node.emit(microsoft_domain, "Gelu", node.inputs());
  } else {
    node.require_opset(9);
    emit_gated(node, node.add("Erf", {add_with_scalar(node, "Div", node.input(0), std::numbers::sqrt2)}));
  }
}

void export_gelu_tanh(NodeExport& node) {
  const Name x = node.input(0);
  if (node.opset() >= 20) {
    node.emit("Gelu", {x}, Attributes().text("approximate", "tanh"));
    return;
  }
  const Name cubic = add_with_scalar(node, "Mul", add_with_scalar(node, "Pow", x, 3), 0.044715);
  const Name inner = add_with_scalar(node, "Mul", node.add("Add", {x, cubic}), std::sqrt(2 / std::numbers::pi));
  emit_gated(node, node.add("Tanh", {inner}));
}

void export_hard_swish(NodeExport& node) {
  const Name x = node.input(0);
  if (node.opset() >= 14) {
    node.emit("HardSwish", {x});
  } else {
    node.emit("Mul", {x, node.add("HardSigmoid", {x}, Attributes().real("alpha", 1.0 / 6).real("beta", 0.5))});
  }
}

void export_mish(NodeExport& node) {
  const Name x = node.input(0);
  node.opset() >= 18 ? node.emit("Mish", {x}) : node.emit("Mul", {x, node.add("Tanh", {node.add("Softplus", {x})})});
}

/// `second` is ONNX's name for beta, if the op has one.
auto activation(std::string_view op_type, int64_t since, std::string_view second = "") {
  return [=](NodeExport& node) {
    const auto& op = node.op<Unary>();
    Attributes attributes;
    attributes.real("alpha", op.alpha);
    if (!second.empty()) attributes.real(second, op.beta);
    node.require_opset(since);
    node.emit(op_type, node.inputs(), attributes);
  };
}

}  // namespace

void add_elementwise_exporters(Exporters& table) {
  for (const PlainOp& op : plain_ops) table.add(op.name, [&op](NodeExport& node) { export_plain(node, op); });
  for (const std::string_view op : {"floor", "ceil", "round"}) table.add_special(op, export_integer_rounding);

  table.add("celu", activation("Celu", 12));
  table.add("elu", activation("Elu", 1));
  table.add("hard_sigmoid", activation("HardSigmoid", 1, "beta"));
  table.add("leaky_relu", activation("LeakyRelu", 1));
  table.add("selu", activation("Selu", 1, "gamma"));
  table.add("gelu", export_gelu);
  table.add("gelu_tanh", export_gelu_tanh);
  table.add("hard_swish", export_hard_swish);
  table.add("mish", export_mish);
  table.add("rsqrt", [](NodeExport& node) { node.emit("Reciprocal", {node.add("Sqrt", node.inputs())}); });

  table.add("equal", export_equal);
  table.add("pow", export_pow);
  table.add("mod", [](NodeExport& node) { emit_mod(node, false); });
  table.add("fmod", [](NodeExport& node) { emit_mod(node, true); });
  table.add("shift_left", [](NodeExport& node) { emit_shift(node, "LEFT"); });
  table.add("shift_right", [](NodeExport& node) { emit_shift(node, "RIGHT"); });
  table.add(Cast::id, export_cast);
  table.add(Clip::id, export_clip);
}

}  // namespace quantiler::onnx
