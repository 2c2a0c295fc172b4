#include <quantiler/rewrite/quantization/edges.h>
#include <quantiler/rewrite/quantization/mixed_precision.h>

#include <algorithm>

namespace quantiler {
namespace {

using Measure = std::function<double(const std::vector<Widening>&)>;

constexpr size_t most_drops_tried = 32;

// The same proportions between the channels, on a grid so fine that it adds no error to speak of.
TensorAffineType refined(const TensorAffineType& type) {
  std::vector<float> scales = type.scales();
  for (float& scale : scales) scale /= 4096;
  return type.with_parameters(DType::i32, std::move(scales), {0});
}

QuantizationPlan plan_for_weights(const Graph& graph, const QuantizationPlan& plan, Value layer) {
  QuantizationPlan part;
  part.weights.emplace(layer, plan.weights.at(layer));
  if (plan.biases.contains(layer)) part.biases.emplace(layer, plan.biases.at(layer));
  // The weights hold the factors of an equalized input, so this layer must still read it that way.
  if (const Value input = graph.operand(layer, 0); plan.read_as.contains(input)) {
    part.values.emplace(input, refined(plan.values.at(input)));
    part.read_as.emplace(input, refined(plan.read_as.at(input)));
    for (const Value user : graph.values()) {
      if (user != layer && std::ranges::count(graph[user].operands, input) > 0)
        part.unrounded_uses.emplace(user, input);
    }
  }
  return part;
}

// The shortest prefix that reaches the goal, by doubling and then halving. Else the best that was tried.
Precision shortest_prefix(const std::vector<Widening>& ranked, double goal, const Measure& measure) {
  const auto attempt = [&](size_t count) {
    const std::vector<Widening> prefix(ranked.begin(), ranked.begin() + static_cast<ptrdiff_t>(count));
    return Precision{prefix, measure(prefix)};
  };
  size_t too_few = 0;
  Precision best = attempt(std::min<size_t>(1, ranked.size()));
  for (size_t count = 1; best.score < goal && count < ranked.size();) {
    too_few = count;
    count = std::min(2 * count, ranked.size());
    if (Precision tried = attempt(count); tried.score > best.score) best = std::move(tried);
  }
  while (best.score >= goal && too_few + 1 < best.widened.size()) {
    Precision tried = attempt((too_few + best.widened.size()) / 2);
    if (tried.score >= goal) {
      best = std::move(tried);
    } else {
      too_few = tried.widened.size();
    }
  }
  return best;
}

// The ranking is an estimate, so the prefix may hold tensors that the goal does not need.
Precision pruned(Precision best, double goal, const Measure& measure) {
  size_t tries = 0;
  for (size_t index = best.widened.size() - 1; index-- > 0 && tries++ < most_drops_tried;) {
    std::vector<Widening> fewer = best.widened;
    fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(index));
    if (const double score = measure(fewer); score >= goal) best = {std::move(fewer), score};
  }
  return best;
}

}  // namespace

std::vector<Widening> possible_widenings(const Graph& graph, const QuantizationPlan& plan,
                                         const QuantizeOptions& options) {
  const std::map<Value, TypeRequest> requests = planned_requests(graph, options);
  std::vector<Widening> widenings;
  for (const auto& [value, type] : plan.values) {
    if (bit_width(type.storage()) <= 8 && !requests.contains(value)) widenings.push_back({value});
  }
  for (const auto& entry : plan.weights) {
    if (!options.weights.contains(entry.first)) widenings.push_back({entry.first, true});
  }
  return widenings;
}

Graph rounded_alone(const Graph& graph, const QuantizationPlan& plan, const Widening& tensor) {
  const QuantizationPlan part = tensor.is_weights
                                    ? plan_for_weights(graph, plan, tensor.value)
                                    : QuantizationPlan{.values = {{tensor.value, plan.values.at(tensor.value)}},
                                                       .unrounded_uses = plan.unrounded_uses,
                                                       .unrounded_outputs = plan.unrounded_outputs};
  return insert_quantization(graph, part);
}

QuantizeOptions with_widenings(QuantizeOptions options, const Graph& graph, const QuantizationPlan& plan,
                               const std::vector<Widening>& widenings) {
  for (const Value value : graph.values()) {
    if (!plan.values.contains(value)) options.widened.insert(value);
  }
  for (const Widening& widening : widenings) {
    if (widening.is_weights) {
      options.weights[widening.value] = {.storage = DType::i16};
    } else {
      options.widened.insert(widening.value);
    }
  }
  return options;
}

Precision search_precision(std::vector<Widening> ranked, double goal, const Measure& measure) {
  Precision best = shortest_prefix(ranked, goal, measure);
  if (best.score < goal || best.widened.empty()) return best;

  // Wide weights double a program's size, so as many activations are the better choice.
  if (std::ranges::any_of(best.widened, &Widening::is_weights)) {
    std::erase_if(ranked, [](const Widening& candidate) { return candidate.is_weights; });
    ranked.resize(std::min(ranked.size(), best.widened.size()));
    if (!ranked.empty() && measure(ranked) >= goal) best = shortest_prefix(ranked, goal, measure);
  }
  return pruned(std::move(best), goal, measure);
}

}  // namespace quantiler
