#include <quantiler/ir/attributes.h>
#include <quantiler/ir/formats/onnx/export/node_export.h>
#include <quantiler/ir/formats/onnx/import/node_import.h>
#include <quantiler/ir/formats/onnx/messages.h>
#include <quantiler/ir/formats/onnx/user_ops.h>

namespace quantiler::onnx {
namespace {

struct UserAttributeReader {
  NodeImport& node;
  std::string_view name;

  void operator()(bool& value) const { value = node.flag(name); }
  void operator()(int64_t& value) const { value = node.integer(name); }
  void operator()(double& value) const { value = node.real(name); }
  void operator()(std::string& value) const { value = node.text(name); }
  void operator()(Word& value) const { value.text = node.text(name); }
  void operator()(DType& value) const { value = node.dtype(name); }
  void operator()(Ints& value) const { value = node.integers(name); }
  void operator()(std::vector<double>& value) const { value = node.reals(name); }
  void operator()(Tensor& value) const { value = node.tensor(name); }
  void operator()(auto& /*type*/) const { unsupported("the attribute '{}' is a type, which ONNX cannot give", name); }
};

struct UserAttributeWriter {
  Attributes& attributes;
  std::string_view name;

  void operator()(const bool& value) const { attributes.flag(name, value); }
  void operator()(const int64_t& value) const { attributes.integer(name, value); }
  void operator()(const double& value) const { attributes.real(name, value); }
  void operator()(const std::string& value) const { attributes.text(name, value); }
  void operator()(const Word& value) const { attributes.text(name, value.text); }
  void operator()(const DType& value) const { attributes.dtype(name, value); }
  void operator()(const Ints& value) const { attributes.integers_even_if_empty(name, value); }
  void operator()(const std::vector<double>& value) const { attributes.reals_even_if_empty(name, value); }
  void operator()(const Tensor& value) const { attributes.tensor(name, value); }
  void operator()(const auto& /*type*/) const {
    fail("the attribute '{}' is a type, which has no ONNX form; write the graph as .qir or .json", name);
  }
};

}  // namespace

std::shared_ptr<Op> user_op_for(const SourceNode& node) {
  if (!node.user_ops) return nullptr;
  return node.user_ops->make(fmt::format("{}.{}", node.domain.empty() ? "ai.onnx" : node.domain, node.op_type));
}

void import_user_op(NodeImport& node, Op& op) {
  for (Attribute& attribute : attributes_of(op)) {
    if (!node.has(attribute.name)) continue;
    std::visit(UserAttributeReader{node, attribute.name}, attribute.value);
    set_attribute(op, attribute.name, attribute.value);
  }
  for (size_t index = 0; index < node.input_count(); ++index) {
    if (!node.has_input(index)) unsupported("input {} is left out, which only the last inputs may be", index);
  }
  node.emit(op, node.inputs());
}

bool export_user_op(NodeExport& node) {
  const Op& op = node.graph().op(node.value());
  const size_t dot = op.name().rfind('.');
  if (dot == std::string_view::npos) return false;
  Attributes attributes;
  for (const Attribute& attribute : changed_attributes(op)) {
    std::visit(UserAttributeWriter{attributes, attribute.name}, attribute.value);
  }
  node.emit(normalized_domain(op.name().substr(0, dot)), op.name().substr(dot + 1), node.inputs(), attributes);
  return true;
}

}  // namespace quantiler::onnx
