#include <quantiler/analysis/real_values.h>
#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/normalize.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/structure.h>
#include <quantiler/ir/state.h>
#include <quantiler/rewrite/quantization/op_kinds.h>
#include <quantiler/rewrite/quantization/origins.h>
#include <quantiler/rewrite/tflite/constraints.h>

namespace quantiler::tflite {

std::optional<TensorAffineType> fixed_result_type(const Op& op) {
  const auto* softmax = op.as<Softmax>();
  if (softmax && softmax->logarithm) return TensorAffineType::per_tensor(DType::i8, 1.0F / 16, INT8_MAX);
  if (softmax || op.name() == "sigmoid") return TensorAffineType::per_tensor(DType::i8, 1.0F / 256, INT8_MIN);
  if (op.name() == "tanh") return TensorAffineType::per_tensor(DType::i8, 1.0F / 128);
  return std::nullopt;
}

std::optional<Interval> clamp_bounds(const Op& op) {
  if (const auto* clip = op.as<Clip>()) return clip->bounds;
  return is_relu(op) ? std::optional(Interval{.min = 0}) : std::nullopt;
}

bool commutes_with_rounding(const Op& op) { return op.only_copies() || op.as<Get>() || clamp_bounds(op); }

namespace {

/// The ends of each state, which get one type when that is chosen. A result type that TFLite dictates may propose it.
std::set<Value> open_state_ends(const Graph& graph, const QuantizeOptions& options) {
  std::set<Value> ends;
  for (const StatePorts& state : state_ports(graph)) {
    const Value input = graph.inputs()[state.input].value;
    const Value next = graph.outputs()[state.output].value;
    ends.insert(input);
    if (options.tensors.contains(input) || !fixed_result_type(graph.op(next))) ends.insert(next);
  }
  return ends;
}

}  // namespace

void constrain(const Graph& graph, QuantizeOptions& options) {
  options.fine = DType::i8;
  options.equalize = false;

  const std::set<Value> state_ends = open_state_ends(graph, options);
  const std::vector<Provenance> origins = find_origins(graph);
  std::vector<Values> users(graph.size());
  std::vector<bool> is_output(graph.size());
  for (const Value value : graph.values()) {
    for (const Value operand : graph[value].operands) users[operand.index].push_back(value);
  }
  for (const Port& output : graph.outputs()) is_output[output.value.index] = true;

  std::vector<bool> is_stated(graph.size());  // The model itself rounds it on every way to a user.
  for (uint32_t index = graph.size(); index-- > 0;) {
    const Value value{index};
    const Op& op = graph.op(value);
    const Values& readers = users[index];
    is_stated[index] = !is_output[index] && std::ranges::all_of(readers, [&](Value user) {
      return graph.op_as<Quantize>(user) || (commutes_with_rounding(graph.op(user)) && is_stated[user.index]);
    });
    if (is_stated[index] || !is_float_tensor(graph, value) || is_stored(graph, value) || op.as<Dequantize>()) continue;
    if (state_ends.contains(value)) continue;

    TypeRequest request{.origin = describe(graph, value)};
    if (const auto fixed = fixed_result_type(op)) {
      const bool is_unsigned = is_output[index] && options.integer_outputs == DType::u8;
      request.scales = fixed->scales();
      request.zero_point = fixed->zero_point() - (is_unsigned ? INT8_MIN : 0);
    } else {
      // A copy keeps its operand's type, and what is only clamped or joined takes its user's.
      const auto sets_type = [&](Value node) { return clamp_bounds(graph.op(node)) || graph.op_as<Concat>(node); };
      if (commutes_with_rounding(op) && !sets_type(value)) continue;
      if (!is_output[index] && readers.size() == 1 && sets_type(readers[0]) && !op.as<Input>()) continue;
    }
    if (origins[index].is_masked) {
      fail("{}: holds scores and a mask, which would erase them in 8 bits; the native arithmetic would work",
           request.origin);
    }
    options.tensors.try_emplace(value, std::move(request));
  }
}

}  // namespace quantiler::tflite
