// The commands hash and diff.
#include <quantiler/ir/structural/equal.h>
#include <quantiler/ir/structural/hash.h>

#include "arguments.h"
#include "command.h"
#include "display.h"

namespace quantiler::cli {
namespace {

struct HashArguments {
  std::string file;
};

Syntax hash_syntax(HashArguments& arguments) {
  const Options own{
      {"file", &arguments.file, "FILE", "A model or a .qtp program", Form::required},
  };
  return {.name = "hash",
          .summary = "Fingerprint a graph, whatever its names, node order and format",
          .options = {own},
          .footer = "Example:\n  quantiler hash model.onnx"};
}

struct DiffArguments {
  std::string left;
  std::string right;
};

Syntax diff_syntax(DiffArguments& arguments) {
  const Options own{
      {"first", &arguments.left, "FILE", "A model or a .qtp program", Form::required},
      {"second", &arguments.right, "FILE", "Another", Form::required},
  };
  return {.name = "diff",
          .summary = "Show the first difference between two graphs, and exit 1 on one",
          .options = {own},
          .footer = "Example:\n  quantiler diff before.onnx after.onnx"};
}

Status execute_hash(const HashArguments& arguments) {
  fmt::print("{}  {}\n", to_string(structural_hash(*load_graph(arguments.file))), printable(arguments.file));
  return Status::done;
}

Status execute_diff(const DiffArguments& arguments) {
  const auto left = load_graph(arguments.left);
  const auto right = load_graph(arguments.right);
  const std::optional<Mismatch> mismatch = first_mismatch(*left, *right);
  if (!mismatch) {
    fmt::print("The graphs are equal\n");
    return Status::done;
  }
  fmt::print("{}\n", printable(to_string(*mismatch)));
  if (mismatch->left_node) print_field("first", describe(*left, *mismatch->left_node));
  if (mismatch->right_node) print_field("second", describe(*right, *mismatch->right_node));
  return Status::check_failed;
}

}  // namespace

Command hash_command() { return command_of(hash_syntax, execute_hash); }

Command diff_command() { return command_of(diff_syntax, execute_diff); }

}  // namespace quantiler::cli
