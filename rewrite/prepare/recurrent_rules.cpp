#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/recurrent.h>
#include <quantiler/ir/ops/structure.h>
#include <quantiler/rewrite/integer/build.h>
#include <quantiler/rewrite/integer/codes.h>
#include <quantiler/rewrite/prepare/prepare.h>
#include <quantiler/rewrite/prepare/restate.h>

#include <cmath>

namespace quantiler {
namespace {

using namespace lowering;

constexpr int64_t most_steps = 2048;

// Past this magnitude of its argument, the function is within one 16-bit step of its limits.
std::optional<double> saturation_point(const Unary& function) {
  if (function.kind == UnaryKind::sigmoid) return 12;
  if (function.kind == UnaryKind::tanh) return 6;
  if (function.kind != UnaryKind::hard_sigmoid || function.alpha == 0) return std::nullopt;
  return (std::abs(function.beta) + 1) / std::abs(function.alpha);
}

// The largest magnitude of any hidden state, if the activations and the first state bound it.
std::optional<double> hidden_bound(const Match& m, const Recurrent& op, const Values& operands) {
  const bool is_lstm = op.kind == RecurrentKind::lstm;
  if ((is_lstm ? op.cell_activation : op.candidate_activation) == GateActivation::relu) return std::nullopt;
  const bool has_fractions =
      op.gate_activation == GateActivation::sigmoid || op.gate_activation == GateActivation::hard_sigmoid;
  if (op.kind != RecurrentKind::rnn && !has_fractions) return std::nullopt;
  // The first state lives on in a GRU, and in a sequence that has yet to start.
  const std::optional<size_t> first = op.operand_index(Recurrent::initial_hidden);
  if (!first || (op.kind != RecurrentKind::gru && !op.has[Recurrent::lengths])) return 1;
  const Interval range = m.range(operands[*first]);
  return range.is_bounded() ? std::optional(std::max(range.magnitude(), 1.0)) : std::nullopt;
}

// Calibration would give each step scales of its own, and so tables and multipliers of its own. Whatever has a bound
// gets one 16-bit type for all steps instead. The cell state has none, and is left to calibration.
class SharedFormats : public RecurrentSteps {
 public:
  SharedFormats(const Match& m, const Expander& to, std::optional<double> hidden_bound, bool has_first_state)
      : RecurrentSteps(to), m_(m), hidden_bound_(hidden_bound), has_first_state_(has_first_state) {}

  Value project(Value hidden, Value weights) override {
    const bool is_first = !matrices_.contains(weights);
    if (is_first) matrices_.emplace(weights, rounded(weights));
    const Matrix& matrix = matrices_.at(weights);
    // The first state is the model's own, and may pass the bound.
    const bool is_bounded = hidden_bound_ && !(is_first && has_first_state_);
    if (is_bounded && !m_.graph().op_as<Dequantize>(hidden)) hidden = fixed(hidden, *hidden_bound_);
    const Value sums = RecurrentSteps::project(hidden, matrix.value);
    return is_bounded && matrix.gain > 0 ? fixed(sums, matrix.gain * *hidden_bound_) : sums;
  }

  Value activate(const Unary& function, Value x) override {
    const std::optional<double> reach = saturation_point(function);
    return reach ? fixed(m_.add(function, {fixed(x, *reach)}), 1) : m_.add(function, {x});
  }

  Value keep(Value hidden) override {
    return hidden_bound_ && !m_.graph().op_as<Dequantize>(hidden) ? fixed(hidden, *hidden_bound_) : hidden;
  }

 private:
  struct Matrix {
    Value value;
    double gain = 0;  // The largest sum of magnitudes in a row, or 0 if it is not known.
  };

  Value fixed(Value x, double magnitude) const {
    const Value codes = m_.add(Quantize(symmetric_type(DType::i16, magnitude)), {x});
    return m_.add(Dequantize(m_.type(x).dtype()), {codes});
  }

  // Float weights become i8 here, once, with a scale for each row.
  Matrix rounded(Value weights) const {
    const Tensor* reals = m_.graph().constant(weights);
    if (reals == nullptr || reals->size() == 0) return {weights};
    const int64_t columns = reals->shape()[1];
    std::vector<float> scales;
    double gain = 0;
    for (int64_t first = 0; first < reals->size(); first += columns) {
      double largest = 0;
      double sum = 0;
      for (int64_t at = first; at < first + columns; ++at) {
        largest = std::max(largest, std::abs(reals->real(at)));
        sum += std::abs(reals->real(at));
      }
      if (!std::isfinite(sum)) return {weights};
      scales.push_back(symmetric_type(DType::i8, largest > 0 ? largest : 1).scale());
      gain = std::max(gain, sum + static_cast<double>(columns) * largest / INT8_MAX);
    }
    const TensorAffineType type = TensorAffineType::per_axis(DType::i8, scales, {0}, 0);
    return {m_.add(Dequantize(reals->dtype()), {m_.constant(quantize(*reals, type), type)}), gain};
  }

  const Match& m_;
  std::optional<double> hidden_bound_;
  bool has_first_state_;
  std::map<Value, Matrix> matrices_;
};

Rewrite unroll(const Match& m, bool has_formats) {
  Recurrent op = m.op<Recurrent>(m.root());
  Values operands = m.operands(m.root());
  const int64_t steps = m.type(operands[0]).shape()[0];
  if (steps > most_steps) return decline("its {} steps are over the limit of {} for unrolling", steps, most_steps);
  // Exporters spell out the default states and lengths.
  for (const auto which : {Recurrent::initial_cell, Recurrent::initial_hidden, Recurrent::lengths}) {
    const std::optional<size_t> index = op.operand_index(which);
    if (!index) continue;
    const Interval range = m.range(operands[*index]);
    if (which == Recurrent::lengths ? range.min < static_cast<double>(steps) : range != Interval{0, 0}) continue;
    operands.erase(operands.begin() + static_cast<int64_t>(*index));
    op.has.at(which) = false;
  }
  const Expander to = expander_for(m);
  if (RecurrentSteps plain(to); !has_formats) return m.add(MakeTuple(), op.unroll(plain, operands));
  SharedFormats formats(m, to, hidden_bound(m, op, operands), op.has[Recurrent::initial_hidden]);
  return m.add(MakeTuple(), op.unroll(formats, operands));
}

}  // namespace

Rules recurrent_rules() {
  return {
      {.name = "unroll-recurrent",
       .accuracy = Accuracy::approximate,
       .pattern = "rnn|gru|lstm(...)",
       .example = R"(graph(%x: f32[4,2,3], %W: f32[2,8,3], %R: f32[2,8,2], %B: f32[2,16]) {
          %all = lstm %x, %W, %R, %B, bias=true, direction=bidirectional
          %y = get %all, index=0
          return %y })",
       .rewrite = [](const Match& m) { return unroll(m, true); }},
  };
}

Graph unroll_without_formats(Graph graph) {
  Rules rules = recurrent_rules();
  rules[0].rewrite = [](const Match& m) { return unroll(m, false); };
  return apply_rules(std::move(graph), rules);
}

}  // namespace quantiler
