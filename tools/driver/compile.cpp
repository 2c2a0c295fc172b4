#include <quantiler/analysis/proofs.h>
#include <quantiler/backends/c/board_use.h>
#include <quantiler/backends/kernels/tile_kernel.h>
#include <quantiler/ir/formats/onnx/read.h>
#include <quantiler/ir/formats/target_json.h>
#include <quantiler/ir/formats/tflite/kept_file.h>
#include <quantiler/ir/verify.h>
#include <quantiler/rewrite/channels_last.h>
#include <quantiler/rewrite/integer/to_integer.h>
#include <quantiler/rewrite/merge.h>
#include <quantiler/rewrite/order_branches.h>
#include <quantiler/rewrite/random/expand_draws.h>
#include <quantiler/rewrite/tiling/smallest_budget.h>
#include <quantiler/rewrite/tiling/split_layers.h>
#include <quantiler/rewrite/tiling/tile.h>
#include <quantiler/tools/driver/compile.h>
#include <quantiler/tools/driver/internal/board_fit.h>
#include <quantiler/tools/driver/internal/calibrating.h>
#include <quantiler/tools/driver/internal/contents.h>
#include <quantiler/tools/driver/internal/handles.h>
#include <quantiler/tools/driver/internal/messages.h>
#include <quantiler/tools/driver/internal/pulse.h>
#include <quantiler/tools/driver/internal/quantizing.h>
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

Target target_from(const std::string& name_path_or_text) {
  return is_json_text(name_path_or_text) ? parse_target(name_path_or_text, "the target")
                                         : load_target(name_path_or_text);
}

Target chosen_target(const CompileOptions& options) {
  if (options.smallest_scratchpad && options.scratchpad_bytes) {
    fail("the scratchpad has both a size and a request for the smallest; choose one");
  }
  const Target target = target_from(options.target);
  return options.scratchpad_bytes ? target.with_scratchpad(*options.scratchpad_bytes) : target;
}

bool has_kernel(const Graph& graph, Value value) { return static_cast<bool>(portable_kernel(graph, value)); }

bool is_for_board(const CompileOptions& options) { return options.ram_bytes || options.flash_bytes; }

quantiler::Program tiled_program(Graph graph, const Target& target, const CompileOptions& options, Pulse& pulse) {
  Graph ordered = checked(order_branches(split_oversized_layers(std::move(graph), target)));
  const Spills spills =
      options.smallest_scratchpad || is_for_board(options) ? Spills::as_last_resort : Spills::to_save_traffic;
  return tile(std::move(ordered), target, has_kernel, options.draw_tile, spills, pulse.checkpoint());
}

quantiler::Program scheduled(Graph graph, const Target& target, const CompileOptions& options, Pulse& pulse) {
  if (!options.smallest_scratchpad && !is_for_board(options))
    return tiled_program(std::move(graph), target, options, pulse);
  int64_t tries = 0;
  const TileFor tile_for = [&](const Target& tried) {
    pulse.report({"tiling", tries++});
    return tiled_program(graph, tried, options, pulse);
  };
  const BoardBudget budget{options.ram_bytes, options.flash_bytes};
  if (!options.smallest_scratchpad && !options.scratchpad_bytes) return tile_for_board(target, budget, tile_for);
  quantiler::Program program =
      options.smallest_scratchpad ? tile_in_smallest_budget(target, tile_for) : tile_for(target);
  if (is_for_board(options)) expect_fit(program, budget);
  return program;
}

Compiled compile_model(const Model& model, const CompileOptions& options) {
  const Model::Impl& source = model.impl();
  Pulse pulse(options.progress);
  const auto stage = [&](std::string_view name, const auto& work) {
    pulse.report({name});
    return about_file(source.name, work);
  };
  check_accuracy(options);
  const Target target = chosen_target(options);
  const RuleTrace trace = pulse.around(options.trace);

  const CalibrateOptions preparing{.shapes = options.shapes,
                                   .random = options.random,
                                   .arithmetic = options.accuracy.arithmetic,
                                   .progress = options.progress};
  Graph graph = checked(prepared_graph(model, preparing, options.trace));
  const bool has_ranges = options.calibration || options.statistics || !options.accuracy.overrides.empty();
  if (!has_ranges && is_float_model_with_sensor(source.graph)) {
    fail("{}: a float model needs samples of the sensor's bytes to calibrate on (--calibrate)", source.name);
  }
  // Exporters note stack traces there, with paths on the author's machine, and programs get shipped.
  graph.metadata().erase(onnx::node_metadata_key);
  Quantized quantized = calibrate_and_quantize(graph, source.graph, source.name, options);
  CompileReport report{
      .target = target.name, .calibration_samples = quantized.calibration.samples, .precision = quantized.precision};
  const Graph calibrated = options.histograms ? graph : Graph();
  graph = checked(std::move(quantized.graph));
  graph = stage("arranging", [&] { return checked(to_channels_last(std::move(graph), trace)); });
  const auto tflite_file = stage("converting", [&] { return match_with_tflite(graph, model, options.accuracy); });
  IntegerGraph integer = stage("lowering", [&] { return to_integer(graph, trace); });
  for (const Proof& proof : stage("proving", [&] { return prove(graph, integer.graph, pulse.checkpoint()); })) {
    report.proofs.push_back({proof.node, proof.op, std::string(to_string(proof.status)), proof.max_steps});
  }
  graph = {};
  if (options.histograms) {
    report.histograms = report::calibration_histograms(calibrated, quantized.calibration.tensors, integer.graph);
  }
  for (const auto& left : integer.float_ops) report.float_ops.push_back({left.node, left.op, left.reason});
  for (const auto& added : integer.rescales) report.rescales.push_back({added.node, added.op, added.reason});
  if (options.random.mode == RandomMode::folded) {
    integer.graph = stage("folding", [&] { return fold_draws(std::move(integer.graph)); });
  }
  quantiler::Program tiled =
      stage("tiling", [&] { return scheduled(share_constants(std::move(integer.graph)), target, options, pulse); });
  about_file(source.name, [&] { tflite::keep_file(tiled.graph, tflite_file); });
  if (is_for_board(options)) report.board = board_use(tiled);

  const Program program(std::make_shared<const Program::Impl>(Program::Impl{source.name, std::move(tiled)}));
  report.cost = program.cost();
  report.inputs = program.inputs();
  report.outputs = program.outputs();
  return {program, std::move(report)};
}

}  // namespace

Compiled compile(const Model& model, const CompileOptions& options) {
  return passing_errors_on([&] { return compile_model(model, options); });
}

std::vector<std::string> target_names() { return builtin_target_names(); }

std::string target_json(const std::string& name_or_path) { return print_target(target_from(name_or_path)); }

}  // namespace quantiler::driver
