#include <quantiler/analysis/real_values.h>
#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/state.h>
#include <quantiler/rewrite/quantization/choose_type.h>
#include <quantiler/rewrite/tflite/constraints.h>
#include <quantiler/rewrite/tflite/conversion.h>
#include <quantiler/rewrite/tflite/convert.h>

namespace quantiler::tflite {
namespace {

bool is_8_bit(const std::optional<TensorAffineType>& type) {
  return type && type->is_per_tensor() && bit_width(type->storage()) == 8 && type->scale() > 0;
}

/// The same grid in int8.
TensorAffineType signed_type(const std::optional<TensorAffineType>& type) {
  if (!type || !is_8_bit(type)) {
    fail("has the type {}, but TFLite's arithmetic needs int8 or uint8 with one fixed, positive scale",
         type ? to_string(*type) : "of plain numbers");
  }
  return TensorAffineType::per_tensor(DType::i8, type->scale(),
                                      type->zero_point() + INT8_MIN - lowest(type->storage()));
}

Converters all_converters() {
  Converters all = elementwise_converters();
  all.merge(layer_converters());
  all.merge(movement_converters());
  return all;
}

}  // namespace

Ints long_axes(const Shape& shape, size_t most) {
  Ints axes;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] != 1) axes.push_back(axis);
  }
  if (axes.size() > most) fail("has {} axes longer than 1; for TFLite Micro, {} at most would work", axes.size(), most);
  return axes.empty() ? Ints{0} : axes;
}

Shape extents_of(const Shape& shape, const Ints& axes) {
  Shape extents;
  for (const int64_t axis : axes) extents.push_back(shape[axis]);
  return extents;
}

Conversion::Conversion(const Graph& graph) : graph_(graph), wanted_(graph.size()), codes_(graph.size()) {
  for (uint32_t index = graph.size(); index-- > 0;) {
    const Node& node = graph[{index}];
    if (const auto* quantize = node.op->as<Quantize>()) {
      const auto context = [&] { return describe(graph, node.operands[0]); };
      wanted_[index] = wanted_[node.operands[0].index] = in_context(context, [&] { return signed_type(quantize->to); });
    } else if (commutes_with_rounding(*node.op)) {
      for (const Value operand : node.operands) {
        if (!wanted_[operand.index]) wanted_[operand.index] = wanted_[index];
      }
    }
  }
}

WrittenFile Conversion::run() && {
  for (const Port& input : graph_.inputs()) {
    codes_[input.value.index] =
        in_context([&] { return fmt::format("input '{}'", input.name); }, [&] { return input_codes(input); });
  }
  for (const Value value : graph_.values()) {
    if (codes_[value.index] || is_stored(graph_, value)) continue;
    node_ = value;
    const Codes result = in_context([&] { return describe(graph_, value); }, [&] { return convert_node(); });
    codes_[value.index] = result;
    if (!graph_[value].label.name.empty()) file_.set_label(result, graph_[value].label);
  }
  for (const Port& output : shown_outputs(graph_)) {
    in_context([&] { return fmt::format("output '{}'", output.name); }, [&] { add_output(output); });
  }
  assign_states();
  return file_.finish();
}

Codes Conversion::state_codes(const Port& input) {
  const TensorType& stated = graph_.type(input.value);
  const TensorType type = TensorType(DType::i8, stated.shape()).with_affine(signed_type(stated.affine()));
  const std::vector<double> start = meaning_of_state(initial_state(graph_, input), stated);
  handles_[input.name] = file_.add_variable(input.name, type, state_standing_for(start, type));
  return add("READ_VARIABLE", {handles_[input.name]}, type.shape(), *type.affine());
}

void Conversion::assign_states() {
  for (const StatePorts& state : checked_state_ports(graph_)) {
    const Port& input = graph_.inputs()[state.input];
    const Codes next = codes_of(graph_.outputs()[state.output].value);
    file_.assign_variable(handles_.at(input.name), requantized(next, affine(codes_of(input.value))));
  }
}

Codes Conversion::input_codes(const Port& input) {
  if (is_state(graph_, input.name)) return state_codes(input);
  const TensorType& type = graph_.type(input.value);
  if (!type.affine() && type.dtype() != DType::f32) {
    fail("is {}, but TFLite's arithmetic needs f32, or int8 or uint8 with a scale", to_string(type));
  }
  const int64_t port = file_.add_input(input.name, type);
  if (type.affine()) return requantized(port, signed_type(type.affine()));
  // Only an input that nothing reads, or whose reader is refused, is never rounded.
  return add("QUANTIZE", {port}, type.shape(), wanted_[input.value.index].value_or(TensorAffineType()));
}

Codes Conversion::convert_node() {
  static const Converters converters = all_converters();
  const Op& op = graph_.op(node_);
  if (op.as<Dequantize>()) return operand(0);
  if (op.as<Quantize>()) return operand(0, result_type());
  if (op.role() == Role::view) return reshaped(operand(0), result_shape());
  auto converter = converters.find(op.name());
  if (converter == converters.end() && op.as<Unary>()) converter = converters.find(Unary::id);
  if (converter == converters.end()) {
    fail("{} has no int8 form for TFLite Micro; the ops in docs/tflite-export.md would work, or the native arithmetic",
         op.name());
  }
  const TensorType& type = graph_.type(node_);
  if (!is_float(type.dtype()) && !(type.affine() && commutes_with_rounding(op))) {
    fail("computes on integers; for TFLite's arithmetic, floats between quantize and dequantize would work");
  }
  return converter->second(*this);
}

void Conversion::add_output(const Port& output) {
  const TensorType& type = graph_.type(output.value);
  Codes codes = codes_of(output.value);
  if (!type.affine() && type.dtype() != DType::f32) fail("is {}; f32, int8 or uint8 would work", to_string(type));
  if (type.affine()) {
    codes = requantized(codes, *type.affine());
    const bool needs_copy = file_.is_port(codes) || is_stored(graph_, output.value);
    if (needs_copy) codes = add_copy("RESHAPE", {codes, integers(type.shape())}, type.shape());
  } else {
    codes = file_.add_op("DEQUANTIZE", {codes}, type);
  }
  file_.set_label(codes, graph_[output.value].label);
  file_.add_output(output.name, codes);
}

Codes Conversion::codes_of(Value value) {
  if (const auto& known = codes_[value.index]) return *known;
  const Value source = graph_.op_as<Dequantize>(value) ? graph_.operand(value, 0) : value;
  const TensorType& type = graph_.type(source);
  const Tensor& data = *graph_.constant(source);
  const Tensor reals = type.affine() ? dequantize(data, *type.affine()) : data;
  if (!is_float(reals.dtype())) fail("reads the constant {}; floats or codes would work", to_string(type));
  const auto kept = is_8_bit(type.affine()) ? std::optional(signed_type(type.affine())) : std::nullopt;
  return codes_[value.index].emplace(constant(type.shape(), reals.reals(), kept));
}

Codes Conversion::operand(size_t index, const TensorAffineType& type) {
  const Value value = graph_.operand(node_, index);
  if (!is_stored(graph_, value) || !is_float_tensor(graph_, value)) return requantized(codes_of(value), type);
  return constant(graph_.type(value).shape(), stored_reals(graph_, value), type);
}

const TensorAffineType& Conversion::result_type() const {
  const auto& type = wanted_[node_.index];
  if (!type) fail("its result has no 8-bit type, since no op that TFLite has reads it");
  return *type;
}

TensorAffineType Conversion::result_type_or(const TensorAffineType& otherwise) const {
  return wanted_[node_.index].value_or(otherwise);
}

double Conversion::real_attribute(double stored) const {
  const auto& type = graph_.type(node_).affine();
  return type ? (stored - static_cast<double>(type->zero_point())) * type->scale() : stored;
}

void Conversion::expect_rank(size_t most) const {
  const size_t rank = std::max(result_shape().size(), graph_.type(graph_.operand(node_, 0)).shape().size());
  if (rank > most) fail("has {} axes; for TFLite Micro, {} at most would work", rank, most);
}

Codes Conversion::add(std::string_view builtin, Ints inputs, Shape shape, const TensorAffineType& type,
                      OptionValues options) {
  if (element_count(shape) == 0) fail("is empty; TFLite Micro needs tensors with elements");
  TensorType result = TensorType(type.storage(), std::move(shape)).with_affine(type);
  return file_.add_op(builtin, std::move(inputs), std::move(result), std::move(options));
}

Codes Conversion::add_copy(std::string_view builtin, Ints inputs, Shape shape, OptionValues options) {
  const TensorAffineType& type = affine(inputs[0]);
  return add(builtin, std::move(inputs), std::move(shape), type, std::move(options));
}

int64_t Conversion::stored(Tensor codes, const TensorAffineType& type) {
  TensorType typed = TensorType(codes.dtype(), codes.shape()).with_affine(type);
  return file_.add_tensor(std::move(typed), std::move(codes));
}

int64_t Conversion::integers(const Ints& values, Shape shape) {
  if (shape.empty()) shape = {std::ssize(values)};
  return file_.add_tensor({DType::i32, shape}, Tensor::from_integers(DType::i32, shape, values));
}

Codes Conversion::constant(const Shape& shape, const std::vector<double>& reals,
                           const std::optional<TensorAffineType>& type) {
  Interval range{0, 0};
  for (const double real : reals) range = hull(range, {real, real});
  if (!type && !range.is_bounded()) fail("reads an infinite constant; finite numbers would work");
  const TensorAffineType chosen = type ? *type : type_for_range(DType::i8, range);
  return stored(quantize(Tensor::from_reals(DType::f32, shape, reals), chosen), chosen);
}

Codes Conversion::requantized(Codes x, const TensorAffineType& type) {
  return affine(x) == type ? x : add("QUANTIZE", {x}, shape(x), type);
}

Codes Conversion::reshaped(Codes x, const Shape& to) {
  return shape(x) == to ? x : add_copy("RESHAPE", {x, integers(to)}, to);
}

Codes Conversion::transposed(Codes x, const Ints& perm) {
  constexpr size_t most_transposed_axes = 5;
  if (std::ranges::is_sorted(perm)) return x;
  const Shape result = permute(shape(x), perm);
  if (perm.size() <= most_transposed_axes) return add_copy("TRANSPOSE", {x, integers(perm)}, result);
  const Ints axes = long_axes(shape(x), most_transposed_axes);
  Ints order;
  for (const int64_t axis : perm) {
    if (const auto kept = std::ranges::find(axes, axis); kept != axes.end()) order.push_back(kept - axes.begin());
  }
  const Codes squeezed = reshaped(x, extents_of(shape(x), axes));
  return reshaped(add_copy("TRANSPOSE", {squeezed, integers(order)}, permute(shape(squeezed), order)), result);
}

Codes Conversion::padded(Codes x, const Ints& pads, double fill) {
  Shape result = shape(x);
  const size_t rank = result.size();
  Ints pairs;
  Ints starts;
  Shape kept;
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t before = std::max<int64_t>(pads[axis], 0);
    const int64_t after = std::max<int64_t>(pads[rank + axis], 0);
    pairs.insert(pairs.end(), {before, after});
    starts.push_back(before - pads[axis]);
    kept.push_back(result[axis] + pads[axis] + pads[rank + axis]);
    result[axis] += before + after;
  }
  if (result != shape(x)) {
    Ints inputs{x, integers(pairs, {std::ssize(result), 2})};
    if (fill != 0) inputs.push_back(constant({1}, {fill}, affine(x)));
    x = add_copy(fill != 0 ? "PADV2" : "PAD", std::move(inputs), std::move(result));
  }
  return sliced(x, starts, kept);
}

Codes Conversion::sliced(Codes x, const Ints& starts, const Shape& sizes) {
  return shape(x) == sizes ? x : add_copy("SLICE", {x, integers(starts), integers(sizes)}, sizes);
}

WrittenFile convert(const Graph& graph) { return Conversion(graph).run(); }

}  // namespace quantiler::tflite
