// The table of the ONNX ops that can be imported.
#pragma once

#include <quantiler/ir/formats/onnx/import/node_import.h>

#include <functional>
#include <unordered_map>

namespace quantiler::onnx {

struct Importer {
  std::function<void(NodeImport&)> run;
  int64_t since = 1;  ///< The first version of its domain that it understands.
};

/// The names must outlive the table. A later entry replaces an earlier one.
class Importers {
 public:
  static const Importers& builtin();

  /// An op of the standard domain.
  void add(std::string_view op_type, std::function<void(NodeImport&)> run, int64_t since = oldest_opset);
  void add(std::string_view domain, std::string_view op_type, std::function<void(NodeImport&)> run);
  /// Null for an op that is not known.
  const Importer* find(std::string_view domain, std::string_view op_type) const;
  /// The op types of one domain, sorted.
  std::vector<std::string_view> names(std::string_view domain) const;

 private:
  std::unordered_map<std::string_view, std::unordered_map<std::string_view, Importer>> domains_;
};

// Each is defined in import/, in the file of its subject.
void add_composite_importers(Importers& table);
void add_constant_importers(Importers& table);
void add_contraction_importers(Importers& table);
void add_draw_importers(Importers& table);
void add_elementwise_importers(Importers& table);
void add_fused_importers(Importers& table);
void add_movement_importers(Importers& table);
void add_normalize_importers(Importers& table);
void add_qoperator_importers(Importers& table);
void add_quantization_importers(Importers& table);
void add_random_importers(Importers& table);
void add_reduce_importers(Importers& table);
void add_resize_importers(Importers& table);
void add_view_importers(Importers& table);

}  // namespace quantiler::onnx
