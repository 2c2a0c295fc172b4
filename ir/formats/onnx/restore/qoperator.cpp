// The ops that act on codes, from the quantize that ends each. One that no longer fits is written as QDQ.
#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/formats/onnx/restore/restore.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/normalize.h>
#include <quantiler/ir/ops/reduce.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

const TensorAffineType& affine_of(const Probe& codes) { return codes.type().affine().value(); }

/// The codes behind f32 reals, if they have one scale, or one for each position on `axis`.
Probe codes_of(const Probe& reals, std::optional<int> axis = std::nullopt) {
  const Probe codes = reals.as("dequantize")[0];
  if (!codes || reals.type().dtype() != DType::f32 || !codes.type().is_ranked()) return {};
  const TensorAffineType& type = affine_of(codes);
  return !type.is_dynamic() && type.block() == 0 && (!type.axis() || type.axis() == axis) ? codes : Probe();
}

/// The same for 8-bit codes of the result's dtype, as runtimes want for activations.
Probe activation_of(const Probe& reals, const Probe& root) {
  const Probe codes = codes_of(reals);
  return codes && codes.type().dtype() == root.type().dtype() ? codes : Probe();
}

Probe weights_of(const Probe& reals, int axis, const Probe& root) {
  const Probe codes = codes_of(reals, axis);
  return codes && (codes.type().dtype() == DType::i8 || codes.type().dtype() == root.type().dtype()) ? codes : Probe();
}

/// The bias of a contraction, if it counts in steps of the product of the two operands' scales.
Probe bias_of(const Probe& reals, const Probe& x, const Probe& weights) {
  const Probe codes = codes_of(reals, 0);
  if (!codes || codes.type().dtype() != DType::i32) return {};
  std::vector<float> scales = affine_of(weights).scales();
  for (float& scale : scales) scale *= affine_of(x).scale();
  const TensorAffineType& type = affine_of(codes);
  return type.scales() == scales && type.has_one_zero_point() && type.zero_point() == 0 ? codes : Probe();
}

/// Gathers the inputs of one node.
class Inputs {
 public:
  explicit Inputs(NodeExport& node) : node_(node) {}

  Inputs& plain(const Probe& value) {
    names_.push_back(value ? node_.name_of(value.value()) : Name());
    return *this;
  }
  Inputs& parameters(const Probe& codes) {
    names_.push_back(add_scale(node_, affine_of(codes)));
    names_.push_back(add_zero_point(node_, codes.value()));
    return *this;
  }
  Inputs& quantized(const Probe& codes) { return plain(codes).parameters(codes); }

  /// Under the source's name for the op.
  bool emit(std::string_view domain, const Attributes& attributes = {}) {
    node_.emit(domain, node_.source_op(), std::move(names_), attributes);
    return true;
  }

 private:
  NodeExport& node_;
  Names names_;
};

bool restore_conv(NodeExport& node, const Probe& root) {
  const auto* conv = root[0].op<Conv>();
  if (!conv || conv->layout != Layout::channels_first || conv->types != ContractionTypes()) return false;
  const Probe x = activation_of(root[0][0], root);
  const Probe weights = weights_of(root[0][1], 0, root);
  if (!x || !weights) return false;
  const Probe bias = bias_of(root[0][2], x, weights);
  if (root[0][2] && !bias) return false;
  return Inputs(node).quantized(x).quantized(weights).parameters(root).plain(bias).emit(
      "", conv_attributes(*conv, weights.type()));
}

bool restore_matmul(NodeExport& node, const Probe& root) {
  const auto* matmul = root[0].op<MatMul>();
  if (!matmul || matmul->transpose_b || root[0][2] || matmul->types != ContractionTypes()) return false;
  const Probe a = activation_of(root[0][0], root);
  const Probe b = weights_of(root[0][1], root[0][1].has_rank(2, 2) ? 1 : -1, root);
  return a && b && Inputs(node).quantized(a).quantized(b).parameters(root).emit("");
}

bool restore_qgemm(NodeExport& node, const Probe& root) {
  const auto* matmul = root[0].op<MatMul>();
  if (!matmul || matmul->types != ContractionTypes()) return false;
  const Probe a = activation_of(root[0][0], root);
  const Probe b = weights_of(root[0][1], matmul->transpose_b ? 0 : 1, root);
  if (!a.has_rank(2, 2) || !b.has_rank(2, 2)) return false;
  const Probe bias = bias_of(root[0][2], a, b);
  if (root[0][2] && !bias) return false;
  return Inputs(node).quantized(a).quantized(b).plain(bias).parameters(root).emit(
      microsoft_domain, Attributes().flag("transB", matmul->transpose_b));
}

Restorer binary(std::string_view op) {
  return [op](NodeExport& node, const Probe& root) {
    const Probe a = activation_of(root[0].as(op)[0], root);
    const Probe b = activation_of(root[0][1], root);
    return a && b && Inputs(node).quantized(a).quantized(b).parameters(root).emit(microsoft_domain);
  };
}

/// `attributes_of` gets the float op's node, and may decline.
Restorer unary(std::string_view op, std::optional<Attributes> (*attributes_of)(const Probe&)) {
  return [=](NodeExport& node, const Probe& root) {
    const Probe x = activation_of(root[0].as(op)[0], root);
    const std::optional<Attributes> attributes = x ? attributes_of(root[0]) : std::nullopt;
    return attributes && Inputs(node).quantized(x).parameters(root).emit(microsoft_domain, *attributes);
  };
}

std::optional<Attributes> no_attributes(const Probe& /*node*/) { return Attributes(); }

std::optional<Attributes> leaky_relu_attributes(const Probe& node) {
  return Attributes().real("alpha", node.op<Unary>()->alpha);
}

std::optional<Attributes> softmax_attributes(const Probe& node) {
  const Softmax& op = *node.op<Softmax>();
  if (op.logarithm) return std::nullopt;
  return Attributes().integer("axis", op.axis).integer("opset", 13);
}

std::optional<Attributes> average_pool_attributes(const Probe& node) {
  const Pool& op = *node.op<Pool>();
  if (!op.window.dilations.empty()) return std::nullopt;
  return pool_attributes(op).flag("channels_last", op.layout == Layout::channels_last);
}

std::optional<Attributes> global_pool_attributes(const Probe& node) {
  const Reduce& op = *node.op<Reduce>();
  const int rank = node.type().rank();
  const bool is_channels_last = op.axes == axis_range(1, rank - 1);
  if (!op.keep_dims || rank < 3 || (!is_channels_last && op.axes != axis_range(2, rank))) return std::nullopt;
  return Attributes().flag("channels_last", is_channels_last);
}

bool restore_concat(NodeExport& node, const Probe& root) {
  const Probe concat = root[0].as("concat");
  std::vector<Probe> parts;
  for (size_t index = 0; index < concat.operand_count(); ++index) parts.push_back(activation_of(concat[index], root));
  if (!concat || std::ranges::any_of(parts, std::logical_not())) return false;
  Inputs inputs(node);
  inputs.parameters(root);
  for (const Probe& part : parts) inputs.quantized(part);
  return inputs.emit(microsoft_domain, Attributes().integer("axis", concat.op<Concat>()->axis));
}

bool restore_where(NodeExport& node, const Probe& root) {
  const Probe a = activation_of(root[0].as("select")[1], root);
  const Probe b = activation_of(root[0][2], root);
  return a && b && Inputs(node).plain(root[0][0]).quantized(a).quantized(b).parameters(root).emit(microsoft_domain);
}

}  // namespace

void add_qoperator_restorers(Exporters& table) {
  const auto add = [&](std::string_view domain, std::string_view op_type, Restorer restore) {
    add_restorer(table, op_type, "quantize", 10,
                 [domain, restore = std::move(restore)](NodeExport& node, const Probe& root) {
                   return (domain.empty() || node.source_imports(domain)) && bit_width(root.type().dtype()) == 8 &&
                          affine_of(root).is_per_tensor() && restore(node, root);
                 });
  };
  add("", "QLinearConv", restore_conv);
  add("", "QLinearMatMul", restore_matmul);
  add(microsoft_domain, "QGemm", restore_qgemm);
  add(microsoft_domain, "QLinearAdd", binary("add"));
  add(microsoft_domain, "QLinearAveragePool", unary("average_pool", average_pool_attributes));
  add(microsoft_domain, "QLinearConcat", restore_concat);
  add(microsoft_domain, "QLinearGlobalAveragePool", unary("reduce_mean", global_pool_attributes));
  add(microsoft_domain, "QLinearLeakyRelu", unary("leaky_relu", leaky_relu_attributes));
  add(microsoft_domain, "QLinearMul", binary("mul"));
  add(microsoft_domain, "QLinearSigmoid", unary("sigmoid", no_attributes));
  add(microsoft_domain, "QLinearSoftmax", unary("softmax", softmax_attributes));
  add(microsoft_domain, "QLinearWhere", restore_where);
}

}  // namespace quantiler::onnx
