#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/formats/onnx/schema.h>
#include <quantiler/ir/formats/onnx/wire.h>
#include <quantiler/ir/formats/onnx/writer/encode.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/tools/harness/conformance/graphs.h>

namespace quantiler::harness {
namespace {
using namespace onnx;

constexpr int64_t opset = 21;
constexpr int64_t ir_version = 10;
using Name = std::string;
using Names = std::vector<Name>;

std::string attribute(std::string_view name, AttributeKind kind, const Ints& values) {
  std::string message;
  append_field(message, AttributeField::name, name);
  append_field(message, AttributeField::kind, static_cast<int64_t>(kind));
  const auto field = kind == AttributeKind::integer ? AttributeField::integer : AttributeField::integers;
  for (const int64_t value : values) append_field(message, field, value);
  std::string in_node;
  append_field(in_node, NodeField::attribute, message);
  return in_node;
}
std::string integer_attribute(std::string_view name, int64_t value) {
  return attribute(name, AttributeKind::integer, {value});
}
std::string list(std::string_view name, const Ints& values) { return attribute(name, AttributeKind::integers, values); }

Tensor transposed(const Tensor& tensor, const Ints& perm) {
  Transpose transpose;
  transpose.perm = perm;
  return evaluate_op(transpose, {tensor});
}

class ModelMaker {
 public:
  explicit ModelMaker(const Case& c) : c_(c) {}

  std::string make() && {
    Name y = add_op();
    if (c_.has_clamp()) y = node("Clip", {y, code(c_.y_dtype, c_.min), code(c_.y_dtype, c_.max)});
    node("Identity", {y}, {}, "y");
    append_field(graph_, GraphField::name, c_.name);
    declare(GraphField::input, "x", c_.x.dtype(), c_.x.shape());
    if (c_.w_is_input()) declare(GraphField::input, "w", c_.w.dtype(), c_.w.shape());
    declare(GraphField::output, "y", c_.y_dtype, c_.y_shape());

    std::string version;
    append_field(version, OpsetField::version, opset);
    std::string model;
    append_field(model, ModelField::ir_version, ir_version);
    append_field(model, ModelField::producer_name, "quantiler");
    append_field(model, ModelField::graph, graph_);
    append_field(model, ModelField::opset_import, version);
    return model;
  }

 private:
  Name fresh_name() { return "t" + std::to_string(names_++); }

  void declare(GraphField field, std::string_view name, DType dtype, const Shape& shape) {
    append_field(graph_, field, encode_value_info(name, TensorType(dtype, shape)));
  }

  Name node(std::string_view op, const Names& inputs, std::string fields = {}, Name output = {}) {
    if (output.empty()) output = fresh_name();
    for (const Name& input : inputs) append_field(fields, NodeField::input, input);
    append_field(fields, NodeField::output, output);
    append_field(fields, NodeField::op_type, op);
    append_field(graph_, GraphField::node, fields);
    return output;
  }

  Name constant(const Tensor& tensor) {
    Name name = fresh_name();
    std::string message = encode_tensor_header(name, tensor);
    append_field(message, TensorField::raw_data, bytes_of(tensor));
    append_field(graph_, GraphField::initializer, message);
    return name;
  }
  Name code(DType dtype, int64_t value) { return constant(Tensor::from_integers(dtype, {}, {value})); }
  Name scale(float value) { return constant(Tensor::from_reals(DType::f32, {}, {value})); }
  Name scales(const std::vector<double>& values) {
    return constant(Tensor::from_reals(DType::f32, {std::ssize(values)}, values));
  }

  Name x_zero() { return code(c_.x.dtype(), c_.x_zero); }
  Name w_zero() { return code(c_.w.dtype(), c_.w_zero); }
  Name y_zero() { return code(c_.y_dtype, c_.y_zero); }
  Name real_x(const Name& x) { return node("DequantizeLinear", {x, scale(c_.x_scale), x_zero()}); }
  Name quantized(const Name& reals) { return node("QuantizeLinear", {reals, scale(c_.y_scale), y_zero()}); }

  /// ONNX has no op that requantizes sums, but these two compute exactly that.
  Name requantized(const Name& sums) {
    std::vector<double> factors;
    for (size_t channel = 0; channel < c_.w_scales.size(); ++channel) factors.push_back(c_.float_factor(channel));
    const Name steps = node("DequantizeLinear", {sums, scales(factors)}, integer_attribute("axis", 3));
    return node("QuantizeLinear", {steps, scale(1), y_zero()});
  }

  Name add_convolution(const Name& x, const std::string& window) {
    const bool per_tensor = std::ranges::min(c_.w_scales) == std::ranges::max(c_.w_scales);
    const Name w_scale = per_tensor ? scale(c_.w_scales[0]) : scales({c_.w_scales.begin(), c_.w_scales.end()});
    const Tensor zeros = Tensor::from_integers(c_.w.dtype(), c_.bias.shape(), Ints(c_.bias.size(), c_.w_zero));
    return node("QLinearConv",
                {x, scale(c_.x_scale), x_zero(), constant(transposed(c_.w, {0, 3, 1, 2})), w_scale,
                 per_tensor ? w_zero() : constant(zeros), scale(c_.y_scale), y_zero(), constant(c_.bias)},
                window + list("dilations", c_.window.dilations) + integer_attribute("group", c_.groups()));
  }

  Name add_windowed(const Name& x) {
    const std::string window =
        list("kernel_shape", c_.kernel) + list("strides", c_.window.strides) + list("pads", c_.window.pads);
    if (c_.has_filter()) return add_convolution(x, window);
    if (c_.op == Kernel::max_pool) return node("MaxPool", {x}, window);
    return quantized(node("AveragePool", {real_x(x)}, window + integer_attribute("count_include_pad", 1)));
  }

  Name add_op() {
    if (c_.has_window()) {
      const Name y = add_windowed(node("Transpose", {"x"}, list("perm", {0, 3, 1, 2})));
      return node("Transpose", {y}, list("perm", {0, 2, 3, 1}));
    }
    if (c_.op == Kernel::rescale) return requantized("x");
    if (c_.op == Kernel::fully_connected) {
      const Tensor columns = transposed(c_.w.reshaped({c_.w.shape()[0], c_.w.shape()[3]}), {1, 0});
      const Name sums = node("MatMulInteger", {"x", constant(columns), x_zero(), w_zero()});
      return requantized(node("Add", {sums, constant(c_.bias)}));
    }
    if (c_.op == Kernel::matmul) {
      return node("QLinearMatMul", {"x", scale(c_.x_scale), x_zero(), "w", scale(c_.w_scales[0]), w_zero(),
                                    scale(c_.y_scale), y_zero()});
    }
    const Name w = node("DequantizeLinear", {"w", scale(c_.w_scales[0]), w_zero()});
    return quantized(node(c_.op == Kernel::add ? "Add" : "Mul", {real_x("x"), w}));
  }

  const Case& c_;
  std::string graph_;
  int names_ = 0;
};

}  // namespace

std::string qlinear_onnx(const Case& c) { return ModelMaker(c).make(); }

}  // namespace quantiler::harness
