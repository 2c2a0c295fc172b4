// UNIDIRECTIONAL_SEQUENCE_LSTM, unrolled over time. The four gates share one matrix product, and that of the input is
// taken for all steps at once.
#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/formats/tflite/arithmetic/checks.h>
#include <quantiler/ir/formats/tflite/arithmetic/fixed_point.h>
#include <quantiler/ir/formats/tflite/build.h>
#include <quantiler/ir/formats/tflite/importers.h>
#include <quantiler/ir/ops/accumulate.h>
#include <quantiler/ir/ops/contraction.h>
#include <quantiler/ir/ops/movement.h>

#include <array>
#include <cmath>

namespace quantiler::tflite {
namespace {

constexpr int lstm_activation_slot = 0, cell_clip_slot = 1, time_major_slot = 3;
/// Operands. Each of the first three starts a run of four: the input, forget, cell and output gates.
constexpr size_t input_weights = 1, recurrent_weights = 5, biases = 12, hidden_state = 18, cell_state = 19;
/// The three logistic gates are put side by side, and the cell gate last.
constexpr std::array<size_t, 4> gate_order{0, 1, 3, 2};
constexpr int64_t most_steps = 4096;

struct Sizes {
  int64_t steps, batch, features, units;
};

/// The float and the integer arithmetic. Tensors are [1, steps or 1, batch, features or units].
class Arithmetic {
 public:
  virtual ~Arithmetic() = default;
  virtual Value from_input(Value x) = 0;
  /// The gates before their activations, given the input's part.
  virtual Value gates(Value part, Value hidden) = 0;
  virtual Value logistic(Value gate) = 0;
  virtual Value tanh(Value x) = 0;
  virtual Value next_cell(Value cell, Value forget, Value admit, Value candidate) = 0;
  virtual Value next_hidden(Value squashed_cell, Value emit) = 0;
};

class FloatArithmetic : public Arithmetic {
 public:
  FloatArithmetic(NodeImport& node, double clip) : node_(node), clip_(clip), recurrent_(stacked(recurrent_weights)) {}

  Value from_input(Value x) override {
    const Value products = project(x, stacked(input_weights));
    return binary(node_, BinaryKind::add, products, stacked(biases));
  }
  Value gates(Value part, Value hidden) override {
    return binary(node_, BinaryKind::add, part, project(hidden, recurrent_));
  }
  Value logistic(Value gate) override { return node_.add(Unary(UnaryKind::sigmoid), {gate}); }
  Value tanh(Value x) override { return node_.add(Unary(UnaryKind::tanh), {x}); }
  Value next_cell(Value cell, Value forget, Value admit, Value candidate) override {
    const Value kept = binary(node_, BinaryKind::mul, cell, forget);
    const Value sum = binary(node_, BinaryKind::add, kept, binary(node_, BinaryKind::mul, admit, candidate));
    return clip_ > 0 ? node_.add(Clip({-clip_, clip_}), {sum}) : sum;
  }
  Value next_hidden(Value squashed_cell, Value emit) override {
    return binary(node_, BinaryKind::mul, squashed_cell, emit);
  }

 private:
  Value stacked(size_t first) {
    Values parts;
    for (const size_t gate : gate_order) parts.push_back(node_.real_input(first + gate));
    return node_.add(Concat(0), parts);
  }
  Value project(Value x, Value weights) {
    MatMul product;
    product.transpose_b = true;
    return node_.add(product, {x, weights});
  }

  NodeImport& node_;
  double clip_;
  Value recurrent_;
};

/// TFLite Micro's: the gates are Q12 before their activations and Q15 after them.
class IntegerArithmetic : public Arithmetic {
 public:
  IntegerArithmetic(NodeImport& node, double clip)
      : node_(node),
        input_(codes_of(node, 0, {DType::i8, DType::i16})),
        hidden_(codes_of(node, hidden_state, {input_.storage()})),
        cell_(codes_of(node, cell_state, {DType::i16})),
        clip_(clip),
        recurrent_(layer(recurrent_weights, hidden_, false)) {}

  Value from_input(Value x) override { return project(x, layer(input_weights, input_, true)); }
  Value gates(Value part, Value hidden) override { return sum(part, project(hidden, recurrent_), {.to = q12_}); }
  Value logistic(Value gate) override { return logistic16(Expr(node_, gate), 3, q15_).value(node_); }
  Value tanh(Value x) override {
    const double power_of_two = std::exp2(std::round(std::log2(node_.affine(x).scale())));
    return hyperbolic_tangent16(Expr(node_, x), 3 * 4096 * power_of_two, q15_).value(node_);
  }
  Value next_cell(Value cell, Value forget, Value admit, Value candidate) override {
    Narrowing clipped{.to = cell_};
    if (clip_ > 0) {
      clipped.max = static_cast<int64_t>(std::min<double>(clip_ / cell_.scale(), INT16_MAX));
      clipped.min = -clipped.max;
    }
    const Value kept = product(forget, cell, cell_);
    return sum(kept, product(admit, candidate, cell_), clipped);
  }
  Value next_hidden(Value squashed_cell, Value emit) override { return product(squashed_cell, emit, hidden_); }

 private:
  Tensor stacked(size_t first) {
    Tensors parts;
    for (const size_t gate : gate_order) parts.push_back(node_.constant(first + gate));
    return evaluate_op(Concat(0), parts);
  }

  /// The operands of a qconv that follow x.
  Values layer(size_t first, const TensorAffineType& x, bool biased) {
    const bool wide = x.storage() == DType::i16;
    const Tensor weights = stacked(first);
    const int64_t rows = weights.shape()[0];
    std::vector<float> scales;
    std::vector<Multiplier> multipliers;
    for (const size_t gate : gate_order) {
      const TensorAffineType type = codes_of(node_, first + gate, {DType::i8});
      if (type.zero_point() != 0)
        fail("operand {} is {}, but must have the zero point 0", first + gate, to_string(type));
      const Multiplier multiplier = quantize_multiplier(static_cast<double>(x.scale() * type.scale()) / q12_.scale());
      scales.insert(scales.end(), rows / 4, type.scale());
      multipliers.insert(multipliers.end(), rows / 4, wide ? reduced_multiplier(multiplier) : multiplier);
    }
    const Values factors = multiplier_operands(node_, multipliers);
    const Ints bias = biased ? stacked(biases).integers() : Ints(rows, 0);
    return {node_.add_constant(weights.reshaped({rows, 1, 1, weights.shape()[1]}),
                               TensorAffineType::per_axis(DType::i8, std::move(scales), {0}, 0)),
            node_.add_constant(Tensor::from_integers(wide ? DType::i48 : DType::i32, {rows}, bias)), factors[0],
            factors[1]};
  }
  Value project(Value x, Values operands) {
    QConv dense;
    dense.output = {.to = q12_, .rounding = input_.storage() == DType::i16 ? Rounding::single : Rounding::twice};
    operands.insert(operands.begin(), x);
    return node_.add(dense, std::move(operands));
  }
  Value sum(Value a, Value b, const Narrowing& output) {
    QAdd add;
    add.output = output;
    return node_.add(add, {a, b});
  }
  Value product(Value a, Value b, const TensorAffineType& to) {
    QMul mul;
    mul.product =
        quantize_multiplier(static_cast<double>(node_.affine(a).scale()) * node_.affine(b).scale() / to.scale());
    mul.output = narrowing(to);
    return node_.add(mul, {a, b});
  }

  NodeImport& node_;
  TensorAffineType q12_ = TensorAffineType::per_tensor(DType::i16, 0x1p-12F);
  TensorAffineType q15_ = TensorAffineType::per_tensor(DType::i16, 0x1p-15F);
  TensorAffineType input_;
  TensorAffineType hidden_;
  TensorAffineType cell_;
  double clip_;
  Values recurrent_;
};

void refuse_variants(NodeImport& node) {
  const auto refuse = [](std::string_view feature) {
    fail("has {}; as in TFLite Micro, only the plain LSTM with four gates and tanh is supported", feature);
  };
  if (!node.has_input(input_weights)) refuse("no input gate");
  if (node.has_input(10)) refuse("peepholes");
  if (node.has_input(16)) refuse("a projection");
  if (node.has_input(21)) refuse("layer normalization");
  if (node.activation(lstm_activation_slot) != Activation::tanh) refuse("another activation");
}

Sizes checked_sizes(NodeImport& node, bool time_major) {
  const Shape x = filled_shape(node, 0, 3);
  const Sizes sizes{x[time_major ? 0 : 1], x[time_major ? 1 : 0], x[2], filled_shape(node, input_weights, 2)[0]};
  if (sizes.steps > most_steps) fail("has {} time steps, but at most {} are unrolled", sizes.steps, most_steps);
  for (const size_t gate : gate_order) {
    expect_shape(node, input_weights + gate, {sizes.units, sizes.features});
    expect_shape(node, recurrent_weights + gate, {sizes.units, sizes.units});
    expect_shape(node, biases + gate, {sizes.units});
  }
  return sizes;
}

/// The hidden state after each step.
Values unroll(NodeImport& node, Arithmetic&& arithmetic, Value x, const Sizes& sizes) {
  const auto gates_at = [&](Value gates, int64_t first, int64_t count) {
    return sliced(node, gates, 3, first * sizes.units, (first + count) * sizes.units);
  };
  const Value from_input = arithmetic.from_input(x);
  Value hidden = reshaped(node, node.input(hidden_state), {1, 1, sizes.batch, sizes.units});
  Value cell = reshaped(node, node.input(cell_state), {1, 1, sizes.batch, sizes.units});
  Values outputs;
  for (int64_t step = 0; step < sizes.steps; ++step) {
    const Value gates = arithmetic.gates(sliced(node, from_input, 1, step, step + 1), hidden);
    const Value candidate = arithmetic.tanh(gates_at(gates, 3, 1));
    const Value opened = arithmetic.logistic(gates_at(gates, 0, 3));
    const Value admit = gates_at(opened, 0, 1);
    const Value forget = gates_at(opened, 1, 1);
    const Value emit = gates_at(opened, 2, 1);
    cell = arithmetic.next_cell(cell, forget, admit, candidate);
    hidden = arithmetic.next_hidden(arithmetic.tanh(cell), emit);
    outputs.push_back(hidden);
  }
  for (const auto& [operand, last] : {std::pair(hidden_state, hidden), std::pair(cell_state, cell)}) {
    if (node.is_kept(operand)) node.update(operand, reshaped(node, last, node.shape(node.input(operand))));
  }
  return outputs;
}

void import_lstm(NodeImport& node) {
  refuse_variants(node);
  const bool time_major = node.options().flag(time_major_slot);
  const double clip = node.options().scalar<float>(cell_clip_slot);
  const Sizes sizes = checked_sizes(node, time_major);
  const Ints time_first = time_major ? Ints{0, 1, 2} : Ints{1, 0, 2};
  const Value x =
      reshaped(node, transposed(node, node.input(0), time_first), {1, sizes.steps, sizes.batch, sizes.features});
  const Values hidden = node.is_quantized() ? unroll(node, IntegerArithmetic(node, clip), x, sizes)
                                            : unroll(node, FloatArithmetic(node, clip), x, sizes);
  const Value sequence = reshaped(node, node.add(Concat(1), hidden), {sizes.steps, sizes.batch, sizes.units});
  node.set_output(transposed(node, sequence, time_first));
}

}  // namespace

void add_lstm_importers(Importers& table) { table.add("UNIDIRECTIONAL_SEQUENCE_LSTM", import_lstm); }

}  // namespace quantiler::tflite
