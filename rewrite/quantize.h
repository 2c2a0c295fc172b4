// From a float or partly quantized graph to a QDQ graph, in two steps: choose the types, then insert them.
#pragma once

#include <quantiler/analysis/range_method.h>
#include <quantiler/analysis/statistics.h>
#include <quantiler/ir/checkpoint.h>
#include <quantiler/ir/graph.h>
#include <quantiler/rewrite/quantization/type_request.h>

#include <set>

namespace quantiler {

struct QuantizeOptions {
  DType activations = DType::i8;
  /// For values that are only outputs or logits, where more bits cost next to nothing.
  DType fine = DType::i16;
  /// Cancel the mean error that rounding the weights adds to each output channel.
  bool correct_bias = true;
  /// Give each channel before a convolution or a dense layer a scale of its own.
  bool equalize = true;
  RangeOptions ranges;

  /// Each of these values is rounded, and all of its users read it that way.
  std::map<Value, TypeRequest> tensors;
  /// By layer.
  std::map<Value, TypeRequest> weights;
  /// These get the fine type if they need one at all.
  std::set<Value> widened;
  /// The storage of the codes that replace each float input or output. One in `tensors` comes first.
  std::optional<DType> integer_inputs;
  std::optional<DType> integer_outputs;

  Checkpoint checkpoint;
};

/// What to quantize, and to what. Edit it to override a choice.
struct QuantizationPlan {
  /// A float value is replaced by dequantize(quantize(value)); a constant by the dequantize of a typed constant.
  std::map<Value, TensorAffineType> values;
  /// The pairs (user, operand), and the outputs, that still read a value as it was before it was quantized.
  std::set<std::pair<Value, Value>> unrounded_uses;
  std::set<Value> unrounded_outputs;
  /// For an equalized value: the one scale under which its users read its codes. Their weights make up for it.
  std::map<Value, TensorAffineType> read_as;

  struct Weights {
    Tensor codes;
    TensorAffineType type;
  };
  /// By contraction, since two that share their weights may need different codes.
  std::map<Value, Weights> weights;
  /// The float bias that a contraction takes instead of its own.
  std::map<Value, Tensor> biases;
};

/// Chooses a type for each value that is still open. Shapes must be static. A range comes from the statistics, or
/// else from interval analysis; a value with neither stays in float, and for an input that is an error.
QuantizationPlan plan_quantization(const Graph& graph, const Statistics& statistics = {},
                                   const QuantizeOptions& options = {});

Graph insert_quantization(const Graph& graph, const QuantizationPlan& plan);

/// Both steps, and integer edges if they are asked for. What is already quantized is left alone.
Graph quantize_graph(const Graph& graph, const Statistics& statistics = {}, const QuantizeOptions& options = {});

}  // namespace quantiler
