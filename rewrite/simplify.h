// Rules that make a source graph smaller. All are safe on symbolic shapes, tuples and opaque nodes, and give graphs
// that ONNX can express.
#pragma once

#include <quantiler/rewrite/rule.h>

namespace quantiler {

/// Evaluates ops on constants. Quantized constants stay quantized, and random values are never stored.
Rules constant_rules();
/// Removes ops that change nothing, and projections of tuples that the graph builds itself.
Rules no_op_rules();
/// Shortens chains of views and of transposes.
Rules view_rules();
/// Folds batch norm into the contraction before it, or else turns it into a product and a sum.
Rules batch_norm_rules();
/// Folds a constant sum or product into the bias and the weights of the contraction before it.
Rules bias_rules();
/// Folds padding into the convolution or max pool after it.
Rules pad_rules();
/// Removes only the quantize and dequantize steps that change no code.
Rules qdq_rules();

/// All of the above.
Rules simplify_rules();

/// Applies simplify_rules().
Graph simplify(Graph graph);

}  // namespace quantiler
