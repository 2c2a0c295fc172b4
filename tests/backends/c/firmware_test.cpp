// What firmware needs of an export: names that clash with nothing, one arena for all, and clear refusals.
#include <quantiler/backends/c/sources.h>
#include <quantiler/ir/evaluate.h>

#include "support/catch.h"
#include "support/graphs.h"
#include "support/random.h"
#include "workshop.h"

namespace quantiler::test {
namespace {

Program pooling(int64_t rows) {
  return tiled(parse(fmt::format(R"(
    graph(%x: i8[1,{},8,2]{{scale=0.25, zero_point=-5}}) {{
      %y = max_pool %x, kernel=[3,2], layout=channels_last
      return %y
    }})",
                                 rows)),
               128);
}

TEST_CASE("two models link together, in sections of their own, and share one arena") {
  const Program first = pooling(9);
  const Program second = tiled(parse(R"(
    graph(%x: i8[1,7,7,2]{scale=0.25, zero_point=-5}) {
      %c = constant i32[2] [1000, -70000]
      %pool = max_pool %x, kernel=[2,2], layout=channels_last
      %sum = sum_pool %pool, kernel=[2,2]
      %y = add %sum, %c
      return %y
    })"),
                               256);
  const Workshop workshop;
  workshop.add(export_c(first, "2nd stage"));
  workshop.add(export_c(second, "b", {.prefix = "Head"}));
  workshop.write("both.c", R"(
    #include <stdio.h>
    #include <string.h>
    #include "2nd stage.h"
    #include "b.h"
    static union { model_2nd_stage_arena first; Head_arena second; } arena;
    int main(void) {
      static const int shape[] = MODEL_2ND_STAGE_INPUT0_SHAPE;
      MODEL_2ND_STAGE_INPUT0_TYPE x[MODEL_2ND_STAGE_INPUT0_SIZE];
      HEAD_INPUT0_TYPE between[MODEL_2ND_STAGE_OUTPUT0_SIZE] = {0};
      HEAD_OUTPUT0_TYPE y[HEAD_OUTPUT0_SIZE];
      if (shape[1] != 9 || HEAD_INPUT0_SCALE != 0.25f || HEAD_INPUT0_ZERO_POINT != -5) return 1;
      if (Head_run((char*)&arena + 1, between, y) != HEAD_STATUS_BAD_ARENA) return 2;
      memset(&arena, 0xA5, sizeof arena);
      while (fread(x, sizeof x, 1, stdin) == 1) {
        if (model_2nd_stage_run(&arena, x, between) != 0 || Head_run(&arena, between, y) != 0) return 3;
        fwrite(y, HEAD_OUTPUT0_BYTES, 1, stdout);
      }
      return 0;
    }
  )");
  workshop.build(R"(-O2 '-DHEAD_CODE_SECTION=__attribute__((section("head_code")))' )"
                 R"('-DHEAD_WEIGHTS_SECTION=__attribute__((section("head_weights")))' '2nd stage.c' b.c both.c)");
  CHECK((workshop.read("program").find("head_code") != std::string::npos));
  CHECK((workshop.read("program").find("head_weights") != std::string::npos));

  Tensors samples;
  Tensors wanted;
  for (uint64_t seed = 0; seed < 3; ++seed) {
    const Tensors inputs = random_inputs(first.graph, seed);
    samples.push_back(inputs[0]);
    wanted.push_back(evaluate(second.graph, evaluate(first.graph, inputs))[0]);
  }
  workshop.write("in", samples);
  REQUIRE(workshop.run("(./program <in >out)").status == 0);
  CHECK((workshop.read("out") == bytes_of(wanted)));
}

TEST_CASE("the length of a row is the user's, within limits") {
  const Program program = pooling(9);
  const Workshop workshop;
  workshop.add(export_c(program, "net", {.main = true}));
  const Tensors inputs = random_inputs(program.graph, 1);
  workshop.write("in", inputs);
  workshop.build("-DNET_ROW_ELEMENTS=1 -DNET_PORTABLE_KERNELS net.c net_main.c");
  REQUIRE(workshop.run("./program in out").status == 0);
  CHECK((workshop.read("out") == bytes_of(evaluate(program.graph, inputs))));
  CHECK_THAT(workshop.run(fmt::format("'{}' -DNET_ROW_ELEMENTS=0 -E net.c -o net.i", QUANTILER_C_COMPILER)).messages,
             Mentions("NET_ROW_ELEMENTS must be from 1 to 256"));
}

TEST_CASE("names stay text") {
  const std::vector<std::string> names{"*/ #error /*",
                                       "line\nbreak\\",
                                       "what?\?/",
                                       "int",
                                       "a.b",
                                       "a/b",
                                       "9",
                                       "",
                                       "%s {}",
                                       "\xe2\x80\xae\xff\"",
                                       std::string("nul\0", 4),
                                       std::string(5000, 'x')};
  const Graph pattern = parse("graph(%x: i8[4]) {\n %y = add %x, %x\n return %y\n }");
  Graph graph;
  for (size_t i = 0; i < names.size(); ++i) {
    const Value input = graph.add_input(names[i] + "'", TensorType(DType::i8, {4}));
    const Value constant = graph.add_constant(random_tensor(DType::i8, {4}, i));
    graph.set_label(constant, {names[i]});
    graph.add_output(names[i] + "*", graph.add(pattern.op(named(pattern, "y")), {input, constant}, {}, names[i]));
  }
  check_export(tiled(graph, 64));
}

TEST_CASE("the code does not grow with the tensors, and has only the kernels that it calls") {
  const std::string small = export_c(pooling(100), "net").files[0].bytes;
  const std::string large = export_c(pooling(100'000), "net").files[0].bytes;
  CHECK(large.size() < small.size() + 200);
  CHECK_THAT(large, Mentions("qt_pool(") && !Mentions("qt_conv(") && !Mentions("qt_move("));
}

TEST_CASE("each kernel compiles alone, with nothing unused, and all compile together") {
  const Workshop workshop;
  std::string all;
  std::string files;
  const auto add = [&](const std::string& name, const std::string& uses) {
    workshop.write(name + ".c", fmt::format("{}\nvoid use_{}(void) {{ {} }}\n", c::sources_for(uses, ""), name, uses));
    files += name + ".c ";
  };
  for (const char* kernel :
       {"qt_unary",     "qt_binary", "qt_clip",   "qt_select",  "qt_rescale", "qt_qadd",    "qt_qmul",
        "qt_mul_shift", "qt_table",  "qt_copy",   "qt_insert",  "qt_pad",     "qt_gather",  "qt_conv",
        "qt_matmul",    "qt_pool",   "qt_reduce", "qt_arg_max", "qt_draw",    "qt_fold_in", "qt_threefry_next",
        "qt_load",      "qt_store",  "qt_move",   "qt_adopt"}) {
    add(kernel, fmt::format("(void){};", kernel));
    all += fmt::format("(void){};", kernel);
  }
  add("all", all);
  workshop.write("main.c", "int main(void) { return 0; }\n");
  workshop.build(files + "main.c");
}

TEST_CASE("a host step inside the graph is refused by name") {
  const Program program = tiled(parse(R"(
    graph(%x: i8[8]{scale=0.5}) {
      %real = dequantize %x
      %wave = sin %real
      %y = quantize %wave, to=i8{scale=0.02}
      return %y
    })"),
                                64);
  CHECK_THROWS_WITH(export_c(program, "net"), Mentions("sin %wave") && Mentions("--require-integer"));
}

TEST_CASE("a name that C cannot take is refused with one that it can") {
  const Program program = pooling(9);
  CHECK_THROWS_WITH(export_c(program, "net", {.prefix = "my-net"}), Mentions("my_net would work (--prefix)"));
  CHECK_THROWS_WITH(export_c(program, "net", {.prefix = "_1"}), Mentions("model_1 would work (--prefix)"));
  CHECK_THROWS_WITH(export_c(program, "channel"), Mentions("channel_run") && Mentions("--prefix"));
  CHECK_THROWS_WITH(export_c(program, "a\"b"), Mentions("rename the file"));
}

TEST_CASE("the host program says what is wrong with its files") {
  const Workshop workshop;
  workshop.add(export_c(pooling(9), "net", {.main = true}));
  workshop.build("net.c net_main.c");
  workshop.write("short", std::string(200, 'x'));
  workshop.write("empty", "");
  CHECK_THAT(workshop.run("./program short out").messages, Mentions("short: ends inside a sample, which has 144"));
  CHECK_THAT(workshop.run("./program empty out").messages, Mentions("empty: has no sample"));
  CHECK_THAT(workshop.run("./program missing out").messages, Mentions("missing: "));
  CHECK_THAT(workshop.run("./program short").messages, Mentions("usage: ./program IN.bin OUT.bin"));
}

}  // namespace
}  // namespace quantiler::test
