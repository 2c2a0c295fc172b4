#pragma once

#include <quantiler/ir/tensor.h>

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

namespace quantiler::driver {

/// By the name of an input or an output. As data, a lone tensor named "" feeds a model's only input.
using NamedTensors = std::map<std::string, Tensor>;

/// Samples, concatenated along axis 0 or stacked on an extra one. Files and batches are read only as their samples are
/// used, and each starts a new stream for a model with state. Immutable, and cheap to copy.
class Data {
 public:
  /// An .npz file keyed by input name, an .npy file for a lone input, or a folder of either.
  static Data open(const std::filesystem::path& path);
  static Data from_tensors(NamedTensors tensors);
  /// For a model with one input, or for labels.
  static Data from_tensor(Tensor tensor);
  /// `batch` is called on the thread that uses the data, once for each index, in order. Only a search for precision
  /// makes several such passes, and running a Model asks for batch 0 twice. Batches may differ in size.
  static Data from_batches(int64_t count, std::function<NamedTensors(int64_t index)> batch);

  struct Impl;
  const Impl& impl() const { return *impl_; }

 private:
  explicit Data(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

}  // namespace quantiler::driver
