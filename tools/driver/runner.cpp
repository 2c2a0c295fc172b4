#include <quantiler/ir/evaluate_internal.h>
#include <quantiler/tools/driver/internal/engines.h>
#include <quantiler/tools/driver/internal/handles.h>
#include <quantiler/tools/driver/internal/kept_state.h>
#include <quantiler/tools/driver/internal/outputs.h>

namespace quantiler::driver {

struct Runner::Impl {
  Program program;
  std::unique_ptr<Engine> engine;
  KeptState state;
  uint64_t runs = 0;
};

Runner::Runner(const Program& program, const EngineOptions& options)
    : impl_(std::make_unique<Impl>(Impl{program, make_engine(program, options), KeptState(program.graph())})) {}

Runner::Runner(Runner&&) noexcept = default;
Runner& Runner::operator=(Runner&&) noexcept = default;
Runner::~Runner() = default;

Tensors Runner::run(std::span<const Tensor> inputs) {
  const Tensors all = impl_->state.completed(inputs);
  check_inputs(impl_->program.graph(), all);
  return copies_of(impl_->state.keep(impl_->engine->run(all, impl_->runs++)));
}

void Runner::reset() { impl_->state.reset(); }

}  // namespace quantiler::driver
