#include <quantiler/backends/cpu/batch.h>
#include <quantiler/backends/reference_engine.h>
#include <quantiler/backends/sim/simulator.h>
#include <quantiler/ir/files.h>
#include <quantiler/ir/formats/npz.h>
#include <quantiler/ir/formats/onnx/widen_halves.h>
#include <quantiler/ir/size_limits.h>
#include <quantiler/tools/driver/internal/edit_records.h>
#include <quantiler/tools/driver/internal/engines.h>
#include <quantiler/tools/driver/internal/messages.h>
#include <quantiler/tools/driver/internal/outputs.h>
#include <quantiler/tools/driver/internal/pulse.h>
#include <quantiler/tools/driver/internal/sample_shapes.h>
#include <quantiler/tools/driver/internal/samples.h>
#include <quantiler/tools/driver/internal/seeding.h>
#include <quantiler/tools/driver/internal/sensor_input.h>
#include <quantiler/tools/driver/run.h>

namespace quantiler::driver {
namespace {

/// Where the outputs of the runs go: to a file if it has one, and else to memory.
class Destination {
 public:
  Destination() = default;
  explicit Destination(std::filesystem::path file) : file_(std::move(file)) {}

  bool is_at(const std::filesystem::path& path) const {
    return file_ && absolute(*file_).lexically_normal() == absolute(path).lexically_normal();
  }

  /// A mistyped number of runs would otherwise fill the disk or the memory before it failed.
  void expect_room(const Tensors& one_run, int64_t runs) const {
    double bytes = 0;
    for (const Tensor& tensor : one_run)
      bytes += static_cast<double>(tensor.bytes().size()) * static_cast<double>(runs);
    if (!file_) {
      if (bytes <= static_cast<double>(limits::tensor_bytes)) return;
      fail("{} runs give {:.0f} bytes, past the limit of {} in memory; running to a file would work", runs, bytes,
           limits::tensor_bytes);
    }
    std::error_code unknown;
    const auto room = std::filesystem::space(absolute(*file_).parent_path(), unknown);
    if (unknown || room.capacity == 0 || bytes <= static_cast<double>(room.available)) return;
    fail("{}: {} runs give {:.0f} bytes, and the disk has room for {}", file_->string(), runs, bytes, room.available);
  }

  void start(const Graph& graph) {
    std::vector<std::string> names;
    for (const Port& port : shown_outputs(graph)) names.push_back(port.name);
    if (file_) writer_.emplace(std::move(names));
  }

  void append(const Tensors& outputs) {
    if (writer_) return writer_->append(outputs);
    runs_.push_back(copies_of(outputs));
  }

  /// Gives nothing if it writes the file.
  NamedTensors finish(const Graph& graph) {
    if (!writer_) return concatenated(graph, runs_);
    std::move(*writer_).save(file_.value());
    return {};
  }

 private:
  std::optional<std::filesystem::path> file_;
  std::optional<NpzWriter> writer_;
  std::vector<Tensors> runs_;
};

/// The runs that the options ask for, from their samples to their destination.
class Runs {
 public:
  Runs(const Graph& graph, std::string name, Destination destination, const RunOptions& options, Pulse& pulse)
      : graph_(graph),
        name_(std::move(name)),
        destination_(std::move(destination)),
        options_(options),
        pulse_(pulse),
        samples_(graph, checked_input(), Remainder::refuse, options.progress) {}

  int64_t expected_size() const { return options_.runs.value_or(samples_.expected_size()); }
  bool has_state() const { return samples_.has_state(); }

  /// These leave the engine's part of the report open.
  RunResult run_on(Engine& engine) {
    return run_batches(1, [&](std::span<const Tensors> samples, uint64_t run) {
      return std::vector<Tensors>{samples_.keep_state(engine.run(samples[0], run))};
    });
  }
  RunResult run_on(CpuBatch& batch) {
    return run_batches(batch.batch_size(),
                       [&](std::span<const Tensors> samples, uint64_t first) { return batch.run(samples, first); });
  }

 private:
  const std::optional<Data>& checked_input() const {
    if (options_.runs && !given_inputs(graph_).empty()) {
      fail("{}: a number of runs (--runs) is for graphs without inputs; this one runs once for each sample", name_);
    }
    if (options_.runs.value_or(1) < 1) fail("the number of runs must be at least 1, not {}", *options_.runs);
    return options_.input;
  }

  bool has_next() { return options_.runs ? samples_.taken() < *options_.runs : samples_.has_next(); }

  template <typename Compute>
  RunResult run_batches(int64_t batch_size, const Compute& compute) {
    destination_.start(graph_);
    while (has_next()) {
      const int64_t first = samples_.taken();
      pulse_.report({"running", first, expected_size()});
      std::vector<Tensors> batch;
      while (std::ssize(batch) < batch_size && has_next()) batch.push_back(samples_.next());
      const std::vector<Tensors> results = about_file(name_, [&] { return compute(batch, first); });
      if (first == 0 && samples_.is_size_known()) destination_.expect_room(results[0], expected_size());
      for (const Tensors& result : results) destination_.append(result);
    }
    return {destination_.finish(graph_), {.runs = samples_.taken()}};
  }

  const Graph& graph_;
  std::string name_;
  Destination destination_;
  const RunOptions& options_;
  Pulse& pulse_;
  Samples samples_;
};

void expect_no_trace(const RunOptions& options) {
  if (options.trace.empty()) return;
  fail("only the simulator writes a trace; a program and the engine 'sim' (--engine sim) would work");
}

RunResult simulate(Simulator& simulator, const Program::Impl& source, Destination destination,
                   const RunOptions& options, Pulse& pulse) {
  Trace trace;
  std::optional<AtomicFile> trace_file;
  if (!options.trace.empty()) {
    if (destination.is_at(options.trace)) fail("{}: is given as both the output and the trace", options.trace.string());
    trace_file.emplace(options.trace);
    simulator.record_into(trace);
  }
  RunResult result = Runs(source.program.graph, source.name, std::move(destination), options, pulse).run_on(simulator);
  if (trace_file) {
    trace_file->write(chrome_trace(source.program, trace));
    trace_file->commit();
  }
  const SimulatorCounters& counted = simulator.counters();
  result.report.engine = "sim";
  result.report.simulated = {.external_traffic_bytes = counted.external_traffic_bytes,
                             .scratchpad_peak_bytes = counted.scratchpad_peak_bytes,
                             .tiles = counted.tiles,
                             .cycles = counted.cycles,
                             .dma_cycles = counted.dma_cycles,
                             .compute_cycles = counted.compute_cycles};
  return result;
}

RunResult run_on_cpu(const Program::Impl& source, Destination destination, const RunOptions& options,
                     const CpuOptions& cpu) {
  const Graph& graph = source.program.graph;
  Pulse pulse(options.progress);
  Runs runs(graph, source.name, std::move(destination), options, pulse);
  CpuBatch batch(graph, cpu);
  RunResult result = !runs.has_state() && batch.pays_for(runs.expected_size())
                         ? runs.run_on(batch)
                         : runs.run_on(*make_cpu_engine(graph, cpu));
  result.report.engine = "cpu";
  result.report.isa = isa_name(cpu.isa.value());
  return result;
}

RunResult run_on_reference(Engine& engine, Runs runs) {
  RunResult result = runs.run_on(engine);
  result.report.engine = "reference";
  return result;
}

RunResult run_program(const Program& program, Destination destination, const RunOptions& options,
                      const EngineOptions& engine) {
  const Program::Impl& source = program.impl();
  if (engine.kind != EngineKind::sim) expect_no_trace(options);
  if (engine.kind == EngineKind::cpu) return run_on_cpu(source, std::move(destination), options, cpu_options(engine));
  Pulse pulse(options.progress);
  const std::unique_ptr<Engine> made = make_engine(program, engine, pulse.checkpoint());
  if (auto* simulator = dynamic_cast<Simulator*>(made.get())) {
    return simulate(*simulator, source, std::move(destination), options, pulse);
  }
  return run_on_reference(*made, Runs(source.program.graph, source.name, std::move(destination), options, pulse));
}

RunResult run_model(const Model& model, Destination destination, const RunOptions& options, const InputShapes& shapes,
                    const RandomOptions& random) {
  expect_no_trace(options);
  const Model::Impl& source = model.impl();
  const bool fits_data = options.input && !has_any(recorded_edits(source.graph));
  const InputShapes bound = fits_data ? shapes_from_data(source.graph, *options.input, shapes) : shapes;
  const Graph graph =
      with_sensor_input(widen_onnx_halves(seeded(runnable_graph(model, bound), random)), Preprocessing::written_out);
  Pulse pulse(options.progress);
  ReferenceEngine engine(graph, pulse.checkpoint());
  return run_on_reference(engine, Runs(graph, source.name, std::move(destination), options, pulse));
}

}  // namespace

RunResult run(const Program& program, const RunOptions& options, const EngineOptions& engine) {
  return passing_errors_on([&] { return run_program(program, Destination(), options, engine); });
}

RunResult run(const Model& model, const RunOptions& options, const InputShapes& shapes, const RandomOptions& random) {
  return passing_errors_on([&] { return run_model(model, Destination(), options, shapes, random); });
}

RunReport run(const Program& program, const std::filesystem::path& output, const RunOptions& options,
              const EngineOptions& engine) {
  return passing_errors_on([&] { return run_program(program, Destination(output), options, engine).report; });
}

RunReport run(const Model& model, const std::filesystem::path& output, const RunOptions& options,
              const InputShapes& shapes, const RandomOptions& random) {
  return passing_errors_on([&] { return run_model(model, Destination(output), options, shapes, random).report; });
}

}  // namespace quantiler::driver
