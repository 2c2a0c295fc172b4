// Values and users' names as C text.
#pragma once

#include <quantiler/ir/graph.h>

#include <string>
#include <string_view>
#include <vector>

namespace quantiler::c {

using Words = std::vector<std::string>;

std::string joined(const Words& words, std::string_view separator = ", ");
/// The items, each with a comma, on indented lines.
std::string wrapped(const Words& items);

/// In quotes, cut short, and with nothing that could end a comment, continue a line or form a trigraph.
std::string quoted_for_comment(std::string_view name);
/// A node for a comment: "qconv 'stem'".
std::string node_comment(const Graph& graph, Value value);
/// The name's letters and digits, with one underscore for each gap between them. May be empty, or start with a digit.
std::string identifier_part(std::string_view name);
std::string upper_case(std::string text);

std::string signed_literal(int64_t value);
std::string unsigned_literal(uint64_t value);
/// Reads back as the same bits.
std::string float_literal(float value);

/// The integer type that holds an element. That of a float holds its bit pattern.
std::string element_type(DType dtype);
/// The body of an array of `element_type`.
std::string elements_of(const Tensor& tensor);
/// The definition of a constant array, with `attribute` before it.
std::string array_text(std::string_view attribute, std::string_view name, const Tensor& tensor);

}  // namespace quantiler::c
