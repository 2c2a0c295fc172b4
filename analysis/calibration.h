#pragma once

#include <quantiler/analysis/patches.h>
#include <quantiler/analysis/statistics.h>
#include <quantiler/ir/checkpoint.h>
#include <quantiler/ir/evaluate.h>

namespace quantiler {

/// Runs a graph on one sample, and shows the observer each tensor.
using Executor = std::function<void(const Graph&, std::span<const Tensor> inputs, Draw, const Observer&)>;

/// The executor that calls `evaluate`.
Executor reference_executor();

/// Every range method but minmax needs them, and they take time.
enum class Histograms { none, kept };

/// Gathers statistics from samples as they come. The graph must outlive it, and must be the one that is then quantized.
/// Sample k is run `first_run` + k of the graph's random nodes.
class Calibrator {
 public:
  explicit Calibrator(const Graph& graph, Histograms histograms = Histograms::none, uint64_t first_run = 0,
                      Checkpoint checkpoint = {});

  /// Takes one tensor for each input. Fails, naming the tensor, on NaN or infinity in the data or in an activation.
  void add(std::span<const Tensor> inputs);
  /// The same for each sample, on all cores. An error is that of the first bad sample, after `where(its index)`.
  void add_all(std::span<const Tensors> samples, const std::function<std::string(size_t)>& where);
  /// How many samples `add_all` runs at once.
  static size_t threads();

  Statistics statistics() const;

 private:
  struct PatchUser {
    Value layer;
    PatchReader reader;
  };

  void add_to(Statistics& statistics, std::span<const Tensor> inputs, uint64_t run) const;

  const Graph& graph_;
  floats::FastGraph fast_;
  std::vector<std::vector<PatchUser>> patch_users_;  // By the layer's input.
  Statistics blank_;
  std::vector<Statistics> parts_;  // One for each thread.
  uint64_t runs_;
  Checkpoint checkpoint_;
};

}  // namespace quantiler
