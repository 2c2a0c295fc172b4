// Whether the nodes that pass through unread can live in a later opset.
#pragma once

#include <quantiler/ir/formats/onnx/messages.h>

namespace quantiler::onnx {

/// Why a node of opset `from`, or one inside its subgraphs, would not mean the same in opset `to`. Empty if it would.
std::optional<std::string> obstacle_to_raise(const NodeMessage& node, int64_t from, int64_t to);

/// A serialized FunctionProto that imports the standard opset `to`. Fails if one of its nodes is an obstacle.
std::string raised_function(std::string_view function, int64_t from, int64_t to);

std::string encode_opset(std::string_view domain, int64_t version);
/// Whether a serialized OperatorSetIdProto names the standard domain.
bool is_standard_opset(std::string_view opset);
/// The first IR version that has the standard opset.
int64_t ir_version_for(int64_t opset);

}  // namespace quantiler::onnx
