#pragma once

#include <quantiler/ir/formats/onnx/schema.h>
#include <quantiler/ir/tensor.h>

#include <string>
#include <string_view>

namespace quantiler::onnx {

/// The attributes of a node that is being written: `Attributes().integer("axis", 1).text("mode", "edge")`.
class Attributes {
 public:
  Attributes() = default;
  /// From a serialized NodeProto that holds no inputs, outputs, name, op type or domain.
  explicit Attributes(std::string serialized) : serialized_(std::move(serialized)) {}

  Attributes& integer(std::string_view name, int64_t value);
  Attributes& flag(std::string_view name, bool value) { return integer(name, value ? 1 : 0); }
  Attributes& real(std::string_view name, double value);
  Attributes& text(std::string_view name, std::string_view value);
  Attributes& dtype(std::string_view name, DType value);
  Attributes& tensor(std::string_view name, const Tensor& value);
  Attributes& integers_even_if_empty(std::string_view name, const Ints& values);
  Attributes& reals_even_if_empty(std::string_view name, const std::vector<double>& values);
  /// These three leave out an empty list.
  Attributes& texts(std::string_view name, const std::vector<std::string_view>& values);
  Attributes& integers(std::string_view name, const Ints& values);
  Attributes& reals(std::string_view name, const std::vector<double>& values);

  const std::string& serialized() const { return serialized_; }

 private:
  Attributes& add(std::string_view name, AttributeKind kind, std::string_view value_fields);

  std::string serialized_;
};

}  // namespace quantiler::onnx
