#pragma once

#include <quantiler/ir/graph.h>
#include <quantiler/ir/op_registry.h>

#include <filesystem>
#include <map>
#include <memory>
#include <string>

namespace quantiler::driver {

/// Shapes for a model's inputs, by name.
using InputShapes = std::map<std::string, Shape>;

enum class ModelFormat { onnx, qir, json };

/// A source model as its file has it. Immutable, and cheap to copy.
class Model {
 public:
  /// The extension gives the format: .onnx, .tflite, .qir or .json. All but .tflite may use the registry's ops.
  static Model load(const std::filesystem::path& path, const OpRegistry& registry = OpRegistry::builtin());
  /// The content gives the format. The bytes are copied, and an ONNX model cannot have external data.
  /// `name` stands for the file in messages.
  static Model from_bytes(std::span<const std::byte> bytes, std::string name = "<model>",
                          const OpRegistry& registry = OpRegistry::builtin());
  static Model from_graph(Graph graph, std::string name = "graph");

  /// Writes the format that the extension names, atomically.
  void save(const std::filesystem::path& path) const;
  /// What `save` would write, except that ONNX has all its weights inside, and so fails past 2 GB.
  std::vector<std::byte> to_bytes(ModelFormat format = ModelFormat::onnx) const;
  /// Fails unless `save` knows the extension.
  static void check_extension(const std::filesystem::path& path);

  const Graph& graph() const;
  /// Copies the graph only if another Model shares it.
  Graph take_graph() &&;

  struct Impl;
  const Impl& impl() const { return *impl_; }

 private:
  explicit Model(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<Impl> impl_;
};

}  // namespace quantiler::driver
