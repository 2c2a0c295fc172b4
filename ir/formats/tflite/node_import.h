#pragma once

#include <quantiler/ir/formats/tflite/schema.h>
#include <quantiler/ir/formats/tflite/tensors.h>

namespace quantiler::tflite {

/// One TFLite operator on its way into the graph. An importer reads its operands and options, adds nodes, and sets
/// each output. It refuses with `fail`, and the reader puts the file and the operator in front of the message.
///
/// Shapes are static. Quantized uint8 is seen as int8 with zero points 128 lower, in operands and outputs alike.
class NodeImport {
 public:
  NodeImport(Graph& graph, TensorTable& tensors, const FlatTable& source, Location location);

  const Graph& graph() const { return graph_; }
  const TensorType& type(Value value) const { return graph_.type(value); }
  const Shape& shape(Value value) const { return type(value).shape(); }

  size_t input_count() const { return inputs_.size(); }
  /// False past the end, and for an optional operand that is left out.
  bool has_input(size_t index) const { return index < inputs_.size() && inputs_[index] >= 0; }
  /// The index that the operand has in the subgraph.
  int64_t input_tensor(size_t index) const;
  /// With its affine type. A variable that is not kept is a constant in its reset state.
  Value input(size_t index);
  Values inputs();
  /// Whether the operand is a variable that persists between runs. Only such a one may be updated.
  bool is_kept(size_t index) const { return has_input(index) && tensors_.is_kept(inputs_[index]); }
  void update(size_t index, Value value) { tensors_.update(input_tensor(index), value); }
  /// As f32: fp16 is widened, and quantized weights are dequantized.
  Value real_input(size_t index);
  /// Fail unless the operand is a constant, or computed from constants and shapes alone.
  Tensor constant(size_t index);
  Ints integers(size_t index) { return constant(index).integers(); }
  int64_t integer(size_t index);
  /// An operand's scales as the file gives them, which is the only way to those of an i64.
  std::vector<float> input_scales(size_t index) const { return tensors_.scales(input_tensor(index)); }

  /// Whether operand 0 has an affine type.
  bool is_quantized() { return type(input(0)).affine().has_value(); }
  /// Whether operand `index` is quantized uint8 in the file. Some kernels round it differently from int8.
  bool is_uint8(size_t index = 0);
  bool output_is_uint8(size_t index = 0);
  /// Fail unless the value or the output is quantized with one scale and one zero point.
  TensorAffineType affine(Value value) const;
  TensorAffineType output_affine(size_t index = 0);

  size_t output_count() const { return outputs_.size(); }
  /// As declared. Old files may leave the shape out, so work shapes out from the operands.
  TensorType output_type(size_t index = 0);

  /// The operator's builtin options.
  const FlatTable& options() const { return options_; }
  Activation activation(int slot) const { return options_.scalar<Activation>(slot); }

  /// Shape arithmetic, which is a small op on plain constants, is computed at once and gives a constant.
  Value add(const Op& op, Values operands);
  Value add_constant(Tensor value, std::optional<TensorAffineType> affine = std::nullopt);

  /// The value must have the output's dtype, and is given its affine type.
  void set_output(Value value, size_t index = 0);
  void emit(const Op& op, Values operands) { set_output(add(op, std::move(operands))); }

 private:
  int64_t output_tensor(size_t index) const;

  Graph& graph_;
  TensorTable& tensors_;
  Location location_;
  FlatTable options_;
  Ints inputs_;
  Ints outputs_;
};

}  // namespace quantiler::tflite
