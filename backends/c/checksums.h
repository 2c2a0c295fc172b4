// What a self-test expects of each layer, by the reference evaluator.
#pragma once

#include <quantiler/backends/c/interface.h>
#include <quantiler/ir/checkpoint.h>

#include <map>

namespace quantiler::c {

/// The tensors that the schedule's kernels make, in the order in which they are first made.
struct CheckedLayers {
  explicit CheckedLayers(const Program& program);

  Values values;
  std::map<uint32_t, size_t> numbers;  ///< By value.
  int64_t steps = 0;                   ///< That make them.
};

struct TestVector {
  Tensors inputs;                   ///< One for each passed input of the interface.
  std::vector<uint32_t> checksums;  ///< Of the layers, and then of the graph's outputs.
};

/// Sample k is run k, and takes its state from the run before. A layer's checksum counts each element as often as the
/// schedule makes it, in any order.
std::vector<TestVector> test_vectors(const Program& program, const Interface& interface, std::vector<Tensors> samples,
                                     const Checkpoint& checkpoint);

uint32_t checksum_of(std::span<const std::byte> bytes);
/// Of the graph and its checked layers, so that a log is never read against another program.
uint32_t fingerprint(const Program& program);

}  // namespace quantiler::c
