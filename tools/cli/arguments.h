// The options that several commands share, and how their text becomes a value.
#pragma once

#include <quantiler/tools/driver/calibrate.h>
#include <quantiler/tools/driver/data.h>
#include <quantiler/tools/driver/model.h>
#include <quantiler/tools/driver/random.h>

#include <optional>

#include "command.h"

namespace quantiler::cli {

struct RandomArguments {
  std::string seed;
  std::string mode;
  std::string initializer;
};

Option report_option(std::string& report);
Option report_or_page_option(std::string& report);
Option shape_option(std::vector<std::string>& shapes);
Option trace_option(bool& trace);
Option initializer_option(std::string& initializer);
Options random_options(RandomArguments& random);
Options cpu_options(int& threads, std::string& isa);

/// Each is "NAME=1x3x32x32", or "NAME=" for a scalar.
driver::InputShapes parse_shapes(const std::vector<std::string>& texts);

/// Empty for an empty text.
std::optional<uint64_t> parse_seed(std::string_view text);
driver::RandomOptions parse_random(const RandomArguments& arguments);

/// Empty for an empty path.
std::optional<driver::Data> open_data(const std::string& path);
/// Merged. Empty for no paths.
std::optional<driver::Statistics> load_statistics(const std::vector<std::string>& paths);

/// Whether a file that may be either is a program rather than a model.
bool is_program(const std::filesystem::path& path);

/// The graph of a model, or the integer graph of a program.
std::shared_ptr<const Graph> load_graph(const std::filesystem::path& path);

}  // namespace quantiler::cli
