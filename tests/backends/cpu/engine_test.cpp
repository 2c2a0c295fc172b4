#include <quantiler/backends/cpu/batch.h>
#include <quantiler/backends/cpu/engine.h>
#include <quantiler/backends/cpu/executable.h>
#include <quantiler/ir/evaluate.h>

#include <algorithm>

#include "support/catch.h"
#include "support/graphs.h"
#include "support/random.h"

namespace quantiler::test {
namespace {

void check_like_reference(const Graph& graph) {
  for (const Isa isa : supported_isas()) {
    for (const int threads : {1, 2}) {
      const auto engine = make_cpu_engine(graph, {threads, isa});
      for (uint64_t run = 0; run < 3; ++run) {
        INFO(to_string(isa) << " on " << threads << " threads, run " << run);
        const Tensors inputs = random_inputs(graph, run);
        CHECK((engine->run(inputs, run) == evaluate(graph, inputs, {.run = run})));
      }
    }
  }
}

TEST_CASE("an instruction set is either tested or refused") {
  const Graph graph = parse("graph(%x: i8[2]) { return %x }");
  for (const Isa isa : all_isas()) {
    if (std::ranges::count(supported_isas(), isa) != 0) continue;
    WARN("skipped, since this CPU lacks it: " << to_string(isa));
    CHECK_THROWS_WITH(make_cpu_engine(graph, {.isa = isa}), Mentions("lacks the instruction set"));
  }
}

TEST_CASE("a bad thread count or input is refused") {
  const Graph graph = parse("graph(%x: i8[2]) { return %x }");
  CHECK_THROWS_WITH(make_cpu_engine(graph, {.threads = 0}), Mentions("threads"));
  CHECK_THROWS_WITH(make_cpu_engine(graph)->run(Tensors{Tensor(DType::i8, {3})}, 0), Mentions("input 'x'"));
}

TEST_CASE("a tensor outlives the steps between it and its last reader") {
  check_like_reference(parse(R"(
    graph(%x: f32[1,3,96,96]) {
      %q = quantize %x, to=i8{scale=0.02, zero_point=3}
      %t = transpose %q, perm=[0,2,3,1]
      %flat = reshape %t, shape=[96,288]
      %a = neg %flat
      %b = mul %a, %a
      %c = sub %b, %a
      %d = bit_xor %c, %flat
      %y = dequantize %t
      return %d, %y, %a
    })"));
}

TEST_CASE("floats, tuples and empty tensors run on the host") {
  check_like_reference(parse(R"(
    graph(%x: f32[2,3], %none: i8[0,4]) {
      %e = exp %x
      %pair = tuple %e, %x
      %second = get %pair, index=1
      %s = add %second, %second
      %n = neg %none
      return %s, %n
    })"));
}

TEST_CASE("inputs, constants and the run index may be outputs") {
  check_like_reference(parse(R"(
    graph(%x: i8[2,3], %unused: i8[4]) {
      %c = constant i8[2] [5, 6]
      %r = reshape %x, shape=[6]
      %i = run_index
      %twice = add %i, %i
      return %r, %c, %i, %twice, %x
    })"));
}

TEST_CASE("aliases and dead nodes take no step, and a chain reuses two buffers") {
  const Graph graph = parse(R"(
    graph(%x: i8[1,1,16,16]) {
      %t = transpose %x, perm=[0,2,3,1]
      %dead = abs %t
      %a = neg %t
      %r = reshape %a, shape=[256]
      %b = abs %r
      %c = neg %b
      %d = abs %c
      return %d
    })");
  CHECK(cpu::Executable(graph, cpu::machine_for(best_isa(), 1)).steps().size() == 4);
  CHECK(cpu::lay_out_memory(graph).arena_bytes == 2 * 256);
}

TEST_CASE("an output may be the next run's input, and may outlive the engine") {
  const Graph graph = parse(R"(
    graph(%x: i8[9,9]) {
      %y = transpose %x, perm=[1,0]
      return %y
    })");
  const Tensors start = random_inputs(graph);
  auto engine = make_cpu_engine(graph);
  const Tensors back = engine->run(engine->run(start, 0), 1);
  engine.reset();
  CHECK((back == start));
}

TEST_CASE("a batch gives each sample its own outputs and run index, and reports the first failure") {
  const Graph graph = parse(R"(
    graph(%x: i8[4,16]) {
      %y = neg %x
      %i = run_index
      return %y, %i
    })");
  std::vector<Tensors> samples(40);
  for (size_t i = 0; i < samples.size(); ++i) samples[i] = random_inputs(graph, i);
  CpuBatch batch(graph, {.threads = 2});
  const std::vector<Tensors> results = batch.run(samples, 100);
  REQUIRE(results.size() == samples.size());
  for (size_t i = 0; i < samples.size(); ++i) CHECK((results[i] == evaluate(graph, samples[i], {.run = 100 + i})));
  CHECK_FALSE(batch.pays_for(1));

  samples[19] = {Tensor(DType::i8, {19})};
  samples[20] = {Tensor(DType::i8, {20})};
  CHECK_THROWS_WITH(batch.run(samples, 0), Mentions("[19]"));
}

}  // namespace
}  // namespace quantiler::test
