// A machine that runs a tile program. It is written against the installed headers alone, to show that they suffice.
#pragma once

#include <quantiler/tools/driver/tile_program.h>

#include <map>

namespace quantiler::test {

/// Plain byte arrays, with every access checked against their ends and against the region.
class Memories {
 public:
  void allocate(tiles::Memory memory, std::vector<std::byte> bytes) { arrays_[memory] = std::move(bytes); }

  std::span<std::byte> at(tiles::Memory memory, int64_t address, int64_t size);
  /// `position` is in the whole tensor.
  std::span<std::byte> element(const tiles::Region& region, const Ints& position);
  int64_t integer(const tiles::Region& region, const Ints& position);

  /// The region's box, as a dense tensor.
  Tensor read(const tiles::Region& region);
  void write(const tiles::Region& region, const Tensor& box);

 private:
  std::map<tiles::Memory, std::vector<std::byte>> arrays_;
};

/// Every position of the region's box, in row-major order.
std::vector<Ints> positions_of(const tiles::Region& region);

/// A convolution kernel as a vendor would write it, with padding and with accumulators in the scratchpad.
void convolve(const Graph& graph, const tiles::Kernel& call, Memories& memories);

/// What the runs have done, so that a test can tell which means it has tried.
struct Tally {
  int64_t traffic_bytes = 0;
  int64_t tiles = 0;
  int64_t kernels_beside_transfers = 0;
  int64_t copies = 0;
  int64_t gathers = 0;
  int64_t sum_parts = 0;
  int64_t generated = 0;
  int64_t spills = 0;
};

/// The two extremes of when a transfer may move its bytes.
enum class DmaTiming { at_start, at_wait };

class Machine : tiles::Visitor {
 public:
  Machine(driver::TileProgram program, int64_t scratchpad_bytes, DmaTiming timing);

  Tensors run(const Tensors& inputs);
  const Tally& tally() const { return tally_; }

 private:
  void begin_stage(const tiles::Stage& stage) override;
  void start_transfer(const tiles::Transfer& transfer) override;
  void wait(int64_t transfer_id) override;
  void copy(const tiles::Copy& step) override;
  void gather(const tiles::Gather& step) override;
  void kernel(const tiles::Kernel& step) override;
  void generate(const tiles::Generate& step) override;
  void host_call(const tiles::HostCall& step) override;

  void expect_in_a_buffer(const tiles::Region& region) const;
  void evaluate_tile(const tiles::Kernel& step);
  void scribble(int64_t address, int64_t size);

  driver::TileProgram program_;
  DmaTiming timing_;
  Memories memories_;
  std::vector<tiles::Buffer> buffers_;
  std::map<int64_t, tiles::Transfer> in_flight_;
  std::map<Value, Tensors> seen_operands_;  // By node: whole tensors, right only where its tiles have shown them.
  uint64_t runs_ = 0;
  Tally tally_;
};

}  // namespace quantiler::test
