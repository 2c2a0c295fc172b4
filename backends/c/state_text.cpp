#include <quantiler/backends/c/state_text.h>
#include <quantiler/backends/c/text.h>
#include <quantiler/ir/error.h>
#include <quantiler/ir/state.h>

#include <algorithm>

namespace quantiler::c {
namespace {

constexpr std::string_view state_layout = R"(
/* What the model carries from one step to the next. A step reads one bank and writes the other. */
typedef struct {{
{members}  uint8_t bank;
}} {name}_state;

/* Starts a stream. Call it before the first step. */
static inline void {name}_reset({name}_state* state) {{
{resets}  state->bank = 0;
}}

/* {name}_run, with the state passed for you. A step that fails leaves the state as it was. */
static inline int {name}_step({parameters}) {{
  const int bank = state->bank & 1;
  const int status = {name}_run({arguments});
  if (status == {ok}) state->bank = (uint8_t)(1 - bank);
  return status;
}}
)";

}  // namespace

bool is_state_input(const Graph& graph, size_t port) { return is_state(graph, graph.inputs()[port].name); }

bool is_state_output(const Graph& graph, size_t port) {
  return std::ranges::count(state_ports(graph), port, &StatePorts::output) > 0;
}

std::string state_text(const Graph& graph, const Interface& interface) {
  const std::vector<StatePorts> states = checked_state_ports(graph);
  if (states.empty()) return {};
  std::string members;
  std::string resets;
  for (size_t i = 0; i < states.size(); ++i) {
    const Port& input = graph.inputs()[states[i].input];
    const TensorType& type = graph.type(input.value);
    if (is_float(type.dtype())) fail("the state '{}' is float, and C keeps only integers", input.name);
    members += fmt::format("  {} tensor{}[2][{}]; /* {} */\n", element_type(type.dtype()), i,
                           std::max<int64_t>(type.size(), 1), quoted_for_comment(input.name));
    resets += fmt::format("  for (int32_t i = 0; i < {}; ++i) state->tensor{}[0][i] = {};\n", type.size(), i,
                          signed_literal(type.zero_point()));
  }

  Words parameters{"void* arena", interface.symbol("state") + "* state"};
  Words arguments{"arena"};
  const auto pass = [&](const std::vector<CPort>& ports, size_t StatePorts::* side) {
    const bool is_input = side == &StatePorts::input;
    for (size_t i = 0; i < ports.size(); ++i) {
      if (const auto state = std::ranges::find(states, ports[i].port, side); state != states.end()) {
        arguments.push_back(fmt::format("state->tensor{}[{}]", state - states.begin(), is_input ? "bank" : "1 - bank"));
        continue;
      }
      arguments.push_back(fmt::format("{}{}", is_input ? "input" : "output", i));
      parameters.push_back(fmt::format("{}{}* {}", is_input ? "const " : "",
                                       element_type(graph.type(ports[i].value).dtype()), arguments.back()));
    }
  };
  pass(interface.inputs, &StatePorts::input);
  pass(interface.outputs, &StatePorts::output);
  if (interface.takes_run_index) {
    parameters.emplace_back("uint64_t run_index");
    arguments.emplace_back("run_index");
  }
  return fmt::format(fmt::runtime(state_layout), fmt::arg("name", interface.prefix), fmt::arg("members", members),
                     fmt::arg("resets", resets), fmt::arg("parameters", joined(parameters)),
                     fmt::arg("arguments", joined(arguments)), fmt::arg("ok", interface.macro("status_ok")));
}

}  // namespace quantiler::c
