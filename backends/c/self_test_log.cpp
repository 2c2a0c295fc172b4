#include <quantiler/backends/c/checksums.h>
#include <quantiler/backends/c/log_records.h>
#include <quantiler/backends/c/self_test_log.h>
#include <quantiler/ir/state.h>

#include <algorithm>

namespace quantiler {
namespace c {
namespace {

constexpr uint32_t bad_arena_status = 1;

/// What was read of one call of the self-test.
struct LoggedTest {
  /// From its first or its last line. A board's first lines are often lost while the port opens.
  bool is_identified = false;
  uint32_t samples = 0;
  uint32_t checks = 0;
  uint32_t program = 0;

  bool has_verdict = false;
  bool has_bad_arena = false;
  std::vector<int64_t> ticks;
  std::map<std::pair<int64_t, int64_t>, bool> is_same;  ///< By check and sample, so that the earliest layer is first.

  void add(const LogRecord& record) {
    const std::array<uint32_t, 4>& numbers = record.numbers;
    if (record.word == "run") {
      ticks.push_back(numbers[1]);
      has_bad_arena = has_bad_arena || numbers[2] == bad_arena_status;
    } else if (record.word == "layer" || record.word == "output") {
      const auto [sample, check, found, wanted] = numbers;
      is_same[{check, sample}] = found == wanted;
    } else {
      is_identified = true;
      has_verdict = record.word != "begin";
      samples = numbers[0];
      checks = numbers[1];
      program = numbers[2];
    }
  }

  bool differs() const {
    return std::ranges::any_of(is_same, [](const auto& check) { return !check.second; });
  }
  bool is_complete() const { return is_identified && is_same.size() == uint64_t{samples} * checks; }
};

/// Where in a test the record is printed.
std::pair<int64_t, int64_t> position_of(const LogRecord& record) {
  if (record.word == "begin") return {-1, 0};
  if (record.word == "run") return {record.numbers[0], -1};
  if (record.word == "layer" || record.word == "output") return {record.numbers[0], record.numbers[1]};
  return {INT64_MAX, 0};
}

/// A record that does not follow the one before it starts another test.
std::vector<LoggedTest> logged_tests(std::string_view log) {
  const std::vector<LogRecord> records = log_records(log);
  std::vector<LoggedTest> tests;
  for (size_t i = 0; i < records.size(); ++i) {
    if (i == 0 || position_of(records[i]) <= position_of(records[i - 1])) tests.emplace_back();
    tests.back().add(records[i]);
  }
  return tests;
}

/// Firmware that tests itself over and over is in the middle of a test whenever the capture stops.
bool ends_in_cut_repeat(const std::vector<LoggedTest>& tests) {
  if (tests.size() < 2) return false;
  const LoggedTest& last = tests.back();
  const LoggedTest& before = tests[tests.size() - 2];
  const bool is_cut = !last.has_verdict && !last.is_complete() && !last.differs();
  return is_cut && last.program == before.program && (before.is_complete() || before.differs());
}

SelfTestDifference difference_at(const Graph& graph, const Values& layers, int64_t sample, int64_t check) {
  if (check >= std::ssize(layers)) {
    return {.sample = sample, .is_output = true, .name = graph.outputs()[check - layers.size()].name};
  }
  const Value value = layers[check];
  const std::string& name = graph[value].label.name;
  return {.sample = sample,
          .name = name.empty() ? fmt::format("%{}", value.index) : name,
          .op = std::string(graph.op(value).name())};
}

void check_is_of(const LoggedTest& test, const Program& program, size_t checks) {
  if (!test.is_identified) {
    fail("its last self-test lacks both its first and its last line; a capture from the reset on would work");
  }
  const auto is_foreign = [&](const auto& check) {
    return check.first.first >= test.checks || check.first.second >= test.samples;
  };
  if (test.program != fingerprint(program) || test.checks != checks || std::ranges::any_of(test.is_same, is_foreign)) {
    fail("its self-test is of another program; the .qtp file that the firmware was exported from would work");
  }
}

/// The check and the sample. With state, a wrong frame spoils even the first layers of later ones, so only the earliest
/// wrong frame counts.
std::pair<int64_t, int64_t> first_difference(const LoggedTest& test, const Graph& graph) {
  std::vector<std::pair<int64_t, int64_t>> places;
  for (const auto& [place, is_same] : test.is_same) {
    if (!is_same) places.push_back(place);
  }
  if (state_ports(graph).empty()) return places.front();
  return std::ranges::min(places, {}, [](const auto& place) { return place.second; });
}

}  // namespace
}  // namespace c

SelfTestReport read_self_test_log(const Program& program, std::string_view log) {
  const std::vector<c::LoggedTest> tests = c::logged_tests(log);
  if (tests.empty()) fail("it has no undamaged line of a self-test; those start with 'qt1'. Check the baud rate");
  const bool skips_last = c::ends_in_cut_repeat(tests);
  const c::LoggedTest& test = tests[tests.size() - (skips_last ? 2 : 1)];
  const Values layers = c::CheckedLayers(program).values;
  c::check_is_of(test, program, layers.size() + program.graph.outputs().size());
  if (test.has_bad_arena) fail("the self-test was given an arena that is null or not aligned");

  SelfTestReport report{
      .samples = test.samples, .layers = std::ssize(layers), .ticks = test.ticks, .has_unfinished_repeat = skips_last};
  if (test.differs()) {
    const auto [check, sample] = c::first_difference(test, program.graph);
    SelfTestDifference difference = c::difference_at(program.graph, layers, sample, check);
    for (int64_t before = 0; before < check; ++before) {
      if (!test.is_same.contains({before, sample})) ++difference.unread_before;
    }
    report.first_difference = std::move(difference);
  } else if (!test.is_complete()) {
    fail("only {} of its {} checks can be read, and those agree; the board stopped, or lines were lost or damaged",
         test.is_same.size(), uint64_t{test.samples} * test.checks);
  }
  return report;
}

}  // namespace quantiler
