#include <quantiler/backends/sim/narrator.h>
#include <quantiler/ir/state.h>
#include <quantiler/tools/driver/internal/handles.h>
#include <quantiler/tools/driver/tile_program.h>

namespace quantiler::driver {

struct TileProgram::Impl {
  explicit Impl(Program whole) : program(std::move(whole)), layout(program.impl().program) {}

  tiles::Region region_of(const Port& port) const { return layout.regions(port.value).front(); }
  std::vector<tiles::Region> regions_of(const std::vector<Port>& ports) const {
    std::vector<tiles::Region> regions;
    regions.reserve(ports.size());
    for (const Port& port : ports) regions.push_back(region_of(port));
    return regions;
  }

  Program program;
  sim::ExternalLayout layout;
};

TileProgram::TileProgram(const Program& program) : impl_(std::make_shared<const Impl>(program)) {}

const Graph& TileProgram::graph() const { return impl_->program.graph(); }

int64_t TileProgram::bytes(tiles::Memory memory) const {
  return memory == tiles::Memory::scratchpad ? impl_->program.cost().scratchpad_peak_bytes
                                             : impl_->layout.bytes(memory);
}

std::vector<std::byte> TileProgram::constants() const { return impl_->layout.constant_image(); }

std::vector<tiles::Region> TileProgram::inputs() const { return impl_->regions_of(given_inputs(graph())); }

std::vector<tiles::Region> TileProgram::outputs() const { return impl_->regions_of(shown_outputs(graph())); }

std::vector<StateRegions> TileProgram::state() const {
  std::vector<StateRegions> state;
  for (const StatePorts& ports : state_ports(graph())) {
    const Port& input = graph().inputs()[ports.input];
    const Port& output = graph().outputs()[ports.output];
    state.push_back({initial_state(graph(), input), impl_->region_of(input), impl_->region_of(output)});
  }
  return state;
}

void TileProgram::walk(tiles::Visitor& visitor) const {
  sim::narrate(impl_->program.impl().program, impl_->layout, visitor);
}

}  // namespace quantiler::driver
