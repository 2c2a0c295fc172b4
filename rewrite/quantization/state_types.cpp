#include <quantiler/analysis/affine_propagation.h>
#include <quantiler/analysis/clipped_range.h>
#include <quantiler/analysis/real_values.h>
#include <quantiler/ir/state.h>
#include <quantiler/rewrite/quantization/choose_type.h>
#include <quantiler/rewrite/quantization/state_types.h>

namespace quantiler {
namespace {

Interval seen_range(const Values& ends, DType storage, const Statistics& statistics, const RangeOptions& method) {
  std::optional<Interval> range;
  for (const Value end : ends) {
    const auto seen = statistics.find(end);
    if (seen == statistics.end() || seen->second.samples() == 0) continue;
    const Interval part =
        bit_width(storage) <= 8 ? clipped_range(seen->second, method) : with_headroom(seen->second.range());
    range = hull(range.value_or(part), part);
  }
  return range.value_or(Interval());
}

TensorAffineType shared_type(const std::string& name, const Values& ends, const AffinePropagation& propagation,
                             const Statistics& statistics, const QuantizeOptions& options) {
  TypeRequest request{.origin = fmt::format("the state '{}'", name)};
  const auto given = [&](Value end) { return options.tensors.contains(end); };
  for (const Value end : ends) {
    const ImpliedType* implied = propagation.of(end);
    if (implied == nullptr || !implied->type.is_per_tensor()) continue;
    if (std::ranges::any_of(ends, given)) {
      fail("{} already has the type {}; leave its override out", request.origin, to_string(implied->type));
    }
    return implied->type;
  }
  if (ends[0] != ends[1] && std::ranges::all_of(ends, given)) {
    fail("{} has an override at both ends, which share one type; keep one of the two", request.origin);
  }
  if (const auto end = std::ranges::find_if(ends, given); end != ends.end()) request = options.tensors.at(*end);
  const DType storage = request.storage_or(options.activations);
  return requested_type(request, storage, seen_range(ends, storage, statistics, options.ranges));
}

}  // namespace

StateTypes choose_state_types(const Graph& graph, const Statistics& statistics, QuantizeOptions& options) {
  const std::vector<StatePorts> states = checked_state_ports(graph);
  if (states.empty()) return {};
  const AffinePropagation propagation(graph);
  StateTypes types;
  std::map<Value, TypeRequest> requests;
  for (const StatePorts& state : states) {
    const Port& input = graph.inputs()[state.input];
    const Port& output = graph.outputs()[state.output];
    if (!is_float_tensor(graph, input.value)) continue;
    const Values ends{input.value, output.value};
    const TensorAffineType type = shared_type(input.name, ends, propagation, statistics, options);
    types.inputs[input.name] = types.outputs[output.name] = graph.type(input.value).with_affine(type);
    for (const Value end : ends) {
      if (propagation.of(end) != nullptr) continue;
      requests[end] = {.storage = type.storage(), .scales = {type.scale()}, .zero_point = type.zero_point()};
    }
  }
  for (auto& [value, request] : requests) options.tensors[value] = std::move(request);
  return types;
}

}  // namespace quantiler
