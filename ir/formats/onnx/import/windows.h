// The attributes that say how a kernel slides, with automatic padding made explicit.
#pragma once

#include <quantiler/ir/formats/onnx/import/node_import.h>
#include <quantiler/ir/ops/contraction.h>

namespace quantiler::onnx {

/// For a convolution or a pool over these spatial extents. What has its default value is left empty.
Window read_window(NodeImport& node, const Dims& input, const Dims& kernel);
/// The same for a transposed convolution, whose padding may also follow from the shape of its output.
void read_transposed_window(NodeImport& node, const Dims& input, const Dims& kernel, ConvTranspose& op);

Dims spatial_dims(const TensorType& type, Layout layout = Layout::channels_first);

}  // namespace quantiler::onnx
