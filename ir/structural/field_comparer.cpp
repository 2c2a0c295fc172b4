#include <quantiler/ir/formats/text/value_printer.h>
#include <quantiler/ir/hasher.h>
#include <quantiler/ir/structural/field_comparer.h>

#include <algorithm>

namespace quantiler::structural {
namespace {

template <typename T>
bool same(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>) return canonical_bits(a) == canonical_bits(b);
  return a == b;
}

template <typename T>
std::string show(const T& value) {
  const text::ValuePrinter printer(TextDetail::for_people);
  if constexpr (std::is_same_v<T, float>) {
    return fmt::format("{}", value);
  } else if constexpr (std::is_same_v<T, Dim> || std::is_same_v<T, TensorType>) {
    return to_string(value);
  } else if constexpr (std::is_same_v<T, std::optional<int>>) {
    return value ? std::to_string(*value) : "none";
  } else {
    return printer.attribute(AttributeValue(std::in_place_type<T>, value));
  }
}

std::string item_path(std::string_view path, size_t index) { return fmt::format("{}[{}]", path, index); }

}  // namespace

std::string field_path(std::string_view path, std::string_view field) {
  return fmt::format("{}{}{}", path, path.empty() || field.empty() ? "" : ".", field);
}

bool FieldComparer::differ(std::string path, std::string_view left, std::string_view right) {
  mismatch = {std::move(path), std::string(left), std::string(right)};
  return false;
}

template <typename T>
bool FieldComparer::equal(const std::string& path, const T& a, const T& b) {
  return same(a, b) || differ(path, show(a), show(b));
}

// The common part goes first, so an insertion shows where it happened.
template <typename T>
bool FieldComparer::equal(const std::string& path, const std::vector<T>& a, const std::vector<T>& b) {
  const size_t common = std::min(a.size(), b.size());
  for (size_t index = 0; index < common; ++index) {
    if (std::is_arithmetic_v<T> && same(a[index], b[index])) continue;
    if (!equal(item_path(path, index), a[index], b[index])) return false;
  }
  if (a.size() > common) return differ(item_path(path, common), show(a[common]), missing);
  return b.size() == common || differ(item_path(path, common), missing, show(b[common]));
}

template <typename T>
bool FieldComparer::equal_parameters(const std::string& path, bool is_list, const std::vector<T>& a,
                                     const std::vector<T>& b) {
  return is_list ? equal(path, a, b) : equal(path, a[0], b[0]);
}

bool FieldComparer::equal(const std::string& path, std::optional<Value> a, std::optional<Value> b) {
  if (a && b) references.push_back({path, *a, *b});
  if (a.has_value() == b.has_value()) return true;
  return differ(path, a ? "a value of the graph" : "a constant", b ? "a value of the graph" : "a constant");
}

bool FieldComparer::equal(const std::string& path, const Tensor& a, const Tensor& b) {
  if (!equal(field_path(path, "dtype"), a.dtype(), b.dtype())) return false;
  if (!equal(field_path(path, "shape"), a.shape(), b.shape())) return false;
  if (a == b) return true;
  if (a.dtype() == DType::unknown) return differ(path, show(a), show(b));
  const auto left = a.bytes();
  const int64_t index = (std::ranges::mismatch(left, b.bytes()).in1 - left.begin()) / byte_size(a.dtype());
  return differ(item_path(path, index), text::print_element(a, index), text::print_element(b, index));
}

bool FieldComparer::equal(const std::string& path, const TensorAffineType& a, const TensorAffineType& b) {
  if (a == b && !a.is_dynamic()) return true;
  const std::string scale = field_path(path, "scale");
  const std::string zero_point = field_path(path, "zero_point");
  const bool same_form =
      equal(field_path(path, "storage"), a.storage(), b.storage()) &&
      equal(field_path(path, "axis"), a.axis(), b.axis()) && equal(field_path(path, "block"), a.block(), b.block()) &&
      equal(scale, a.scale_value(), b.scale_value()) && equal(zero_point, a.zero_point_value(), b.zero_point_value());
  if (!same_form || a.is_dynamic()) return same_form;
  const bool is_list = a.axis().has_value();
  return equal_parameters(scale, is_list, a.scales(), b.scales()) &&
         equal_parameters(zero_point, is_list, a.zero_points(), b.zero_points()) &&
         equal(field_path(path, "grid"), a.grid(), b.grid());
}

bool FieldComparer::equal(const std::string& path, const std::optional<TensorAffineType>& a,
                          const std::optional<TensorAffineType>& b) {
  if (a && b) return equal(path, *a, *b);
  return (!a && !b) || differ(path, show(a), show(b));
}

bool FieldComparer::equal(const std::string& path, const TupleAffineType& a, const TupleAffineType& b) {
  return equal(field_path(path, "types"), a.types(), b.types());
}

bool FieldComparer::equal(const std::string& path, const TensorType& a, const TensorType& b) {
  const bool both_affine = a.affine() && b.affine();
  if (!equal(field_path(path, both_affine ? "storage" : "dtype"), a.dtype(), b.dtype())) return false;
  const std::string shape = field_path(path, "shape");
  if (a.is_ranked() != b.is_ranked()) return differ(shape, show(a), show(b));
  if (a.is_ranked() && !equal(shape, a.dims(), b.dims())) return false;
  return equal(both_affine ? path : field_path(path, "affine"), a.affine(), b.affine());
}

bool FieldComparer::equal(const std::string& path, const Type& a, const Type& b) {
  if (a.is_tuple() != b.is_tuple()) return differ(path, show(a), show(b));
  if (a.is_tuple()) return equal(field_path(path, "types"), a.elements(), b.elements());
  return equal(path, a.tensor(), b.tensor());
}

bool FieldComparer::equal(const std::string& path, const Attribute& a, const Attribute& b) {
  if (a.name != b.name) return differ(field_path(path, "attributes"), a.name, b.name);
  const std::string field = field_path(path, a.name);
  if (a.value.index() != b.value.index()) return differ(field, kind_of(a.value), kind_of(b.value));
  return std::visit([&]<typename T>(const T& left) { return equal(field, left, std::get<T>(b.value)); }, a.value);
}

bool FieldComparer::equal(const std::string& path, const Op& a, const Op& b) {
  if (a.name() != b.name()) return differ(field_path(path, "op"), a.name(), b.name());
  const Attributes left = attributes_of(a);
  const Attributes right = attributes_of(b);
  for (size_t index = 0; index < std::min(left.size(), right.size()); ++index) {
    if (!equal(path, left[index], right[index])) return false;
  }
  if (left.size() == right.size()) return true;
  return differ(field_path(path, "attributes"), std::to_string(left.size()), std::to_string(right.size()));
}

}  // namespace quantiler::structural
