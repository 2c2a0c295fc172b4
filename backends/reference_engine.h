#pragma once

#include <quantiler/backends/engine.h>
#include <quantiler/ir/checkpoint.h>
#include <quantiler/ir/evaluate.h>

namespace quantiler {

/// Runs any graph with static shapes by the definitions of its ops. The graph must outlive it.
class ReferenceEngine : public Engine {
 public:
  explicit ReferenceEngine(const Graph& graph, Checkpoint checkpoint = {})
      : graph_(graph), checkpoint_(std::move(checkpoint)) {}

  Tensors run(std::span<const Tensor> inputs, uint64_t run_index) override {
    return evaluate(graph_, inputs, {.run = run_index},
                    [&](Value /*value*/, const Tensor& /*tensor*/) { reach(checkpoint_); });
  }

 private:
  const Graph& graph_;
  Checkpoint checkpoint_;
};

}  // namespace quantiler
