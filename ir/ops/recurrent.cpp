#include <quantiler/ir/ops/contraction.h>
#include <quantiler/ir/ops/detail/checks.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/recurrent.h>

#include <algorithm>

namespace quantiler {
using namespace detail;
namespace {

constexpr int64_t most_steps = 1 << 16;

MatMul times_transpose() {
  MatMul matmul;
  matmul.transpose_b = true;
  return matmul;
}

Value joined(const Expander& to, const Values& pieces, int64_t axis) {
  return pieces.size() == 1 ? pieces[0] : to.add(Concat(axis), pieces);
}

/// Empty for zeros, so that a first step does no needless work.
using Term = std::optional<Value>;

struct State {
  Term hidden;
  Term cell;
};

/// Unrolls one direction of a layer.
class Sweep {
 public:
  Sweep(const Recurrent& op, RecurrentSteps& steps, const Values& operands, int64_t direction)
      : op_(op),
        steps_(steps),
        to_(steps.to()),
        operands_(operands),
        direction_(direction),
        times_(to_.shape(operands[0])[0]),
        batch_(to_.shape(operands[0])[1]),
        units_(to_.shape(operands[2])[2]),
        weights_(own_part(operands[2])),
        peepholes_(optional_part(Recurrent::peepholes)) {
    if (op.kind == RecurrentKind::gru && !op.linear_before_reset) {
      candidate_weights_ = gates(weights_, 0, 2, 3);
      weights_ = gates(weights_, 0, 0, 2);
    }
  }

  /// The results of the op, each with one direction.
  Values run() {
    const Value projected = project_inputs();
    const bool is_reversed = op_.direction == RecurrentDirection::reverse || direction_ == 1;
    State state{optional_part(Recurrent::initial_hidden), optional_part(Recurrent::initial_cell)};
    Values outputs(times_);
    for (int64_t step = 0; step < times_; ++step) {
      const int64_t time = is_reversed ? times_ - 1 - step : step;
      State next = advance(to_.sliced(projected, 0, time * batch_, (time + 1) * batch_), state);
      outputs[time] = next.hidden.value();
      if (const Term active = is_within_length(time)) {
        const auto choose = [&](Term fresh, Term old) {
          return to_.add(Select(), {*active, fresh.value(), old ? *old : scalar(0)});
        };
        outputs[time] = choose(next.hidden, {});
        next.hidden = choose(next.hidden, state.hidden);
        if (next.cell) next.cell = choose(next.cell, state.cell);
      }
      state = next;
    }
    Values results{to_.reshaped(joined(to_, outputs, 0), {times_, 1, batch_, units_})};
    for (const auto& [last, initial] :
         {std::pair(state.hidden, Recurrent::initial_hidden), std::pair(state.cell, Recurrent::initial_cell)}) {
      if (!last) continue;
      // As in ONNX Runtime, an empty sequence ends with zeros, not with its initial state.
      const Term has_steps = op_.operand_index(initial) ? is_within_length(0) : std::nullopt;
      const Value kept = has_steps ? to_.add(Select(), {*has_steps, *last, scalar(0)}) : *last;
      results.push_back(to_.reshaped(kept, {1, batch_, units_}));
    }
    return results;
  }

 private:
  Value own_part(Value value) const {
    const Shape& shape = to_.shape(value);
    return to_.reshaped(to_.sliced(value, 0, direction_, direction_ + 1), {shape.begin() + 1, shape.end()});
  }

  Term optional_part(Recurrent::Optional which) const {
    const std::optional<size_t> index = op_.operand_index(which);
    return index ? Term(own_part(operands_[*index])) : std::nullopt;
  }

  Value scalar(double value) const { return to_.constant(Tensor::from_reals(to_.dtype(operands_[0]), {}, {value})); }
  Value gates(Value x, int64_t axis, int64_t first, int64_t end) const {
    return to_.sliced(x, axis, first * units_, end * units_);
  }
  Value gate(Value sums, int64_t index) const { return gates(sums, 1, index, index + 1); }
  Value plus(Value a, Term b) const { return b ? to_.binary(BinaryKind::add, a, *b) : a; }
  Term times(Value a, Term b) const { return b ? Term(to_.binary(BinaryKind::mul, a, *b)) : std::nullopt; }
  Term project(Term hidden, Value weights) const { return hidden ? Term(steps_.project(*hidden, weights)) : hidden; }

  Value activate(GateActivation activation, Value x) const {
    constexpr std::array kinds{UnaryKind::sigmoid, UnaryKind::tanh, UnaryKind::relu, UnaryKind::softsign};
    if (activation == GateActivation::hard_sigmoid) {
      return steps_.activate(Unary(UnaryKind::hard_sigmoid, op_.alpha, op_.beta), x);
    }
    return steps_.activate(Unary(kinds.at(static_cast<size_t>(activation))), x);
  }

  Value open(GateActivation activation, Value sum) const {
    return activate(activation, op_.clip > 0 ? to_.add(Clip({-op_.clip, op_.clip}), {sum}) : sum);
  }

  Term is_within_length(int64_t time) const {
    const std::optional<size_t> index = op_.operand_index(Recurrent::lengths);
    if (!index) return std::nullopt;
    const Value lengths = to_.reshaped(operands_[*index], {batch_, 1});
    return to_.binary(BinaryKind::greater, lengths,
                      to_.constant(Tensor::from_integers(to_.dtype(lengths), {}, {time})));
  }

  /// [time * batch, G*H], with every bias that no gate multiplies.
  Value project_inputs() {
    const Value x = to_.reshaped(operands_[0], {times_ * batch_, to_.shape(operands_[0])[2]});
    Values operands{x, own_part(operands_[1])};
    if (const Term biases = optional_part(Recurrent::bias)) {
      const int64_t count = op_.gate_count();
      Value recurrent = gates(*biases, 0, count, 2 * count);
      if (op_.kind == RecurrentKind::gru && op_.linear_before_reset) {
        reset_bias_ = gates(recurrent, 0, 2, 3);
        recurrent = joined(to_, {gates(recurrent, 0, 0, 2), to_.constant(Tensor(to_.dtype(x), {units_}))}, 0);
      }
      operands.push_back(plus(gates(*biases, 0, 0, count), recurrent));
    }
    return to_.add(times_transpose(), operands);
  }

  State advance(Value input, const State& state) const {
    const Term feedback = project(state.hidden, weights_);
    if (op_.kind == RecurrentKind::gru) return {advance_gru(input, feedback, state.hidden), {}};
    const Value sums = plus(input, feedback);
    if (op_.kind == RecurrentKind::lstm) return advance_lstm(sums, state.cell);
    return {steps_.keep(open(op_.candidate_activation, sums)), {}};
  }

  // The gates are update, reset and candidate.
  Value advance_gru(Value input, Term feedback, Term hidden) const {
    const Value sums = plus(gates(input, 1, 0, 2), feedback ? Term(gates(*feedback, 1, 0, 2)) : std::nullopt);
    const Value opened = open(op_.gate_activation, sums);
    const Value update = gate(opened, 0);
    const Value reset = gate(opened, 1);
    const Term recalled = candidate_weights_
                              ? project(times(reset, hidden), *candidate_weights_)
                              : times(reset, feedback ? plus(gate(*feedback, 2), reset_bias_) : reset_bias_);
    const Value candidate = open(op_.candidate_activation, plus(gate(input, 2), recalled));
    const Value taken = to_.binary(BinaryKind::mul, to_.binary(BinaryKind::sub, scalar(1), update), candidate);
    return steps_.keep(plus(taken, times(update, hidden)));
  }

  // The gates are input, output, forget and candidate.
  State advance_lstm(Value sums, Term cell) const {
    const Term at_once = peepholes_ ? std::nullopt : Term(open(op_.gate_activation, gates(sums, 1, 0, 3)));
    const auto opened = [&](int64_t index, Term seen) {
      if (at_once) return gate(*at_once, index);
      return open(op_.gate_activation,
                  plus(gate(sums, index), times(gates(peepholes_.value(), 0, index, index + 1), seen)));
    };
    const Value input = opened(0, cell);
    const Value forget = op_.input_forget ? to_.binary(BinaryKind::sub, scalar(1), input) : opened(2, cell);
    const Value taken = to_.binary(BinaryKind::mul, input, open(op_.candidate_activation, gate(sums, 3)));
    const Value next = plus(taken, times(forget, cell));
    return {steps_.keep(to_.binary(BinaryKind::mul, opened(1, next), activate(op_.cell_activation, next))), next};
  }

  const Recurrent& op_;
  RecurrentSteps& steps_;
  const Expander& to_;
  const Values& operands_;
  int64_t direction_;
  int64_t times_;
  int64_t batch_;
  int64_t units_;
  Value weights_;
  Term peepholes_;
  Term candidate_weights_;  // Of a GRU that resets its state before it projects it.
  Term reset_bias_;         // Of one that does so afterwards.
};

void expect_dims_if_given(const Operands& operands, std::optional<size_t> index, const Dims& dims) {
  if (index) expect_dims(operands, *index, dims);
}

}  // namespace

Value RecurrentSteps::project(Value hidden, Value weights) { return to_.add(times_transpose(), {hidden, weights}); }

std::string_view Recurrent::name() const {
  constexpr std::array<std::string_view, 3> names{"rnn", "gru", "lstm"};
  return names.at(static_cast<size_t>(kind));
}

int64_t Recurrent::gate_count() const { return std::array{1, 3, 4}.at(static_cast<size_t>(kind)); }

std::optional<size_t> Recurrent::operand_index(Optional which) const {
  if (!has.at(which)) return std::nullopt;
  return required_operands + std::count(has.begin(), has.begin() + which, true);
}

void Recurrent::fields(Fields& field) {
  const auto activation = [&](std::string_view name, GateActivation& value) {
    field.choice(name, value, {"sigmoid", "tanh", "relu", "softsign", "hard_sigmoid"});
  };
  field.choice("direction", direction, {"forward", "reverse", "bidirectional"});
  field("bias", has[bias]);
  field("lengths", has[lengths]);
  field("initial_hidden", has[initial_hidden]);
  if (kind != RecurrentKind::rnn) activation("gate_activation", gate_activation);
  activation("candidate_activation", candidate_activation);
  field("alpha", alpha);
  field("beta", beta);
  field("clip", clip);
  if (kind == RecurrentKind::gru) field("linear_before_reset", linear_before_reset);
  if (kind != RecurrentKind::lstm) return;
  field("initial_cell", has[initial_cell]);
  field("peepholes", has[peepholes]);
  activation("cell_activation", cell_activation);
  field("input_forget", input_forget);
}

Type Recurrent::type(const Operands& operands) const {
  operands.expect(required_operands + std::ranges::count(has, true));
  expect_float(operands, 0);
  const DType dtype = operands[0].dtype();
  for (size_t index = 1; index < operands.size() && dtype != DType::unknown; ++index) {
    expect_dtype(operands, index, {index == operand_index(lengths) ? DType::i32 : dtype});
  }
  std::vector<TensorType> results(kind == RecurrentKind::lstm ? 3 : 2, TensorType::unranked(dtype));
  if (!all_ranked(operands)) return Type::tuple(std::move(results));
  expect_rank(operands, 0, 3);
  expect_rank(operands, 2, 3);
  const Dim times = operands[0].dim(0);
  const Dim batch = operands[0].dim(1);
  const Dim units = operands[2].dim(2);
  const Dim rows = units * gate_count();
  const Dims state{direction_count(), batch, units};
  if (times.is_static()) expect_within("the number of time steps", times.value(), 1, most_steps);
  expect_dims(operands, 1, {direction_count(), rows, operands[0].dim(2)});
  expect_dims(operands, 2, {direction_count(), rows, units});
  expect_dims_if_given(operands, operand_index(bias), {direction_count(), rows * 2});
  expect_dims_if_given(operands, operand_index(lengths), {batch});
  expect_dims_if_given(operands, operand_index(initial_hidden), state);
  expect_dims_if_given(operands, operand_index(initial_cell), state);
  expect_dims_if_given(operands, operand_index(peepholes), {direction_count(), units * 3});
  std::ranges::fill(results, TensorType::symbolic(dtype, state));
  results[0] = TensorType::symbolic(dtype, {times, direction_count(), batch, units});
  return Type::tuple(std::move(results));
}

Values Recurrent::unroll(RecurrentSteps& steps, const Values& operands) const {
  Values results = Sweep(*this, steps, operands, 0).run();
  if (direction_count() == 1) return results;
  const Values backward = Sweep(*this, steps, operands, 1).run();
  for (size_t index = 0; index < results.size(); ++index) {
    results[index] = joined(steps.to(), {results[index], backward[index]}, index == 0 ? 1 : 0);
  }
  return results;
}

Tensors Recurrent::evaluate_all(const Evaluation& call) const {
  return evaluate_expansion(call, [&](const Expander& to, const Values& operands) {
    RecurrentSteps steps(to);
    return unroll(steps, operands);
  });
}

}  // namespace quantiler
