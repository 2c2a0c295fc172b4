#include <quantiler/ir/error.h>
#include <quantiler/ir/state.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace quantiler {
namespace {

std::string state_key(const std::string& input) { return "quantiler.state." + input; }

std::string next_state_name(const std::string& input) { return input + ".next"; }

std::vector<Port> without_state(const Graph& graph, const std::vector<Port>& ports, size_t StatePorts::* side) {
  std::vector<bool> is_hidden(ports.size());
  for (const StatePorts& state : state_ports(graph)) is_hidden[state.*side] = true;
  std::vector<Port> rest;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!is_hidden[i]) rest.push_back(ports[i]);
  }
  return rest;
}

struct Grid {
  double scale = 1;
  double zero_point = 0;
};

Grid grid_of_state(const TensorType& type) {
  if (!type.affine()) return {};
  if (!type.affine()->is_per_tensor()) fail("a state is {}; one scale and one zero point would work", to_string(type));
  return {type.affine()->scale(), static_cast<double>(type.zero_point())};
}

std::vector<double> starting_numbers(std::string_view text) {
  std::vector<double> numbers;
  for (size_t at = 0; at < text.size();) {
    const std::string_view word = text.substr(at, text.find(' ', at) - at);
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), numbers.emplace_back());
    if (end != word.data() + word.size() || error != std::errc())
      fail("starts with '{}', where a number would work", word);
    at += word.size() + 1;
  }
  return numbers;
}

}  // namespace

void add_state(Graph& graph, const std::string& input, Value next, const std::vector<double>& start) {
  if (is_state(graph, input)) fail("the input '{}' is fed back twice; one tensor for each input would work", input);
  const std::string name = next_state_name(input);
  if (std::ranges::count(graph.outputs(), name, &Port::name) > 0) {
    fail("the state '{}' needs the name '{}', which an output has; rename that output", input, name);
  }
  std::string& text = graph.metadata()[state_key(input)];
  for (const double number : start) text += fmt::format("{}{}", text.empty() ? "" : " ", number);
  graph.add_output(name, next);
}

void forget_state(Graph& graph, const std::string& input) { graph.metadata().erase(state_key(input)); }

bool is_state(const Graph& graph, const std::string& input) { return graph.metadata().contains(state_key(input)); }

std::vector<StatePorts> state_ports(const Graph& graph) {
  std::map<std::string_view, size_t> outputs;
  for (size_t i = 0; i < graph.outputs().size(); ++i) outputs[graph.outputs()[i].name] = i;
  std::vector<StatePorts> states;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const std::string& name = graph.inputs()[i].name;
    if (!is_state(graph, name)) continue;
    const auto output = outputs.find(next_state_name(name));
    if (output == outputs.end()) fail("the state '{}' has no output '{}'", name, next_state_name(name));
    states.push_back({i, output->second});
  }
  return states;
}

std::vector<StatePorts> checked_state_ports(const Graph& graph) {
  std::vector<StatePorts> states = state_ports(graph);
  for (const StatePorts& state : states) {
    const Port& input = graph.inputs()[state.input];
    const TensorType& taken = graph.type(input.value);
    const TensorType& given = graph.type(graph.outputs()[state.output].value);
    if (taken != given) {
      fail("the state '{}' is {}, but is fed {}; a tensor of the same type and shape would work", input.name,
           to_string(taken), to_string(given));
    }
    if (taken.affine() && !taken.affine()->is_per_tensor()) {
      fail("the state '{}' is {}; one scale and one zero point would work", input.name, to_string(taken));
    }
  }
  return states;
}

Tensor initial_state(const Graph& graph, const Port& input) {
  const std::string& text = graph.metadata().at(state_key(input.name));
  return in_context([&] { return fmt::format("the state '{}'", input.name); },
                    [&] { return state_standing_for(starting_numbers(text), graph.type(input.value)); });
}

std::vector<double> meaning_of_state(const Tensor& elements, const TensorType& type) {
  const Grid grid = grid_of_state(type);
  std::vector<double> numbers = elements.reals();
  if (numbers.empty()) return {0};
  if (std::ranges::count(numbers, numbers[0]) == std::ssize(numbers)) numbers.resize(1);
  for (double& number : numbers) number = (number - grid.zero_point) * grid.scale;
  return numbers;
}

Tensor state_standing_for(const std::vector<double>& numbers, const TensorType& type) {
  if (numbers.size() != 1 && std::ssize(numbers) != type.size()) {
    fail("is {}, but starts with {} numbers; one, or one for each element, would work", to_string(type),
         numbers.size());
  }
  const Grid grid = grid_of_state(type);
  Tensor elements(type.dtype(), type.shape());
  for (int64_t at = 0; at < elements.size(); ++at) {
    const double number = numbers[numbers.size() == 1 ? 0 : at];
    // Ties go away from zero, as in TFLite's QUANTIZE.
    elements.set_real(at, type.affine() ? std::round(number / grid.scale) + grid.zero_point : number);
  }
  return elements;
}

std::vector<Port> given_inputs(const Graph& graph) { return without_state(graph, graph.inputs(), &StatePorts::input); }

std::vector<Port> shown_outputs(const Graph& graph) {
  return without_state(graph, graph.outputs(), &StatePorts::output);
}

}  // namespace quantiler
