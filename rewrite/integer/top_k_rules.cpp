#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/reduce.h>
#include <quantiler/ir/ops/structure.h>
#include <quantiler/ir/ops/top_k.h>
#include <quantiler/rewrite/integer/build.h>
#include <quantiler/rewrite/integer/codes.h>
#include <quantiler/rewrite/integer/rules.h>

namespace quantiler {
namespace {

using namespace lowering;

// Each round reads the whole operand, so past this many a sort on the host is the better way.
constexpr int64_t most_rounds = 16;

// The values and the positions, by taking the best of what is left k times. The keys must avoid both ends of i32.
Values by_rounds(const Match& m, const TopK& op, Value codes) {
  const TensorType& type = m.type(codes);
  const int axis = normalize_axis(op.axis, type.rank());
  const int64_t extent = type.shape()[axis];
  const Value places = m.constant(
      Tensor::from_integers(DType::i32, along_axis(type.rank(), axis, extent), identity_permutation(extent)));
  const Value worst = scalar(m, DType::i32, op.smallest ? INT32_MAX : INT32_MIN);
  ArgMax best;
  best.axis = axis;
  best.smallest = op.smallest;

  Value keys = retyped(m, cast_to(m, codes, DType::i32), std::nullopt);
  Values values;
  Values positions;
  for (int64_t round = 0; round < op.k; ++round) {
    if (round > 0) {
      const Value is_taken = binary(m, BinaryKind::equal, places, cast_to(m, positions.back(), DType::i32));
      keys = m.add(Select(), {is_taken, worst, keys});
    }
    values.push_back(m.add(Reduce(op.smallest ? ReduceKind::min : ReduceKind::max, {axis}), {keys}));
    positions.push_back(m.add(best, {keys}));
  }
  const auto joined = [&](const Values& parts) { return parts.size() == 1 ? parts[0] : m.add(Concat(axis), parts); };
  return {cast_to(m, joined(values), type.dtype()), joined(positions)};
}

Values by_sorting(const Match& m, const TopK& op, Value codes) {
  const Value both = m.add(op, {codes});
  return {m.add(Get(0), {both}), m.add(Get(1), {both})};
}

// top_k(dequantize(x)) = dequantize(top_k(x)), for codes with one positive scale along the axis.
Rewrite lower_top_k(const Match& m) {
  if (const auto declined = needs_float(m)) return *declined;
  const TopK& op = m.op<TopK>(m.root());
  const auto result_type = [&](Value codes) {
    return op.carry_forward(m.graph().operands(m.root()), {&*m.type(codes).affine(), 1}, 0);
  };
  Value codes = codes_of(m, m["x"]);
  if (!result_type(codes)) codes = widened(m, codes);
  const bool takes_rounds = op.k > 0 && op.k <= most_rounds && m.range(codes).magnitude() < INT32_MAX;
  const Values parts = takes_rounds ? by_rounds(m, op, codes) : by_sorting(m, op, codes);
  const Value values = m.add(Dequantize(m.type(m["x"]).dtype()), {retyped(m, parts[0], result_type(codes))});
  return m.add(MakeTuple(), {values, parts[1]});
}

}  // namespace

Rules top_k_rules() {
  return {
      {.name = "lower-top-k",
       .accuracy = Accuracy::float_rounding,
       .pattern = "top_k(x)",
       .example = R"(graph(%q: i8[2,40,3]{scale=[0.01,0.02,0.03], zero_point=5, axis=2}) {
          %x = dequantize %q
          %best = top_k %x, k=5, axis=1
          %values = get %best, index=0
          %positions = get %best, index=1
          return %values, %positions })",
       .rewrite = lower_top_k},
  };
}

}  // namespace quantiler
