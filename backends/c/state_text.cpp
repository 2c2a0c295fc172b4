#include <quantiler/backends/c/state_text.h>
#include <quantiler/backends/c/text.h>
#include <quantiler/ir/error.h>
#include <quantiler/ir/state.h>

#include <algorithm>

namespace quantiler::c {
namespace {

constexpr std::string_view state_template = R"(
/* What the model carries from each run to the next. A run reads one bank and writes the other. The members may change
 * with any export. */
#define {NAME}_STATE_BYTES {bytes}
typedef struct {{
{members}  uint64_t bank;
}} {name}_state;

/* Starts a stream. Call it before the first run. */
void {name}_reset({name}_state* state);
)";

constexpr int64_t word_bytes = sizeof(uint64_t);

/// In whole words, so that no compiler pads the struct.
int64_t bank_bytes(const TensorType& type) { return round_up(std::max<int64_t>(type.bytes(), 1), word_bytes); }

}  // namespace

std::string state_text(const Graph& graph, const Interface& interface) {
  if (interface.state_count == 0) return {};
  std::string members;
  for (size_t i = 0; i < interface.state_count; ++i) {
    const Port& input = graph.inputs()[interface.states()[i].port];
    const TensorType& type = graph.type(input.value);
    members += fmt::format("  {} tensor{}[2][{}]; /* {} */\n", element_type(type.dtype()), i,
                           bank_bytes(type) / byte_size(type.dtype()), quoted_for_comment(input.name));
  }
  return fmt::format(fmt::runtime(state_template), fmt::arg("name", interface.prefix),
                     fmt::arg("NAME", upper_case(interface.prefix)), fmt::arg("bytes", state_bytes(graph, interface)),
                     fmt::arg("members", members));
}

ResetCode write_reset(const Graph& graph, const Interface& interface) {
  ResetCode code;
  if (interface.state_count == 0) return code;
  std::string body;
  for (size_t i = 0; i < interface.state_count; ++i) {
    const Tensor first = initial_state(graph, graph.inputs()[interface.states()[i].port]);
    const Ints elements = first.integers();
    if (elements.empty()) continue;
    if (std::ranges::count(elements, elements[0]) == first.size()) {
      body += fmt::format("  for (int32_t i = 0; i < {}; ++i) {}[i] = {};\n", first.size(), state_tensor(i, "0"),
                          signed_literal(elements[0]));
      continue;
    }
    code.text += array_text(interface.macro("weights_section"), fmt::format("initial_state_{}", i), first);
    code.constant_bytes += round_up(std::ssize(first.bytes()), word_bytes);
    body += fmt::format("  memcpy({0}, initial_state_{1}, sizeof initial_state_{1});\n", state_tensor(i, "0"), i);
  }
  code.text += fmt::format("\n{} void {}({}* state) {{\n{}  state->bank = 0;\n}}\n", interface.macro("code_section"),
                           interface.symbol("reset"), interface.symbol("state"), body);
  return code;
}

int64_t state_bytes(const Graph& graph, const Interface& interface) {
  int64_t bytes = 0;
  for (const CPort& state : interface.states()) bytes += 2 * bank_bytes(graph.type(state.value));
  return bytes > 0 ? bytes + word_bytes : 0;
}

std::string state_tensor(size_t number, std::string_view bank) {
  return fmt::format("state->tensor{}[{}]", number, bank);
}

}  // namespace quantiler::c
