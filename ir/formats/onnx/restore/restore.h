// Writes an op that the reader has expanded as the one node that it was.
#pragma once

#include <quantiler/ir/formats/onnx/export/forms.h>
#include <quantiler/ir/formats/onnx/restore/probe.h>

namespace quantiler::onnx {

/// Gets the last node of an expansion, and declines as a special exporter does. Passes may have changed the nodes,
/// so it must check all that it relies on.
using Restorer = std::function<bool(NodeExport&, const Probe& root)>;

/// For the nodes of `op` that came from `source_op`, if the opset is `since` or later.
inline void add_restorer(Exporters& table, std::string_view source_op, std::string_view op, int64_t since,
                         const Restorer& restore) {
  table.add_special(op, [=](NodeExport& node) {
    return node.source_op() == source_op && node.opset() >= since && restore(node, Probe(node.graph(), node.value()));
  });
}

}  // namespace quantiler::onnx
