// The ops of a dynamically quantized model: DynamicQuantizeLinear, MatMulInteger and ConvInteger.
#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/formats/onnx/restore/restore.h>
#include <quantiler/ir/ops/reduce.h>
#include <quantiler/ir/ops/view.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

constexpr size_t codes_output = 0;
constexpr size_t zero_point_output = 2;

/// x, if the node is the smaller or the larger of zero and all of x.
Probe match_bounded(const Probe& node, std::string_view with_zero, std::string_view reduction) {
  const Probe extreme = node.as(with_zero)[0].as(reduction);
  return node[1].scalar() == 0 && extreme.has_rank(0, 0) ? extreme[0] : Probe();
}

/// x, if the node is the scale that DynamicQuantizeLinear picks for it.
Probe scaled_by(const Probe& scale) {
  const Probe width = scale.as("select")[2].as("div")[0].as("sub");
  const Probe x = match_bounded(width[0], "maximum", "reduce_max");
  const bool matches = x.is_same(match_bounded(width[1], "minimum", "reduce_min")) && x.type().dtype() == DType::f32 &&
                       scale[0].as("equal")[0].is_same(width) && scale[0][1].scalar() == 0 && scale[1].scalar() == 1 &&
                       scale[2][1].scalar() == 255;
  return matches ? x : Probe();
}

bool is_restored_scale(const NodeExport& node, const Probe& scale) {
  return scaled_by(scale) && node.graph()[scale.value()].location.place().op == "DynamicQuantizeLinear";
}

/// The scale, if the node is the zero point that goes with one.
Probe scale_beside(const NodeExport& node, const Probe& zero_point) {
  const Probe clip = zero_point.as("cast")[0].as("clip");
  const Probe steps = clip[0].as("round")[0].as("div");
  const bool matches = is_restored_scale(node, steps[1]) && steps[0].as("neg")[0].is_same(steps[1][2][0][1]) &&
                       clip.op<Clip>()->bounds == Interval{0, 255} && zero_point.type().dtype() == DType::u8;
  return matches ? steps[1] : Probe();
}

// The scale comes before the other two outputs, so the node is written there.
bool restore_scale(NodeExport& node, const Probe& root) {
  const Probe x = scaled_by(root);
  if (!x) return false;
  const Name scale = node.fresh_name();
  node.add("", "DynamicQuantizeLinear", {node.name_of(x.value())},
           {node.side_output(root.value(), codes_output), scale, node.side_output(root.value(), zero_point_output)});
  node.set_output(scale);
  return true;
}

bool restore_zero_point(NodeExport& node, const Probe& root) {
  const Probe scale = scale_beside(node, root);
  if (scale) node.set_output(node.side_output(scale.value(), zero_point_output));
  return static_cast<bool>(scale);
}

bool restore_codes(NodeExport& node, const Probe& root) {
  if (!scale_beside(node, root[2]).is_same(root[1]) || !scaled_by(root[1]).is_same(root[0])) return false;
  node.set_output(node.side_output(root[1].value(), codes_output));
  return true;
}

/// 8-bit integers that were cast to floats: a constant, whose cast a pass may have folded, or else a value.
struct Bytes {
  Tensor constant;
  Probe value;

  DType dtype() const { return value ? value.type().dtype() : constant.dtype(); }
  bool is_found() const { return dtype() == DType::i8 || dtype() == DType::u8; }
};

Bytes exactly(DType dtype, const Shape& shape, const std::vector<double>& values) {
  Tensor bytes = Tensor::from_reals(dtype, shape, values);
  return bytes.reals() == values ? Bytes{std::move(bytes)} : Bytes();
}

Bytes bytes_behind(const Probe& reals, DType folded_dtype) {
  if (const Tensor* folded = reals.constant()) return exactly(folded_dtype, folded->shape(), folded->reals());
  return {.value = reals.as("cast")[0]};
}

struct Centered {
  Probe reals;
  Bytes codes;
  Bytes zero_point;

  Name codes_name(NodeExport& node) const {
    return codes.value ? node.name_of(codes.value.value()) : node.add_constant(codes.constant);
  }
  Name zero_point_name(NodeExport& node) const {
    if (!zero_point.is_found()) return {};
    const Tensor* constant = zero_point.value ? zero_point.value.constant() : &zero_point.constant;
    if (!constant) return node.name_of(zero_point.value.value());
    const Tensor list = constant->rank() > 0 ? constant->reshaped({constant->size()}) : *constant;
    return node.add_zero_point(list, (codes.value ? codes.value : reals).value());
  }
};

/// Weights from which a pass has already taken their zero point.
std::optional<Centered> recentered(const Probe& reals) {
  const Tensor& folded = *reals.constant();
  std::vector<double> values = folded.reals();
  const double zero_point = values.empty() ? 0 : std::max(-std::ranges::min(values), 0.0);
  for (double& value : values) value += zero_point;
  Centered operand{reals, exactly(DType::u8, folded.shape(), values), exactly(DType::u8, {}, {zero_point})};
  return operand.codes.is_found() && operand.zero_point.is_found() ? std::optional(operand) : std::nullopt;
}

/// Whether a zero point is one for all, or a list along the axis that has `trailing_axes` others after it.
bool fits_operand(const Probe& zero_point, std::optional<int> trailing_axes) {
  if (!zero_point.type().is_static()) return false;
  const Shape& shape = zero_point.type().shape();
  if (shape.empty()) return true;
  const bool is_list = zero_point.constant() != nullptr || zero_point.past("unsqueeze").has_rank(1, 1);
  const int64_t count = zero_point.type().size();
  return is_list && shape[0] == count && (count == 1 || trailing_axes == std::ssize(shape) - 1);
}

std::optional<Centered> match_centered(const Probe& reals, std::optional<int> trailing_axes) {
  if (reals.constant()) return recentered(reals);
  Centered operand{reals, bytes_behind(reals.past("sub"), DType::u8)};
  if (!operand.codes.is_found()) operand.codes = bytes_behind(reals.past("sub"), DType::i8);
  if (!operand.codes.is_found()) return std::nullopt;
  if (!reals.as("sub")) return operand;
  if (!reals.type().is_ranked() || reals.type().dims() != reals[0].type().dims()) return std::nullopt;
  operand.zero_point = bytes_behind(reals[1].past("unsqueeze"), operand.codes.dtype());
  const bool fits = operand.zero_point.dtype() == operand.codes.dtype() && fits_operand(reals[1], trailing_axes);
  return fits ? std::optional(operand) : std::nullopt;
}

bool emit_integer_product(NodeExport& node, const Probe& root, int weight_trailing_axes, const Attributes& attributes) {
  const std::optional<Centered> a = match_centered(root[0][0], std::nullopt);
  const std::optional<Centered> b = match_centered(root[0][1], weight_trailing_axes);
  if (!a || !b || root[0][2] || root.type().dtype() != DType::i32) return false;
  node.emit(node.source_op(),
            {a->codes_name(node), b->codes_name(node), a->zero_point_name(node), b->zero_point_name(node)}, attributes);
  return true;
}

bool restore_matmul_integer(NodeExport& node, const Probe& root) {
  const auto* matmul = root[0].op<MatMul>();
  return matmul != nullptr && !matmul->transpose_b && emit_integer_product(node, root, 0, {});
}

bool restore_conv_integer(NodeExport& node, const Probe& root) {
  const auto* conv = root[0].op<Conv>();
  if (!conv || conv->layout != Layout::channels_first || !root[0][1].type().is_ranked()) return false;
  const TensorType& weights = root[0][1].type();
  return emit_integer_product(node, root, weights.rank() - 1, conv_attributes(*conv, weights));
}

}  // namespace

void add_dynamic_restorers(Exporters& table) {
  add_restorer(table, "ConvInteger", "cast", 10, restore_conv_integer);
  add_restorer(table, "DynamicQuantizeLinear", "cast", 11, restore_zero_point);
  add_restorer(table, "DynamicQuantizeLinear", "quantize_dynamic", 11, restore_codes);
  add_restorer(table, "DynamicQuantizeLinear", "select", 11, restore_scale);
  add_restorer(table, "MatMulInteger", "cast", 10, restore_matmul_integer);
}

}  // namespace quantiler::onnx
