#include <quantiler/ir/formats/text.h>
#include <quantiler/tools/driver/compile.h>
#include <quantiler/tools/driver/edits.h>
#include <quantiler/tools/driver/runner.h>

#include "machine.h"
#include "support/catch.h"
#include "support/random.h"

namespace quantiler::test {
namespace {

driver::Model model_of(std::string_view text) { return driver::Model::from_graph(parse_text(text)); }

driver::Program compiled(const driver::Model& model, int64_t budget, const std::string& target = "mcu") {
  return driver::compile(model, {.target = target, .scratchpad_bytes = budget}).program;
}

Tensors inputs_for(const driver::Program& program) {
  Tensors inputs;
  for (const driver::TensorSpec& spec : program.inputs()) {
    inputs.push_back(random_tensor(spec.dtype, spec.shape, inputs.size()));
  }
  return inputs;
}

/// Demands the reference's bits in two runs, and the reported counts. Gives the tally of one run.
Tally check_machine(const driver::Program& program, const Tensors& inputs) {
  const driver::Cost cost = program.cost();
  CAPTURE(cost.scratchpad_bytes);
  const driver::TileProgram tiled(program);
  CHECK(tiled.bytes(tiles::Memory::arena) == cost.external_arena_bytes);
  Tally tally;
  for (const DmaTiming timing : {DmaTiming::at_start, DmaTiming::at_wait}) {
    driver::Runner reference(program, {.kind = driver::EngineKind::reference});
    Machine machine(tiled, cost.scratchpad_bytes, timing);
    const auto gives_same_bits = [&] { return machine.run(inputs) == reference.run(inputs); };
    REQUIRE(gives_same_bits());
    tally = machine.tally();
    if (timing == DmaTiming::at_wait) REQUIRE(gives_same_bits());
    CHECK(tally.traffic_bytes == cost.external_traffic_bytes);
    CHECK(tally.tiles == cost.tiles);
  }
  return tally;
}

Tally check_machine(const driver::Program& program) { return check_machine(program, inputs_for(program)); }

driver::Model residual_network() {
  return model_of(fmt::format(R"(
    graph(%x: f32[1,12,6,2]) {{
      %w1 = constant i8[4,3,3,2]{{scale=0.5}} {}
      %w2 = constant i8[4,3,3,2]{{scale=0.5}} {}
      %w3 = constant i8[4,1,1,72]{{scale=0.5}} {}
      %b = constant i32[4] [900, -700, 0, 4000]
      %m = constant i32[4] [1073741824, 1273741824, 1473741824, 1673741824]
      %s = constant i8[4] 39
      %q = quantize %x, to=i8{{scale=0.02, zero_point=3}}
      %c1 = qconv %q, %w1, %b, %m, %s, pads=[1,1,1,1], to=i8{{scale=0.5, zero_point=-4}}
      %c2 = qconv %c1, %w2, %b, %m, %s, groups=2, pads=[2,1,2,1], dilations=[2,1], rounding=twice, to=i8{{scale=0.5}}
      %sum = qadd %c2, %c1, to=i8{{scale=0.5}}
      %pool = max_pool %sum, kernel=[2,2], strides=[2,2], layout=channels_last
      %flat = reshape %pool, shape=[1,1,1,72]
      %dense = qconv %flat, %w3, %b
      %y = dequantize %pool
      return %y, %dense
    }})",
                              to_string(random_tensor(DType::i8, {72}, 1).integers()),
                              to_string(random_tensor(DType::i8, {72}, 2).integers()),
                              to_string(random_tensor(DType::i8, {288}, 3).integers())));
}

TEST_CASE("the public steps of a padded residual network give its bits, from a tiny scratchpad to a roomy one") {
  const driver::Model model = residual_network();
  bool has_fused_chain = false;
  bool has_overlap = false;
  bool has_parts = false;
  bool has_spills = false;
  for (const int64_t budget : {96, 400, 560, 720, 4096}) {
    const Tally tally = check_machine(compiled(model, budget));
    has_fused_chain = has_fused_chain || (tally.copies > 4 && tally.spills == 0);
    has_overlap = has_overlap || tally.kernels_beside_transfers > 0;
    has_parts = has_parts || tally.sum_parts > 0;
    has_spills = has_spills || tally.spills > 0;
  }
  CHECK(has_fused_chain);
  CHECK(has_overlap);
  CHECK(has_parts);
  CHECK(has_spills);
}

TEST_CASE("a chain keeps rows in line buffers while transfers run ahead") {
  const driver::Model model = model_of(R"(
    graph(%x: i8[1,32,4,4]) {
      %a = bit_not %x
      %p = max_pool %a, kernel=[3,3], pads=[1,1,1,1], layout=channels_last
      %y = add %p, %a
      return %y
    })");
  const Tally tally = check_machine(compiled(model, 200));
  CHECK(tally.traffic_bytes == 2 * 512);
  CHECK(tally.copies > 8);
  CHECK(tally.kernels_beside_transfers > 8);
}

TEST_CASE("the public steps cover products, reductions and movement, and tiles that read only padding") {
  const driver::Model model = model_of(R"(
    graph(%a: i16[1,3,40]{scale=0.5}, %b: i8[1,40,3]{scale=0.5}, %v: i32[5,30], %u: i16[5,2,3]) {
      %product = qmatmul %a, %b
      %total = reduce_sum %v, axes=[1]
      %best = arg_max %v, axis=1
      %padded = pad %u, pads=[9,-1,0,0,3,4], value=9
      %turned = transpose %padded, perm=[2,0,1]
      %cut = slice %turned, axes=[1,2], starts=[1,-2], ends=[13,0], steps=[2,-1]
      %joined = concat %u, %u, axis=0
      return %product, %total, %best, %cut, %joined
    })");
  CHECK(check_machine(compiled(model, 64)).sum_parts > 0);
  check_machine(compiled(model, 2048));
}

TEST_CASE("the public steps cover indirect transfers") {
  const driver::Model model = model_of(R"(
    graph(%table: i16[5,11,6], %rows: i32[2,3]) {
      %y = gather %table, %rows, axis=1
      return %y
    })");
  const Tensors inputs{random_tensor(DType::i16, {5, 11, 6}),
                       Tensor::from_integers(DType::i32, {2, 3}, {0, 10, -1, 4, 4, -11})};
  CHECK(check_machine(compiled(model, 64), inputs).gathers > 1);
}

TEST_CASE("the public steps cover float islands, tuples, and outputs that nothing computes") {
  check_machine(compiled(model_of(R"(
    graph(%x: i8[8,12], %unused: i8[3], %none: i32[0,4]) {
      %c = constant i8[2] [4, 5]
      %real = cast %x, to=f32
      %parts = top_k %real, k=3, axis=1
      %positions = get %parts, index=1
      %y = neg %positions
      %view = reshape %x, shape=[96]
      %empty = neg %none
      return %y, %c, %view, %empty
    })"),
                         128));
}

TEST_CASE("the public steps cover draws, which differ from run to run") {
  const driver::Model model = model_of(R"(
    graph(%k: u64[], %c: u64[], %x: i8[1,3,36]{scale=0.5}) {
      %run = run_index
      %alone = philox_uniform %k, %c, %run, shape=[9,11], dtype=f32
      %w = random_codes %k, %run, %c, shape=[20,36], bits=8, slope=1, intercept=-128, min=-128, max=127, to=i8{scale=0.5}
      %t = transpose %w, perm=[1,0]
      %b = reshape %t, shape=[1,36,20]
      %y = qmatmul %x, %b
      return %alone, %y
    })");
  for (const char* target : {"npu", "dav-2201"}) CHECK(check_machine(compiled(model, 640, target)).generated > 2);
}

TEST_CASE("state is carried between runs through its regions") {
  const driver::Model model = model_of(R"(
    graph(%sum: i32[40], %x: i32[40]) {
      %next = add %sum, %x
      %y = neg %next
      return %y, %next
    })");
  const driver::Program program = compiled(driver::edited(model, {.state = {{.output = "next", .input = "sum"}}}), 64);
  CHECK(driver::TileProgram(program).state().size() == 1);
  check_machine(program);
}

}  // namespace
}  // namespace quantiler::test
