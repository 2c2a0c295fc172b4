#include <quantiler/backends/cpu/executable.h>
#include <quantiler/ir/evaluate_internal.h>
#include <quantiler/ir/ops/structure.h>

namespace quantiler::cpu {
namespace {

/// Steps write only to the arena.
std::byte* address_of(const Tensor& tensor) { return const_cast<std::byte*>(tensor.bytes().data()); }

}  // namespace

Executable::Executable(Graph graph, const Machine& machine)
    : graph_(std::move(graph)),
      layout_(lay_out_memory(graph_)),
      arena_(std::make_shared<AlignedVector<std::byte>>(layout_.arena_bytes)),
      addresses_(place_buffers()),
      steps_(bind_steps(machine)),
      workers_(steps_) {}

std::vector<std::byte*> Executable::place_buffers() {
  std::vector<std::byte*> addresses;
  for (const MemoryLayout::Buffer& buffer : layout_.buffers) {
    if (buffer.offset) {
      addresses.push_back(arena_->data() + *buffer.offset);
    } else if (const Tensor* constant = graph_.constant(buffer.owner)) {
      addresses.push_back(address_of(*constant));
    } else if (graph_.op_as<RunIndex>(buffer.owner) != nullptr) {
      addresses.push_back(reinterpret_cast<std::byte*>(&run_index_));
    } else {
      addresses.push_back(nullptr);
    }
  }
  return addresses;
}

void Executable::add_addresses(Value value, std::vector<Address>& addresses) const {
  for (const size_t buffer : layout_.buffers_of[value.index]) addresses.emplace_back(addresses_[buffer]);
}

std::vector<Step> Executable::bind_steps(const Machine& machine) const {
  std::vector<Step> steps;
  for (const Value value : layout_.computed) {
    Site site{.machine = machine, .graph = graph_, .value = value};
    for (const Value operand : graph_[value].operands) add_addresses(operand, site.inputs);
    add_addresses(value, site.results);
    steps.push_back(in_context([&] { return describe(graph_, value); }, [&] { return bind_step(site, run_index_); }));
  }
  return steps;
}

/// Only what lies in the arena is lent. A leaf is copied, since its memory is not the engine's to keep alive.
Tensor Executable::view_of(size_t buffer, const TensorType& type) const {
  const std::span bytes(addresses_[buffer], type.bytes());
  return Tensor::from_bytes(type.dtype(), type.shape(), bytes, layout_.buffers[buffer].offset ? arena_ : nullptr);
}

Tensors Executable::run(std::span<const Tensor> inputs, uint64_t run_index) {
  check_inputs(graph_, inputs);
  Tensors copies;
  for (size_t i = 0; i < inputs.size(); ++i) {
    std::byte* address = address_of(inputs[i]);
    // An output of the last run that comes back as an input would be overwritten while it is read.
    if (!std::less<>()(address, arena_->data()) && std::less<>()(address, arena_->data() + arena_->size())) {
      copies.push_back(Tensor::from_bytes(inputs[i].dtype(), inputs[i].shape(), inputs[i].bytes()));
      address = address_of(copies.back());
    }
    addresses_[layout_.buffers_of[graph_.inputs()[i].value.index][0]] = address;
  }
  run_index_ = run_index;
  workers_.run();

  Tensors outputs;
  outputs.reserve(graph_.outputs().size());
  for (const Port& port : graph_.outputs()) {
    outputs.push_back(view_of(layout_.buffers_of[port.value.index][0], graph_.type(port.value)));
  }
  return outputs;
}

}  // namespace quantiler::cpu
