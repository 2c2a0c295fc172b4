#pragma once

#include <quantiler/ir/tensor.h>
#include <quantiler/tools/driver/program.h>

namespace quantiler::driver {

/// All engines give the same bits.
enum class EngineKind { cpu, sim, reference };

/// Fails on any other name, and lists these.
EngineKind parse_engine(std::string_view name);

struct EngineOptions {
  EngineKind kind = EngineKind::cpu;
  int threads = 0;  ///< For `cpu`: at most this many, or 0 for one on each core.
  std::string isa;  ///< For `cpu`: "portable", "avx2", "avx512-vnni", "neon-dot", or empty for the best.
};

/// A program made ready to run, with weights packed and memory planned. Give each thread its own.
class Runner {
 public:
  explicit Runner(const Program& program, const EngineOptions& options = {});
  Runner(Runner&&) noexcept;
  Runner& operator=(Runner&&) noexcept;
  ~Runner();

  /// One run, on tensors of exactly the types of Program::inputs(). Random nodes draw anew on each call.
  /// A program with state keeps it for the next call.
  Tensors run(std::span<const Tensor> inputs);
  /// Starts a new stream: the state is zero again.
  void reset();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace quantiler::driver
