// Named steps from graph to graph. docs/opt.md lists the built-in ones.
#pragma once

#include <quantiler/rewrite/apply_rules.h>

namespace quantiler {

/// Either may be empty.
struct PassContext {
  RuleTrace trace;
  /// Calibrates and quantizes a graph with static shapes, with the caller's data and accuracy options.
  std::function<Graph(const Graph&)> quantize;
};

struct Pass {
  std::string name;
  std::string summary;  ///< One line.
  std::function<Graph(Graph, const PassContext&)> run;
};

using Passes = std::vector<Pass>;

/// Applies the rules until none fires.
Pass rule_pass(std::string name, std::string summary, Rules rules);

/// The pass "clean-up": every lossless step, until none changes the graph. `extra_rules` are tried before ours.
Pass clean_up_pass(Rules extra_rules = {});

/// Append your own to the list.
Passes builtin_passes();

/// The passes of these names, in this order. Of two with one name, the later counts.
/// Fails on an unknown name, and lists the known ones.
Passes select_passes(const std::vector<std::string>& names, const Passes& known = builtin_passes());

/// An error names the pass.
Graph run_passes(Graph graph, const Passes& passes, const PassContext& context = {});

}  // namespace quantiler
