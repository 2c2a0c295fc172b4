// From the text of an argument to its value.
#pragma once

#include <quantiler/tools/driver/accuracy.h>
#include <quantiler/tools/driver/calibrate.h>
#include <quantiler/tools/driver/data.h>
#include <quantiler/tools/driver/model.h>
#include <quantiler/tools/driver/random.h>

#include <optional>

#include "commands.h"

namespace quantiler::cli {

/// Each is "NAME=1x3x32x32", or "NAME=" for a scalar.
driver::InputShapes parse_shapes(const std::vector<std::string>& texts);

/// Empty for an empty text.
std::optional<uint64_t> parse_seed(std::string_view text);
driver::RandomOptions parse_random(const RandomArguments& arguments);
driver::AccuracyOptions parse_accuracy(const AccuracyArguments& arguments);

/// Empty for an empty path.
std::optional<driver::Data> open_data(const std::string& path);
/// Merged. Empty for no paths.
std::optional<driver::Statistics> load_statistics(const std::vector<std::string>& paths);

/// Whether a file that may be either is a program rather than a model.
bool is_program(const std::filesystem::path& path);

/// The graph of a model, or the integer graph of a program.
std::shared_ptr<const Graph> load_graph(const std::filesystem::path& path);

}  // namespace quantiler::cli
