// Inputs and outputs inside the arena, and the self-test with its log.
#include <quantiler/backends/c/board_use.h>
#include <quantiler/backends/c/self_test_log.h>
#include <quantiler/backends/c/whole_arena.h>
#include <quantiler/ir/state.h>

#include "support/catch.h"
#include "support/graphs.h"
#include "support/random.h"
#include "workshop.h"

namespace quantiler::test {
namespace {

/// It has overlapping windows, rows that nothing reads, a long sum, an input that is read last and one that is
/// returned.
Graph branching() {
  return parse(R"(
    graph(%x: i8[1,24,12,4]{scale=0.25, zero_point=-5}, %late: i32[4]) {
      %wide = max_pool %x, kernel=[3,3], layout=channels_last
      %sums = sum_pool %wide, kernel=[3,2]
      %c = constant i32[4] [1000, -70000, 31337, 5]
      %shifted = add %sums, %c
      %few = max_pool %wide, kernel=[1,1], strides=[3,2], layout=channels_last
      %total = reduce_sum %shifted, axes=[1,2]
      %y = add %total, %late
      return %few, %y, %late
    })");
}

/// Its states come before its input, have odd sizes, and one is also an output.
Graph streaming() {
  Graph graph = parse(R"(
    graph(%total: i32[3], %before: i8[3]{scale=0.5, zero_point=7}, %x: i8[3]{scale=0.5, zero_point=7}) {
      %gain = constant i32[3] [3, 31337, 5]
      %kept = mul %total, %gain
      %larger = maximum %before, %x
      %wide = cast %larger, to=i32
      %y = add %kept, %wide
      return %y
    })");
  add_state(graph, "total", named(graph, "y"), {-4, 0, 9});
  add_state(graph, "before", named(graph, "x"));
  return graph;
}

Exported with_self_test(const Program& program, uint64_t samples = 2) {
  COptions options;
  for (uint64_t seed = 1; seed <= samples; ++seed) options.self_test.push_back(random_inputs(program.graph, seed));
  return export_c(program, "net", options);
}

Outcome run_self_test(const Exported& exported) {
  const Workshop workshop;
  workshop.add(exported);
  workshop.write("main.c", R"(
    #include <stdio.h>
    #include <string.h>
    #include "net.h"
    static void print(const char* line) { fputs(line, stdout); }
    static uint32_t now(void) { static uint32_t ticks = UINT32_MAX - 10; return ticks += 7; }
    int main(void) {
      static net_whole_arena arena;
    #ifdef NET_STATE_BYTES
      static net_state state;
      memset(&state, 0xA5, sizeof state);
      return sizeof state != NET_STATE_BYTES ? 2 : net_self_test(&arena, &state, print, now) != 0;
    #else
      const int silent = net_self_test(&arena, NULL, NULL);
      return net_self_test(&arena, print, now) != silent ? 2 : silent != 0;
    #endif
    }
  )");
  workshop.build("net.c main.c");
  return workshop.run("./program");
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  REQUIRE(text.find(from) != std::string::npos);
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

TEST_CASE("a self-test passes in the whole arena, however the program is tiled") {
  const Program program = tiled(branching(), GENERATE(96, 400, 1500, 100000));
  INFO(print_schedule(program));
  const Outcome outcome = run_self_test(with_self_test(program));
  INFO(outcome.messages);
  CHECK(outcome.status == 0);
  const SelfTestReport report = read_self_test_log(program, outcome.messages);
  CHECK(!report.first_difference);
  CHECK(report.layers == 6);
  CHECK(report.ticks == Ints{7, 7});
}

/// Breaks each line after `width` characters, as a terminal does that wraps lines or stamps each burst.
std::string broken_at(const std::string& log, size_t width, const std::string& gap) {
  std::string broken;
  size_t column = 0;
  for (const char c : log) {
    column = c == '\n' ? 0 : column + 1;
    if (column == width + 1) broken += gap;
    broken += c;
  }
  return broken;
}

TEST_CASE("the log names the first layer that differs, as terminals save it") {
  const Program program = tiled(branching(), 1500);
  Exported exported = with_self_test(program);
  const std::string good = run_self_test(exported).messages;
  exported.files[0].bytes = replaced(exported.files[0].bytes, "31337", "31338");
  const Outcome outcome = run_self_test(exported);
  CHECK(outcome.status == 1);
  const std::string& bad = outcome.messages;
  const auto first_difference = [&](const std::string& log) {
    return read_self_test_log(program, log).first_difference.value_or(SelfTestDifference{.name = "none"});
  };

  for (const auto& [plain, name] : {std::pair(good, "none"), std::pair(bad, "shifted")}) {
    const std::string stamped = "\xff\xfe boot qt1 \n" + replaced(plain, "\n", "\x1b[0m\r\n\r\n[12:00:01.5] ");
    std::string utf16;
    for (const char c : stamped) utf16 += {c, '\0'};
    std::vector<std::string> logs{plain,
                                  stamped,
                                  utf16,
                                  replaced(plain, "\n", "\r"),
                                  replaced(plain, "\n", ""),
                                  replaced(plain, "layer", "\x1b[1;31mlayer\x1b(B\x1b[m"),
                                  "\x1b[" + std::string("\xf8\x80\n") + plain,
                                  plain.substr(10),
                                  good.substr(0, good.size() / 2) + plain,
                                  good + plain.substr(10),
                                  bad + plain.substr(10)};
    for (size_t width = 1; width < 48; ++width) {
      logs.push_back(broken_at(plain, width, "\r\n12:00:01.123 -> "));
      logs.push_back(replaced(broken_at(plain, width, "\n") + " \n", " \n", "\n"));
    }
    for (const std::string& log : logs) {
      CAPTURE(log);
      CHECK(first_difference(log).name == name);
      CHECK(first_difference(log).unread_before == 0);
      CHECK(!read_self_test_log(program, log).has_unfinished_repeat);
    }
  }
  CHECK(first_difference(replaced(bad, "layer 0 0 ", "layer 0 0 1")).unread_before == 1);

  const std::string start = good.substr(0, 100);
  CHECK(read_self_test_log(program, good + start).has_unfinished_repeat);
  CHECK(first_difference(bad + start).name == "shifted");
  CHECK(first_difference(good + bad.substr(0, bad.size() / 2)).name == "shifted");
  CHECK_THROWS_WITH(first_difference(good + start + start), Mentions("the board stopped"));

  CHECK_THROWS_WITH(first_difference(replaced(good, "layer 1 2 ", "layer 1 3 ")), Mentions("only 17 of its 18 checks"));
  CHECK_THROWS_WITH(first_difference(good.substr(0, good.size() / 2)), Mentions("the board stopped"));
  CHECK_THROWS_WITH(first_difference(good.substr(10, 200)), Mentions("lacks both its first and its last line"));
  CHECK_THROWS_WITH(first_difference("hello"), Mentions("no undamaged line"));
  const Program other = tiled(parse("graph(%x: i32[4]) {\n %y = add %x, %x\n return %y\n}"), 1500);
  CHECK_THROWS_WITH(read_self_test_log(other, good), Mentions("another program"));
}

TEST_CASE("the self-test of a model with state runs one stream, and finds a fault that only the state shows") {
  const Program program = tiled(streaming(), 1500);
  const Exported exported = with_self_test(program, 3);
  const Outcome good = run_self_test(exported);
  INFO(good.messages);
  CHECK(good.status == 0);
  CHECK(!read_self_test_log(program, good.messages).first_difference);

  const auto difference_with = [&](std::string_view from, std::string_view to) {
    Exported faulty = exported;
    faulty.files[0].bytes = replaced(faulty.files[0].bytes, from, to);
    const Outcome bad = run_self_test(faulty);
    CHECK(bad.status == 1);
    const SelfTestDifference first =
        read_self_test_log(program, bad.messages).first_difference.value_or(SelfTestDifference());
    return fmt::format("{} in sample {}", first.name, first.sample);
  };
  // The first frame multiplies this weight by zero.
  CHECK(difference_with("31337", "31338") == "kept in sample 1");
  // This spoils `kept` too, which is an earlier layer, but only from the next frame on.
  CHECK(difference_with("[i] = 7;", "[i] = 127;") == "larger in sample 0");
}

TEST_CASE("a state is counted once, and is no input or output of the header") {
  const Program program = tiled(streaming(), 1500);
  const BoardUse use = board_use(program);
  CHECK(use.input_bytes == 3);
  CHECK(use.output_bytes == 12);
  CHECK_THAT(to_string(use.ram), Mentions(" 56 state"));
  CHECK_THAT(export_c(program, "net").files[1].bytes,
             Mentions("int net_run(void* arena, net_state* state, const int8_t* input0, int32_t* output0);") &&
                 Mentions("#define NET_STATE_BYTES 56") && !Mentions("INPUT1") && !Mentions("OUTPUT1"));
}

TEST_CASE("an output takes the memory of an input that is dead") {
  const Program program = tiled(parse(R"(
    graph(%x: i32[16,16]) {
      %first = transpose %x, perm=[1,0]
      %sums = reduce_sum %first, axes=[0]
      %y = add %first, %sums
      return %y
    })"),
                                100000);
  const c::Interface interface = c::interface_of(program, "net", {});
  const c::MemoryMap memory(program, interface);
  const c::WholeArena whole = c::whole_arena(program, interface, memory);
  CHECK(whole.bytes < memory.arena_bytes() + 2048);
  CHECK(run_self_test(with_self_test(program)).status == 0);

  const BoardUse use = board_use(program);
  CHECK(use.ram.bytes() - use.ram.items.back().bytes == whole.bytes);
  CHECK(use.input_bytes == 1024);
}

}  // namespace
}  // namespace quantiler::test
