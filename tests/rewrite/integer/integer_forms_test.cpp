#include <quantiler/ir/op_registry.h>
#include <quantiler/rewrite/integer/rules.h>
#include <quantiler/rewrite/pattern.h>
#include <quantiler/rewrite/quantization/op_kinds.h>

#include <set>

#include "support/catch.h"

namespace quantiler::test {
namespace {

/// Whether a rule has the op at its root by name, rather than as one of a whole role.
bool is_named_by(const Rules& rules, const Op& op) {
  return std::ranges::any_of(rules, [&](const Rule& rule) {
    return !rule.pattern.starts_with('@') && !rule.pattern.starts_with('*') && Pattern(rule.pattern).accepts(op);
  });
}

TEST_CASE("the quantizer expects an integer form of just the ops that lowering has rules for") {
  Rules rules = lowering_rules();
  std::ranges::move(restating_rules(), std::back_inserter(rules));
  // Conversions and projections compute nothing, pow is lowered only as a square, and the rest are integer already.
  const std::set<std::string> apart{"quantize", "dequantize", "quantize_dynamic", "dequantize_dynamic", "get",
                                    "pow",      "qconv",      "qmatmul"};
  for (const std::string& name : OpRegistry::builtin().names()) {
    const OpRef op = OpRegistry::builtin().make(name);
    if (op->only_copies() || apart.contains(name)) continue;
    CAPTURE(name);
    // An elementwise op needs no rule of its own, since a table can hold it.
    if (op->role() != Role::elementwise || is_named_by(rules, *op))
      CHECK(has_integer_form(*op) == is_named_by(rules, *op));
  }
}

}  // namespace
}  // namespace quantiler::test
