// Pieces that the exporters of several ops are made of.
#pragma once

#include <quantiler/ir/formats/onnx/export/exporters.h>
#include <quantiler/ir/ops/contraction.h>
#include <quantiler/ir/ops/pool.h>

namespace quantiler::onnx {

/// Counted from the front, as older opsets want it. Without a rank, a negative one needs opset 11.
int64_t written_axis(NodeExport& node, int64_t axis, const TensorType& type);
Ints written_axes(NodeExport& node, Ints axes, const TensorType& type);

/// The permutation that takes a layout to channels first.
Ints to_channels_first(Layout layout, int rank);

Attributes conv_attributes(const Conv& op, const TensorType& weights);
Attributes pool_attributes(const Pool& op);

/// In which QuantizeLinear and DequantizeLinear take the type.
int64_t least_opset(const TensorAffineType& type);
/// A scale in this dtype, and a zero point, in the shape of the type's grid.
Name add_scale(NodeExport& node, const TensorAffineType& type, DType dtype = DType::f32);
Name add_zero_point(NodeExport& node, Value codes);

}  // namespace quantiler::onnx
