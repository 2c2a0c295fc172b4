#include "tools/differential/allowance.h"

#include <quantiler/ir/evaluate_internal.h>
#include <quantiler/tools/driver/internal/seeding.h>

#include <algorithm>

#include "rewrite/support/random_graph.h"

namespace quantiler::test {
namespace {

/// The shaken runs are only a few samples of what rounding can do.
constexpr double margin = 3;

/// Errors of one sign add up in sums, and errors of random signs do in differences.
enum class Shake { up, down, at_random };

/// The root mean square of the difference in one output, over all samples.
double distance(const std::vector<Tensors>& a, const std::vector<Tensors>& b, size_t output) {
  double squares = 0;
  for (size_t run = 0; run < a.size(); ++run) {
    const std::vector<double> left = a[run][output].reals();
    const std::vector<double> right = b[run][output].reals();
    for (size_t i = 0; i < left.size(); ++i) squares += (left[i] - right[i]) * (left[i] - right[i]);
  }
  return std::sqrt(squares / static_cast<double>(std::ssize(a) * a[0][output].size()));
}

/// Evaluates the source with errors of the size that a correct program may make. It owes nothing to the compiler.
class ShakenSource {
 public:
  explicit ShakenSource(const Trial& trial)
      : trial_(trial), graph_(driver::seeded(trial.source, trial.options.random)), ranges_(graph_.size(), {0, 0}) {
    const auto widen = [&](Value value, const Tensor& tensor) {
      if (!is_float(tensor.dtype())) return;
      for (const double real : tensor.reals()) ranges_[value.index] = hull(ranges_[value.index], {real, real});
    };
    for (uint64_t run = 0; run < trial.samples.size(); ++run)
      exact.push_back(evaluate(graph_, trial.samples[run], {.run = run}, widen));
  }

  std::vector<Tensors> results(Shake shake) {
    std::vector<Tensors> all;
    for (uint64_t run = 0; run < trial_.samples.size(); ++run) {
      all.push_back(evaluate_substituting(graph_, trial_.samples[run], {.run = run},
                                          [&](Value value, Tensor& tensor) { tensor = shaken(value, tensor, shake); }));
    }
    return all;
  }

  std::vector<Tensors> exact;

 private:
  double direction(Shake shake) {
    if (shake == Shake::at_random) return static_cast<double>(dice_.from(-1000, 1000)) / 1000;
    return shake == Shake::up ? 0.5 : -0.5;
  }

  /// A `quantize` may be off by one code. Any other float may be rounded to 8 bits over its range, or to 12 where the
  /// model is fully quantized: there it gets 16 bits, but over bounds that no data has narrowed.
  Tensor shaken(Value value, const Tensor& tensor, Shake shake) {
    const std::string_view op = graph_.op(value).name();
    std::vector<double> reals = tensor.reals();
    if (op == "quantize") {
      const auto least = static_cast<double>(lowest(tensor.dtype()));
      const auto most = static_cast<double>(highest(tensor.dtype()));
      for (double& code : reals) code = std::clamp(code + std::round(direction(shake)), least, most);
      Ints codes(reals.size());
      std::ranges::transform(reals, codes.begin(), [](double code) { return std::llround(code); });
      return Tensor::from_integers(tensor.dtype(), tensor.shape(), codes);
    }
    if (!is_float(tensor.dtype())) return tensor;
    const Interval range = op == "random_normal" ? Interval{-6.3, 6.3} : ranges_[value.index];
    const double step = (range.max - range.min) / (trial_.is_fully_quantized ? 4095 : 255);
    for (double& real : reals) real += step * direction(shake);
    return Tensor::from_reals(tensor.dtype(), tensor.shape(), reals);
  }

  const Trial& trial_;
  Graph graph_;
  std::vector<Interval> ranges_;
  Dice dice_{0};
};

}  // namespace

Allowance::Allowance(const Trial& trial) : allowed_(trial.source.outputs().size()) {
  ShakenSource source(trial);
  wanted_ = source.exact;
  for (const Shake shake : {Shake::up, Shake::down, Shake::at_random, Shake::at_random}) {
    const std::vector<Tensors> shaken = source.results(shake);
    for (size_t output = 0; output < allowed_.size(); ++output) {
      allowed_[output] = std::max({allowed_[output], margin * distance(shaken, wanted_, output), 1e-3});
    }
  }
}

std::optional<std::string> Allowance::excess(const std::vector<Tensors>& results) const {
  for (size_t output = 0; output < allowed_.size(); ++output) {
    const Tensor& got = results[0].at(output);
    const Tensor& wanted = wanted_[0][output];
    if (got.dtype() != wanted.dtype() || got.shape() != wanted.shape())
      return fmt::format("output {} has another type than the source's", output);
    // Rounding makes ties, which move an arg_max anywhere.
    if (wanted.dtype() == DType::i64) continue;
    const double error = distance(results, wanted_, output);
    if (error <= allowed_[output]) continue;
    return fmt::format("output {} is {:.4g} from the source's, and may be {:.4g}", output, error, allowed_[output]);
  }
  return std::nullopt;
}

}  // namespace quantiler::test
