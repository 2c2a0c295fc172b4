#include <quantiler/rewrite/integer/float_ops.h>
#include <quantiler/rewrite/integer/plain_contraction_rules.h>
#include <quantiler/rewrite/integer/rescales.h>
#include <quantiler/rewrite/integer/rules.h>
#include <quantiler/rewrite/integer/to_integer.h>
#include <quantiler/rewrite/random/rules.h>
#include <quantiler/rewrite/rules/dynamic_quantization.h>
#include <quantiler/rewrite/rules/fold_constants.h>
#include <quantiler/rewrite/rules/join.h>
#include <quantiler/rewrite/simplify.h>

#include <set>

namespace quantiler {
namespace {

Rules with_folding(std::initializer_list<Rules> groups) {
  return joined_rules({{fold_constants_rule()}, joined_rules(groups)});
}

}  // namespace

Rules restating_rules() {
  return with_folding({canonical_movement_rules(), canonical_spatial_rules(), conv_transpose_rules(), storage_rules()});
}

Rules lowering_rules() {
  return with_folding({no_op_rules(), conv_transpose_rules(), integer_norm_rules(), table_rules(), tie_rules(),
                       requantize_rules(), movement_rules(), plain_contraction_rules(), contraction_rules(),
                       pool_rules(), arithmetic_rules(), comparison_rules(), softmax_rules(),
                       dynamic_quantization_rules(), top_k_rules(), multinomial_rules()});
}

IntegerGraph to_integer(Graph graph, const RuleTrace& trace) {
  const Rules lowering = lowering_rules();
  std::vector<InsertedRescale> rescales;
  std::set<InsertedRescale> listed;  // One source node may have become several.
  const RuleTrace observe = [&](const RuleEvent& event) {
    if (trace) trace(event);
    const std::optional<InsertedRescale> rescale = inserted_rescale(event);
    if (rescale && listed.insert(*rescale).second) rescales.push_back(*rescale);
  };
  for (const Rules& stage : {
           restating_rules(),
           with_folding({hoist_rules(), random_rules()}),
           lowering,
           with_folding({leftover_lookup_rules(), no_op_rules(), view_rules(), draw_view_rules(), fusion_rules()}),
       }) {
    graph = apply_rules(std::move(graph), stage, observe);
  }
  std::vector<FloatOp> float_ops = list_float_ops(graph, lowering);
  return {std::move(graph), std::move(float_ops), std::move(rescales)};
}

}  // namespace quantiler
