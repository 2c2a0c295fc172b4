#include <quantiler/ir/formats/onnx/export/node_export.h>

#include <algorithm>

namespace quantiler::onnx {

void NodeExport::require_opset(int64_t least) {
  if (opsets_.standard >= least) return;
  opsets_.standard = least;
  opsets_.raised_by = value_;
}

void NodeExport::require_domain(std::string_view domain, int64_t version) {
  if (!domain.empty() && !source_imports(domain)) opsets_.added.emplace(domain, version);
}

Names NodeExport::inputs() {
  Names names;
  names.reserve(input_count());
  for (size_t index = 0; index < input_count(); ++index) names.push_back(input(index));
  return names;
}

Name NodeExport::name_of(Value value, size_t element) { return list_.request(value, element); }

Name NodeExport::add(std::string_view op_type, Names inputs, const Attributes& attributes) {
  const Name output = fresh_name();
  add("", op_type, std::move(inputs), {output}, attributes);
  return output;
}

void NodeExport::add(std::string_view domain, std::string_view op_type, Names inputs, Names outputs,
                     const Attributes& attributes) {
  require_domain(domain, 1);
  while (!inputs.empty() && !inputs.back()) inputs.pop_back();
  list_.add({domain, op_type, attributes.serialized(), std::move(inputs), std::move(outputs), value_});
}

Names NodeExport::fresh_names(size_t count) {
  Names names(count);
  for (Name& name : names) name = fresh_name();
  return names;
}

Name NodeExport::add_constant(const Tensor& value) { return list_.add_initializer(value); }

Name NodeExport::add_zero_point(const Tensor& value, Value codes) {
  const bool is_of_weights = value.dtype() == DType::i8 && graph_.constant(codes) != nullptr;
  return is_of_weights ? list_.add_unshared_initializer(value) : add_constant(value);
}

Name NodeExport::add_integers(const Ints& values) {
  return add_constant(Tensor::from_integers(DType::i64, {std::ssize(values)}, values));
}

Name NodeExport::add_cast(Name x, DType from, DType to) {
  return from == to ? x : add("Cast", {x}, Attributes().dtype("to", to));
}

Name NodeExport::add_transpose(Name x, const Ints& perm) {
  return std::ranges::is_sorted(perm) ? x : add("Transpose", {x}, Attributes().integers("perm", perm));
}

Name NodeExport::add_with_axes(std::string_view op_type, Name x, const Ints& axes, Attributes attributes) {
  if (axes.empty()) return x;
  if (std::ranges::min(axes) < 0) require_opset(11);
  const int64_t input_since = op_type.starts_with("Reduce") && op_type != "ReduceSum" ? 18 : 13;
  if (opset() >= input_since) return add(op_type, {x, add_integers(axes)}, attributes);
  return add(op_type, {x}, attributes.integers("axes", axes));
}

Name NodeExport::add_reshape(Name x, const Shape& shape, bool allow_zero) {
  Attributes attributes;
  if (allow_zero && std::ranges::count(shape, 0) > 0) {
    require_opset(14);
    attributes.flag("allowzero", true);
  }
  return add("Reshape", {x, add_integers(shape)}, attributes);
}

void NodeExport::emit(std::string_view domain, std::string_view op_type, Names inputs, const Attributes& attributes) {
  Names outputs = fresh_names(graph_[value_].type.elements().size());
  for (size_t element = 0; element < outputs.size(); ++element) set_output(element, outputs[element]);
  add(domain, op_type, std::move(inputs), std::move(outputs), attributes);
}

}  // namespace quantiler::onnx
