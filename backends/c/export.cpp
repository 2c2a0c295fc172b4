#include <quantiler/backends/c/export.h>
#include <quantiler/backends/c/files.h>
#include <quantiler/backends/c/sources.h>

#include <algorithm>

namespace quantiler {
namespace {

void check_names(const c::Interface& interface) {
  for (const std::string& name :
       {interface.symbol("run"), interface.symbol("arena"), interface.symbol("whole_arena"), interface.symbol("state"),
        interface.symbol("reset"), interface.symbol("self_test")}) {
    if (!c::is_used_in_sources(name)) continue;
    fail("the kernels already use the name {}; another prefix would work (--prefix {}_model)", name, interface.prefix);
  }
}

std::vector<std::string> notes_for(const c::Interface& interface, const c::MemoryMap& memory) {
  std::vector<std::string> notes{
      fmt::format("{} needs an arena of {} bytes.", interface.symbol("run"), memory.arena_bytes())};
  const auto has_edge = [](const c::CPort& port) { return port.edge.has_value(); };
  if (std::ranges::any_of(interface.inputs, has_edge) || std::ranges::any_of(interface.outputs, has_edge)) {
    notes.push_back(fmt::format("It takes and gives codes in place of floats; {}.h has their scales and zero points.",
                                interface.stem));
  }
  return notes;
}

}  // namespace

Exported export_c(const Program& program, const std::string& stem, const COptions& options) {
  verify(program);
  const c::Interface interface = c::interface_of(program, stem, options.prefix);
  check_names(interface);
  const c::MemoryMap memory(program, interface);

  Exported exported{.notes = notes_for(interface, memory)};
  if (!options.self_test.empty()) {
    exported.notes.push_back(c::self_test_note(program, interface, std::ssize(options.self_test)));
  }
  exported.files.push_back(
      {stem + ".c", c::model_text(program, interface, memory, options.self_test, options.checkpoint)});
  exported.files.push_back({stem + ".h", c::header_text(program, interface, memory, !options.self_test.empty())});
  if (options.main) exported.files.push_back({stem + "_main.c", c::main_text(program.graph, interface)});
  return exported;
}

}  // namespace quantiler
