// What an exporter sees of one node of a graph, and how it adds the ONNX nodes that mean the same.
#pragma once

#include <quantiler/ir/formats/onnx/writer/attributes.h>
#include <quantiler/ir/formats/onnx/writer/node_list.h>

namespace quantiler::onnx {

/// The versions of the domains that a model imports.
struct Opsets {
  int64_t standard = 0;
  std::optional<Value> raised_by;  ///< The node that needed `standard`, if the source had less.
  std::map<std::string_view, int64_t> of_source;
  std::map<std::string_view, int64_t> added;
};

/// An exporter must set each output. To refuse a node it calls `fail`, and the node's name is put in front.
/// It may run more than once. ONNX has no affine types, so a name stands for the stored values; i48 travels as i64.
class NodeExport {
 public:
  NodeExport(const Graph& graph, Value value, const std::vector<uint32_t>& use_counts, NodeList& list, Opsets& opsets)
      : graph_(graph), value_(value), use_counts_(use_counts), list_(list), opsets_(opsets) {}

  /// The version of the standard domain.
  int64_t opset() const { return opsets_.standard; }
  /// Raises it if need be. The whole graph is then exported again.
  void require_opset(int64_t least);
  /// Imports another domain, unless the source did. The name is a literal, or belongs to the graph.
  void require_domain(std::string_view domain, int64_t version);
  /// Whether the source imported a domain, so that its ops ask nothing new of a runtime.
  bool source_imports(std::string_view domain) const { return opsets_.of_source.contains(domain); }
  /// The source's own word for the op that this node came from. It may pick among forms that mean the same.
  std::string_view source_op() const { return graph_[value_].location.place().op; }

  const Graph& graph() const { return graph_; }
  Value value() const { return value_; }
  template <typename T>
  const T& op() const {
    return dynamic_cast<const T&>(graph_.op(value_));
  }
  const TensorType& result_type() const { return graph_.type(value_); }

  size_t input_count() const { return graph_[value_].operands.size(); }
  Value operand(size_t index) const { return graph_.operand(value_, index); }
  const TensorType& input_type(size_t index) const { return graph_.type(operand(index)); }
  /// Null unless the operand is a constant.
  const Tensor* constant_input(size_t index) const { return graph_.constant(operand(index)); }
  /// Only values whose names are asked for get written.
  Name input(size_t index) { return name_of(operand(index)); }
  Names inputs();
  /// Any earlier value, for an exporter that covers several nodes.
  Name name_of(Value value, size_t element = 0);
  /// Whether one operand of one node is the value's only use.
  bool has_one_use(Value value) const { return use_counts_[value.index] == 1; }

  /// Adds a node of the standard domain, and gives its one output. `op_type` must be a literal.
  Name add(std::string_view op_type, Names inputs, const Attributes& attributes = {});
  /// Adds a node of any domain, whose outputs are fresh names or are left out.
  void add(std::string_view domain, std::string_view op_type, Names inputs, Names outputs,
           const Attributes& attributes = {});
  Name fresh_name() { return list_.fresh_name(); }
  Names fresh_names(size_t count);
  /// One more output that the exporter of `value` gives to its node, for the exporters of later values.
  Name side_output(Value value, size_t index) { return list_.side_output(value, index); }

  Name add_constant(const Tensor& value);
  /// The zero point of these codes. Where ONNX Runtime turns i8 weights into u8, it fails if two share theirs.
  Name add_zero_point(const Tensor& value, Value codes);
  Name add_scalar(DType dtype, double value) { return add_constant(Tensor::from_reals(dtype, {}, {value})); }
  /// A list of i64.
  Name add_integers(const Ints& values);
  /// These three add nothing if there is nothing to do.
  Name add_cast(Name x, DType from, DType to);
  Name add_transpose(Name x, const Ints& perm);
  /// Squeeze, Unsqueeze or a reduction, with the axes as an attribute or an input, as the opset wants them.
  Name add_with_axes(std::string_view op_type, Name x, const Ints& axes, Attributes attributes = {});
  Name add_reshape(Name x, const Shape& shape, bool allow_zero = false);

  /// Any name will do, an input's too.
  void set_output(Name name) { set_output(0, name); }
  void set_output(size_t element, Name name) { list_.define(value_, element, name); }
  /// Adds a node that is the result or, if that is a tuple, has an output for each element.
  void emit(std::string_view op_type, Names inputs, const Attributes& attributes = {}) {
    emit("", op_type, std::move(inputs), attributes);
  }
  void emit(std::string_view domain, std::string_view op_type, Names inputs, const Attributes& attributes = {});

 private:
  const Graph& graph_;
  Value value_;
  const std::vector<uint32_t>& use_counts_;
  NodeList& list_;
  Opsets& opsets_;
};

}  // namespace quantiler::onnx
