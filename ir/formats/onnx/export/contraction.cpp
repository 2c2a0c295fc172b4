#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/formats/onnx/export/forms.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

/// ONNX has one dtype for the operands, the sums and the result, so all else is cast around the product.
class Product {
 public:
  explicit Product(NodeExport& node)
      : node_(node), types_(contraction_types(node.graph(), node.value()).value()), dtype_(types_.accumulator) {
    if (is_integer(dtype_)) {
      const bool is_onnx_type = bit_width(dtype_) >= 32 && dtype_ != DType::i48;
      if (!is_onnx_type) dtype_ = dtype_ == DType::i48 ? DType::i64 : DType::i32;
    } else if (node.op<TypedContraction>().types == ContractionTypes()) {
      dtype_ = types_.input;
    }
  }

  DType dtype() const { return dtype_; }
  bool has_bias() const { return node_.input_count() > 2; }
  bool sums_bytes() const {
    return dtype_ == DType::i32 && bit_width(types_.input) == 8 && bit_width(types_.second_input) == 8;
  }
  Name operand(size_t index) const {
    const DType given = node_.input_type(index).dtype();
    return given == DType::unknown ? node_.input(index) : node_.add_cast(node_.input(index), given, dtype_);
  }
  void set_output(Name sums) const {
    const DType held = is_integer(dtype_) ? types_.accumulator : dtype_;
    node_.set_output(node_.add_cast(node_.add_cast(sums, dtype_, held), held, types_.output));
  }

 private:
  NodeExport& node_;
  ContractionTypes types_;
  DType dtype_;
};

Ints layout_permutation(const NodeExport& node, Layout layout) {
  if (layout == Layout::channels_first) return {};
  return to_channels_first(layout, node.input_type(node.input_type(0).is_ranked() ? 0 : 1).rank());
}

void emit_convolution(NodeExport& node, std::string_view op_type, Layout layout, const Attributes& attributes) {
  const Product product(node);
  const Ints perm = layout_permutation(node, layout);
  Name sums;
  if (!is_integer(product.dtype())) {
    sums = node.add(op_type,
                    {node.add_transpose(product.operand(0), perm), node.add_transpose(product.operand(1), perm),
                     product.has_bias() ? product.operand(2) : Name()},
                    attributes);
  } else if (op_type == "Conv" && product.sums_bytes()) {
    node.require_opset(10);
    sums = node.add("ConvInteger", {node.add_transpose(node.input(0), perm), node.add_transpose(node.input(1), perm)},
                    attributes);
    if (product.has_bias()) {
      const Ints spatial_axes = axis_range(1, node.input_type(1).rank() - 1);
      sums = node.add("Add", {sums, node.add_with_axes("Unsqueeze", product.operand(2), spatial_axes)});
    }
  } else {
    fail("on integers, ONNX has only a plain convolution of 8-bit operands with sums of up to 32 bits; cast to floats");
  }
  product.set_output(node.add_transpose(sums, inverse_permutation(perm)));
}

void export_conv(NodeExport& node) {
  const auto& op = node.op<Conv>();
  emit_convolution(node, "Conv", op.layout, conv_attributes(op, node.input_type(1)));
}

void export_conv_transpose(NodeExport& node) {
  const auto& op = node.op<ConvTranspose>();
  if (std::ranges::any_of(op.window.pads, [](int64_t pad) { return pad < 0; })) {
    fail("its pads {} are negative, which ONNX forbids; use output_padding or a pad", to_string(op.window.pads));
  }
  Conv conv;
  conv.window = op.window;
  conv.groups = op.groups;
  conv.layout = op.layout;
  emit_convolution(node, "ConvTranspose", op.layout,
                   conv_attributes(conv, node.input_type(1)).integers("output_padding", op.output_padding));
}

bool is_matrix(const TensorType& type) { return type.is_ranked() && type.rank() == 2; }

void export_matmul(NodeExport& node) {
  const auto& op = node.op<MatMul>();
  const Product product(node);
  const Name a = product.operand(0);
  Name b = product.operand(1);
  // Before opset 11 Gemm must have a bias. Runtimes have it only for floats.
  if (is_float(product.dtype()) && is_matrix(node.input_type(0)) && is_matrix(node.input_type(1)) &&
      (product.has_bias() || op.transpose_b)) {
    Name bias = product.has_bias() ? product.operand(2) : Name();
    if (!bias && node.opset() < 11) bias = node.add_scalar(product.dtype(), 0);
    product.set_output(node.add("Gemm", {a, b, bias}, Attributes().flag("transB", op.transpose_b)));
    return;
  }
  if (is_integer(product.dtype())) node.require_opset(9);
  if (op.transpose_b) {
    Ints perm = identity_permutation(node.input_type(1).rank());
    std::swap(perm.back(), perm[perm.size() - 2]);
    b = node.add_transpose(b, perm);
  }
  const Name sums = node.add("MatMul", {a, b});
  if (!product.has_bias()) return product.set_output(sums);
  // A product of two vectors has no axis for its bias.
  const bool is_scalar = node.result_type().is_ranked() && node.result_type().rank() == 0;
  product.set_output(
      node.add("Add", {sums, is_scalar ? node.add_reshape(product.operand(2), {}) : product.operand(2)}));
}

}  // namespace

void add_contraction_exporters(Exporters& table) {
  table.add(Conv::id, export_conv);
  table.add(ConvTranspose::id, export_conv_transpose);
  table.add(MatMul::id, export_matmul);
}

}  // namespace quantiler::onnx
