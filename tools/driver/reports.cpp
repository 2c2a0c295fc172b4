// Every report as JSON. Keys are only ever added; docs/cli.md lists them.
#include <quantiler/tools/driver/bench.h>
#include <quantiler/tools/driver/compile.h>
#include <quantiler/tools/driver/inspect.h>
#include <quantiler/tools/driver/optimize.h>
#include <quantiler/tools/driver/run.h>
#include <quantiler/tools/driver/self_test.h>
#include <quantiler/tools/driver/verify.h>

#include <nlohmann/json.hpp>

namespace quantiler::driver {
namespace {

using Json = nlohmann::ordered_json;

constexpr int report_version = 1;

Json new_report() {
  Json json;
  json["report_version"] = report_version;
  return json;
}

/// Names in a model may be any bytes, and JSON must be UTF-8.
std::string finish(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'; }

void add_cost(Json& json, const Cost& cost) {
  json["macs"] = cost.macs;
  json["tiles"] = cost.tiles;
  json["constant_bytes"] = cost.constant_bytes;
  json["scratchpad_bytes"] = cost.scratchpad_bytes;
  json["scratchpad_peak_bytes"] = cost.scratchpad_peak_bytes;
  json["external_arena_bytes"] = cost.external_arena_bytes;
  json["external_traffic_bytes"] = cost.external_traffic_bytes;
  json["compulsory_traffic_bytes"] = cost.compulsory_traffic_bytes;
}

Json item(const FloatNode& node) { return {{"node", node.node}, {"op", node.op}, {"reason", node.reason}}; }
Json item(const RescaledNode& node) { return {{"node", node.node}, {"op", node.op}, {"reason", node.reason}}; }
Json item(const ProvedNode& node) {
  const Json steps = node.status == "unproved" ? Json() : Json(node.max_steps);
  return {{"node", node.node}, {"op", node.op}, {"status", node.status}, {"max_steps", steps}};
}
Json item(const PortDescription& port) { return {{"name", port.name}, {"type", port.type}}; }
Json item(const WidenedTensor& tensor) {
  return {{"name", tensor.name}, {"part", tensor.is_weights ? "weights" : "result"}, {"alone_db", tensor.alone_db}};
}
Json item(const TensorSpec& port) {
  Json json = {{"name", port.name}, {"dtype", to_string(port.dtype)}, {"shape", port.shape}};
  if (port.affine && port.affine->is_per_tensor()) {
    json["scale"] = port.affine->scale();
    json["zero_point"] = port.affine->zero_point();
  }
  return json;
}
Json item(const TensorError& error) {
  return {{"name", error.name}, {"op", error.op}, {"sqnr_db", error.sqnr_db}, {"max_error", error.max_error}};
}

template <typename T>
Json list(const std::vector<T>& items) {
  Json json = Json::array();
  for (const T& each : items) json.push_back(item(each));
  return json;
}

Json item(const Scores& scores) { return {{"source", scores.source}, {"program", scores.program}}; }

Json item(const PrecisionReport& precision) {
  Json json;
  if (precision.target_sqnr_db) json["target_sqnr_db"] = *precision.target_sqnr_db;
  if (const auto& metric = precision.metric) {
    json["metric"] = {{"target", metric->target},
                      {"source", metric->source},
                      {"initial", metric->initial},
                      {"program", metric->program}};
  }
  json["initial_sqnr_db"] = precision.initial_sqnr_db;
  json["sqnr_db"] = precision.sqnr_db;
  json["samples"] = precision.samples;
  json["widened"] = list(precision.widened);
  return json;
}

Json item(const MemoryUse& use) {
  Json json = {{"bytes", use.bytes()}};
  for (const MemoryItem& part : use.items)
    json["items"][part.name] = {{"bytes", part.bytes}, {"is_bound", part.is_bound}};
  return json;
}

}  // namespace

std::string to_json(const CompileReport& report) {
  Json json = new_report();
  json["target"] = report.target;
  json["calibration_samples"] = report.calibration_samples;
  json["float_ops"] = list(report.float_ops);
  json["rescales"] = list(report.rescales);
  json["proofs"] = list(report.proofs);
  json["inputs"] = list(report.inputs);
  json["outputs"] = list(report.outputs);
  if (report.precision) json["precision"] = item(*report.precision);
  add_cost(json, report.cost);
  if (const auto& board = report.board) {
    json["board"] = {{"ram", item(board->ram)},
                     {"flash", item(board->flash)},
                     {"input_bytes", board->input_bytes},
                     {"output_bytes", board->output_bytes},
                     {"compiler", board->compiler}};
  }
  return finish(json);
}

std::string to_json(const RunReport& report) {
  Json json = new_report();
  json["engine"] = report.engine;
  if (!report.isa.empty()) json["isa"] = report.isa;
  json["runs"] = report.runs;
  if (report.simulated) {
    json["external_traffic_bytes"] = report.simulated->external_traffic_bytes;
    json["scratchpad_peak_bytes"] = report.simulated->scratchpad_peak_bytes;
    json["tiles"] = report.simulated->tiles;
    json["cycles"] = report.simulated->cycles;
    json["dma_cycles"] = report.simulated->dma_cycles;
    json["compute_cycles"] = report.simulated->compute_cycles;
  }
  return finish(json);
}

std::string to_json(const VerifyReport& report) {
  Json json = new_report();
  json["samples"] = report.samples;
  json["outputs"] = list(report.outputs);
  json["layers"] = list(report.layers);
  for (size_t i = 0; i < report.layers.size(); ++i) json["layers"][i]["added_sqnr_db"] = report.layers[i].added_sqnr_db;
  json["ranking"] = report.ranking;
  if (report.top1) json["top1"] = item(*report.top1);
  if (report.metric) json["metric"] = item(*report.metric);
  return finish(json);
}

std::string to_json(const SelfTestReport& report) {
  Json json = new_report();
  json["samples"] = report.samples;
  json["checked_layers"] = report.layers;
  json["ticks"] = report.ticks;
  json["has_unfinished_repeat"] = report.has_unfinished_repeat;
  json["first_difference"] = nullptr;
  if (const auto& first = report.first_difference) {
    json["first_difference"] = {{"sample", first->sample},
                                {"is_output", first->is_output},
                                {"name", first->name},
                                {"op", first->op},
                                {"unread_before", first->unread_before}};
  }
  return finish(json);
}

std::string to_json(const BenchReport& report) {
  Json json = new_report();
  json["isa"] = report.isa;
  json["threads"] = report.threads;
  json["runs"] = report.runs;
  json["min_seconds"] = report.min_seconds;
  json["median_seconds"] = report.median_seconds;
  return finish(json);
}

std::string to_json(const OptimizeReport& report) {
  const auto counts = [](const InspectReport& side) {
    return Json{{"ops", side.ops}, {"constant_bytes", side.constant_bytes}};
  };
  Json json = new_report();
  json["before"] = counts(report.before);
  json["after"] = counts(report.after);
  if (report.precision) json["precision"] = item(*report.precision);
  return finish(json);
}

std::string to_json(const InspectReport& report) {
  Json json = new_report();
  json["inputs"] = list(report.inputs);
  json["outputs"] = list(report.outputs);
  json["ops"] = report.ops;
  json["constant_bytes"] = report.constant_bytes;
  if (report.cost) {
    json["target"] = report.target;
    add_cost(json, *report.cost);
  }
  return finish(json);
}

}  // namespace quantiler::driver
