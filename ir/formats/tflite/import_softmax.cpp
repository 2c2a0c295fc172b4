#include <quantiler/ir/formats/tflite/arithmetic/checks.h>
#include <quantiler/ir/formats/tflite/arithmetic/fixed_point.h>
#include <quantiler/ir/formats/tflite/build.h>
#include <quantiler/ir/formats/tflite/importers.h>
#include <quantiler/ir/ops/normalize.h>
#include <quantiler/ir/ops/reduce.h>

#include <cmath>

namespace quantiler::tflite {
namespace {

constexpr int beta_slot = 0;
constexpr int64_t one_in_q19 = 1 << 19;

Value row_maximum(NodeImport& node, Value x) {
  if (node.type(x).rank() == 0) fail("its input is a scalar, but must have an axis to normalize along");
  return retyped(node, node.add(Reduce(ReduceKind::max, {node.type(x).rank() - 1}), {x}), node.affine(x));
}

/// 8-bit logits less the largest of their row. That is an 8-bit number too, so each function of it is a table.
class Differences {
 public:
  Differences(NodeImport& node, double beta)
      : to_q26_(Scaling::of(std::min<double>(beta * node.affine(node.input(0)).scale() * 0x1p26, INT32_MAX))),
        codes_(node, subtract_maximum(node, node.input(0))) {}

  /// In Q26, or `otherwise` where TFLite leaves out an entry because it might not fit.
  Expr in_q26(const std::function<Expr(const Expr&)>& function, int64_t otherwise) const {
    const int64_t farthest = (int64_t{31} << 26) >> std::max<int64_t>(to_q26_.exponent, 0);
    return tabulate(codes_, [&](const Expr& steps) {
      return select(steps < -farthest, otherwise, function(scaled(maximum(steps, -farthest), to_q26_)));
    });
  }
  /// In Q31.
  Expr exponentials() const {
    return in_q26([](const Expr& x) { return exp_of_negative(x, 26); }, 0);
  }

 private:
  static Value subtract_maximum(NodeImport& node, Value x) {
    QAdd difference;
    difference.subtract = true;
    difference.output.to = TensorAffineType::per_tensor(DType::i8, node.affine(x).scale(), INT8_MAX);
    return node.add(difference, {x, row_maximum(node, x)});
  }

  Scaling to_q26_;
  Expr codes_;
};

Expr sums_in_q19(const Expr& exponentials) { return row_sums(shift_to_nearest(exponentials, 12), one_in_q19); }

Expr softmax8(NodeImport& node, double beta) {
  const DType storage = node.output_affine().storage();
  if (storage != DType::i8 && storage != DType::i16) fail("gives 8 or 16 bits, not {}", to_string(storage));
  const int bits = bit_width(storage);
  const TensorAffineType output = fixed_output(node, std::ldexp(1.0, -bits), lowest(storage));
  const Expr exponentials = Differences(node, beta).exponentials();
  auto [share, shift] = reciprocal(sums_in_q19(exponentials));
  shift = shift + (31 - 19 - bits);
  // In a long, flat row every share rounds to 0, and the shift would pass the width of an i32.
  if (exponentials.type().shape().back() >= int64_t{2} << bits) {
    share = select(shift > 31, 0, share);
    shift = minimum(shift, 31);
  }
  return to_codes(shift_to_nearest(high_product(exponentials, share), shift), output);
}

/// A function on [first, last] in Q15, by straight lines between knots.
Expr interpolate(const Expr& x, float first, float last, float (*function)(float)) {
  const Expr knots(interpolation_knots(function, first, last, 2.0F / 65535));
  const Expr position = to_codes(x, TensorAffineType::per_tensor(DType::i16, (last - first) / 65536));
  return shift_to_nearest(Expr::of(Table(), {position, knots}), 7);
}

Expr softmax16(NodeImport& node, double beta) {
  const TensorAffineType output = fixed_output(node, 0x1p-15, 0);
  const Value x = node.input(0);
  const Expr top(node, centered(node, row_maximum(node, x)));
  const Expr difference = Expr(node, centered(node, x)) - top;
  // The table of exponentials covers [-10, 0], and that of 1 / (1 + x) covers [0, 1].
  constexpr float exp_step = 10.0F / 65535;
  const Multiplier to_steps = quantize_multiplier(node.affine(x).scale() * beta / (10.0 / 65535));
  const Expr steps = rescale(difference, to_steps, narrowing(TensorAffineType::per_tensor(DType::i32, exp_step)));
  const Expr exponentials = interpolate(steps + INT16_MAX, exp_step * -65535, 0, [](float v) { return std::exp(v); });
  const Expr sums = row_sums(exponentials, INT16_MAX);
  const Expr room = leading_zeros(sums) - 1;
  const Expr excess = shift_to_nearest(sums << room, 14) - (65536 + 32768);
  const Expr share = interpolate(excess, 0, (1.0F / 65535) * 65535, [](float v) { return 1 / (1 + v); });
  const Expr products = exponentials * share;
  return to_codes(shift_to_nearest(products, 30 - room), output);
}

void import_softmax(NodeImport& node) {
  const double beta = node.options().scalar<float>(beta_slot);
  if (!node.is_quantized()) {
    const Value x = node.real_input(0);
    return node.emit(Softmax(), {beta == 1 ? x : binary(node, BinaryKind::mul, x, beta)});
  }
  const bool wide = codes_of(node, 0, {DType::i8, DType::i16}).storage() == DType::i16;
  node.set_output((wide ? softmax16(node, beta) : softmax8(node, beta)).value(node));
}

void import_log_softmax(NodeImport& node) {
  if (!node.is_quantized()) {
    Softmax softmax;
    softmax.logarithm = true;
    return node.emit(softmax, {node.real_input(0)});
  }
  codes_of(node, 0, {DType::i8});
  const TensorAffineType output = fixed_output(node, 1.0 / 16, INT8_MAX);
  const Differences differences(node, 1);
  const Expr log_sums = logarithm(sums_in_q19(differences.exponentials()));
  // Everything from -16 down gives the lowest code, and stopping there keeps the subtraction in range.
  constexpr int64_t floor = -(int64_t{16} << 26);
  const Expr logits = differences.in_q26([=](const Expr& x) { return maximum(x, floor); }, floor);
  node.set_output(to_codes(shift_away(logits - log_sums, 22), output).value(node));
}

}  // namespace

void add_softmax_importers(Importers& table) {
  table.add("SOFTMAX", import_softmax);
  table.add("LOG_SOFTMAX", import_log_softmax);
}

}  // namespace quantiler::tflite
