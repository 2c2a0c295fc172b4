#include <quantiler/analysis/real_values.h>
#include <quantiler/ir/formats/tflite/kept_file.h>
#include <quantiler/ir/formats/tflite/read.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/structure.h>
#include <quantiler/ir/state.h>
#include <quantiler/rewrite/channels_last.h>
#include <quantiler/rewrite/passes.h>
#include <quantiler/rewrite/prepare/prepare.h>
#include <quantiler/rewrite/tflite/convert.h>
#include <quantiler/tools/driver/internal/edit_records.h>
#include <quantiler/tools/driver/internal/handles.h>
#include <quantiler/tools/driver/internal/tflite_arithmetic.h>

namespace quantiler::driver {
namespace {

bool has_floats_only_at_edges(const Graph& graph) {
  for (const Value value : graph.values()) {
    if (graph.op_as<Quantize>(value) && graph.op(graph.operand(value, 0)).role() == Role::leaf) continue;
    for (const Value operand : graph[value].operands) {
      if (is_float_tensor(graph, operand)) return false;
    }
  }
  return true;
}

bool is_compiled_unchanged(const Graph& source, const Graph& graph, const AccuracyOptions& options) {
  Edits edits = recorded_edits(source);
  edits.keep_variables = false;
  const auto is_alike = [&](const Port& a, const Port& b) { return source.type(a.value) == graph.type(b.value); };
  return !has_any(edits) && options.overrides.empty() &&
         std::ranges::equal(given_inputs(source), given_inputs(graph), is_alike) &&
         std::ranges::equal(shown_outputs(source), shown_outputs(graph), is_alike);
}

/// The reader lists a file's variables after its other ports, and knows only the names that labels have in the file.
Graph restored(const Graph& read, const Graph& original, const tflite::WrittenFile& file) {
  const auto by_name = [](const std::vector<Port>& ports) {
    std::map<std::string, Value> values;
    for (const Port& port : ports) values[port.name] = port.value;
    return values;
  };
  const std::map<std::string, Value> inputs = by_name(read.inputs());
  const std::map<std::string, Value> outputs = by_name(read.outputs());
  Graph result;
  result.metadata() = original.metadata();
  Values copies(read.size());
  for (const Port& input : original.inputs()) {
    const Value value = inputs.at(input.name);
    copies[value.index] = result.add_copy(read[value], {});
  }
  for (const Value value : read.values()) {
    if (read.op_as<Input>(value)) continue;
    Values operands;
    for (const Value operand : read[value].operands) operands.push_back(copies[operand.index]);
    copies[value.index] = result.add_copy(read[value], std::move(operands));
    const auto label = file.labels.find(read[value].label.name);
    result.set_label(copies[value.index], label != file.labels.end() ? label->second : Label());
  }
  for (const Port& output : original.outputs()) result.add_output(output.name, copies[outputs.at(output.name).index]);
  return result;
}

}  // namespace

std::optional<MappedFile> match_with_tflite(Graph& graph, const Model& model, const AccuracyOptions& options) {
  const Model::Impl& source = model.impl();
  const bool is_quantized_file = source.tflite_file && has_floats_only_at_edges(source.graph);
  if (is_quantized_file && is_compiled_unchanged(source.graph, graph, options)) return source.tflite_file;
  if (options.arithmetic != Arithmetic::tflite) return std::nullopt;
  if (is_quantized_file) {
    fail("is quantized already, so it can be exported to TFLite only as it is; leave out the options that change it");
  }
  const auto written = std::make_shared<const tflite::WrittenFile>(tflite::convert(graph));
  MappedFile file{std::as_bytes(std::span(written->bytes)), written};
  Graph read = restored(read_tflite(file, source.name), graph, *written);
  // The steps that `compile` has taken by now.
  graph = to_channels_last(prepare_for_quantization(clean_up_pass().run(std::move(read), {})));
  return file;
}

Exported export_tflite(const Graph& graph, const std::string& file_name) {
  std::optional<std::string> bytes = tflite::kept_file(graph);
  if (!bytes) {
    fail(
        "TFLite's kernels would not give this program's bits; compile the model with TFLite's arithmetic (--arithmetic "
        "tflite), or a quantized .tflite file with no option that changes it");
  }
  Exported exported{
      .notes = {"The file holds no schedule: TFLite Micro plans its own memory, and Vela makes its own schedule"}};
  const Graph kept = read_tflite({std::as_bytes(std::span(*bytes)), nullptr}, file_name, {.keep_variables = true});
  if (state_ports(kept).size() > state_ports(graph).size()) {
    exported.notes.emplace_back("The program starts each run afresh, so reset the interpreter's variables before each");
  }
  exported.files.push_back({file_name, std::move(*bytes)});
  return exported;
}

}  // namespace quantiler::driver
