// Compiles a model for an NPU of our own, and prints the program in that NPU's made-up assembly language.
// Usage: emit_code MODEL CALIBRATION TARGET.json
#include <quantiler/ir/attributes.h>
#include <quantiler/tools/driver/compile.h>
#include <quantiler/tools/driver/tile_program.h>

#include <array>
#include <cstdio>

namespace {

using namespace quantiler;

/// "sram+256[1,2,8,8]/[128,64,8,1]": the address, the extent and the strides.
std::string operand(const tiles::Region& region) {
  constexpr std::array bases{"sram", "rom", "arena", "host"};
  return fmt::format("{}+{}{}/{}", bases.at(static_cast<size_t>(region.memory)), region.address,
                     to_string(region.extent), to_string(region.strides));
}

/// The rows and columns of padding before the input region of a tile, for an op with a window.
Ints leading_padding(const Op& op, const tiles::Kernel& call) {
  const auto strides = std::get<Ints>(get_attribute(op, "strides"));
  const auto pads = std::get<Ints>(get_attribute(op, "pads"));
  Ints padding;
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t stride = strides.empty() ? 1 : strides[axis];
    const int64_t first_read = call.result.origin[1 + axis] * stride - (pads.empty() ? 0 : pads[axis]);
    padding.push_back(call.operands[0].origin[1 + axis] - first_read);
  }
  return padding;
}

class Emitter : public tiles::Visitor {
 public:
  explicit Emitter(const Graph& graph) : graph_(graph) {}

  void begin_stage(const tiles::Stage& stage) override { fmt::print("stage{}:\n", stage.index); }
  void start_transfer(const tiles::Transfer& transfer) override {
    fmt::print("  dma #{} {}, {}\n", transfer.id, operand(transfer.to), operand(transfer.from));
  }
  void wait(int64_t transfer_id) override { fmt::print("  wait #{}\n", transfer_id); }
  void copy(const tiles::Copy& step) override { fmt::print("  move {}, {}\n", operand(step.to), operand(step.from)); }

  void kernel(const tiles::Kernel& step) override {
    const Op& op = graph_.op(step.result.value);
    fmt::print("  {} {}", op.name(), operand(step.result));
    for (const tiles::Region& region : step.operands) fmt::print(", {}", operand(region));
    if (op.name() == "qconv" || op.name() == "max_pool") fmt::print(" pad={}", to_string(leading_padding(op, step)));
    if (const auto& part = step.part) {
      fmt::print(" acc=sram+{} first={} last={}", part->accumulators, part->is_first, part->is_last);
    }
    // The kernel's other parameters are attributes of the op and of its types, the same for each of its tiles.
    fmt::print(" params=node{}\n", step.result.value.index);
  }

  void host_call(const tiles::HostCall& step) override {
    fmt::print("  call_host {} {}", graph_.op(step.node).name(), operand(step.results.at(0)));
    for (const tiles::Region& region : step.operands) fmt::print(", {}", operand(region));
    fmt::print("\n");
  }
  void gather(const tiles::Gather& /*step*/) override { fail("this NPU has no indirect DMA"); }
  void generate(const tiles::Generate& /*step*/) override { fail("this NPU has no random generator"); }

 private:
  const Graph& graph_;
};

void emit(const char* model, const char* calibration, const char* target) {
  const driver::CompileOptions options{.calibration = driver::Data::open(calibration), .target = target};
  const driver::TileProgram program(driver::compile(driver::Model::load(model), options).program);
  fmt::print(".sram {}\n.rom {}\n", program.bytes(tiles::Memory::scratchpad), program.constants().size());
  fmt::print(".arena {}\n.host {}\n", program.bytes(tiles::Memory::arena), program.bytes(tiles::Memory::host));
  for (const tiles::Region& input : program.inputs()) fmt::print(".input {}\n", operand(input));
  for (const tiles::Region& output : program.outputs()) fmt::print(".output {}\n", operand(output));
  Emitter emitter(program.graph());
  program.walk(emitter);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) fail("usage: emit_code MODEL CALIBRATION TARGET.json");
  emit(argv[1], argv[2], argv[3]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
