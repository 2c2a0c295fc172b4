#include <quantiler/ir/attributes.h>
#include <quantiler/ir/hasher.h>

#include <algorithm>
#include <array>

namespace quantiler {
namespace {

using Words = std::initializer_list<std::string_view>;

/// Turns the overloads of Fields into calls of one template, `Visitor::visit`.
template <typename Visitor>
class AnyField : public Fields {
 public:
  void operator()(std::string_view name, bool& value) override { self().visit(name, value); }
  void operator()(std::string_view name, int64_t& value) override { self().visit(name, value); }
  void operator()(std::string_view name, double& value) override { self().visit(name, value); }
  void operator()(std::string_view name, std::string& value) override { self().visit(name, value); }
  void operator()(std::string_view name, DType& value) override { self().visit(name, value); }
  void operator()(std::string_view name, Ints& value) override { self().visit(name, value); }
  void operator()(std::string_view name, std::vector<double>& value) override { self().visit(name, value); }
  void operator()(std::string_view name, Tensor& value) override { self().visit(name, value); }
  void operator()(std::string_view name, Type& value) override { self().visit(name, value); }
  void operator()(std::string_view name, TensorAffineType& value) override { self().visit(name, value); }
  void operator()(std::string_view name, std::optional<TensorAffineType>& value) override { self().visit(name, value); }

 private:
  AnyField() = default;
  friend Visitor;
  Visitor& self() { return static_cast<Visitor&>(*this); }
};

void append_to_list(std::string& list, std::string_view item) {
  if (!list.empty()) list += ", ";
  list += item;
}

struct Collector : AnyField<Collector> {
  Attributes attributes;

  template <typename T>
  void visit(std::string_view name, const T& value) {
    attributes.push_back({std::string(name), AttributeValue(std::in_place_type<T>, value)});
  }
  void visit_choice(std::string_view name, size_t& index, Words words) override {
    if (index >= words.size()) fail("the attribute {} has no word for its value {}", name, index);
    visit(name, Word{std::string(words.begin()[index])});
  }
};

struct Setter : AnyField<Setter> {
  std::string_view wanted;
  const AttributeValue& given;
  bool found = false;

  Setter(std::string_view wanted, const AttributeValue& given) : wanted(wanted), given(given) {}

  template <typename T>
  void visit(std::string_view name, T& value) {
    if (name != wanted) return;
    found = true;
    if (!std::holds_alternative<T>(given)) {
      fail("{} takes {}, but was given {}", name, kind_of(AttributeValue(std::in_place_type<T>)), kind_of(given));
    }
    value = std::get<T>(given);
  }
  void visit_choice(std::string_view name, size_t& index, Words words) override {
    if (name != wanted) return;
    Word word;
    visit(name, word);
    if (const auto* match = std::ranges::find(words, word.text); match != words.end()) {
      index = match - words.begin();
      return;
    }
    std::string choices;
    for (const std::string_view choice : words) append_to_list(choices, choice);
    fail("{} cannot be '{}'; it is one of {}", name, word.text, choices);
  }
};

[[noreturn]] void fail_unknown(const Op& op, std::string_view name) {
  std::string known;
  for (const Attribute& attribute : attributes_of(op)) append_to_list(known, attribute.name);
  fail("{} has no attribute '{}'; it has {}", op.name(), name, known.empty() ? "none" : known);
}

bool same_value(const AttributeValue& a, const AttributeValue& b) {
  if (a.index() != b.index()) return false;
  if (const auto* real = std::get_if<double>(&a)) return canonical_bits(*real) == canonical_bits(std::get<double>(b));
  if (const auto* reals = std::get_if<std::vector<double>>(&a)) {
    return std::ranges::equal(*reals, std::get<std::vector<double>>(b), {}, canonical_bits, canonical_bits);
  }
  return a == b;
}

}  // namespace

Attributes attributes_of(const Op& op) {
  Collector collector;
  // One list of fields serves reading and writing; the collector only reads.
  const_cast<Op&>(op).fields(collector);
  return std::move(collector.attributes);
}

Attributes changed_attributes(const Op& op) {
  Attributes attributes = attributes_of(op);
  if (attributes.empty()) return attributes;
  const Attributes defaults = attributes_of(*op.blank());
  std::erase_if(attributes, [&](const Attribute& attribute) {
    const auto match = std::ranges::find(defaults, attribute.name, &Attribute::name);
    return match != defaults.end() && same_value(attribute.value, match->value);
  });
  return attributes;
}

AttributeValue get_attribute(const Op& op, std::string_view name) {
  for (Attribute& attribute : attributes_of(op)) {
    if (attribute.name == name) return std::move(attribute.value);
  }
  fail_unknown(op, name);
}

void set_attribute(Op& op, std::string_view name, const AttributeValue& value) {
  Setter setter(name, value);
  op.fields(setter);
  if (!setter.found) fail_unknown(op, name);
}

std::string_view kind_of(const AttributeValue& value) {
  static constexpr std::array<std::string_view, std::variant_size_v<AttributeValue>> kinds = {
      "true or false",      "an integer",        "a number", "a string", "a word",         "an element type",
      "a list of integers", "a list of numbers", "a tensor", "a type",   "an affine type", "an affine type or none"};
  return kinds[value.index()];
}

}  // namespace quantiler
