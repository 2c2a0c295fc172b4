#pragma once

#include <quantiler/backends/engine.h>
#include <quantiler/backends/sim/trace.h>
#include <quantiler/ir/checkpoint.h>

#include <memory>

namespace quantiler {

/// Counted while a schedule executes.
struct SimulatorCounters {
  int64_t external_traffic_bytes = 0;
  int64_t scratchpad_peak_bytes = 0;  ///< The end of the highest byte that was written.
  int64_t tiles = 0;
  int64_t cycles = 0;          ///< An estimate from the target's rates, in which DMA and kernels overlap.
  int64_t dma_cycles = 0;      ///< Of those, the ones in which a transfer runs,
  int64_t compute_cycles = 0;  ///< and the ones in which a kernel does.
};

/// Executes a schedule step by step in a scratchpad of the target's size. A run fails if a step reaches outside a
/// memory, reads a byte that does not hold the element that it expects, or disturbs a transfer in flight.
class Simulator : public Engine {
 public:
  /// Those of the last run.
  virtual const SimulatorCounters& counters() const = 0;
  /// From now on, each run replaces `trace`, which must outlive them.
  virtual void record_into(Trace& trace) = 0;
};

/// Fails unless the program passes `verify`.
std::unique_ptr<Simulator> make_simulator(Program program, Checkpoint checkpoint = {});

}  // namespace quantiler
