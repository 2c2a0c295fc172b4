#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/formats/tflite/node_import.h>
#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/ir/ops/quantization.h>

namespace quantiler::tflite {
namespace {

constexpr int64_t largest_folded = 64;

TensorAffineType per_tensor_affine(const TensorType& type, std::string_view what) {
  if (!type.affine() || !type.affine()->is_per_tensor()) {
    fail("{} is {}, but must be quantized with one scale and one zero point", what, to_string(type));
  }
  return *type.affine();
}

bool holds_unsigned_codes(const TensorType& stored) { return stored.dtype() == DType::u8 && stored.affine(); }

bool is_small_and_plain(const Type& type) {
  return !type.is_tuple() && !type.tensor().affine() && type.tensor().size() <= largest_folded;
}

}  // namespace

NodeImport::NodeImport(Graph& graph, TensorTable& tensors, const FlatTable& source, Location location)
    : graph_(graph),
      tensors_(tensors),
      location_(std::move(location)),
      options_(source.table(operator_slot::options)),
      inputs_(source.integers(operator_slot::inputs)),
      outputs_(source.integers(operator_slot::outputs)) {}

int64_t NodeImport::input_tensor(size_t index) const {
  if (!has_input(index)) fail("operand {} is missing", index);
  return inputs_[index];
}

int64_t NodeImport::output_tensor(size_t index) const {
  if (index >= outputs_.size()) fail("output {} is missing", index);
  return outputs_[index];
}

Value NodeImport::input(size_t index) { return tensors_.value(input_tensor(index)); }

Values NodeImport::inputs() {
  Values values{input(0)};
  for (size_t index = 1; index < inputs_.size(); ++index) values.push_back(input(index));
  return values;
}

Value NodeImport::real_input(size_t index) {
  const Value value = input(index);
  if (type(value).affine()) return add(Dequantize(), {value});
  if (!is_float(type(value).dtype()))
    fail("operand {} is {}, but must be float or have a scale", index, to_string(type(value)));
  return type(value).dtype() == DType::f32 ? value : add(Cast(DType::f32), {value});
}

Tensor NodeImport::constant(size_t index) {
  const Tensor* known = graph_.constant(input(index));
  if (known == nullptr) {
    fail("operand {} ('{}') is computed at run time; a constant would work", index, tensors_.name(input_tensor(index)));
  }
  return *known;
}

int64_t NodeImport::integer(size_t index) {
  const Tensor value = constant(index);
  if (value.size() != 1) fail("operand {} has {} elements, but must have one", index, value.size());
  return value.integer(0);
}

bool NodeImport::is_uint8(size_t index) { return holds_unsigned_codes(tensors_.stored_type(input_tensor(index))); }

bool NodeImport::output_is_uint8(size_t index) {
  return holds_unsigned_codes(tensors_.stored_type(output_tensor(index)));
}

TensorAffineType NodeImport::affine(Value value) const {
  return per_tensor_affine(type(value), fmt::format("operand '{}'", graph_[value].label.name));
}

TensorAffineType NodeImport::output_affine(size_t index) { return per_tensor_affine(output_type(index), "the output"); }

TensorType NodeImport::output_type(size_t index) { return inner_type(tensors_.stored_type(output_tensor(index))); }

Value NodeImport::add(const Op& op, Values operands) {
  const Type result = op.type({graph_, operands});
  Tensors known;
  for (const Value operand : operands) {
    const Tensor* value = graph_.constant(operand);
    if (value != nullptr && is_small_and_plain(graph_[operand].type)) known.push_back(*value);
  }
  if (!known.empty() && known.size() == operands.size() && is_small_and_plain(result)) {
    return add_constant(evaluate_op(op, known));
  }
  return graph_.add(op, std::move(operands), location_);
}

Value NodeImport::add_constant(Tensor value, std::optional<TensorAffineType> affine) {
  return graph_.add_constant(std::move(value), std::move(affine), location_);
}

void NodeImport::set_output(Value value, size_t index) {
  const TensorType declared = output_type(index);
  if (type(value).dtype() != declared.dtype()) {
    fail("its operands give {}, but output {} is declared as {}", to_string(type(value)), index, to_string(declared));
  }
  if (type(value).affine() != declared.affine()) value = add(Retype(declared.affine()), {value});
  tensors_.define(output_tensor(index), value);
}

}  // namespace quantiler::tflite
