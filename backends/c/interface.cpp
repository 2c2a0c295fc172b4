#include <quantiler/backends/c/interface.h>
#include <quantiler/backends/c/text.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/structure.h>
#include <quantiler/ir/program/storage.h>
#include <quantiler/ir/state.h>

#include <algorithm>
#include <map>

namespace quantiler::c {
namespace {

bool starts_with_letter(std::string_view word) { return !word.empty() && upper_case(std::string(word))[0] >= 'A'; }

std::string checked_prefix(const std::string& stem, const std::string& given) {
  const std::string word = identifier_part(given.empty() ? stem : given);
  std::string usable = starts_with_letter(word) ? word : identifier_part("model_" + word);
  if (!given.empty() && given != usable) {
    fail("the prefix {} is not letters and digits joined by underscores, with a letter first; {} would work (--prefix)",
         quoted_for_comment(given), usable);
  }
  return usable;
}

void check_stem(const std::string& stem) {
  const auto is_unfit = [](unsigned char c) { return c < ' ' || c == '"' || c == '\'' || c == '\\' || c == '?'; };
  if (std::ranges::any_of(stem, is_unfit)) {
    fail("C cannot #include a name with a quote, a backslash, a question mark or a control character; rename the file");
  }
}

bool has_floats(const Type& type) {
  return std::ranges::any_of(type.elements(), [](const TensorType& tensor) { return is_float(tensor.dtype()); });
}

[[noreturn]] void refuse_host_step(const Graph& graph, Value node) {
  const auto is_float_operand = [&](Value operand) { return has_floats(graph[operand].type); };
  if (has_floats(graph[node].type) || std::ranges::any_of(graph[node].operands, is_float_operand)) {
    fail(
        "{} runs in float on the host, and exported C has no float. An integer-only program "
        "would work (--require-integer); so would an export to .onnx",
        describe(graph, node));
  }
  fail("{} has no C kernel in this form. Take it out of the model, or export to .onnx", describe(graph, node));
}

void check_edge(const Graph& graph, Value edge, Value codes) {
  if (const auto& affine = graph.type(codes).affine(); affine && affine->block() > 0) {
    fail(
        "{} has scales in blocks, and those of a C input or output are per tensor or per axis; make it an integer "
        "input or output of the model",
        describe(graph, edge));
  }
}

Values host_nodes(const Schedule& schedule) {
  Values nodes;
  for (const Stage& stage : schedule.stages) {
    for (const Step& step : stage.steps) {
      if (step.kind == StepKind::host) nodes.push_back(step.node);
    }
  }
  return nodes;
}

/// Values whose elements something reads, other than the caller.
std::vector<bool> read_by_nodes(const Graph& graph, const Values& owners) {
  std::vector<bool> is_read(graph.size());
  for (const Value value : graph.values()) {
    if (is_alias(graph.op(value))) continue;
    for (const Value operand : graph[value].operands) is_read[owners[operand.index].index] = true;
  }
  return is_read;
}

void move_to_end(std::vector<CPort>& ports, size_t port) {
  const auto found = std::ranges::find(ports, port, &CPort::port);
  std::rotate(found, found + 1, ports.end());
}

void set_state_apart(const Graph& graph, Interface& interface) {
  for (const StatePorts& state : checked_state_ports(graph)) {
    const Port& input = graph.inputs()[state.input];
    if (is_float(graph.type(input.value).dtype()))
      fail("the state '{}' is float, and C keeps only integers", input.name);
    move_to_end(interface.inputs, state.input);
    move_to_end(interface.outputs, state.output);
    ++interface.state_count;
  }
}

}  // namespace

std::string Interface::macro(std::string_view name) const { return upper_case(symbol(name)); }

Interface interface_of(const Program& program, const std::string& stem, const std::string& prefix) {
  const Graph& graph = program.graph;
  const Values owners = storage_owners(graph);
  check_stem(stem);
  Interface interface{.stem = stem, .prefix = checked_prefix(stem, prefix)};

  std::map<uint32_t, Values> quantizations;  // By input.
  for (const Port& input : graph.inputs()) quantizations[input.value.index];
  // A conversion is refused last, as the op beside it says more.
  std::optional<Value> inner_conversion;
  const std::vector<bool> is_read = read_by_nodes(graph, owners);
  for (const Value node : host_nodes(program.schedule)) {
    if (!graph[node].type.is_tuple() && graph.type(node).size() == 0) continue;
    if (graph.op_as<Quantize>(node) != nullptr) {
      const auto input = quantizations.find(owners[graph.operand(node, 0).index].index);
      if (input != quantizations.end()) input->second.push_back(node);
      if (input == quantizations.end()) inner_conversion = node;
    } else if (graph.op_as<Dequantize>(node) == nullptr) {
      refuse_host_step(graph, node);
    } else if (is_read[node.index]) {
      inner_conversion = node;
    }
  }
  if (inner_conversion) refuse_host_step(graph, *inner_conversion);

  std::vector<bool> is_output(graph.size());
  for (size_t port = 0; port < graph.outputs().size(); ++port) {
    const Value value = graph.outputs()[port].value;
    const Value owner = owners[value.index];
    is_output[owner.index] = true;
    if (graph.op_as<Dequantize>(owner) == nullptr) {
      interface.outputs.push_back({value, port});
      continue;
    }
    check_edge(graph, owner, graph.operand(owner, 0));
    interface.outputs.push_back({graph.operand(owner, 0), port, owner});
  }
  for (size_t port = 0; port < graph.inputs().size(); ++port) {
    const Value value = graph.inputs()[port].value;
    if (!is_float(graph.type(value).dtype()) || is_output[value.index]) interface.inputs.push_back({value, port});
    for (const Value edge : quantizations[value.index]) {
      check_edge(graph, edge, edge);
      interface.inputs.push_back({edge, port, edge});
    }
  }
  set_state_apart(graph, interface);
  const auto is_run_index = [&](Value value) { return graph.op_as<RunIndex>(value) != nullptr; };
  interface.takes_run_index = std::ranges::any_of(graph.values(), is_run_index);
  return interface;
}

}  // namespace quantiler::c
