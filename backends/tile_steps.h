// The steps of a tile program, with every loop unrolled and every address worked out. docs/extending.md uses them.
#pragma once

#include <quantiler/ir/dtype.h>
#include <quantiler/ir/shape.h>
#include <quantiler/ir/value.h>

#include <optional>
#include <vector>

namespace quantiler::tiles {

/// Each has addresses of its own, in bytes from 0. All but the scratchpad are external memory.
enum class Memory {
  scratchpad,
  constants,  ///< Only read.
  arena,      ///< Tensors that are spilled from the scratchpad.
  host,       ///< Inputs, outputs, and the other tensors that the host reads or writes.
};

/// A box of a tensor, and where its elements lie. `origin`, `extent` and `strides` have one entry for each axis.
struct Region {
  Value value;  ///< In the program's graph.
  DType dtype = DType::unknown;
  Memory memory = Memory::scratchpad;
  int64_t address = 0;  ///< Of the element at `origin`.
  Ints origin;          ///< Where the box starts in the whole tensor.
  Shape extent;
  Ints strides;  ///< In bytes.

  /// Of the elements alone, without the gaps between them.
  int64_t bytes() const { return element_count(extent) * byte_size(dtype); }
};

/// Room in the scratchpad for boxes of one value. A double buffer is two of these.
struct Buffer {
  Value value;
  int64_t address = 0;
  int64_t bytes = 0;
};

/// The start of one loop nest. No transfer is in flight.
struct Stage {
  int64_t index = 0;
  std::vector<Buffer> buffers;  ///< Those that are not in use at the same time may overlap.
};

/// Starts a strided DMA transfer between the scratchpad and external memory. Its bytes may move at any time until it
/// is waited for. The regions have one extent. A draw that has a stage of its own is stored as one flat axis.
struct Transfer {
  int64_t id = 0;  ///< Counts the transfers before this one.
  Region from;
  Region to;
};

/// Copies within the scratchpad. The regions have one extent, and if they overlap then `to` is the lower.
struct Copy {
  Region from;
  Region to;
};

/// A blocking indirect DMA transfer, which computes a box of a `gather` node.
struct Gather {
  int axis = 0;    ///< Of the table, along which the indices pick. A negative index counts from its end.
  Region table;    ///< All of it, in external memory.
  Region indices;  ///< Those that the box needs.
  Region result;
};

/// One part of a sum or other reduction that is taken in parts. The call's operands hold the terms of this part.
struct SumPart {
  Ints origin;  ///< Along the axes in the op's Footprint::summed.
  Shape extent;
  int64_t accumulators = 0;       ///< Their address. They are kept from part to part, in a form that the kernel picks.
  int64_t accumulator_bytes = 0;  ///< The room for each element of the result's box.
  bool is_first = true;           ///< The first part sets the accumulators,
  bool is_last = true;            ///< and only the last writes the result.
};

/// Computes a box of the node `result.value`, whose op and attributes are in the program's graph.
struct Kernel {
  /// What the box needs of each operand. Padding is left out, so a region may be empty.
  /// The result overlaps none of them, except that an elementwise op may write each element over the one that it reads.
  std::vector<Region> operands;
  Region result;
  std::optional<SumPart> part;
};

/// Generates a box of the random node `node`, which the result may show reshaped or transposed.
struct Generate {
  Value node;
  std::vector<Region> operands;  ///< All of each.
  Region result;
  /// The element of the result at position p of its tensor is element sum(p[i] * node_strides[i]) of the node.
  Ints node_strides;
  int64_t tile_length = 0;  ///< The most elements to generate at once, for which the scratch has room.
  int64_t scratch = 0;      ///< Its address.
  int64_t scratch_bytes = 0;
};

/// The host computes a node whole, as `evaluate_node` does. A tuple has one region for each of its elements.
struct HostCall {
  Value node;
  std::vector<Region> operands;
  std::vector<Region> results;
};

/// Is shown the steps of one run, in order. Each but a transfer is complete before the next begins.
class Visitor {
 public:
  virtual ~Visitor() = default;

  virtual void begin_stage(const Stage& /*stage*/) {}
  virtual void start_transfer(const Transfer& transfer) = 0;
  /// Each transfer is waited for once, within its stage.
  virtual void wait(int64_t transfer_id) = 0;
  virtual void copy(const Copy& step) = 0;
  virtual void gather(const Gather& step) = 0;
  virtual void kernel(const Kernel& step) = 0;
  virtual void generate(const Generate& step) = 0;
  virtual void host_call(const HostCall& step) = 0;
};

}  // namespace quantiler::tiles
