// What an importer sees of one ONNX node, and how it adds the node's meaning to the graph.
#pragma once

#include <quantiler/ir/formats/onnx/reader/graph_builder.h>

namespace quantiler::onnx {

/// The node is sound, but cannot be imported, or not yet. It becomes an Opaque with this reason.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Gives up on a node. For one that is malformed call `fail`, which refuses the whole file.
template <typename... Args>
[[noreturn]] void unsupported(fmt::format_string<Args...> format, Args&&... args) {
  throw Unsupported(fmt::vformat(format, fmt::make_format_args(args...)));
}

/// Every input has a known dtype and rank, but extents may be symbolic. An importer must set each output that is
/// wanted, and read or ignore each attribute: what it overlooks makes the node opaque rather than wrong.
class NodeImport {
 public:
  NodeImport(GraphBuilder& builder, const SourceNode& node);

  /// The version of the node's domain.
  int64_t opset() const { return node_.opset; }
  const Location& location() const { return node_.location; }
  std::string_view doc_string() const { return node_.doc_string; }

  size_t input_count() const { return node_.inputs.size(); }
  bool has_input(size_t index) const { return index < input_count() && node_.inputs[index]; }
  /// These fail if the input is absent.
  Value input(size_t index) { return builder_.value_of(source(index)); }
  const TensorType& input_type(size_t index) const { return builder_.type_of(source(index)); }
  const std::string& input_name(size_t index) const { return builder_.name_of(source(index)); }
  /// The input's integers under exactly this affine type.
  Value input_as(size_t index, const TensorAffineType& affine);
  /// The inputs that are present.
  Values inputs();

  /// An input's value, if it can be worked out before the model runs.
  std::optional<Tensor> known_input(size_t index) { return builder_.known_value(source(index)); }
  /// The same, but these give up on the node if it cannot.
  Tensor constant_input(size_t index);
  Ints integers_input(size_t index) { return constant_input(index).integers(); }
  double scalar_input(size_t index);
  /// Whether that scalar stands for the input without loss, which it may not for an integer past 2^53.
  bool is_exact_scalar(size_t index);
  /// An input that lists extents, which may be the symbolic ones of other values.
  Dims extents_input(size_t index);
  /// The same, with unknown entries in place of giving up. Empty if not even their number is known.
  std::optional<Dims> extents_or_unknown(size_t index);

  bool has(std::string_view name) const;
  /// These fail on an attribute of another kind, and on a missing one that has no fallback.
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = std::nullopt);
  float real(std::string_view name, std::optional<float> fallback = std::nullopt);
  std::string_view text(std::string_view name, std::optional<std::string_view> fallback = std::nullopt);
  DType dtype(std::string_view name, std::optional<DType> fallback = std::nullopt);
  Tensor tensor(std::string_view name);
  bool flag(std::string_view name, bool fallback = false) { return integer(name, fallback ? 1 : 0) != 0; }
  /// These three are empty for a missing attribute.
  Views texts(std::string_view name);
  Ints integers(std::string_view name);
  std::vector<double> reals(std::string_view name);
  /// An enum whose values 0, 1, ... are written as `words`. The first is the default.
  template <typename Enum>
  Enum choice(std::string_view name, std::initializer_list<std::string_view> words) {
    return static_cast<Enum>(word_index(name, words));
  }
  /// A list that is an attribute in older opsets and an optional input in newer ones. Empty if it is neither.
  Ints integers_or_input(std::string_view name, size_t index);
  /// For an attribute that does not change the result.
  void ignore(std::string_view name) { find(name); }

  /// Adds a node at this one's location. Gives up if the op does not accept the operands.
  Value add(const Op& op, Values operands);
  Value add_constant(Tensor value);
  Value add_scalar(DType dtype, double value) { return add_constant(Tensor::from_reals(dtype, {}, {value})); }
  const TensorType& type(Value value) const { return builder_.graph().type(value); }
  Value operand(Value value, size_t index) const { return builder_.graph().operand(value, index); }

  size_t output_count() const { return node_.outputs.size(); }
  bool wants_output(size_t index) const { return index < output_count() && node_.outputs[index]; }
  /// Does nothing for an output that is not wanted.
  void set_output(size_t index, Value value) { set_source(index, Source{value}); }
  /// Adds a node that is output 0 or, if it gives a tuple, all the outputs.
  void emit(const Op& op, Values operands);
  void emit_constant(Tensor value);
  void emit_input(size_t index) { set_source(0, source(index)); }
  /// What is certain about output 0 even if the importer gives up, so that the node's users need not be opaque too.
  void promise_type(TensorType type) { promised_type_ = std::move(type); }
  /// The same, unless the extents are negative or past the limits.
  void promise_type(DType dtype, const Dims& dims);
  /// The same for an output that lists extents.
  void promise_extents(Dims extents) { promised_extents_ = std::move(extents); }

 private:
  friend class GraphBuilder;

  const Source& source(size_t index) const;
  void set_source(size_t index, Source source);
  const AttributeMessage* find(std::string_view name);
  const AttributeMessage* find(std::string_view name, AttributeKind kind, bool required);
  size_t word_index(std::string_view name, std::initializer_list<std::string_view> words);
  /// Gives up on an attribute that was not read and on an output that was not set.
  Sources finish();

  GraphBuilder& builder_;
  const SourceNode& node_;
  std::vector<bool> attribute_was_read_;
  Sources outputs_;
  std::optional<TensorType> promised_type_;
  std::optional<Dims> promised_extents_;
};

}  // namespace quantiler::onnx
