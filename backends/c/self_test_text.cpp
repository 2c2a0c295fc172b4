#include <quantiler/backends/c/checksums.h>
#include <quantiler/backends/c/files.h>
#include <quantiler/backends/c/state_text.h>
#include <quantiler/backends/c/text.h>

namespace quantiler::c {
namespace {

constexpr std::string_view self_test_comment = R"(
/* Runs the embedded samples in a {}_whole_arena, and returns how many checks failed. It gives `print` a log, line by
 * line, for `quantiler verify --log`. `now` reads a timer that counts up. Either may be null. Nothing else may run the
 * model meanwhile.{} */
{};
)";

// Each sample runs twice, so that the checksums of the layers do not count in its time.
constexpr std::string_view self_test_template = R"(
{NAME}_CODE_SECTION static int try_sample(uint8_t* arena, {state_parameter}uint32_t sample,
    uint32_t (*now)(void), uint32_t* ticks) {{
  if (arena == NULL) return {NAME}_STATUS_BAD_ARENA;
  (void)sample;
{copies}  const uint32_t start = now ? now() : 0;
  const int status = {name}_run({arguments});
  *ticks = now ? now() - start : 0;
  return status;
}}

{NAME}_CODE_SECTION {signature} {{
  const uint32_t samples = {samples}, checks = {checks}, layers = {layers}, program = {fingerprint};
  uint8_t* const arena = whole_arena;
  uint32_t failures = 0;
{reset}  qt_log(print, "begin", samples, checks, program, 0);
  for (uint32_t sample = 0; sample < samples; ++sample) {{
    uint32_t ticks = 0;
    memset(found_checksums, 0, sizeof found_checksums);
    is_summing_layers = 1;
    int status = try_sample(arena, {state_argument}sample, NULL, &ticks);
    is_summing_layers = 0;
{rewind}    if (status == {NAME}_STATUS_OK) status = try_sample(arena, {state_argument}sample, now, &ticks);
    if (status == {NAME}_STATUS_OK) {{
{outputs}    }}
    qt_log(print, "run", sample, ticks, (uint32_t)status, 0);
    failures += status != {NAME}_STATUS_OK;
    for (uint32_t check = 0; check < checks; ++check) {{
      const uint32_t found = found_checksums[check], wanted = wanted_checksums[sample * checks + check];
      qt_log(print, check + 1 > layers ? "output" : "layer", sample, check, found, wanted);
      failures += found != wanted;
    }}
  }}
  qt_log(print, failures == 0 ? "passed" : "failed", samples, checks, program, failures);
  return (int)failures;
}}
)";

std::string with_state(const Interface& interface, const std::string& text) {
  return interface.state_count > 0 ? text : "";
}

std::string state_parameter(const Interface& interface) {
  return with_state(interface, interface.symbol("state") + "* state, ");
}

std::string self_test_signature(const Interface& interface) {
  return fmt::format("int {}(void* whole_arena, {}void (*print)(const char* line), uint32_t (*now)(void))",
                     interface.symbol("self_test"), state_parameter(interface));
}

std::string place_of(const Interface& interface, std::string_view side, size_t number) {
  return fmt::format("arena + {}", interface.macro(fmt::format("{}{}_offset", side, number)));
}

std::string vectors_text(const Interface& interface, const std::vector<TestVector>& vectors) {
  const std::string section = interface.macro("weights_section");
  std::string text = "\n/* ---- self-test ---- */\n";
  for (size_t i = 0; i < interface.passed_inputs().size(); ++i) {
    text += fmt::format("{} static const {} test_input_{}[] = {{\n", section,
                        interface.macro(fmt::format("input{}_type", i)), i);
    for (const TestVector& vector : vectors) text += elements_of(vector.inputs[i]);
    text += "};\n";
  }
  Words checksums;
  for (const TestVector& vector : vectors) {
    for (const uint32_t checksum : vector.checksums) checksums.push_back(fmt::format("0x{:08x}u", checksum));
  }
  return text + fmt::format("{} static const uint32_t wanted_checksums[] = {{\n{}}};\n", section, wrapped(checksums));
}

std::string output_checksums(const Graph& graph, const Interface& interface, size_t layers) {
  const size_t passed = interface.passed_outputs().size();
  std::string text;
  for (size_t i = 0; i < interface.outputs.size(); ++i) {
    const CPort& output = interface.outputs[i];
    text += fmt::format("      found_checksums[{}] = qt_checksum({}, 0, {});\n", layers + output.port,
                        i < passed ? place_of(interface, "output", i) : state_tensor(i - passed, "state->bank"),
                        graph.type(output.value).bytes());
  }
  return text;
}

}  // namespace

std::string self_test_declaration(const Interface& interface) {
  return fmt::format(self_test_comment, interface.prefix,
                     with_state(interface, " It overwrites the state, so reset that afterwards."),
                     self_test_signature(interface));
}

SelfTestText self_test_text(const Program& program, const Interface& interface, const std::vector<Tensors>& samples,
                            const Checkpoint& checkpoint) {
  const size_t layers = CheckedLayers(program).values.size();
  const size_t checks = layers + interface.outputs.size();
  std::string copies;
  Words arguments{"arena"};
  if (interface.state_count > 0) arguments.emplace_back("state");
  for (size_t i = 0; i < interface.passed_inputs().size(); ++i) {
    copies += fmt::format("  memcpy({0}, test_input_{1} + sample * {2}_SIZE, {2}_BYTES);\n",
                          place_of(interface, "input", i), i, interface.macro(fmt::format("input{}", i)));
    arguments.push_back(fmt::format("(void*)({})", place_of(interface, "input", i)));
  }
  for (size_t i = 0; i < interface.passed_outputs().size(); ++i) {
    arguments.push_back(fmt::format("(void*)({})", place_of(interface, "output", i)));
  }
  if (interface.takes_run_index) arguments.emplace_back("sample");

  const std::string functions = fmt::format(
      fmt::runtime(self_test_template), fmt::arg("name", interface.prefix),
      fmt::arg("NAME", upper_case(interface.prefix)), fmt::arg("signature", self_test_signature(interface)),
      fmt::arg("copies", copies), fmt::arg("arguments", joined(arguments, ",\n      ")),
      fmt::arg("samples", samples.size()), fmt::arg("checks", checks), fmt::arg("layers", layers),
      fmt::arg("outputs", output_checksums(program.graph, interface, layers)),
      fmt::arg("fingerprint", unsigned_literal(fingerprint(program))),
      fmt::arg("state_parameter", state_parameter(interface)),
      fmt::arg("state_argument", with_state(interface, "state, ")),
      fmt::arg("reset", with_state(interface, fmt::format("  {}(state);\n", interface.symbol("reset")))),
      fmt::arg("rewind", with_state(interface, "    state->bank = sample % 2; /* The one that this frame read. */\n")));
  return {.variables = fmt::format("\nstatic uint32_t found_checksums[{}];\nstatic int is_summing_layers;\n", checks),
          .functions = vectors_text(interface, test_vectors(program, interface, samples, checkpoint)) + functions};
}

std::string self_test_note(const Program& program, const Interface& interface, int64_t samples) {
  // Measured like the figures of board_use.cpp, and checked by the same test.
  constexpr int64_t own_stack = 192;
  constexpr int64_t own_code = 2560;
  constexpr int64_t code_per_step = 64;
  constexpr int64_t code_per_port = 128;
  constexpr int64_t word = sizeof(uint32_t);

  const CheckedLayers layers(program);
  const int64_t checks = std::ssize(layers.values) + std::ssize(interface.outputs);
  const int64_t ports = std::ssize(interface.inputs) + std::ssize(interface.outputs);
  int64_t flash = own_code + layers.steps * code_per_step + ports * code_per_port + samples * checks * word;
  for (const CPort& input : interface.passed_inputs()) flash += samples * program.graph.type(input.value).bytes();
  const int64_t ram = round_up(own_stack + (checks + 1 + ports) * word, MemoryMap::alignment);
  return fmt::format("{} adds at most {} bytes of RAM and {} of flash.", interface.symbol("self_test"), ram, flash);
}

}  // namespace quantiler::c
