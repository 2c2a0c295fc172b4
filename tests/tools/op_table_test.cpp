// docs/ops.md is generated here. To write it again: QUANTILER_WRITE_DOCS=1 build/release/bin/test_tools '[op-table]'
#include <quantiler/ir/attributes.h>
#include <quantiler/ir/files.h>
#include <quantiler/ir/formats/onnx/import/importers.h>
#include <quantiler/ir/formats/tflite/importers.h>
#include <quantiler/ir/op_registry.h>
#include <quantiler/rewrite/integer/rules.h>
#include <quantiler/rewrite/pattern.h>
#include <quantiler/rewrite/prepare/prepare.h>

#include <cstdlib>
#include <set>

#include "support/catch.h"

namespace quantiler::test {
namespace {

template <typename Words>
std::string listed(const Words& words, size_t line_length = SIZE_MAX) {
  std::string text;
  size_t line_start = 0;
  for (const auto& word : words) {
    const bool wraps = text.size() - line_start + word.size() + 5 > line_length;
    if (!text.empty()) text += wraps ? ",\n" : ", ";
    if (wraps) line_start = text.size();
    text += fmt::format("`{}`", word);
  }
  return text;
}

std::string importer_sections() {
  constexpr size_t line_length = 120;
  std::string text;
  for (const std::string_view domain : {std::string_view(), onnx::microsoft_domain, onnx::quantiler_domain}) {
    text += fmt::format("## ONNX, {}\n\n{}\n\n", domain.empty() ? "standard domain" : domain,
                        listed(onnx::Importers::builtin().names(domain), line_length));
  }
  return text +
         fmt::format(
             "## TFLite\n\n{}\n\nThe ops of [resource variables](streaming.md#tflite-variables) are read too.\n\n",
             listed(tflite::importers().names(), line_length));
}

std::string op_rows() {
  Rules rules = prepare_rules();
  for (const Rules& stage : {restating_rules(), lowering_rules()})
    rules.insert(rules.end(), stage.begin(), stage.end());
  std::string rows;
  for (const std::string& name : OpRegistry::builtin().names()) {
    const OpRef op = OpRegistry::builtin().make(name);
    std::vector<std::string> attributes;
    for (const Attribute& attribute : attributes_of(*op)) attributes.push_back(attribute.name);
    std::set<std::string> rule_names;
    for (const Rule& rule : rules) {
      if (!rule.pattern.starts_with('*') && !rule.pattern.starts_with("@elementwise") &&
          Pattern(rule.pattern).accepts(*op)) {
        rule_names.insert(rule.name);
      }
    }
    rows += fmt::format("| `{}` | {} | {} | {} |\n", name, op->role() == Role::elementwise ? "yes" : "",
                        listed(attributes), listed(rule_names));
  }
  return rows;
}

TEST_CASE("the page of supported ops agrees with their definitions", "[op-table]") {
  const std::string page = fmt::format(R"(# Supported ops

This page is generated from the readers, the op definitions and the rules, by `tests/tools/op_table_test.cpp`.

A model's op that is not listed passes through `opt` unchanged if it is ONNX, and is refused by name by `run` and
`compile`. So is a form that we cannot express, such as a shape that depends on the data.

{}## Ops of the IR

Each op that is read becomes one or more of these. The last column has the rules that take an op towards integers
([Lowering](lowering.md)); an elementwise function of one tensor can also become a table. Where none applies, an op on
floats stays in float, and `compile` lists it with the reason.

| Op | Elementwise | Attributes | Rules |
|---|---|---|---|
{})",
                                       importer_sections(), op_rows());
  const std::filesystem::path path = std::filesystem::path(QUANTILER_SOURCE_DIR) / "docs/ops.md";
  if (std::getenv("QUANTILER_WRITE_DOCS") != nullptr) write_file_atomically(path, page);
  const bool is_current = read_file(path).text() == page;
  INFO("docs/ops.md is out of date; the first line of this test's source says how to write it again");
  CHECK(is_current);
}

}  // namespace
}  // namespace quantiler::test
