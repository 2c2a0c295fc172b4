// The text form of a graph (.qir), which docs/text-form.md describes.
#pragma once

#include <quantiler/ir/graph.h>
#include <quantiler/ir/op_registry.h>

#include <string>
#include <string_view>

namespace quantiler {

/// The version that print_text writes, and the newest that parse_text reads.
inline constexpr int text_version = 1;

/// An error starts with "file:line:column". `file` is only a name for messages and locations.
Graph parse_text(std::string_view text, std::string_view file = {}, const OpRegistry& registry = OpRegistry::builtin());

/// A lone type, such as "i8[N,3]{scale=0.5}".
Type parse_type(std::string_view text);

/// How much print_text writes.
enum class TextDetail {
  lossless,
  for_people,  ///< Cuts long constants and lists short, and leaves out locations and metadata. Not for parsing.
};

std::string print_text(const Graph& graph, TextDetail detail = TextDetail::lossless);

}  // namespace quantiler
