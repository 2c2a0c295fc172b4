#pragma once

#include <quantiler/ir/state.h>

namespace quantiler::driver {

/// What a graph carries from one run to the next. For a graph without state it changes nothing.
class KeptState {
 public:
  explicit KeptState(const Graph& graph);

  bool empty() const { return ports_.empty(); }
  void reset() { tensors_ = initial_; }

  /// All the graph's inputs, from those that the caller gives.
  Tensors completed(std::span<const Tensor> given) const;
  /// Replaces the state among all the graph's inputs.
  void put_into(Tensors& inputs) const;
  /// Copies the state from all the graph's outputs, and gives the others.
  Tensors keep(Tensors outputs);

 private:
  std::vector<StatePorts> ports_;
  size_t given_count_ = 0;
  Tensors initial_;
  Tensors tensors_;
};

}  // namespace quantiler::driver
