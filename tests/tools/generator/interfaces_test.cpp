// Bad configs, and the three ways in: C++, C and the command line.
#include <quantiler/ir/formats/npy.h>
#include <quantiler/tools/tgd/tgd.h>

#include <array>

#include "../shell.h"
#include "configs.h"

namespace quantiler::test {
namespace {

TEST_CASE("a bad config names its key") {
  const auto random = [](const char* range) {
    return fmt::format(R"("pseudo_random_info": {{"rng_seed": 1, "range": {}}})", range);
  };
  const auto dot = [](const char* fields) { return fmt::format(R"("dot_product_info": {{{}}})", fields); };
  const std::string sound = dot(R"("s": 1, "ks": 2, "acc_type": "FP32")");
  const std::vector<std::pair<Request, std::string>> cases = {
      {{.generator = "FP_SPECIAL"}, "tensors.t.generator: dialect 2025 has no generator 'FP_SPECIAL'"},
      {{.type = "int8"}, "data_type: the type 'int8' is not supported"},
      {{.type = "INT64"}, "data_type: INT64 needs dialect 2026"},
      {{.dialect = "2024"}, "data_type: PSEUDO_RANDOM has no INT8 in dialect 2024"},
      {{.dialect = "2027"}, "there is no dialect '2027'"},
      {{.shape = "[2, 0]"}, "shape[1]: expected 1 or more"},
      {{.shape = "[1.5]"}, "shape[0]: expected a whole number"},
      {{.shape = "[1000, 9223372036854775807]"}, "shape: the tensor is too large"},
      {{.shape = "4"}, "shape: expected a list"},
      {{.op = "SOFTMAX"}, "op: 'SOFTMAX' is not a TOSA operator"},
      {{.operand = -1}, "input_pos: expected 0 or more"},
      {{.type = "FP32", .more = R"("unsigned_data": true)"}, "unsigned_data: FP32 has no unsigned form"},
      {{.more = R"("pseudo_random_info": {})"}, "pseudo_random_info: the key 'rng_seed' is missing"},
      {{.more = random(R"(["1"])")}, "range: expected two ends"},
      {{.more = random(R"(["1", ""])")}, "range[1]: expected a number"},
      {{.type = "FP32", .more = random(R"(["1e39", "nan"])"), .dialect = "2026"}, "range[0]: expected a number"},
      {{"PSEUDO_RANDOM", "INT32", "[9,2]", "SCATTER", 1, random(R"(["0", "2000000000"])")}, "range: shuffling"},
      {{"PSEUDO_RANDOM", "INT32", "[9,2]", "SCATTER", 1, random(R"(["1", "9"])")}, "range: SCATTER's indices cannot"},
      {{"DOT_PRODUCT", "FP32", "[2,2]", "MATMUL", 0, sound}, "shape: operand 0 of MATMUL has rank 3"},
      {{"DOT_PRODUCT", "FP32", "[1,1,1,1]", "CONV2D", 0, sound}, "the key 'kernel' is missing"},
      {{"DOT_PRODUCT", "FP32", "[1,1,1]", "MATMUL", 0, dot(R"("s": 6, "ks": 1)")}, "s: expected 0 to 5"},
      {{"DOT_PRODUCT", "FP32", "[1,1,1]", "MATMUL", 0, dot(R"("s": 0, "ks": 1, "out_type": "FP32")")},
       "out_type: this key needs dialect 2026"},
      {{.generator = "SPECIAL", .operand = 2}, "input_pos: the last operand of ADD"},
      {{.generator = "FIXED_DATA", .more = R"("fixed_data_info": {"data": [1, 2]})"}, "data: the shape [4] needs 4"},
      {{.generator = "BOUNDARY", .more = R"("boundary_info": {"zero_point": 128})"},
       "zero_point: expected -128 to 127"},
      {{.generator = "BOUNDARY", .more = R"("boundary_info": {"zero": 1})"}, "the key 'zero' is not known"},
  };
  for (const auto& [request, message] : cases) CHECK_THROWS_WITH(request.hex(), Mentions(message));
  CHECK_THROWS_WITH(driver::generate_bytes(Request{}.json(), "x"), Mentions("no tensor 'x'; the config has 't'"));
}

TEST_CASE("the version chooses the dialect, also inside a test's description") {
  const Request request{"SPECIAL", "FP32", "[12]", "CAST"};
  const auto in_dialect = [&](const char* year) {
    return driver::generate_bytes(request.json(), "t", {.dialect = year});
  };
  REQUIRE((in_dialect("2025") != in_dialect("2026")));
  std::string text = request.json();
  CHECK((driver::generate_bytes(text, "t") == in_dialect("2025")));
  text.replace(text.find("0.1"), 3, "1.2");
  CHECK((driver::generate_bytes(R"({"meta": {"data_gen": )" + text + "}}", "t") == in_dialect("2026")));
}

TEST_CASE("the C function writes all of its buffer or none") {
  using Buffer = std::array<uint8_t, 5>;
  const std::string config = Request{.generator = "FULL_RANGE"}.json();
  Buffer buffer{9, 9, 9, 9, 9};
  CHECK_FALSE(tgd_generate_data(config.c_str(), "t", buffer.data(), 3));
  CHECK_FALSE(tgd_generate_data(config.c_str(), "x", buffer.data(), 5));
  CHECK_FALSE(tgd_generate_data(Request{.generator = "FIXED_DATA"}.json().c_str(), "t", buffer.data(), 5));
  CHECK_FALSE(tgd_generate_data("{", "t", buffer.data(), 5));
  CHECK_FALSE(tgd_generate_data(nullptr, "t", buffer.data(), 5));
  CHECK_FALSE(tgd_generate_data(config.c_str(), nullptr, buffer.data(), 5));
  CHECK_FALSE(tgd_generate_data(config.c_str(), "t", nullptr, 5));
  CHECK_THROWS_WITH(driver::generate_into(std::as_writable_bytes(std::span(buffer)).first(3), config, "t"),
                    Mentions("shape: [4] of INT8 takes 4 bytes, but the buffer holds 3"));
  CHECK(buffer == Buffer{9, 9, 9, 9, 9});
  CHECK(tgd_generate_data(config.c_str(), "t", buffer.data(), 5));
  CHECK(buffer == Buffer{0, 1, 2, 3, 0});
}

TEST_CASE("the C function takes its dialect from the environment") {
  const std::string config = Request{"FULL_RANGE", "FP16", "[2]"}.json();
  std::array<uint16_t, 3> buffer{9, 9, 9};
  setenv("QUANTILER_TGD_DIALECT", "2024", 1);
  CHECK(tgd_generate_data(config.c_str(), "t", buffer.data(), sizeof buffer));
  unsetenv("QUANTILER_TGD_DIALECT");
  CHECK(buffer == std::array<uint16_t, 3>{0, 1, 9});
}

TEST_CASE("the shared library exports one name") {
  const Outcome outcome =
      Shell().script("'" QUANTILER_NM "' -D --defined-only '" QUANTILER_TGD_LIBRARY "' | cut -d' ' -f3");
  CHECK(outcome.out == "tgd_generate_data\n");
}

TEST_CASE("gen writes raw bytes or an array, and nothing if it fails") {
  const Shell shell;
  const Request request{.type = "INT4", .shape = "[3,3]"};
  write_file_atomically(shell.folder / "c.json", "\xef\xbb\xbf" + request.json() + "\r\n");
  shell.succeeds("gen c.json --tensor t -o t.bin");
  CHECK(shell.script("od -An -v -tx1 t.bin | tr -d ' \\n'").out == request.hex());
  shell.succeeds("gen c.json --tensor t -o t.npy");
  NpyReader array = NpyReader::open(shell.folder / "t.npy");
  CHECK(array.shape() == Shape{3, 3});
  CHECK(array.read(array.shape()).integers() == request.tensor().integers());

  CHECK_THAT(shell.fails("gen c.json --tensor t -o t.bin --dialect 2024"), Mentions("c.json: tensors.t.data_type"));
  CHECK_THAT(shell.fails("gen c.json --tensor t -o t.npz"), Mentions(".npy"));
}

}  // namespace
}  // namespace quantiler::test
