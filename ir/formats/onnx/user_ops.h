// A user's op named "com.example.Snake" is the ONNX op Snake of the domain com.example. "ai.onnx" is the standard one.
#pragma once

#include <quantiler/ir/op.h>

namespace quantiler::onnx {

class NodeExport;
class NodeImport;
struct SourceNode;

/// The op of the node's registry that has its name, with default attributes, or null.
std::shared_ptr<Op> user_op_for(const SourceNode& node);
/// Sets the attributes of `op` from those of the same names, and adds it on the node's inputs.
void import_user_op(NodeImport& node, Op& op);
/// False, with nothing done, if the op's name has no domain.
bool export_user_op(NodeExport& node);

}  // namespace quantiler::onnx
