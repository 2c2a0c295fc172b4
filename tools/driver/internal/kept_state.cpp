#include <quantiler/ir/error.h>
#include <quantiler/tools/driver/internal/kept_state.h>

namespace quantiler::driver {

KeptState::KeptState(const Graph& graph)
    : ports_(checked_state_ports(graph)), given_count_(graph.inputs().size() - ports_.size()) {
  for (const StatePorts& state : ports_) initial_.push_back(initial_state(graph, graph.inputs()[state.input]));
  reset();
}

Tensors KeptState::completed(std::span<const Tensor> given) const {
  if (!empty() && given.size() != given_count_) {
    fail("got {} inputs, but takes {} besides its state", given.size(), given_count_);
  }
  Tensors inputs(given.begin(), given.end());
  for (size_t i = 0; i < ports_.size(); ++i) {
    inputs.insert(inputs.begin() + static_cast<ptrdiff_t>(ports_[i].input), tensors_[i]);
  }
  return inputs;
}

void KeptState::put_into(Tensors& inputs) const {
  for (size_t i = 0; i < ports_.size(); ++i) inputs[ports_[i].input] = tensors_[i];
}

Tensors KeptState::keep(Tensors outputs) {
  if (empty()) return outputs;
  std::vector<bool> is_kept(outputs.size());
  for (size_t i = 0; i < ports_.size(); ++i) {
    // An engine reuses its memory on the next run.
    const Tensor& next = outputs[ports_[i].output];
    tensors_[i] = Tensor::from_bytes(next.dtype(), next.shape(), next.bytes());
    is_kept[ports_[i].output] = true;
  }
  Tensors shown;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!is_kept[i]) shown.push_back(std::move(outputs[i]));
  }
  return shown;
}

}  // namespace quantiler::driver
