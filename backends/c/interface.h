// What an exported model takes and gives, and what it is called.
#pragma once

#include <quantiler/ir/program/program.h>

#include <optional>
#include <span>

namespace quantiler::c {

/// An integer tensor that a run takes or gives.
struct CPort {
  Value value;
  size_t port = 0;            ///< The graph's input or output that it stands for.
  std::optional<Value> edge;  ///< The quantize before it or the dequantize after it, which is the caller's work.
};

struct Interface {
  std::string stem;  ///< The files' name, without an extension.
  std::string prefix;
  /// A float input has one of these for each way in which the graph quantizes it.
  std::vector<CPort> inputs;
  std::vector<CPort> outputs;
  size_t state_count = 0;  ///< Both lists end in this many ports, which lie in the state struct.
  bool takes_run_index = false;

  std::span<const CPort> passed_inputs() const { return std::span(inputs).first(inputs.size() - state_count); }
  std::span<const CPort> passed_outputs() const { return std::span(outputs).first(outputs.size() - state_count); }
  std::span<const CPort> states() const { return std::span(inputs).last(state_count); }

  std::string symbol(std::string_view name) const { return prefix + "_" + std::string(name); }
  std::string macro(std::string_view name) const;
};

/// An empty prefix is made from the stem. Fails, naming the node, if the program leaves more than its edges to the
/// host.
Interface interface_of(const Program& program, const std::string& stem, const std::string& prefix);

}  // namespace quantiler::c
