#pragma once

#include <quantiler/ir/graph.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace quantiler::driver {

/// An input or an output.
struct TensorSpec {
  std::string name;
  DType dtype = DType::unknown;
  Shape shape;
  std::optional<TensorAffineType> affine;  ///< What the integers stand for, if they are codes.
};

/// What one run of a program takes.
struct Cost {
  int64_t macs = 0;
  int64_t tiles = 0;  ///< Kernel calls.
  int64_t constant_bytes = 0;
  int64_t scratchpad_bytes = 0;  ///< Allowed.
  int64_t scratchpad_peak_bytes = 0;
  int64_t external_arena_bytes = 0;  ///< Intermediate tensors outside the scratchpad.
  int64_t external_traffic_bytes = 0;
  int64_t compulsory_traffic_bytes = 0;  ///< The floor: integer inputs, outputs and constants, once.
};

/// A compiled program. Immutable, cheap to copy, and safe to share between threads.
class Program {
 public:
  /// Reads a .qtp file, and fails if it is damaged.
  static Program load(const std::filesystem::path& path);
  /// The same for a copy of bytes in memory. `name` stands for the file in messages.
  static Program from_bytes(std::span<const std::byte> bytes, std::string name = "<program>");
  /// Writes a .qtp file atomically.
  void save(const std::filesystem::path& path) const;
  std::vector<std::byte> to_bytes() const;

  std::vector<TensorSpec> inputs() const;
  std::vector<TensorSpec> outputs() const;
  std::string target() const;
  Cost cost() const;
  /// The integer graph, which alone decides the bits that the program computes.
  const Graph& graph() const;

  struct Impl;
  explicit Program(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  const Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

}  // namespace quantiler::driver
