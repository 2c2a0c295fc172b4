// Parses a command line by the commands' syntax. This is the only file that includes CLI11, which is slow to compile.
#include <quantiler/ir/error.h>

#include <CLI/CLI.hpp>

#include "command.h"

namespace quantiler::cli {
namespace {

/// An unset shell variable gives an empty argument, which must not pass for an option that was left out.
std::string refuse_empty(const std::string& value) { return value.empty() ? "the value is empty" : ""; }

void add_option(CLI::App& parser, const Option& option) {
  const auto add = [&]<typename Value>(Value* value) {
    if constexpr (std::is_same_v<Value, bool>) {
      return parser.add_flag(option.names, *value, option.help);
    } else {
      return parser.add_option(option.names, *value, option.help)->type_name(option.placeholder);
    }
  };
  CLI::Option* added = std::visit(add, option.value)->group(option.group);
  if (std::holds_alternative<bool*>(option.value) || option.form == Form::verbatim) return;
  added->check(refuse_empty)->required(option.form == Form::required);
  if (option.form != Form::words) added->allow_extra_args(false);
  if (option.form == Form::commas) added->delimiter(',');
}

void add_command(CLI::App& app, const Command& command, Status& status) {
  CLI::App& parser = *app.add_subcommand(command.syntax.name, command.syntax.summary);
  for (const Options& run : command.syntax.options) {
    for (const Option& option : run) add_option(parser, option);
  }
  parser.footer(command.syntax.footer);
  parser.callback([&] { status = command.execute(); });
}

/// CLI11 would call a misspelt command an unexpected argument.
void expect_command(const CLI::App& app, std::string_view word) {
  std::string names;
  for (const CLI::App* command : app.get_subcommands({})) {
    if (command->get_name() == word) return;
    names += (names.empty() ? "" : ", ") + command->get_name();
  }
  const std::string cause = word.empty() ? "" : fmt::format("there is no command '{}'; ", word);
  fail("{}name a command: {}; see --help", cause, names);
}

}  // namespace

Status run_command_line(const std::vector<Command>& commands, int argc, const char* const* argv) {
  CLI::App app("Compiles a trained model into an integer-only, tiled program.", "quantiler");
  app.set_version_flag("--version", "quantiler " QUANTILER_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  Status status = Status::done;
  for (const Command& command : commands) add_command(app, command, status);
  app.footer(
      "Example:\n"
      "  quantiler compile model.onnx --calibrate samples.npz -o model.qtp\n"
      "  quantiler verify model.onnx model.qtp --input test.npz\n\n"
      "`quantiler COMMAND --help` says more. Exit status: 0 done, 1 a requested check failed, 2 bad input or usage.");

  const std::string_view first = argc > 1 ? argv[1] : "";
  if (!first.starts_with('-')) expect_command(app, first);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Status::done;
  } catch (const CLI::ParseError& error) {
    const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " ";
    fail("{}; see `quantiler {}--help`", error.what(), command);
  }
  if (app.get_subcommands().empty()) expect_command(app, "");
  return status;
}

}  // namespace quantiler::cli
