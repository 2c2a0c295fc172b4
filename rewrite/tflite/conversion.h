// What the converters of single nodes share.
#pragma once

#include <quantiler/ir/formats/tflite/file_writer.h>

namespace quantiler::tflite {

/// An int8 tensor of the file, with one scale.
using Codes = int64_t;

/// The axes whose extent is not 1, for a kernel that takes only so many. Fails if there are more.
Ints long_axes(const Shape& shape, size_t most);
Shape extents_of(const Shape& shape, const Ints& axes);

/// One graph on its way into a file. A float value, and the codes that it is rounded to, both become Codes.
class Conversion {
 public:
  explicit Conversion(const Graph& graph);
  WrittenFile run() &&;

  const Graph& graph() const { return graph_; }
  FileWriter& file() { return file_; }

  /// The node that is being converted.
  Value node() const { return node_; }
  template <typename T>
  const T& op() const {
    return dynamic_cast<const T&>(graph_.op(node_));
  }
  Codes operand(size_t index) { return codes_of(graph_.operand(node_, index)); }
  /// The same in a given type, to which a constant is rounded only once.
  Codes operand(size_t index, const TensorAffineType& type);
  const Shape& result_shape() const { return graph_.type(node_).shape(); }
  /// The type to which the result is rounded next. The first fails if there is none.
  const TensorAffineType& result_type() const;
  TensorAffineType result_type_or(const TensorAffineType& otherwise) const;
  /// An attribute of the node as a real number: on codes it is a code.
  double real_attribute(double stored) const;

  const Shape& shape(Codes codes) const { return file_.type(codes).shape(); }
  const TensorAffineType& affine(Codes codes) const { return *file_.type(codes).affine(); }
  /// Fails if TFLite Micro's kernel does not take so many axes.
  void expect_rank(size_t most) const;

  Codes add(std::string_view builtin, Ints inputs, Shape shape, const TensorAffineType& type,
            OptionValues options = {});
  /// An op whose result has the type of its first input.
  Codes add_copy(std::string_view builtin, Ints inputs, Shape shape, OptionValues options = {});
  int64_t stored(Tensor codes, const TensorAffineType& type);
  int64_t integers(const Ints& values, Shape shape = {});
  /// In the type that covers them, unless one is given.
  Codes constant(const Shape& shape, const std::vector<double>& reals,
                 const std::optional<TensorAffineType>& type = std::nullopt);

  Codes requantized(Codes x, const TensorAffineType& type);
  Codes reshaped(Codes x, const Shape& to);
  Codes transposed(Codes x, const Ints& perm);
  /// `pads` are those before each axis, then those after each. `fill` is a real number.
  Codes padded(Codes x, const Ints& pads, double fill = 0);
  Codes sliced(Codes x, const Ints& starts, const Shape& sizes);

 private:
  Codes codes_of(Value value);
  Codes input_codes(const Port& input);
  Codes state_codes(const Port& input);
  void assign_states();
  Codes convert_node();
  void add_output(const Port& output);

  const Graph& graph_;
  FileWriter file_;
  Value node_;
  std::vector<std::optional<TensorAffineType>> wanted_;
  std::vector<std::optional<Codes>> codes_;
  std::map<std::string, int64_t> handles_;  // By the name of a state.
};

/// By the name of the op. The entry for Unary::id serves the functions that have none of their own.
using Converters = std::map<std::string_view, Codes (*)(Conversion&)>;

Converters elementwise_converters();
Converters layer_converters();
Converters movement_converters();

}  // namespace quantiler::tflite
