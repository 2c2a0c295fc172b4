// Adds a rewrite rule and a pass, and runs them with the built-in ones.
#include <quantiler/ir/formats/text.h>
#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/tools/driver/optimize.h>

#include <cstdio>

namespace {

using namespace quantiler;

// log(exp(x) + 1) = softplus(x), which does not overflow on the way.
Rule softplus_rule() {
  return {.name = "fuse-softplus",
          .accuracy = Accuracy::float_rounding,
          .pattern = "log(add(exp(x), One))",
          .rewrite = [](const Match& m) -> Rewrite {
            const Tensor& one = m.tensor(m["One"]);
            if (one.rank() != 0) return decline("the constant is not a scalar");
            if (one.real(0) != 1) return decline("it adds {}, not 1", one.real(0));
            return m.add(Unary(UnaryKind::softplus), {m["x"]});
          }};
}

Pass count_pass() {
  return {"count", "Prints the number of nodes", [](Graph graph, const PassContext& /*context*/) {
            fmt::print("{} nodes\n", graph.size());
            return graph;
          }};
}

Graph two_logarithms() {
  return parse_text(R"(
    graph(%x: f32[4]) {
      %one = constant f32[] 1
      %two = constant f32[] 2
      %e = exp %x
      %plus_one = add %one, %e
      %plus_two = add %e, %two
      %a = log %plus_one
      %b = log %plus_two
      return %a, %b
    })");
}

void fuse(const driver::Model& model) {
  const Passes passes{count_pass(), rule_pass("softplus", "Fuses softplus", {softplus_rule()}), count_pass()};
  const RuleTrace trace = [](const RuleEvent& event) { fmt::print("{}\n", to_string(event)); };
  const driver::Model result = driver::optimize(model, {.passes = passes, .trace = trace}).model;
  fmt::print("{}", print_text(result.graph(), TextDetail::for_people));
}

}  // namespace

int main() try {
  fuse(driver::Model::from_graph(two_logarithms()));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
