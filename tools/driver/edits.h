// Changes to what a model takes and gives, made before it is calibrated. docs/inputs.md and docs/streaming.md explain
// them. A program records its model's edits.
#pragma once

#include <quantiler/tools/driver/model.h>
#include <quantiler/tools/driver/program.h>

#include <optional>

namespace quantiler::driver {

/// The input becomes uint8, and the model's channel c is (byte[order[c]] - mean[c]) * scale[c].
struct SensorInput {
  std::string name;           ///< May be empty if the model has one input besides its state.
  std::vector<double> mean;   ///< None, one, or one for each channel.
  std::vector<double> scale;  ///< Likewise.
  Ints order;                 ///< Empty keeps it.
  bool interleaved = false;   ///< The bytes have their channels last, where the model has them on axis 1.
};

/// In each run, `input` takes what the tensor `output` was in the run before, and zeros at first.
struct StatePair {
  std::string output;
  std::string input;
};

struct Edits {
  std::vector<std::string> outputs;  ///< Tensors that replace the model's outputs. Empty keeps those.
  std::optional<SensorInput> sensor;
  std::vector<StatePair> state;
  bool keep_variables = false;  ///< Those of TFLite's LSTM and SVDF become state.
};

bool has_any(const Edits& edits);

/// A model can be edited once. Without any edits, this gives it as it is.
Model edited(const Model& model, const Edits& edits);
/// Model::load and then edited, except that a TFLite file may have unknown ops that its new outputs do not need.
Model load_edited(const std::filesystem::path& path, const Edits& edits);
/// The same with Model::from_bytes.
Model load_edited(std::span<const std::byte> bytes, const Edits& edits, std::string name = "<model>");

Edits edits_of(const Program& program);
/// The inputs that a Runner feeds by itself, and that Program::inputs() leaves out.
std::vector<TensorSpec> state_of(const Program& program);

}  // namespace quantiler::driver
