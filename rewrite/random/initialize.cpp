#include <quantiler/analysis/real_values.h>
#include <quantiler/ir/ops/contraction.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/normalize.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/random/draws.h>
#include <quantiler/ir/ops/structure.h>
#include <quantiler/rewrite/random/initialize.h>
#include <quantiler/rewrite/rewriter.h>
#include <quantiler/rewrite/simplify.h>

namespace quantiler {
namespace {

// Where quantized He weights are clipped, in deviations. 6 in 100,000 lie further out.
constexpr double initializer_reach = 4;

/// How many terms each result sums, and how many results each input element takes part in.
struct Fans {
  int64_t in = 1;
  int64_t out = 1;
};

std::optional<Fans> fans_of(const Graph& graph, Value user, size_t operand) {
  const Shape& shape = graph.type(graph.operand(user, operand)).shape();
  const int64_t rank = std::ssize(shape);
  const auto of_kernel = [&](Layout layout, int64_t groups) {
    const int64_t row = extent_between(shape, 1, rank);
    const int64_t taps = row / (layout == Layout::channels_first ? shape[1] : shape.back());
    return Fans{row, shape[0] / groups * taps};
  };
  if (const auto* conv = graph.op_as<Conv>(user); conv != nullptr && operand == 1) {
    return of_kernel(conv->layout, conv->groups);
  }
  if (const auto* conv = graph.op_as<ConvTranspose>(user); conv != nullptr && operand == 1) {
    const Fans forward = of_kernel(conv->layout, conv->groups);
    return Fans{forward.out, forward.in};
  }
  if (const auto* matmul = graph.op_as<MatMul>(user); matmul != nullptr && operand < 2) {
    if (rank == 1) return Fans{shape[0], 1};
    const bool sums_last = operand == 0 || matmul->transpose_b;
    return sums_last ? Fans{shape[rank - 1], shape[rank - 2]} : Fans{shape[rank - 2], shape[rank - 1]};
  }
  if (graph.op_as<Gather>(user) != nullptr && operand == 0 && rank == 2) return Fans{shape[1], shape[0]};
  return std::nullopt;
}

/// The value at which a bias or a norm's parameter starts.
std::optional<double> resting_value(const Op& user, size_t operand) {
  if (user.role() == Role::contraction && operand == 2) return 0;
  if (user.as<LayerNorm>() != nullptr && operand > 0) return operand == 1 ? 1 : 0;
  return std::nullopt;
}

class Replacer {
 public:
  Replacer(Graph graph, Initializer initializer) : rewriter_(std::move(graph)), initializer_(initializer) {}

  Graph run() && {
    for (const Value user : graph().values()) {
      if (!rewriter_.is_live(user)) continue;
      for (size_t operand = 0; operand < graph()[user].operands.size(); ++operand) replace(user, operand);
    }
    return assign_streams(std::move(rewriter_).finish());
  }

 private:
  const Graph& graph() const { return rewriter_.graph(); }

  void replace(Value user, size_t operand) {
    const Value old = graph().operand(user, operand);
    if (!is_float_tensor(graph(), old) || !is_stored(graph(), old) || graph().type(old).size() == 0) return;
    const TensorType type = graph().type(old);
    if (const auto fans = fans_of(graph(), user, operand)) {
      rewriter_.replace(old, drawn_weights(old, *fans));
    } else if (const auto rest = resting_value(graph().op(user), operand)) {
      const Tensor filled = Tensor::from_reals(type.dtype(), type.shape(), std::vector<double>(type.size(), *rest));
      rewriter_.replace(old, rewriter_.add(std::make_shared<Constant>(filled), {}, old));
    }
  }

  template <typename T>
  Value add_draw(T op, Value old) {
    op.shape = graph().type(old).shape();
    op.dtype = graph().type(old).dtype();
    op.stream.fixed = true;
    op.stream.seed = static_cast<double>(++count_);  // Makes other runtimes repeat themselves too.
    return rewriter_.add(op.clone(), {}, old);
  }

  Value drawn_weights(Value old, Fans fans) {
    // ONNX holds these attributes as f32.
    const auto root_of = [](double share, int64_t fan) {
      return static_cast<float>(std::sqrt(share / static_cast<double>(fan)));
    };
    Value weights;
    double reach = 0;
    if (initializer_ == Initializer::he) {
      RandomNormal normal;
      normal.scale = root_of(2, fans.in);
      reach = initializer_reach * normal.scale;
      weights = add_draw(normal, old);
    } else {
      RandomUniform uniform;
      reach = initializer_ == Initializer::xavier ? root_of(6, fans.in + fans.out) : root_of(1, fans.in);
      uniform.low = -reach;
      uniform.high = reach;
      weights = add_draw(uniform, old);
    }
    if (graph().constant(old) != nullptr) return weights;
    const auto type = TensorAffineType::per_tensor(DType::i8, static_cast<float>(reach / INT8_MAX));
    return rewriter_.add(graph()[old].op, {rewriter_.add(std::make_shared<Quantize>(type), {weights}, old)}, old);
  }

  Rewriter rewriter_;
  Initializer initializer_;
  int64_t count_ = 0;
};

}  // namespace

Initializer parse_initializer(std::string_view name) {
  if (name == "uniform") return Initializer::uniform;
  if (name == "xavier") return Initializer::xavier;
  if (name == "he") return Initializer::he;
  fail("unknown initializer '{}'; uniform, xavier or he would work", name);
}

Graph initialize_weights(Graph graph, Initializer initializer) {
  return Replacer(simplify(std::move(graph)), initializer).run();
}

}  // namespace quantiler
