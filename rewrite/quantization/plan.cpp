#include <quantiler/analysis/affine_propagation.h>
#include <quantiler/analysis/clipped_range.h>
#include <quantiler/analysis/ranges.h>
#include <quantiler/analysis/real_values.h>
#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/random/random_values.h>
#include <quantiler/rewrite/quantization/choose_type.h>
#include <quantiler/rewrite/quantization/edges.h>
#include <quantiler/rewrite/quantization/equalize.h>
#include <quantiler/rewrite/quantization/flat_ends.h>
#include <quantiler/rewrite/quantization/op_kinds.h>
#include <quantiler/rewrite/quantization/round_layer.h>
#include <quantiler/rewrite/quantization/uncalibrated.h>
#include <quantiler/rewrite/quantize.h>

namespace quantiler {
namespace {

class Planner {
 public:
  Planner(const Graph& graph, const Statistics& statistics, const QuantizeOptions& options)
      : graph_(graph),
        statistics_(statistics),
        options_(options),
        requests_(planned_requests(graph, options)),
        placements_(place_quantization(graph)),
        equalizable_(find_equalizable(graph, placements_)),
        flat_ends_(graph, placements_),
        ranges_(graph),
        uncalibrated_(graph, placements_, ranges_, options.fine),
        grids_(graph.size()) {
    // Equalizing would change the weights that a given scale or range was meant for.
    for (const auto& [layer, request] : options.weights) {
      if (!request.asks_only_storage()) equalizable_[graph.operand(layer, 0).index].strength = 0;
    }
  }

  QuantizationPlan run() && {
    for (const Value value : graph_.values()) {
      reach(options_.checkpoint);
      plan_weights(value);
      if (placements_[value.index].origin != Origin::other) plan_value(value);
      for (const Value operand : graph_[value].operands) {
        if (plan_.values.contains(operand) && !options_.tensors.contains(operand) &&
            prefers_unrounded(graph_, placements_, value, operand)) {
          plan_.unrounded_uses.emplace(value, operand);
        }
      }
    }
    for (const Port& output : graph_.outputs()) {
      const Placement& placement = placements_[output.value.index];
      const bool is_exact_in_float = placement.origin == Origin::stored || placement.origin == Origin::island ||
                                     placement.input == output.value || graph_.op(output.value).role() == Role::draw ||
                                     as_random_values(graph_.op(output.value));
      if (is_exact_in_float && !requests_.contains(output.value)) plan_.unrounded_outputs.insert(output.value);
    }
    return std::move(plan_);
  }

 private:
  const TensorAffineType* grid_of(Value value) const { return grids_[value.index] ? &*grids_[value.index] : nullptr; }

  const TensorStatistics* seen(Value value) const {
    const auto entry = statistics_.find(value);
    return entry != statistics_.end() && entry->second.samples() > 0 ? &entry->second : nullptr;
  }

  void plan_value(Value value) {
    const Placement& placement = placements_[value.index];
    auto& grid = grids_[value.index];
    grid = implied_grid(value);
    const bool is_fine = placement.demand == Demand::fine || options_.widened.contains(value);
    const DType storage = is_fine ? options_.fine : options_.activations;
    if (const auto request = requests_.find(value); request != requests_.end()) {
      grid = as_requested(value, request->second, request->second.storage_or(storage));
      plan_.values.emplace(value, *grid);
      return;
    }
    if (grid || placement.demand == Demand::none) return;
    grid = grid_through_relu(value, storage);
    if (!grid) grid = grid_through_mask(value, storage);
    if (!grid && placement.needs_codes) grid = choose(value, storage);
    if (grid) plan_.values.emplace(value, equalize(value, *grid));
  }

  TensorAffineType as_requested(Value value, const TypeRequest& request, DType storage) {
    if (request.asks_only_storage()) {
      const TensorAffineType* implied = grid_of(value);
      if (implied && implied->is_per_tensor() && implied->storage() == storage) return *implied;
      if (placements_[value.index].is_embedding) return type_for_embedding(storage, *graph_.constant(value));
      if (seen(value) && !seen(value)->levels().empty() && bit_width(storage) <= 8) {
        return type_for_levels(storage, seen(value)->levels());
      }
    }
    return requested_type(request, storage, seen(value) ? calibrated_range(value, storage) : ranges_.of(value));
  }

  Interval calibrated_range(Value value, DType storage) {
    if (bit_width(storage) <= 8) return flat_ends_.trimmed(value, clipped_range(*seen(value), options_.ranges));
    return flat_ends_.trimmed(value, clamp(with_headroom(seen(value)->range()), ranges_.of(value)));
  }

  TensorAffineType equalize(Value value, const TensorAffineType& shared) {
    const Equalizing& users = equalizable_[value.index];
    const TensorStatistics* statistics = seen(value);
    if (!options_.equalize || users.strength == 0 || !statistics || !shared.is_per_tensor()) return shared;
    if (statistics->channel_ranges().size() < 2 || statistics->range().magnitude() == 0) return shared;
    // Sixteen bits are enough for every channel, and what the user has set is not rounded again.
    if (bit_width(shared.storage()) > 8 ||
        (is_relu(graph_.op(value)) && requests_.contains(graph_.operand(value, 0)))) {
      return shared;
    }
    plan_.read_as.emplace(value, shared);
    return equalized_type(shared, statistics->channel_ranges(), users);
  }

  // For each channel of an equalized value, how much smaller it is than its users take it to be.
  std::vector<double> channel_factors(Value value) const {
    std::vector<double> factors;
    if (!plan_.read_as.contains(value)) return factors;
    for (const double scale : plan_.values.at(value).scales())
      factors.push_back(scale / plan_.read_as.at(value).scale());
    return factors;
  }

  std::optional<TensorAffineType> implied_grid(Value value) const {
    if (graph_.op_as<Dequantize>(value)) return graph_.type(graph_.operand(value, 0)).affine();
    auto grid = carried_type(graph_, value, [&](Value operand) { return grid_of(operand); });
    // Joining unlike grids gives scales along an axis, where the integer ops need one for the whole activation.
    if (grid && !grid->is_per_tensor() && copied_operands(graph_, value).size() > 1) return std::nullopt;
    return grid;
  }

  // The results of a relu already lie on its operand's grid, and any other would round them again.
  std::optional<TensorAffineType> grid_through_relu(Value value, DType storage) const {
    const TensorAffineType* grid = is_relu(graph_.op(value)) ? grid_of(graph_.operand(value, 0)) : nullptr;
    if (!grid || !grid->is_per_tensor() || bit_width(grid->storage()) > bit_width(storage)) return std::nullopt;
    return *grid;
  }

  // Likewise for a product with a mask of the codes 0 and 1, as in dropout: the kept codes stay as they are.
  std::optional<TensorAffineType> grid_through_mask(Value value, DType storage) {
    const auto* product = graph_.op_as<Binary>(value);
    if (!product || product->kind != BinaryKind::mul) return std::nullopt;
    const Value mask = graph_.operand(value, 1);
    if (!graph_.op_as<Dequantize>(mask) || ranges_.of(graph_.operand(mask, 0)) != Interval{0, 1}) return std::nullopt;
    const TensorAffineType* grid = grid_of(graph_.operand(value, 0));
    const TensorAffineType* factor = grid_of(mask);
    if (!grid || !grid->is_per_tensor() || bit_width(grid->storage()) > bit_width(storage)) return std::nullopt;
    if (!factor || !factor->is_per_tensor() || factor->zero_point() != 0) return std::nullopt;
    return TensorAffineType::per_tensor(grid->storage(), grid->scale() * factor->scale(), grid->zero_point());
  }

  std::optional<TensorAffineType> choose(Value value, DType storage) {
    const TensorStatistics* statistics = seen(value);
    if (placements_[value.index].is_embedding) {
      return type_for_embedding(options_.widened.contains(value) ? options_.fine : DType::i8, *graph_.constant(value));
    }
    // A draw's range follows from its distribution, where a few samples would cut its tails.
    const bool is_drawn = placements_[value.index].origin == Origin::generated && ranges_.of(value).is_bounded();
    if (!statistics || is_drawn) {
      const Values joined = copied_operands(graph_, value);
      const auto has_grid = [&](Value part) { return grid_of(part) != nullptr; };
      return uncalibrated_.choose(value, storage, !joined.empty() && std::ranges::all_of(joined, has_grid));
    }
    if (bit_width(storage) <= 8 && !statistics->levels().empty()) return type_for_levels(storage, statistics->levels());
    return type_for_range(storage, calibrated_range(value, storage));
  }

  void plan_weights(Value layer) {
    if (!output_channels(graph_, layer)) return;
    const Value input = graph_.operand(layer, 0);
    const Tensor* stored = graph_.constant(graph_.operand(layer, 1));
    const TensorAffineType* grid = grid_of(input);
    const auto given = options_.weights.find(layer);
    const TypeRequest request = given != options_.weights.end() ? given->second : TypeRequest();
    if (!stored || stored->size() == 0 || !grid || grid->is_dynamic()) {
      if (given == options_.weights.end()) return;
      fail("{}: the layer's input has no fixed scale, so its weights get no type; give sample data (--calibrate)",
           request.origin);
    }

    const LayerInput seen_input{.scale = std::abs(std::ranges::min(grid->scales())),
                                .factors = channel_factors(input),
                                .statistics = options_.correct_bias ? seen(layer) : nullptr};
    RoundedLayer rounded = round_layer(graph_, layer, request, seen_input);
    plan_.weights[layer] = {std::move(rounded.codes), std::move(rounded.type)};
    if (rounded.bias) plan_.biases.emplace(layer, std::move(*rounded.bias));
  }

  const Graph& graph_;
  const Statistics& statistics_;
  const QuantizeOptions& options_;
  std::map<Value, TypeRequest> requests_;
  std::vector<Placement> placements_;
  std::vector<Equalizing> equalizable_;
  FlatEnds flat_ends_;
  RangeAnalysis ranges_;
  UncalibratedTypes uncalibrated_;
  std::vector<std::optional<TensorAffineType>> grids_;  // Those that the graph states, and those chosen so far.
  QuantizationPlan plan_;
};

}  // namespace

QuantizationPlan plan_quantization(const Graph& graph, const Statistics& statistics, const QuantizeOptions& options) {
  return Planner(graph, statistics, options).run();
}

}  // namespace quantiler
