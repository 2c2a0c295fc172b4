#include <quantiler/rewrite/apply_rules.h>
#include <quantiler/rewrite/rules/join.h>
#include <quantiler/rewrite/simplify.h>

namespace quantiler {

Rules simplify_rules() {
  return joined_rules(
      {no_op_rules(), constant_rules(), view_rules(), qdq_rules(), batch_norm_rules(), bias_rules(), pad_rules()});
}

Graph simplify(Graph graph) { return apply_rules(std::move(graph), simplify_rules()); }

}  // namespace quantiler
