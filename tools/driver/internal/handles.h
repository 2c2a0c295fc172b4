// What the opaque classes of the public headers hold.
#pragma once

#include <quantiler/ir/files.h>
#include <quantiler/ir/formats/npy.h>
#include <quantiler/ir/program/program.h>
#include <quantiler/tools/driver/data.h>
#include <quantiler/tools/driver/model.h>
#include <quantiler/tools/driver/program.h>

namespace quantiler::driver {

struct Model::Impl {
  std::string name;  ///< For messages.
  Graph graph;
  std::optional<MappedFile> tflite_file;  ///< The one that the graph was read from, if any.

  Model as_model() && { return Model(std::make_shared<Impl>(std::move(*this))); }
};

struct Program::Impl {
  std::string name;
  quantiler::Program program;
};

/// One file or batch of a data set.
struct DataFile {
  std::string name;
  std::optional<std::vector<std::string>> keys;  ///< Unset for a lone array, which answers to any key.
  std::function<NpyReader(const std::string& key)> open;
};

struct Data::Impl {
  std::string name;
  size_t file_count = 0;  ///< At least 1.
  std::function<DataFile(size_t)> open;
  bool is_made_on_demand = false;  ///< Then a pass only to look at the shapes costs too much.
};

/// The model with static shapes. Fails if it needs an op of unknown meaning.
Graph runnable_graph(const Model& model, const InputShapes& shapes);

std::vector<TensorSpec> specs_of(const Graph& graph, const std::vector<Port>& ports);

}  // namespace quantiler::driver
