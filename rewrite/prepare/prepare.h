// Restates a source graph in the ops that quantize well. It runs before calibration, on static shapes.
#pragma once

#include <quantiler/rewrite/apply_rules.h>

namespace quantiler {

/// Finds layer, RMS and L2 norms that an exporter has spelled out. Their steps span too many orders of magnitude for
/// any one scale, while the whole has an integer form that is accurate on every row.
Rules norm_rules();

/// Bounds a mask such as -1e9, which would otherwise set the scale of the scores.
Rules mask_rules();

/// All of the above.
Rules prepare_rules();

/// Applies them, together with simplify_rules().
Graph prepare_for_quantization(Graph graph, const RuleTrace& trace = {});

/// Unrolls recurrent layers, but gives their steps none of the 16-bit types that those rules do.
Graph unroll_without_formats(Graph graph);

}  // namespace quantiler
