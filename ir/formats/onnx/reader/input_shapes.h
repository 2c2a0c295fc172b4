#pragma once

#include <quantiler/ir/graph.h>

namespace quantiler::onnx {

/// The static type of each input of a graph, and the values of the symbols that those settle.
class InputShapes {
 public:
  /// Follows the rules of bind_shapes.
  InputShapes(const Graph& graph, const std::map<std::string, Shape>& given);

  const Type& type(const std::string& input) const { return types_.at(input); }
  /// The type with the settled symbols replaced.
  TensorType substitute(const TensorType& type) const;

 private:
  void bind_symbols(const TensorType& declared, const Shape& shape);
  TensorType checked(const TensorType& declared, const Shape& shape) const;
  TensorType completed(const std::string& input, const TensorType& declared) const;
  Dim substitute(const Dim& dim) const;

  std::map<std::string, int64_t> symbols_;
  std::map<std::string, Type> types_;
};

}  // namespace quantiler::onnx
