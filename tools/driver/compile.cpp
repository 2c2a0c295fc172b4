#include <quantiler/analysis/proofs.h>
#include <quantiler/backends/c/board_use.h>
#include <quantiler/backends/kernels/tile_kernel.h>
#include <quantiler/ir/formats/target_json.h>
#include <quantiler/ir/formats/tflite/kept_file.h>
#include <quantiler/ir/verify.h>
#include <quantiler/rewrite/channels_last.h>
#include <quantiler/rewrite/integer/to_integer.h>
#include <quantiler/rewrite/merge.h>
#include <quantiler/rewrite/order_branches.h>
#include <quantiler/rewrite/passes.h>
#include <quantiler/rewrite/prepare/prepare.h>
#include <quantiler/rewrite/random/expand_draws.h>
#include <quantiler/rewrite/tiling/smallest_budget.h>
#include <quantiler/rewrite/tiling/split_layers.h>
#include <quantiler/rewrite/tiling/tile.h>
#include <quantiler/tools/driver/compile.h>
#include <quantiler/tools/driver/internal/board_fit.h>
#include <quantiler/tools/driver/internal/handles.h>
#include <quantiler/tools/driver/internal/messages.h>
#include <quantiler/tools/driver/internal/quantizing.h>
#include <quantiler/tools/driver/internal/seeding.h>
#include <quantiler/tools/driver/internal/sensor_input.h>
#include <quantiler/tools/driver/internal/tflite_arithmetic.h>
#include <quantiler/tools/report/histograms.h>

namespace quantiler::driver {
namespace {

/// A debug build verifies the graph after each pass.
Graph checked(Graph graph) {
#ifndef NDEBUG
  verify(graph);
#endif
  return graph;
}

Target chosen_target(const CompileOptions& options) {
  if (options.smallest_scratchpad && options.scratchpad_bytes) {
    fail("both scratchpad_bytes and smallest_scratchpad are set; choose one");
  }
  const Target target = load_target(options.target);
  return options.scratchpad_bytes ? target.with_scratchpad(*options.scratchpad_bytes) : target;
}

bool has_kernel(const Graph& graph, Value value) { return static_cast<bool>(portable_kernel(graph, value)); }

bool is_for_board(const CompileOptions& options) { return options.ram_bytes || options.flash_bytes; }

quantiler::Program tiled_program(Graph graph, const Target& target, const CompileOptions& options) {
  Graph ordered = checked(order_branches(split_oversized_layers(std::move(graph), target)));
  const Spills spills =
      options.smallest_scratchpad || is_for_board(options) ? Spills::as_last_resort : Spills::to_save_traffic;
  return tile(std::move(ordered), target, has_kernel, options.draw_tile, spills);
}

quantiler::Program scheduled(Graph graph, const Target& target, const CompileOptions& options) {
  if (!options.smallest_scratchpad && !is_for_board(options)) return tiled_program(std::move(graph), target, options);
  const TileFor tile_for = [&](const Target& tried) {
    report_progress(options.progress, {"tiling"});
    return tiled_program(graph, tried, options);
  };
  const BoardBudget budget{options.ram_bytes, options.flash_bytes};
  if (!options.smallest_scratchpad && !options.scratchpad_bytes) return tile_for_board(target, budget, tile_for);
  quantiler::Program program =
      options.smallest_scratchpad ? tile_in_smallest_budget(target, tile_for) : tile_for(target);
  if (is_for_board(options)) expect_fit(program, budget);
  return program;
}

/// The graph that is calibrated and quantized.
Graph prepared_graph(const Model& model, const CompileOptions& options) {
  Graph drawing = seeded(runnable_graph(model, options.shapes), options.random);
  Graph clean = clean_up_pass().run(std::move(drawing), {.trace = options.trace});
  clean = with_sensor_input(std::move(clean), Preprocessing::folded);
  if (options.accuracy.arithmetic == Arithmetic::tflite) clean = unroll_without_formats(std::move(clean));
  return checked(prepare_for_quantization(expand_draws(std::move(clean)), options.trace));
}

}  // namespace

Compiled compile(const Model& model, const CompileOptions& options) {
  const Model::Impl& source = model.impl();
  const auto stage = [&](std::string_view name, const auto& work) {
    report_progress(options.progress, {name});
    return about_file(source.name, work);
  };
  const Target target = chosen_target(options);
  CompileReport report{.target = target.name};

  Graph graph = stage("simplifying", [&] { return prepared_graph(model, options); });
  QuantizeOptions choices = quantize_options(model, graph, options);
  const GatheredStatistics calibration = calibration_for_compile(graph, options);
  report.calibration_samples = calibration.samples;
  if (options.accuracy.target_sqnr_db) {
    report.precision =
        stage("widening", [&] { return widen_to_target(graph, calibration.statistics, options, choices); });
  }
  const Graph calibrated = options.histograms ? graph : Graph();
  graph = stage("quantizing", [&] { return checked(quantize_graph(graph, calibration.statistics, choices)); });
  graph = stage("arranging", [&] { return checked(to_channels_last(std::move(graph), options.trace)); });
  const auto tflite_file = about_file(source.name, [&] { return match_with_tflite(graph, model, options.accuracy); });
  IntegerGraph integer = stage("lowering", [&] { return to_integer(graph, options.trace); });
  for (const Proof& proof : stage("proving", [&] { return prove(graph, integer.graph); })) {
    report.proofs.push_back({proof.node, proof.op, std::string(to_string(proof.status)), proof.max_steps});
  }
  graph = {};
  if (options.histograms) {
    report.histograms = report::calibration_histograms(calibrated, calibration.statistics, integer.graph);
  }
  for (const auto& left : integer.float_ops) report.float_ops.push_back({left.node, left.op, left.reason});
  for (const auto& added : integer.rescales) report.rescales.push_back({added.node, added.op, added.reason});
  if (options.random.mode == RandomMode::folded) {
    integer.graph = stage("folding", [&] { return fold_draws(std::move(integer.graph)); });
  }
  quantiler::Program tiled =
      stage("tiling", [&] { return scheduled(share_constants(std::move(integer.graph)), target, options); });
  about_file(source.name, [&] { tflite::keep_file(tiled.graph, tflite_file); });
  if (is_for_board(options)) report.board = board_use(tiled);

  const Program program(std::make_shared<const Program::Impl>(Program::Impl{source.name, std::move(tiled)}));
  report.cost = program.cost();
  report.inputs = program.inputs();
  report.outputs = program.outputs();
  return {program, std::move(report)};
}

int64_t calibrate(const Model& model, const std::filesystem::path& output, const CompileOptions& options) {
  const Graph graph = about_file(model.impl().name, [&] { return prepared_graph(model, options); });
  const GatheredStatistics calibration = calibration_for_saving(graph, options);
  write_statistics(graph, calibration, output);
  return calibration.samples;
}

std::vector<std::string> target_names() { return builtin_target_names(); }

std::string target_json(const std::string& name_or_path) { return print_target(load_target(name_or_path)); }

}  // namespace quantiler::driver
