#include <quantiler/ir/files.h>
#include <quantiler/ir/formats/json_graph.h>
#include <quantiler/ir/formats/onnx/bind_shapes.h>
#include <quantiler/ir/formats/onnx/read.h>
#include <quantiler/ir/formats/onnx/write.h>
#include <quantiler/ir/formats/text.h>
#include <quantiler/tools/driver/edits.h>
#include <quantiler/tools/driver/internal/contents.h>
#include <quantiler/tools/driver/internal/edit_records.h>
#include <quantiler/tools/driver/internal/file_names.h>
#include <quantiler/tools/driver/internal/handles.h>
#include <quantiler/tools/driver/internal/messages.h>

namespace quantiler::driver {
namespace {

[[noreturn]] void refuse_program() {
  fail("is a compiled program, where a model (.onnx, .tflite, .qir or .json) is needed");
}

Graph read_graph(const std::filesystem::path& path, const OpRegistry& registry) {
  const std::string extension = extension_of(path);
  if (extension == ".onnx") return read_onnx(path, registry);
  if (extension == ".qir") return parse_text(read_file(path).text(), path.string(), registry);
  if (extension == ".json") return parse_json_graph(read_file(path).text(), path.string(), registry);
  if (extension == ".qtp") refuse_program();
  std::error_code missing;
  if (std::filesystem::is_directory(path, missing)) fail("is a folder; name the model's file in it");
  fail("cannot read a model with the extension '{}'; .onnx, .tflite, .qir and .json would work", extension);
}

Graph parse_graph(std::span<const std::byte> bytes, const std::string& name, const OpRegistry& registry) {
  const std::string_view extension = sniffed_extension(bytes);
  const std::string_view text = MappedFile{bytes}.text();
  if (extension == ".qir") return parse_text(text, name, registry);
  if (extension == ".json") return parse_json_graph(text, name, registry);
  if (extension == ".qtp") refuse_program();
  return parse_onnx(std::string(text), name, registry);
}

/// A sensor input is only recorded in a model's metadata, which ONNX does not get.
void check_fit_for_onnx(const Graph& graph) {
  if (recorded_edits(graph).sensor) {
    fail("ONNX would lose the model's sensor input; .qir or .json would work, or an export of its program");
  }
}

void save_onnx(const Graph& graph, const std::filesystem::path& path) {
  check_fit_for_onnx(graph);
  write_onnx(graph, path);
}

std::string printed(const Graph& graph, ModelFormat format) {
  if (format == ModelFormat::qir) return print_text(graph);
  if (format == ModelFormat::json) return print_json_graph(graph);
  check_fit_for_onnx(graph);
  return onnx_bytes(graph);
}

using Writer = void (*)(const Graph&, const std::filesystem::path&);

Writer writer_for(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".onnx") return save_onnx;
  if (extension == ".qir")
    return [](const auto& graph, const auto& to) { write_file_atomically(to, print_text(graph)); };
  if (extension == ".json") {
    return [](const auto& graph, const auto& to) { write_file_atomically(to, print_json_graph(graph)); };
  }
  fail("{}: cannot write a model with the extension '{}'; .onnx, .qir and .json would work", path.string(), extension);
}

}  // namespace

Graph runnable_graph(const Model& model, const InputShapes& shapes) {
  return about_file(model.impl().name, [&] {
    if (model.impl().graph.outputs().empty()) fail("the graph has no outputs, so there is nothing to compute");
    Graph graph = bind_shapes(model.impl().graph, shapes);
    require_known_ops(graph);
    return graph;
  });
}

Model Model::load(const std::filesystem::path& path, const OpRegistry& registry) {
  if (extension_of(path) == ".tflite") return load_edited(path, {});
  return from_graph(about_file(path.string(), [&] { return read_graph(path, registry); }), path.string());
}

Model Model::from_bytes(std::span<const std::byte> bytes, std::string name, const OpRegistry& registry) {
  if (sniffed_extension(bytes) == ".tflite") return load_edited(bytes, {}, std::move(name));
  Graph graph = about_file(name, [&] { return parse_graph(bytes, name, registry); });
  return from_graph(std::move(graph), std::move(name));
}

Model Model::from_graph(Graph graph, std::string name) {
  return Model(std::make_shared<Impl>(Impl{std::move(name), std::move(graph)}));
}

void Model::save(const std::filesystem::path& path) const {
  about_file(path.string(), [&] { writer_for(path)(graph(), path); });
}

std::vector<std::byte> Model::to_bytes(ModelFormat format) const {
  const std::string text = about_file(impl_->name, [&] { return printed(graph(), format); });
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

void Model::check_extension(const std::filesystem::path& path) { writer_for(path); }

const Graph& Model::graph() const { return impl_->graph; }

Graph Model::take_graph() && {
  const std::shared_ptr<Impl> impl = std::move(impl_);
  if (impl.use_count() > 1) return impl->graph;
  return std::move(impl->graph);
}

}  // namespace quantiler::driver
