// An op's attributes as plain data, so that formats, equality and hashing need to know no op.
#pragma once

#include <quantiler/ir/op.h>

#include <string>
#include <variant>
#include <vector>

namespace quantiler {

/// The value of an enum.
struct Word {
  std::string text;
  bool operator==(const Word&) const = default;
};

/// One alternative for each thing that a Fields can be shown. Stored programs rely on their order.
using AttributeValue = std::variant<bool, int64_t, double, std::string, Word, DType, Ints, std::vector<double>, Tensor,
                                    Type, TensorAffineType, std::optional<TensorAffineType>>;

struct Attribute {
  std::string name;
  AttributeValue value;
};

using Attributes = std::vector<Attribute>;

/// All of them, in the order in which the op lists them.
Attributes attributes_of(const Op& op);
/// Those that differ from their defaults. Floats compare by their bits, with all NaNs alike.
Attributes changed_attributes(const Op& op);

/// These two fail on a name that the op does not have, and list those that it has.
AttributeValue get_attribute(const Op& op, std::string_view name);
/// Also fails on a value of another kind, and on a word that is not one of the enum's.
void set_attribute(Op& op, std::string_view name, const AttributeValue& value);

/// "an integer", "a list of numbers" and so on.
std::string_view kind_of(const AttributeValue& value);

}  // namespace quantiler
