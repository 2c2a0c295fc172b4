#include <quantiler/ir/formats/tflite/build.h>
#include <quantiler/ir/formats/tflite/resources.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/state.h>

#include <numeric>

namespace quantiler::tflite {
namespace {

using RoundedTypes = std::map<Value, std::optional<TensorAffineType>>;

/// For each value, the one type to which its users quantize it. Empty if it has any other use.
RoundedTypes rounded_types(const Graph& graph) {
  RoundedTypes types;
  for (const Value user : graph.values()) {
    const auto* rounding = graph.op_as<Quantize>(user);
    const auto type = rounding != nullptr ? std::optional(rounding->to) : std::nullopt;
    for (const Value operand : graph[user].operands) {
      std::optional<TensorAffineType>& known = types.try_emplace(operand, type).first->second;
      if (known != type) known.reset();
    }
  }
  for (const Port& output : graph.outputs()) types[output.value].reset();
  return types;
}

/// A float variable between a DEQUANTIZE and a QUANTIZE is kept as the codes of the latter. A table gives those exactly
/// as the two would, where a rescale would break ties another way.
Value rounded_as_read(Graph& graph, Value next, const std::optional<TensorAffineType>& read) {
  if (!read || read->storage() != DType::i8 || graph.op_as<Dequantize>(next) == nullptr) return next;
  const Value codes = graph.operand(next, 0);
  const TensorAffineType& written = *graph.type(codes).affine();
  if (written == *read || written.storage() != DType::i8 || !written.is_per_tensor()) return next;
  Ints all(UINT8_MAX + 1);
  std::iota(all.begin(), all.end(), INT8_MIN);
  const Tensor reals = dequantize(Tensor::from_integers(DType::i8, {std::ssize(all)}, all), written);
  const Location location = graph[next].location;
  const Value entries = graph.add_constant(quantize(reals, *read, Ties::away), {}, location);
  return graph.add(Dequantize(), {graph.add(Table(read), {codes, entries}, location)}, location);
}

}  // namespace

Resources::Resources(Graph& graph, const std::vector<Operator>& operators, Runs runs, Location location)
    : graph_(graph), location_(std::move(location)), handles_(variable_handles(operators)) {
  for (const Port& input : graph.inputs()) input_names_.insert(input.name);
  for (const Operator& op : operators) {
    if (runs == Runs::once || !op.is("ASSIGN_VARIABLE")) continue;
    const Ints inputs = op.inputs();
    if (!inputs.empty() && handles_.contains(inputs[0])) changing_.insert(handles_.at(inputs[0]));
  }
}

void Resources::initialize(VariableContents contents) {
  if (initial_ || !values_.empty())
    fail("comes after variables were used or set; one CALL_ONCE before that would work");
  initial_ = std::move(contents);
}

const VariableName& Resources::variable_of(const NodeImport& node) const {
  const auto handle = handles_.find(node.input_tensor(0));
  if (handle == handles_.end()) fail("its first operand is no variable; the result of a VAR_HANDLE would work");
  return handle->second;
}

Value Resources::first_value(const VariableName& name, const TensorType& declared) {
  const Tensor start = initial_ && initial_->contains(name) ? initial_->at(name) : zeroed_variable(declared);
  if (start.dtype() != declared.dtype()) {
    fail("the variable '{}' starts as {}, but is read as {}", name.second, to_string(start.dtype()),
         to_string(declared));
  }
  if (!changing_.contains(name)) return graph_.add_constant(start, declared.affine(), location_);

  check_state_size(state_size_ += start.size());
  std::string port(name.second.empty() ? "variable" : name.second);
  while (!input_names_.insert(port).second) port += fmt::format("_{}", states_.size());
  const TensorType type = TensorType(start.dtype(), start.shape()).with_affine(declared.affine());
  const Value input = graph_.add_input(port, type, location_);
  states_[name] = {input, meaning_of_state(start, type)};
  return input;
}

// TFLite copies the bytes of a variable, whatever scales the tensors on either side have.
void Resources::read(NodeImport& node) {
  const VariableName& name = variable_of(node);
  if (!values_.contains(name)) values_[name] = first_value(name, node.output_type());
  node.set_output(values_.at(name));
}

void Resources::assign(NodeImport& node) {
  const VariableName& name = variable_of(node);
  Value value = node.input(1);
  if (const auto state = states_.find(name); state != states_.end()) {
    const TensorType& type = graph_.type(state->second.input);
    if (node.type(value).dtype() != type.dtype() || node.shape(value) != type.shape()) {
      fail("the variable '{}' is {}, but is given {}; one type and shape would work", name.second, to_string(type),
           to_string(node.type(value)));
    }
    value = retyped(node, value, type.affine());
  }
  values_[name] = value;
}

void Resources::add_states() {
  if (states_.empty()) return;
  RoundedTypes rounded = rounded_types(graph_);
  std::map<Value, const VariableName*> names;
  for (const auto& [name, state] : states_) {
    names[state.input] = &name;
    rounded[values_.at(name)].reset();
  }
  for (const Port& input : graph_.inputs()) {
    if (!names.contains(input.value)) continue;
    const VariableName& name = *names.at(input.value);
    const Value next = rounded_as_read(graph_, values_.at(name), rounded[input.value]);
    add_state(graph_, input.name, next, states_.at(name).start);
  }
}

}  // namespace quantiler::tflite
