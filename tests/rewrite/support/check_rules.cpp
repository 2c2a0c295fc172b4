#include "rewrite/support/check_rules.h"

#include <quantiler/ir/formats/text.h>
#include <quantiler/ir/verify.h>
#include <quantiler/rewrite/apply_rules.h>

#include <set>

#include "rewrite/support/models.h"
#include "support/catch.h"
#include "support/graphs.h"
#include "support/random.h"
#include "support/tolerance.h"

namespace quantiler::test {
namespace {

constexpr uint64_t seeds = 8;

Tolerance tolerance_of(Accuracy accuracy) {
  switch (accuracy) {
    case Accuracy::bit_exact: return WithinSteps{0};
    case Accuracy::float_rounding: return WithinError{.absolute = 1e-4, .relative = 1e-4};
    case Accuracy::one_step: return WithinSteps{1};
    case Accuracy::approximate: return WithinRange{0.02};
  }
  fail("the rule makes no accuracy claim");
}

/// Fails with the fault. A rule may decline some random constants, but not all.
void check_rule(const Rule& rule) {
  if (rule.example.empty()) fail("has no example");
  const Graph example = in_context([] { return "its example"; }, [&] { return parse(rule.example); });
  std::string refusal = "its pattern does not match";
  bool ever_fired = false;
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    const Graph before = with_random_weights(example, 100 * seed);
    const Tensors inputs = random_inputs(before, seed);
    const Graph after = apply_rules(before, {rule}, [&](const RuleEvent& event) {
      if (event.reason.empty()) ever_fired = true;
      refusal = event.reason;
    });
    verify(after);
    if (const auto difference = output_difference(after, before, inputs, tolerance_of(rule.accuracy))) {
      fail("breaks its accuracy claim: with seed {}, {}\nbefore:\n{}after:\n{}", seed, *difference,
           print_text(before, TextDetail::for_people), print_text(after, TextDetail::for_people));
    }
  }
  if (!ever_fired) fail("never fired on its example: {}", refusal);
}

}  // namespace

std::vector<std::string> rule_faults(const Rules& rules) {
  std::vector<std::string> faults;
  std::set<std::string_view> names;
  for (const Rule& rule : rules) {
    try {
      if (rule.name.empty() || !names.insert(rule.name).second) fail("needs a name of its own");
      check_rule(rule);
    } catch (const Error& error) {
      faults.push_back(fmt::format("rule '{}': {}", rule.name, error.what()));
    }
  }
  return faults;
}

void check_rules(const Rules& rules) {
  CHECK(!rules.empty());
  for (const std::string& fault : rule_faults(rules)) FAIL_CHECK(fault);
}

}  // namespace quantiler::test
