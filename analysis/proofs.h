// How far each integer primitive can be from its meaning in real numbers, over all its inputs.
#pragma once

#include <quantiler/ir/checkpoint.h>
#include <quantiler/ir/graph.h>

namespace quantiler {

/// From the best to the worst.
enum class ProofStatus { exact, bounded, unproved };
std::string_view to_string(ProofStatus status);

/// For one source node: the worst of the primitives that it became.
struct Proof {
  std::string node;
  std::string op;
  ProofStatus status = ProofStatus::exact;
  int64_t max_steps = 0;  ///< In codes of a primitive's result. A step of an i32 is 2^16 codes.
};

/// A table's meaning is the float ops of `source`, the graph that was lowered to `integer`. That of any other primitive
/// follows from its affine types alone, so a wrong multiplier shows. A sum that might overflow is unproved.
std::vector<Proof> prove(const Graph& source, const Graph& integer, const Checkpoint& checkpoint = {});

}  // namespace quantiler
