#include <quantiler/ir/formats/onnx/import/node_import.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/structure.h>
#include <quantiler/ir/size_limits.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

[[noreturn]] void known_too_late(const std::string& name) {
  unsupported("'{}' is known only when the model runs; it must be a constant, or follow from the shapes", name);
}

}  // namespace

NodeImport::NodeImport(GraphBuilder& builder, const SourceNode& node)
    : builder_(builder), node_(node), attribute_was_read_(node.attributes.size()), outputs_(node.outputs.size()) {}

const Source& NodeImport::source(size_t index) const {
  if (!has_input(index)) fail("input {} is missing", index);
  return *node_.inputs[index];
}

Value NodeImport::input_as(size_t index, const TensorAffineType& affine) {
  const TensorType& type = input_type(index);
  if (type.affine() == affine) return input(index);
  in_context([&] { return fmt::format("'{}'", input_name(index)); }, [&] { type.with_affine(affine); });
  if (const std::optional<Value> constant = builder_.typed_constant(source(index), affine)) return *constant;
  const Value retyped = add(Retype(affine), {input(index)});
  builder_.graph().set_label(retyped, {input_name(index)});
  return retyped;
}

Values NodeImport::inputs() {
  Values values;
  values.reserve(input_count());
  for (size_t index = 0; index < input_count(); ++index) {
    if (has_input(index)) values.push_back(input(index));
  }
  return values;
}

Tensor NodeImport::constant_input(size_t index) {
  std::optional<Tensor> value = known_input(index);
  if (!value) known_too_late(input_name(index));
  return std::move(*value);
}

double NodeImport::scalar_input(size_t index) {
  const Tensor value = constant_input(index);
  if (value.size() != 1) fail("'{}' must hold one value, but has {}", input_name(index), value.size());
  return value.real(0);
}

bool NodeImport::is_exact_scalar(size_t index) {
  const DType dtype = input_type(index).dtype();
  return is_float(dtype) ||
         Tensor::from_reals(dtype, {1}, {scalar_input(index)}) == constant_input(index).reshaped({1});
}

Dims NodeImport::extents_input(size_t index) {
  std::optional<Dims> extents = builder_.known_extents(source(index));
  if (!extents) known_too_late(input_name(index));
  return std::move(*extents);
}

std::optional<Dims> NodeImport::extents_or_unknown(size_t index) {
  const TensorType& list = input_type(index);
  if (!list.is_static() || list.size() > limits::rank || !is_integer(list.dtype())) return std::nullopt;
  return builder_.known_extents(source(index)).value_or(Dims(list.size(), Dim::unknown()));
}

void NodeImport::promise_type(DType dtype, const Dims& dims) {
  try {
    promise_type(TensorType::symbolic(dtype, dims));
  } catch (const Error&) {
    // The reason why the node is opaque says more.
    promised_type_.reset();
  }
}

bool NodeImport::has(std::string_view name) const {
  return std::ranges::find(node_.attributes, name, &AttributeMessage::name) != node_.attributes.end();
}

const AttributeMessage* NodeImport::find(std::string_view name) {
  const auto found = std::ranges::find(node_.attributes, name, &AttributeMessage::name);
  if (found == node_.attributes.end()) return nullptr;
  attribute_was_read_[found - node_.attributes.begin()] = true;
  return &*found;
}

const AttributeMessage* NodeImport::find(std::string_view name, AttributeKind kind, bool required) {
  const AttributeMessage* attribute = find(name);
  if (!attribute && required) fail("the attribute '{}' is missing", name);
  if (attribute && attribute->kind != kind && attribute->kind != AttributeKind::undefined) {
    fail("the attribute '{}' has the wrong type", name);
  }
  return attribute;
}

int64_t NodeImport::integer(std::string_view name, std::optional<int64_t> fallback) {
  const AttributeMessage* attribute = find(name, AttributeKind::integer, !fallback);
  return attribute ? attribute->integer : *fallback;
}

float NodeImport::real(std::string_view name, std::optional<float> fallback) {
  const AttributeMessage* attribute = find(name, AttributeKind::real, !fallback);
  return attribute ? attribute->real : *fallback;
}

std::string_view NodeImport::text(std::string_view name, std::optional<std::string_view> fallback) {
  const AttributeMessage* attribute = find(name, AttributeKind::text, !fallback);
  return attribute ? attribute->bytes : *fallback;
}

DType NodeImport::dtype(std::string_view name, std::optional<DType> fallback) {
  const int64_t element_type = fallback ? integer(name, 0) : integer(name);
  if (element_type == 0 && fallback) return *fallback;
  if (dtype_of(element_type) == DType::unknown) unsupported("ONNX element type {} is not supported", element_type);
  return dtype_of(element_type);
}

Tensor NodeImport::tensor(std::string_view name) {
  const TensorMessage message = decode_tensor(find(name, AttributeKind::tensor, true)->bytes);
  if (dtype_of(message.data_type) == DType::unknown) {
    unsupported("ONNX element type {} is not supported", message.data_type);
  }
  return builder_.tensors().read(message);
}

Ints NodeImport::integers(std::string_view name) {
  const AttributeMessage* attribute = find(name, AttributeKind::integers, false);
  return attribute ? attribute->integers : Ints();
}

Views NodeImport::texts(std::string_view name) {
  const AttributeMessage* attribute = find(name, AttributeKind::texts, false);
  return attribute ? attribute->texts : Views();
}

std::vector<double> NodeImport::reals(std::string_view name) {
  const AttributeMessage* attribute = find(name, AttributeKind::reals, false);
  if (!attribute) return {};
  return {attribute->reals.begin(), attribute->reals.end()};
}

size_t NodeImport::word_index(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::string_view word = text(name, *words.begin());
  const auto* found = std::ranges::find(words, word);
  if (found == words.end()) unsupported("{}='{}' is not supported", name, word);
  return found - words.begin();
}

Ints NodeImport::integers_or_input(std::string_view name, size_t index) {
  return has_input(index) ? integers_input(index) : integers(name);
}

Value NodeImport::add(const Op& op, Values operands) {
  try {
    return builder_.graph().add(op, std::move(operands), location());
  } catch (const Error& error) {
    // The message starts with the node's location, which whoever reports the reason gives again.
    std::string_view reason = error.what();
    const std::string place = to_string(location()) + ": ";
    if (reason.starts_with(place)) reason.remove_prefix(place.size());
    unsupported("{}", reason);
  }
}

Value NodeImport::add_constant(Tensor value) { return add(Constant(std::move(value)), {}); }

void NodeImport::set_source(size_t index, Source source) {
  if (wants_output(index)) outputs_[index] = source;
}

void NodeImport::emit(const Op& op, Values operands) {
  const Value value = add(op, std::move(operands));
  const Type& type = builder_.graph()[value].type;
  if (!type.is_tuple()) {
    set_output(0, value);
    return;
  }
  for (int64_t index = 0; index < std::ssize(type.elements()); ++index) {
    if (wants_output(index)) set_output(index, add(Get(index), {value}));
  }
}

void NodeImport::emit_constant(Tensor value) {
  if (wants_output(0)) set_source(0, builder_.add_constant(std::move(value), *node_.outputs[0], location()));
}

Sources NodeImport::finish() {
  for (size_t index = 0; index < node_.attributes.size(); ++index) {
    // ONNX keeps the names that start with two underscores for the notes of tools.
    const std::string_view name = node_.attributes[index].name;
    if (!attribute_was_read_[index] && !name.starts_with("__"))
      unsupported("the attribute '{}' is not supported", name);
  }
  for (size_t index = 0; index < outputs_.size(); ++index) {
    if (wants_output(index) && !outputs_[index]) unsupported("output {} is not supported", index);
  }
  return std::move(outputs_);
}

}  // namespace quantiler::onnx
