// The tensors of a TFLite subgraph, and the values that stand for them.
#pragma once

#include <quantiler/ir/files.h>
#include <quantiler/ir/formats/tflite/flat_table.h>
#include <quantiler/ir/graph.h>

namespace quantiler::tflite {

/// The type that a tensor has inside the graph. Quantized u8 becomes i8, with codes and zero points 128 lower.
TensorType inner_type(const TensorType& stored);

/// Fails if variables, for which the file need hold no bytes, have too many elements.
void check_state_size(int64_t elements);
/// Each element stands for 0.
Tensor zeroed_variable(const TensorType& type);

/// The data of a buffer, which may lie behind the FlatBuffer.
std::span<const std::byte> buffer_contents(const MappedFile& file, const FlatTable& buffer);

/// Each function fails if the subgraph has no tensor `index`.
class TensorTable {
 public:
  TensorTable(Graph& graph, MappedFile file, const FlatTable& model, const FlatTable& subgraph, Location location);

  /// Unique in the subgraph: a missing or repeated name gets the tensor's index.
  const std::string& name(int64_t index) const { return entry(index).name; }
  /// As the file declares it. An i64 has no affine type.
  const TensorType& stored_type(int64_t index);
  /// The scales that the file gives, whatever the element type.
  std::vector<float> scales(int64_t index) const;
  bool is_variable(int64_t index) const;

  /// Has the inner type. Adds a constant, or a variable in its reset state, when it is first read.
  Value value(int64_t index);
  /// Fails if the tensor has a value already.
  void define(int64_t index, Value value);

  /// Makes a variable an input, whose value operators may replace.
  void keep(int64_t index);
  bool is_kept(int64_t index) const { return entry(index).is_kept; }
  void update(int64_t index, Value value) { entries_[index].value = value; }

  void add_input(int64_t index);
  void add_output(int64_t index);

 private:
  struct Entry {
    FlatTable table;
    std::string name;
    std::optional<TensorType> stored_type;
    std::optional<Value> value;
    bool is_kept = false;
  };

  const Entry& entry(int64_t index) const;
  void count_copied(size_t bytes);
  std::span<const std::byte> contents(const FlatTable& tensor) const;
  Tensor stored_constant(int64_t index);
  /// Moves codes between u8 and i8.
  Value with_storage(Value codes, const TensorType& type, const std::string& label);

  Graph& graph_;
  MappedFile file_;
  Location location_;
  std::vector<FlatTable> buffers_;
  std::vector<Entry> entries_;
  size_t copied_ = 0;
};

}  // namespace quantiler::tflite
