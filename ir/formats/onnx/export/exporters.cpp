#include <quantiler/ir/formats/onnx/export/exporters.h>
#include <quantiler/ir/formats/onnx/user_ops.h>

namespace quantiler::onnx {

const Exporters& Exporters::builtin() {
  static const Exporters exporters = [] {
    Exporters table;
    add_composite_exporters(table);
    add_contraction_exporters(table);
    add_byte_product_exporters(table);
    add_draw_exporters(table);
    add_dynamic_quantization_exporters(table);
    add_elementwise_exporters(table);
    add_integer_exporters(table);
    add_movement_exporters(table);
    add_normalize_exporters(table);
    add_quantization_exporters(table);
    add_random_exporters(table);
    add_reduce_exporters(table);
    add_resize_exporters(table);
    add_structure_exporters(table);
    add_arithmetic_restorers(table);
    add_dynamic_restorers(table);
    add_normalize_restorers(table);
    add_qoperator_restorers(table);
    return table;
  }();
  return exporters;
}

void Exporters::add(std::string_view op, std::function<void(NodeExport&)> run) { entries_[op].run = std::move(run); }

void Exporters::add_special(std::string_view op, std::function<bool(NodeExport&)> attempt) {
  auto& specials = entries_[op].specials;
  specials.insert(specials.begin(), std::move(attempt));
}

void Exporters::run(NodeExport& node) const {
  const std::string_view op = node.graph().op(node.value()).name();
  if (const auto entry = entries_.find(op); entry != entries_.end()) {
    for (const auto& attempt : entry->second.specials) {
      if (attempt(node)) return;
    }
    if (entry->second.run) {
      entry->second.run(node);
      return;
    }
  }
  if (!export_user_op(node)) fail("{} has no ONNX form; write the graph as .qir or .json", op);
}

}  // namespace quantiler::onnx
