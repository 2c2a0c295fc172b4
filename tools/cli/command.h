// A command as data: its syntax, and what carries it out. Only command_line.cpp knows how that is parsed.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace quantiler::cli {

enum class Status { done = 0, check_failed = 1, bad_input = 2 };

/// Where the value of an option goes. A bool makes it a flag. No value may be empty, so an empty text was not given.
using OptionValue =
    std::variant<bool*, std::string*, int*, int64_t*, double*, std::optional<int64_t>*, std::optional<double>*,
                 std::vector<std::string>*, std::vector<int64_t>*, std::vector<double>*>;

enum class Form {
  plain,  ///< One value, or for a list, one each time that the option is repeated.
  required,
  commas,    ///< A list as "a,b".
  words,     ///< A list of all the words that follow.
  verbatim,  ///< Likewise, and they may be empty.
};

struct Option {
  std::string names;  ///< "-o,--output", or "model" for a positional argument.
  OptionValue value;
  std::string placeholder;
  std::string help;
  Form form = Form::plain;
  std::string group = "Options";
};

using Options = std::vector<Option>;

struct Syntax {
  std::string name;
  std::string summary;
  std::vector<Options> options;  ///< In runs, since commands share some.
  std::string footer;
};

struct Command {
  Syntax syntax;
  std::function<Status()> execute;
};

/// Binds both functions to one set of arguments, which the command keeps.
template <typename Arguments>
Command command_of(Syntax (*syntax)(Arguments&), Status (*execute)(const Arguments&)) {
  const auto arguments = std::make_shared<Arguments>();
  return {syntax(*arguments), [arguments, execute] { return execute(*arguments); }};
}

Command compile_command();
Command calibrate_command();
Command run_command();
Command verify_command();
Command bench_command();
Command export_command();
Command test_command();
Command opt_command();
Command inspect_command();
Command gen_command();
Command hash_command();
Command diff_command();

/// Parses the command line, and executes the command that it names.
Status run_command_line(const std::vector<Command>& commands, int argc, const char* const* argv);

}  // namespace quantiler::cli
