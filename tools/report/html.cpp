// The data of a page. Only the scripts of the same release read it, so it is no stored format.
#include <quantiler/analysis/proofs.h>
#include <quantiler/ir/attributes.h>
#include <quantiler/ir/program/storage.h>
#include <quantiler/rewrite/integer/float_ops.h>
#include <quantiler/rewrite/integer/rules.h>
#include <quantiler/tools/driver/html.h>
#include <quantiler/tools/driver/internal/handles.h>
#include <quantiler/tools/report/histograms.h>
#include <quantiler/tools/report/page.h>
#include <quantiler/tools/report/rooms.h>

#include <cmath>
#include <set>

#include <nlohmann/json.hpp>

namespace quantiler::driver {
namespace {

using Json = nlohmann::ordered_json;

/// JSON has no number that is not finite, but JavaScript's Number() reads these words.
Json figure(double value) {
  if (std::isfinite(value)) return value;
  if (std::isnan(value)) return "NaN";
  return value > 0 ? "Infinity" : "-Infinity";
}

struct AttributeText {
  std::string operator()(const std::string& text) const { return text; }
  std::string operator()(const Word& word) const { return word.text; }
  std::string operator()(const Tensor& tensor) const { return to_string(TensorType(tensor.dtype(), tensor.shape())); }
  std::string operator()(const std::optional<TensorAffineType>& type) const { return type ? to_string(*type) : "none"; }
  template <typename T>
  std::string operator()(const std::vector<T>& list) const {
    return Json(list).dump();
  }
  template <typename T>
  std::string operator()(const T& value) const {
    if constexpr (std::is_arithmetic_v<T>) {
      return fmt::format("{}", value);
    } else {
      return std::string(to_string(value));
    }
  }
};

Json node_json(const Graph& graph, Value value) {
  const Node& node = graph[value];
  Json json = {{"op", node.op->name()}, {"name", node.label.name}, {"type", to_string(node.type)}};
  if (graph.constant(value) != nullptr) return json;
  json["source"] = source_name(node);
  json["source_op"] = source_op(node);
  Json& operands = json["operands"] = Json::array();
  for (const Value operand : node.operands) operands.push_back(operand.index);
  if (node.op->role() == Role::leaf) return json;
  for (const Attribute& attribute : changed_attributes(*node.op)) {
    json["attributes"][attribute.name] = std::visit(AttributeText(), attribute.value);
  }
  return json;
}

Json stage_json(const Stage& stage) {
  Json json = {{"nodes", Json::array()}, {"trips", Json::array()}, {"on_host", false}};
  for (const Loop& loop : stage.loops) json["trips"].push_back(loop.trips());
  for (const Step& step : stage.steps) {
    if (computes(step)) json["nodes"].push_back(stage.buffers[step.buffer].value.index);
    if (step.kind != StepKind::host) continue;
    json["nodes"].push_back(step.node.index);
    json["on_host"] = true;
  }
  return json;
}

Json room_json(const report::Room& room) {
  constexpr std::string_view kinds[] = {"resident", "tile", "constant", "working"};
  return {{"kind", kinds[static_cast<size_t>(room.kind)]},
          {"node", room.value.index},
          {"address", room.address},
          {"bytes", room.bytes},
          {"first", room.first_stage},
          {"last", room.last_stage}};
}

template <typename Items, typename Convert>
Json list(const Items& items, const Convert& convert) {
  Json json = Json::array();
  for (const auto& item : items) json.push_back(convert(item));
  return json;
}

Json board_json(const BoardUse& board) {
  const auto item_json = [](const MemoryItem& item) {
    return Json{{"name", item.name}, {"bytes", item.bytes}, {"is_bound", item.is_bound}};
  };
  return {{"ram", list(board.ram.items, item_json)},
          {"flash", list(board.flash.items, item_json)},
          {"input_bytes", board.input_bytes},
          {"output_bytes", board.output_bytes},
          {"compiler", board.compiler}};
}

/// Ties names to nodes here, as two names that are not UTF-8 may look the same on the page.
class PageData {
 public:
  PageData(const Program& program, std::string_view command) {
    const Graph& graph = program.graph();
    for (const Value value : graph.values()) {
      if (graph.constant(value) != nullptr) continue;
      by_label_[graph[value].label.name] = value;
      if (graph.op(value).name() == "dequantize") {
        by_source_.try_emplace(source_name(graph[value]), value);
      } else {
        by_source_[source_name(graph[value])] = value;
      }
    }
    for (const auto& [name, value] : report::codes_by_label(graph)) by_label_[std::string(name)] = value;

    const Cost cost = program.cost();
    const auto port = [](const Port& each) { return Json{{"name", each.name}, {"node", each.value.index}}; };
    json_ = {{"command", command},
             {"title", std::filesystem::path(program.impl().name).filename().string()},
             {"target", program.target()},
             {"macs", cost.macs},
             {"tiles", cost.tiles},
             {"constant_bytes", cost.constant_bytes},
             {"scratchpad_bytes", cost.scratchpad_bytes},
             {"peak_bytes", cost.scratchpad_peak_bytes},
             {"arena_bytes", cost.external_arena_bytes},
             {"traffic_bytes", cost.external_traffic_bytes},
             {"least_traffic_bytes", cost.compulsory_traffic_bytes}};
    json_["inputs"] = list(graph.inputs(), port);
    json_["outputs"] = list(graph.outputs(), port);
    json_["nodes"] = list(graph.values(), [&](Value value) { return node_json(graph, value); });
    json_["stages"] = list(program.impl().program.schedule.stages, stage_json);
    json_["rooms"] = list(report::rooms_of(program.impl().program), room_json);
  }

  Json& operator[](const char* key) { return json_[key]; }

  template <typename T>
  void add_reasons(const char* key, const std::vector<T>& nodes) {
    json_[key] = list(nodes, [&](const T& node) {
      Json json = entry(by_source_, node.node);
      json.update({{"op", node.op}, {"reason", node.reason}});
      return json;
    });
  }

  void add_proofs(const std::vector<ProvedNode>& proofs) {
    json_["proofs"] = list(proofs, [&](const ProvedNode& proof) {
      Json json = entry(by_source_, proof.node);
      json.update({{"op", proof.op}, {"status", proof.status}, {"max_steps", proof.max_steps}});
      return json;
    });
  }

  void add_errors(const char* key, const std::vector<TensorError>& errors) {
    json_[key] = list(errors, [&](const TensorError& error) {
      Json json = entry(by_label_, error.name);
      json.update({{"op", error.op},
                   {"sqnr_db", figure(error.sqnr_db)},
                   {"added_sqnr_db", figure(error.added_sqnr_db)},
                   {"max_error", figure(error.max_error)}});
      return json;
    });
  }

  void add_histograms(const std::vector<ValueHistogram>& histograms) {
    json_["histograms"] = list(histograms, [&](const ValueHistogram& histogram) {
      Json json = entry(by_label_, histogram.name);
      json["seen"] = {histogram.seen.min, histogram.seen.max};
      json["representable"] = {histogram.representable.min, histogram.representable.max};
      json["counts"] = histogram.counts;
      json["clipped_share"] = histogram.clipped_share;
      return json;
    });
  }

  std::string page() const { return report::page_with(json_.dump(-1, ' ', true, Json::error_handler_t::replace)); }

 private:
  using Index = std::map<std::string, Value>;

  static Json entry(const Index& index, const std::string& name) {
    const auto found = name.empty() ? index.end() : index.find(name);
    return {{"name", name}, {"node", found == index.end() ? Json() : Json(found->second.index)}};
  }

  Index by_label_;
  Index by_source_;
  Json json_;
};

/// Proofs are grouped by the location that nodes share, but in a loaded program each node has its own copy.
Graph with_shared_locations(const Graph& graph) {
  std::map<std::tuple<std::string, std::string, int, int>, Location> shared;
  Graph result;
  for (const Value value : graph.values()) {
    Node node = graph[value];
    if (const Location::Place place = node.location.place(); !place.node.empty() || place.line > 0) {
      node.location = shared.try_emplace({place.node, place.op, place.line, place.column}, node.location).first->second;
    }
    result.add_copy(node, node.operands);
  }
  for (const Port& output : graph.outputs()) result.add_output(output.name, output.value);
  return result;
}

/// Proves a stored program anew. A table is proved against the graph that it was lowered from, which is not stored.
std::vector<ProvedNode> proofs_of(const Graph& program) {
  std::set<std::string> has_table;
  for (const Value value : program.values()) {
    if (program.op(value).name() == "table" && bit_width(program.operands(value)[0].dtype()) == 8) {
      has_table.insert(source_name(program[value]));
    }
  }
  std::vector<ProvedNode> proofs;
  for (const Proof& proof : prove(Graph(), with_shared_locations(program))) {
    const bool is_unchecked = proof.status == ProofStatus::unproved && has_table.contains(proof.node);
    proofs.push_back(
        {proof.node, proof.op, std::string(is_unchecked ? "unchecked" : to_string(proof.status)), proof.max_steps});
  }
  return proofs;
}

}  // namespace

std::string to_html(const Program& program, const CompileReport& report) {
  PageData data(program, "compile");
  data["samples"] = report.calibration_samples;
  data.add_reasons("float_ops", report.float_ops);
  data.add_reasons("rescales", report.rescales);
  data.add_proofs(report.proofs);
  data.add_histograms(report.histograms);
  if (report.board) data["board"] = board_json(*report.board);
  if (const auto& precision = report.precision) {
    data["precision"] = {{"sqnr_db", figure(precision->sqnr_db)}, {"widened", precision->widened.size()}};
    if (precision->target_sqnr_db) data["precision"]["target_sqnr_db"] = *precision->target_sqnr_db;
    if (const auto& metric = precision->metric) {
      data["metric"] = {
          {"source", figure(metric->source)}, {"program", figure(metric->program)}, {"target", metric->target}};
    }
  }
  return data.page();
}

std::string to_html(const Program& program, const VerifyReport& report) {
  PageData data(program, "verify");
  data["samples"] = report.samples;
  data.add_reasons("float_ops", list_float_ops(program.graph(), lowering_rules()));
  data.add_proofs(proofs_of(program.graph()));
  data.add_histograms(report.histograms);
  data.add_errors("layers", report.layers);
  data.add_errors("output_errors", report.outputs);
  if (report.top1) data["top1"] = {{"source", report.top1->source}, {"program", report.top1->program}};
  if (const auto& metric = report.metric) {
    data["metric"] = {{"source", figure(metric->source)}, {"program", figure(metric->program)}};
  }
  return data.page();
}

}  // namespace quantiler::driver
