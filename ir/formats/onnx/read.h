#pragma once

#include <quantiler/ir/graph.h>
#include <quantiler/ir/op_registry.h>

#include <filesystem>
#include <string>

namespace quantiler {

/// Reads an ONNX model of opset 7 or later, as written. Weights stay in the mapped files, and external data must lie
/// in the model's folder. A node that cannot be imported, or not until shapes are bound, becomes an Opaque.
/// A node whose "domain.op_type" names an op of the registry becomes that op.
Graph read_onnx(const std::filesystem::path& path, const OpRegistry& registry = OpRegistry::builtin());
/// The same for a model in memory, which cannot have external data. `name` stands for the file in messages.
Graph parse_onnx(std::string bytes, std::string name = "model.onnx",
                 const OpRegistry& registry = OpRegistry::builtin());

/// The keys under which Graph::metadata keeps the rest of an ONNX file, as serialized fields that a writer can copy.
namespace onnx {
/// The ModelProto without its graph: IR version, opsets, producer, doc string, metadata_props and functions.
inline constexpr const char* model_metadata_key = "onnx.model";
/// The GraphProto without nodes, initializers and value_info: name, doc string, and the declared inputs and outputs.
inline constexpr const char* graph_metadata_key = "onnx.graph";
/// A GraphProto of the nodes that have a doc string or metadata_props, each with only those and its name.
inline constexpr const char* node_metadata_key = "onnx.nodes";
/// The names of the files that held external data, each with a newline after it. Absent if there were none.
inline constexpr const char* external_data_metadata_key = "onnx.external_data";
}  // namespace onnx

}  // namespace quantiler
