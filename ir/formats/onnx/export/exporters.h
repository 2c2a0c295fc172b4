// The table of the ops that can be written as ONNX.
#pragma once

#include <quantiler/ir/formats/onnx/export/node_export.h>

#include <functional>
#include <unordered_map>

namespace quantiler::onnx {

/// Keyed by Op::name(). The names must outlive the table.
class Exporters {
 public:
  static const Exporters& builtin();

  /// A later entry replaces an earlier one.
  void add(std::string_view op, std::function<void(NodeExport&)> run);
  /// For some nodes of an op, such as those of one dtype or those that end a pattern. These are tried first, the latest
  /// first. One that declines returns false before it has added anything or asked for a name.
  void add_special(std::string_view op, std::function<bool(NodeExport&)> attempt);

  /// Fails on an op that is neither in the table nor a user's op with a domain.
  void run(NodeExport& node) const;

 private:
  struct Entry {
    std::function<void(NodeExport&)> run;
    std::vector<std::function<bool(NodeExport&)>> specials;
  };

  std::unordered_map<std::string_view, Entry> entries_;
};

// Each is defined in export/, in the file of its subject.
void add_byte_product_exporters(Exporters& table);
void add_composite_exporters(Exporters& table);
void add_contraction_exporters(Exporters& table);
void add_dynamic_quantization_exporters(Exporters& table);
void add_draw_exporters(Exporters& table);
void add_elementwise_exporters(Exporters& table);
void add_integer_exporters(Exporters& table);
void add_movement_exporters(Exporters& table);
void add_normalize_exporters(Exporters& table);
void add_quantization_exporters(Exporters& table);
void add_random_exporters(Exporters& table);
void add_reduce_exporters(Exporters& table);
void add_resize_exporters(Exporters& table);
void add_structure_exporters(Exporters& table);

// Each is defined in restore/, in the file of its subject.
void add_arithmetic_restorers(Exporters& table);
void add_dynamic_restorers(Exporters& table);
void add_normalize_restorers(Exporters& table);
void add_qoperator_restorers(Exporters& table);

}  // namespace quantiler::onnx
