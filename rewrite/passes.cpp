#include <quantiler/ir/formats/onnx/bind_shapes.h>
#include <quantiler/ir/verify.h>
#include <quantiler/rewrite/channels_last.h>
#include <quantiler/rewrite/integer/to_integer.h>
#include <quantiler/rewrite/merge.h>
#include <quantiler/rewrite/passes.h>
#include <quantiler/rewrite/prepare/prepare.h>
#include <quantiler/rewrite/quantize.h>
#include <quantiler/rewrite/random/expand_draws.h>
#include <quantiler/rewrite/random/initialize.h>
#include <quantiler/rewrite/simplify.h>

#include <algorithm>

namespace quantiler {
namespace {

// A merge can let a rule fire, and that another merge. Models settle in two rounds; the limit keeps the time linear.
Graph clean_up(Graph graph, const Rules& rules, const RuleTrace& trace) {
  constexpr int most_rounds = 8;
  for (int round = 0; round < most_rounds; ++round) {
    graph = apply_rules(std::move(graph), rules, trace);
    const uint32_t size = graph.size();
    graph = merge_subexpressions(std::move(graph));
    if (graph.size() == size) break;
  }
  return graph;
}

/// What quantizing and lowering start from: static shapes, known ops, and nothing left to fold.
Graph prepared(Graph graph, const PassContext& context) {
  graph = bind_shapes(graph);
  require_known_ops(graph);
  return clean_up(std::move(graph), simplify_rules(), context.trace);
}

Graph run_prepare(Graph graph, const PassContext& context) {
  return prepare_for_quantization(prepared(std::move(graph), context), context.trace);
}

Graph run_quantize(Graph graph, const PassContext& context) {
  graph = prepared(std::move(graph), context);
  return context.quantize ? context.quantize(graph) : quantize_graph(graph);
}

Graph run_to_integer(Graph graph, const PassContext& context) {
  graph = to_channels_last(expand_draws(prepared(std::move(graph), context)), context.trace);
  return share_constants(to_integer(std::move(graph), context.trace).graph);
}

template <typename Step>
Pass plain_pass(std::string name, std::string summary, Step step) {
  return {std::move(name), std::move(summary),
          [step](Graph&& graph, const PassContext& /*context*/) { return step(std::move(graph)); }};
}

Pass initializer_pass(const std::string& name, const std::string& distribution) {
  return plain_pass(
      "init-" + name, "Replaces the weights with fixed draws: " + distribution,
      [kind = parse_initializer(name)](Graph graph) { return initialize_weights(std::move(graph), kind); });
}

}  // namespace

Pass rule_pass(std::string name, std::string summary, Rules rules) {
  return {std::move(name), std::move(summary), [rules = std::move(rules)](Graph graph, const PassContext& context) {
            return apply_rules(std::move(graph), rules, context.trace);
          }};
}

Pass clean_up_pass(Rules extra_rules) {
  std::ranges::move(simplify_rules(), std::back_inserter(extra_rules));
  return {"clean-up", "Every lossless pass, until none changes the graph",
          [rules = std::move(extra_rules)](Graph graph, const PassContext& context) {
            return clean_up(std::move(graph), rules, context.trace);
          }};
}

Passes builtin_passes() {
  return {
      clean_up_pass(),
      rule_pass("fold-constants", "Evaluates ops on constants; quantized weights stay quantized", constant_rules()),
      plain_pass("dead-code", "Drops nodes that no output needs", without_dead_nodes),
      rule_pass("no-ops", "Drops ops that change nothing", no_op_rules()),
      plain_pass("merge", "Computes equal subexpressions once", merge_subexpressions),
      plain_pass("share-constants", "Stores equal constants once", share_constants),
      rule_pass("fold-batch-norm", "Folds batch norm into the convolution or matmul before it", batch_norm_rules()),
      rule_pass("fold-bias", "Folds a constant sum or product into the convolution or matmul before it", bias_rules()),
      rule_pass("fold-pads", "Folds padding into the convolution or max pool after it", pad_rules()),
      rule_pass("transposes", "Joins and cancels transposes and reshapes", view_rules()),
      rule_pass("qdq", "Drops quantize and dequantize steps that change no code", qdq_rules()),
      initializer_pass("uniform", "uniform within 1/sqrt(fan-in)"),
      initializer_pass("xavier", "Xavier's uniform"),
      initializer_pass("he", "He's normal"),
      {"prepare", "Fuses spelled-out norms and bounds masks, as compile does before it quantizes", run_prepare},
      {"quantize", "Quantizes what is still float, from calibration data if there is any", run_quantize},
      {"to-integer", "Lowers the ops between dequantize and quantize to integer primitives", run_to_integer},
  };
}

Passes select_passes(const std::vector<std::string>& names, const Passes& known) {
  Passes chosen;
  for (const std::string& name : names) {
    const auto found = std::find_if(known.rbegin(), known.rend(), [&](const Pass& pass) { return pass.name == name; });
    if (found == known.rend()) {
      std::string list;
      for (const Pass& pass : known) list += fmt::format("\n  {:<18}{}", pass.name, pass.summary);
      fail("there is no pass '{}'; these would work:{}", name, list);
    }
    chosen.push_back(*found);
  }
  return chosen;
}

Graph run_passes(Graph graph, const Passes& passes, const PassContext& context) {
  for (const Pass& pass : passes) {
    in_context([&] { return "pass " + pass.name; },
               [&] {
                 graph = pass.run(std::move(graph), context);
#ifndef NDEBUG
                 verify(graph);
#endif
               });
  }
  return graph;
}

}  // namespace quantiler
