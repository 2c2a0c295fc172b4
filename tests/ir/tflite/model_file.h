// Builds small TFLite files for tests.
#pragma once

#include <quantiler/ir/graph.h>

#include <variant>

namespace quantiler::test {

/// Options by slot. A vector holds int32 values, and an int8 serves for enums and flags.
using Options = std::map<int, std::variant<int8_t, int32_t, float, Ints, std::string>>;
using Reals = std::vector<double>;

TensorType floats(Shape shape);
TensorType codes(DType storage, Shape shape, float scale, int64_t zero_point = 0);

/// Each function that adds a tensor gives its index. Tensor i is named "t<i>". The last tensor is the output.
class ModelFile {
 public:
  int64_t input(TensorType type);
  /// One value fills the shape.
  int64_t constant(const TensorType& type, Reals values);
  int64_t integers(const Ints& values);
  int64_t op(const std::string& name, Ints inputs, TensorType result, Options options = {});
  /// With several results. Gives the index of the first.
  int64_t op_with_results(const std::string& name, Ints inputs, const std::vector<TensorType>& results,
                          Options options = {});
  /// A new handle of the resource variable.
  int64_t variable(const std::string& name);
  /// The other file's operators become the second subgraph, and are called from here.
  void call_once(const ModelFile& setup);

  /// With `by_offset` the weights follow the FlatBuffer, as in files over 2 GB.
  std::vector<std::byte> bytes(bool by_offset = false) const;
  Graph read() const;
  /// The output's stored values, given those of each input.
  Reals run(const std::vector<Reals>& inputs) const;

 private:
  struct Operator {
    std::string name;
    Ints inputs;
    Ints outputs;
    Options options;
  };

  int64_t add(TensorType type, Tensor data = {});

  std::vector<TensorType> types_;
  Tensors data_;
  Ints inputs_;
  std::vector<Operator> operators_;
  std::shared_ptr<const ModelFile> setup_;
};

/// Reads bytes as the file "m.tflite".
Graph read_bytes(std::vector<std::byte> bytes);

}  // namespace quantiler::test
