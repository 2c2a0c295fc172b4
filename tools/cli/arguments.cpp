#include "arguments.h"

#include <quantiler/ir/error.h>
#include <quantiler/tools/driver/internal/file_names.h>
#include <quantiler/tools/driver/program.h>

#include <charconv>

namespace quantiler::cli {
namespace {

std::optional<Shape> parse_extents(std::string_view text) {
  // As inspect prints a shape.
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  Shape shape;
  while (!text.empty()) {
    int64_t extent = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), extent);
    if (error != std::errc() || extent < 0) return std::nullopt;
    shape.push_back(extent);
    text.remove_prefix(end - text.data());
    if (text.size() > 1 && (text[0] == 'x' || text[0] == ',')) text.remove_prefix(1);
  }
  return shape;
}

}  // namespace

Option report_option(std::string& report) { return {"--report", &report, "R.json", "Also write the figures as JSON"}; }

Option report_or_page_option(std::string& report) {
  return {"--report", &report, "R.json|R.html", "Also write the figures as JSON, or as a page with charts"};
}

Option shape_option(std::vector<std::string>& shapes) {
  return {"--shape", &shapes, "NAME=1x3x32x32",
          "The shape of an input; repeat it for several. A symbolic batch defaults to 1"};
}

Option trace_option(bool& trace) {
  return {"--trace", &trace, "", "Say on stderr which rule fired at each node, or why it declined"};
}

Option initializer_option(std::string& initializer) {
  return {"--init-weights", &initializer, "NAME", "Replace the weights with draws: uniform, xavier or he"};
}

Options random_options(RandomArguments& random) {
  return {{"--seed", &random.seed, "N", "The seed of the model's random nodes (default: 0)"},
          {"--random", &random.mode, "MODE", "fresh (default): new draws each run; fixed: the same; folded: stored"},
          initializer_option(random.initializer)};
}

Options cpu_options(int& threads, std::string& isa) {
  return {{"--threads", &threads, "N", "Use at most this many threads (default: one for each core)"},
          {"--isa", &isa, "NAME", "portable, avx2, avx512-vnni or neon-dot (default: the best that this CPU has)"}};
}

driver::InputShapes parse_shapes(const std::vector<std::string>& texts) {
  driver::InputShapes shapes;
  for (const std::string& text : texts) {
    const size_t equals = text.rfind('=');
    const auto shape = equals == std::string::npos ? std::nullopt : parse_extents(text.substr(equals + 1));
    if (!shape) fail("--shape '{}' is not of the form NAME=1x3x32x32", text);
    const std::string name = text.substr(0, equals);
    if (!shapes.emplace(name, *shape).second) fail("--shape is given twice for '{}'", name);
  }
  return shapes;
}

std::optional<uint64_t> parse_seed(std::string_view text) {
  if (text.empty()) return std::nullopt;
  uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail("--seed is '{}'; a whole number from 0 to {} would work", text, UINT64_MAX);
  }
  return seed;
}

driver::RandomOptions parse_random(const RandomArguments& arguments) {
  return {.seed = parse_seed(arguments.seed).value_or(0),
          .mode = arguments.mode.empty() ? driver::RandomMode::fresh : driver::parse_random_mode(arguments.mode),
          .initializer = arguments.initializer};
}

std::optional<driver::Data> open_data(const std::string& path) {
  return path.empty() ? std::nullopt : std::optional(driver::Data::open(path));
}

std::optional<driver::Statistics> load_statistics(const std::vector<std::string>& paths) {
  if (paths.empty()) return std::nullopt;
  std::vector<driver::Statistics> parts;
  parts.reserve(paths.size());
  for (const std::string& path : paths) parts.push_back(driver::Statistics::load(path));
  return driver::Statistics::merge(parts);
}

bool is_program(const std::filesystem::path& path) { return driver::extension_of(path) == ".qtp"; }

std::shared_ptr<const Graph> load_graph(const std::filesystem::path& path) {
  if (!is_program(path)) return std::make_shared<const Graph>(driver::Model::load(path).take_graph());
  const auto program = std::make_shared<const driver::Program>(driver::Program::load(path));
  return {program, &program->graph()};
}

}  // namespace quantiler::cli
