#include <quantiler/rewrite/prepare/prepare.h>
#include <quantiler/rewrite/prepare/restate.h>
#include <quantiler/rewrite/rules/join.h>
#include <quantiler/rewrite/simplify.h>

namespace quantiler {

Rules prepare_rules() { return joined_rules({norm_rules(), mask_rules(), composite_rules(), recurrent_rules()}); }

Graph prepare_for_quantization(Graph graph, const RuleTrace& trace) {
  return apply_rules(std::move(graph), joined_rules({simplify_rules(), prepare_rules()}), trace);
}

}  // namespace quantiler
