#include <quantiler/ir/formats/stored.h>
#include <quantiler/ir/formats/tflite/read.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/state.h>
#include <quantiler/tools/driver/internal/contents.h>
#include <quantiler/tools/driver/internal/edit_records.h>
#include <quantiler/tools/driver/internal/file_names.h>
#include <quantiler/tools/driver/internal/handles.h>
#include <quantiler/tools/driver/internal/messages.h>

#include <algorithm>

namespace quantiler::driver {
namespace {

/// Of several values with one label the last stands for the tensor, and a port comes before them all.
Value tensor_named(const Graph& graph, const std::string& name) {
  for (const auto* ports : {&graph.outputs(), &graph.inputs()}) {
    if (const auto port = std::ranges::find(*ports, name, &Port::name); port != ports->end()) return port->value;
  }
  std::optional<Value> found;
  std::vector<std::string> known;
  for (const Port& port : graph.outputs()) known.push_back(port.name);
  std::string hint;
  for (const Value value : graph.values()) {
    const Node& node = graph[value];
    if (node.type.is_tuple() || node.label.name.empty()) continue;
    known.push_back(node.label.name);
    if (node.label.name == name) found = value;
    if (node.location.place().node == name) hint = fmt::format("; that is the node which gives '{}'", node.label.name);
  }
  if (!found) fail("the model has no tensor '{}'{}", name, hint.empty() ? nearest_name_hint(name, known) : hint);
  return *found;
}

Value input_named(const std::vector<Port>& inputs, const std::string& name) {
  const auto input = std::ranges::find(inputs, name, &Port::name);
  if (input == inputs.end()) fail("the model has no input '{}'; it takes {}", name, quoted_list(inputs, &Port::name));
  return input->value;
}

/// An output that is fed back is left out, unless it is asked for or no other would remain.
std::vector<Port> chosen_outputs(const Graph& graph, const Edits& edits) {
  std::vector<Port> outputs;
  for (const std::string& name : edits.outputs) {
    if (std::ranges::count(outputs, name, &Port::name) > 0) fail("'{}' is named as an output twice", name);
    outputs.push_back({name, tensor_named(graph, name)});
  }
  if (!outputs.empty()) return outputs;
  outputs = shown_outputs(graph);
  std::erase_if(outputs,
                [&](const Port& port) { return std::ranges::count(edits.state, port.name, &StatePair::output) > 0; });
  return outputs.empty() ? shown_outputs(graph) : outputs;
}

/// Codes of another type are converted within the run, so that nothing is left to do between runs.
Value in_type_of(Graph& graph, Value next, Value input) {
  const std::optional<TensorAffineType> wanted = graph.type(input).affine();
  const std::optional<TensorAffineType> given = graph.type(next).affine();
  if (!wanted || !given || *wanted == *given) return next;
  const Location location = graph[next].location;
  return graph.add(Quantize(*wanted), {graph.add(Dequantize(), {next}, location)}, location);
}

/// The values on which the roots depend, in this run or through the graph's state.
std::vector<bool> needed_values(const Graph& graph, Values roots) {
  std::map<Value, Value> feeds;
  for (const StatePorts& state : state_ports(graph)) {
    feeds[graph.inputs()[state.input].value] = graph.outputs()[state.output].value;
  }
  std::vector<bool> is_needed(graph.size());
  while (!roots.empty()) {
    const Value value = roots.back();
    roots.pop_back();
    if (is_needed[value.index]) continue;
    is_needed[value.index] = true;
    roots.insert(roots.end(), graph[value].operands.begin(), graph[value].operands.end());
    if (const auto feed = feeds.find(value); feed != feeds.end()) roots.push_back(feed->second);
  }
  return is_needed;
}

Graph with_new_ports(const Graph& graph, const Edits& edits) {
  struct Feedback {
    std::string name;
    Value input;
    Value next;
  };
  std::vector<Feedback> feedbacks;
  const auto is_input = [&](const std::string& name) {
    return std::ranges::count(graph.inputs(), name, &Port::name) > 0;
  };
  for (const StatePair& pair : edits.state) {
    if (is_input(pair.output) && !is_input(pair.input)) {
      fail("the model has no input '{0}' to feed from '{1}'; the input comes second, as in {0}={1}", pair.input,
           pair.output);
    }
    feedbacks.push_back({pair.input, input_named(graph.inputs(), pair.input), tensor_named(graph, pair.output)});
  }
  std::vector<Port> outputs = chosen_outputs(graph, edits);
  Values roots;
  for (const Port& output : outputs) roots.push_back(output.value);
  for (const Feedback& feedback : feedbacks) roots.insert(roots.end(), {feedback.input, feedback.next});
  // A cut also drops the inputs and the state that only the part behind it reads.
  for (const Port& input : graph.inputs()) {
    if (edits.outputs.empty()) roots.push_back(input.value);
  }
  const std::vector<bool> is_needed = needed_values(graph, std::move(roots));

  Graph result;
  result.metadata() = graph.metadata();
  for (const StatePorts& state : state_ports(graph)) {
    const Port& input = graph.inputs()[state.input];
    if (is_needed[input.value.index]) {
      outputs.push_back(graph.outputs()[state.output]);
    } else {
      forget_state(result, input.name);
    }
  }
  Values copies(graph.size());
  for (const Value value : graph.values()) {
    if (!is_needed[value.index]) continue;
    Values operands;
    for (const Value operand : graph[value].operands) operands.push_back(copies[operand.index]);
    copies[value.index] = result.add_copy(graph[value], std::move(operands));
  }
  for (const Port& output : outputs) result.add_output(output.name, copies[output.value.index]);
  for (const Feedback& feedback : feedbacks) {
    add_state(result, feedback.name, in_type_of(result, copies[feedback.next.index], copies[feedback.input.index]));
  }
  return result;
}

std::string sensor_name(const Graph& graph, const std::string& name) {
  const std::vector<Port> inputs = given_inputs(graph);
  if (name.empty() && inputs.size() == 1) return inputs[0].name;
  if (name.empty()) fail("the model takes {}; say which is the sensor's (--sensor)", quoted_list(inputs, &Port::name));
  input_named(inputs, name);
  return name;
}

Graph edited_graph(const Graph& source, Edits edits) {
  if (edits.keep_variables && state_ports(source).empty()) {
    fail("has no variables to keep, as TFLite's LSTM and SVDF have; name the tensors to feed back (--state OUT=IN)");
  }
  Graph graph = with_new_ports(source, edits);
  if (edits.sensor) edits.sensor->name = sensor_name(graph, edits.sensor->name);
  record_edits(edits, graph);
  return graph;
}

Model edited_tflite(const MappedFile& file, const std::string& name, const Edits& edits) {
  TfliteOptions options{.keep_variables = edits.keep_variables, .outputs = edits.outputs};
  for (const StatePair& pair : edits.state) {
    if (!edits.outputs.empty()) options.outputs.push_back(pair.output);
  }
  Graph graph = read_tflite(file, name, options);
  if (has_any(edits)) graph = about_file(name, [&] { return edited_graph(graph, edits); });
  return Model::Impl{name, std::move(graph), file}.as_model();
}

}  // namespace

Model edited(const Model& model, const Edits& edits) {
  if (!has_any(edits)) return model;
  const Model::Impl& source = model.impl();
  return about_file(source.name, [&] {
    if (has_any(recorded_edits(source.graph))) fail("has been edited already; make all edits at once");
    // The reader has made constants of the variables, and has dropped the tensors that no output needs.
    if (source.tflite_file) return edited_tflite(*source.tflite_file, source.name, edits);
    return Model::from_graph(edited_graph(source.graph, edits), source.name);
  });
}

Model load_edited(const std::filesystem::path& path, const Edits& edits) {
  if (extension_of(path) != ".tflite") return edited(Model::load(path), edits);
  return edited_tflite(read_file(path), path.string(), edits);
}

Model load_edited(std::span<const std::byte> bytes, const Edits& edits, std::string name) {
  if (sniffed_extension(bytes) != ".tflite") return edited(Model::from_bytes(bytes, std::move(name)), edits);
  return edited_tflite(copy_of(bytes), name, edits);
}

Edits edits_of(const Program& program) {
  return about_file(program.impl().name, [&] { return recorded_edits(program.graph()); });
}

std::vector<TensorSpec> state_of(const Program& program) {
  const Graph& graph = program.graph();
  std::vector<Port> ports;
  for (const StatePorts& state : state_ports(graph)) ports.push_back(graph.inputs()[state.input]);
  return specs_of(graph, ports);
}

}  // namespace quantiler::driver
