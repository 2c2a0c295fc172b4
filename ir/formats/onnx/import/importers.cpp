#include <quantiler/ir/formats/onnx/import/importers.h>

namespace quantiler::onnx {

const Importers& Importers::builtin() {
  static const Importers importers = [] {
    Importers table;
    add_composite_importers(table);
    add_constant_importers(table);
    add_contraction_importers(table);
    add_draw_importers(table);
    add_elementwise_importers(table);
    add_fused_importers(table);
    add_movement_importers(table);
    add_normalize_importers(table);
    add_qoperator_importers(table);
    add_quantization_importers(table);
    add_random_importers(table);
    add_reduce_importers(table);
    add_resize_importers(table);
    add_view_importers(table);
    return table;
  }();
  return importers;
}

void Importers::add(std::string_view op_type, std::function<void(NodeImport&)> run, int64_t since) {
  domains_[""][op_type] = {std::move(run), since};
}

void Importers::add(std::string_view domain, std::string_view op_type, std::function<void(NodeImport&)> run) {
  domains_[domain][op_type] = {std::move(run)};
}

const Importer* Importers::find(std::string_view domain, std::string_view op_type) const {
  const auto ops = domains_.find(domain);
  if (ops == domains_.end()) return nullptr;
  const auto importer = ops->second.find(op_type);
  return importer == ops->second.end() ? nullptr : &importer->second;
}

std::vector<std::string_view> Importers::names(std::string_view domain) const {
  std::vector<std::string_view> names;
  for (const auto& [op_type, importer] : domains_.at(domain)) names.push_back(op_type);
  std::ranges::sort(names);
  return names;
}

}  // namespace quantiler::onnx
