// The text of each file of an export.
#pragma once

#include <quantiler/backends/c/memory_map.h>
#include <quantiler/ir/checkpoint.h>

namespace quantiler::c {

std::string header_text(const Program& program, const Interface& interface, const MemoryMap& memory,
                        bool has_self_test);
/// With no `samples`, it has no self-test.
std::string model_text(const Program& program, const Interface& interface, const MemoryMap& memory,
                       const std::vector<Tensors>& samples, const Checkpoint& checkpoint);
/// A host program over files of raw tensors, which converts the float edges.
std::string main_text(const Graph& graph, const Interface& interface);

struct SelfTestText {
  std::string variables;  ///< What the stages add their checksums to.
  std::string functions;  ///< With the samples. They go after the run function.
};

SelfTestText self_test_text(const Program& program, const Interface& interface, const std::vector<Tensors>& samples,
                            const Checkpoint& checkpoint);
std::string self_test_declaration(const Interface& interface);
/// Says what the self-test adds to the program's `board_use`.
std::string self_test_note(const Program& program, const Interface& interface, int64_t samples);

/// "int net_run(void* arena, ...)"
std::string run_signature(const Graph& graph, const Interface& interface);

}  // namespace quantiler::c
