#include <quantiler/analysis/cost.h>
#include <quantiler/ir/formats/qtp.h>
#include <quantiler/ir/state.h>
#include <quantiler/tools/driver/internal/contents.h>
#include <quantiler/tools/driver/internal/handles.h>
#include <quantiler/tools/driver/internal/messages.h>

namespace quantiler::driver {

std::vector<TensorSpec> specs_of(const Graph& graph, const std::vector<Port>& ports) {
  std::vector<TensorSpec> specs;
  for (const Port& port : ports) {
    const TensorType& type = graph.type(port.value);
    specs.push_back({port.name, type.dtype(), type.shape(), type.affine()});
  }
  return specs;
}

Program Program::load(const std::filesystem::path& path) {
  quantiler::Program program = about_file(path.string(), [&] { return read_qtp(path); });
  return Program(std::make_shared<const Impl>(Impl{path.string(), std::move(program)}));
}

Program Program::from_bytes(std::span<const std::byte> bytes, std::string name) {
  quantiler::Program program = read_qtp(copy_of(bytes), name);
  return Program(std::make_shared<const Impl>(Impl{std::move(name), std::move(program)}));
}

std::vector<std::byte> Program::to_bytes() const { return qtp_bytes(impl_->program); }

void Program::save(const std::filesystem::path& path) const { write_qtp(impl_->program, path); }

std::vector<TensorSpec> Program::inputs() const { return specs_of(impl_->program.graph, given_inputs(graph())); }

std::vector<TensorSpec> Program::outputs() const { return specs_of(impl_->program.graph, shown_outputs(graph())); }

std::string Program::target() const { return impl_->program.target.name; }

const Graph& Program::graph() const { return impl_->program.graph; }

Cost Program::cost() const {
  const ProgramCost cost = cost_of(impl_->program);
  return {.macs = cost.macs,
          .tiles = cost.tiles,
          .constant_bytes = cost.constant_bytes,
          .scratchpad_bytes = cost.scratchpad_bytes,
          .scratchpad_peak_bytes = cost.scratchpad_peak_bytes,
          .external_arena_bytes = cost.external_arena_bytes,
          .external_traffic_bytes = cost.external_traffic_bytes,
          .compulsory_traffic_bytes = cost.compulsory_traffic_bytes};
}

}  // namespace quantiler::driver
