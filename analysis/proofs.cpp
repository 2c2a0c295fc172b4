#include <quantiler/analysis/proofs.h>
#include <quantiler/analysis/step_bounds.h>
#include <quantiler/analysis/table_meanings.h>
#include <quantiler/ir/hasher.h>
#include <quantiler/ir/ops/accumulate.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/structure.h>
#include <quantiler/ir/structural/hash.h>

#include <unordered_map>

namespace quantiler {
namespace {

class Prover {
 public:
  Prover(const Graph& source, const Graph& integer) : graph_(integer), meanings_(source), ranges_(integer) {}

  StepBound steps(Value value) {
    const Op& op = graph_.op(value);
    if (op.as<Table>() != nullptr) return table_steps(value);
    if (op.as<Rescale>() != nullptr) return rescale_steps(graph_, value, ranges_);
    if (op.as<QAdd>() != nullptr || op.as<QMul>() != nullptr) return remembered_binary_steps(value);
    if (op.as<QConv>() != nullptr) return sum_steps(graph_, value, QConv::summing_operands, ranges_);
    if (op.as<QMatMul>() != nullptr) return sum_steps(graph_, value, QMatMul::summing_operands, ranges_);
    if (op.as<SumPool>() != nullptr) return sum_steps(graph_, value, SumPool::summing_operands, ranges_);
    // Copying, picking and clamping keep the affine type, and lose nothing. Fixed-point steps have no type to go by.
    const bool keeps_meaning = !graph_[value].type.is_tuple() && !graph_[value].operands.empty() &&
                               op.role() == Role::elementwise && graph_.type(value).affine();
    return op.only_copies() || keeps_meaning ? StepBound(0) : std::nullopt;
  }

 private:
  StepBound table_steps(Value value) const {
    const Tensor* table = graph_.operands(value).constant(1);
    const std::optional<TensorAffineType>& to = graph_.type(value).affine();
    if (table == nullptr || table->size() != 256 || !to || !to->is_per_tensor()) return std::nullopt;
    const std::vector<double> reals = dequantize(*table, *to).reals();
    StepBound least;
    for (const std::vector<double>& meant : meanings_.at(graph_[value].location)) {
      double error = 0;
      for (size_t code = 0; code < reals.size(); ++code) error = std::max(error, std::abs(reals[code] - meant[code]));
      const int64_t steps = std::llround(std::min(error / std::abs(to->scale()), 0x1p32));
      least = std::min(least.value_or(steps), steps);
    }
    return least;
  }

  // A deep network repeats its sums, and each costs 65,536 evaluations.
  StepBound remembered_binary_steps(Value value) {
    Hasher key;
    key.add(structural_hash(graph_.op(value)));
    for (const Value operand : graph_[value].operands) {
      const std::optional<TensorAffineType>& type = graph_.type(operand).affine();
      if (!type) return std::nullopt;
      key.add(structural_hash(*type));
    }
    const auto [entry, is_new] = known_.try_emplace(key.finish());
    if (is_new) entry->second = binary_steps(graph_, value);
    return entry->second;
  }

  const Graph& graph_;
  TableMeanings meanings_;
  RangeAnalysis ranges_;
  std::unordered_map<Digest, StepBound, DigestHash> known_;
};

bool computes_on_integers(const Graph& graph, Value value) {
  const Op& op = graph.op(value);
  if (op.role() == Role::leaf || is_alias(op) || op.as<Get>() != nullptr) return false;
  const auto holds_floats = [&](Value other) {
    return std::ranges::any_of(graph[other].type.elements(),
                               [](const TensorType& type) { return is_float(type.dtype()); });
  };
  return !holds_floats(value) && std::ranges::none_of(graph[value].operands, holds_floats);
}

}  // namespace

std::string_view to_string(ProofStatus status) {
  if (status == ProofStatus::unproved) return "unproved";
  return status == ProofStatus::exact ? "exact" : "bounded";
}

std::vector<Proof> prove(const Graph& source, const Graph& integer, const Checkpoint& checkpoint) {
  Prover prover(source, integer);
  std::vector<Proof> proofs;
  std::unordered_map<const Location::Place*, size_t> by_place;
  for (const Value value : integer.values()) {
    if (!computes_on_integers(integer, value)) continue;
    reach(checkpoint);
    const Node& node = integer[value];
    const Location::Place& place = node.location.place();
    const size_t index =
        node.location.is_known() ? by_place.try_emplace(&place, proofs.size()).first->second : proofs.size();
    if (index == proofs.size()) proofs.push_back({place.node, place.op});
    Proof& proof = proofs[index];
    // The last primitive is the one that carries the source's name.
    if (place.node.empty() && !node.label.name.empty()) proof.node = node.label.name;
    if (place.op.empty()) proof.op = node.op->name();

    const StepBound steps = prover.steps(value);
    proof.max_steps = std::max(proof.max_steps, steps.value_or(0));
    proof.status = std::max(proof.status, !steps       ? ProofStatus::unproved
                                          : *steps > 0 ? ProofStatus::bounded
                                                       : ProofStatus::exact);
  }
  return proofs;
}

}  // namespace quantiler
