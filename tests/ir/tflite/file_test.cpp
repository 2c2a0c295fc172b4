#include <quantiler/ir/files.h>
#include <quantiler/ir/formats/tflite/importers.h>
#include <quantiler/ir/formats/tflite/read.h>
#include <quantiler/ir/verify.h>

#include "model_file.h"
#include "support/matchers.h"

namespace quantiler::test {
namespace {

using enum DType;

ModelFile small_network() {
  ModelFile file;
  const TensorType image = codes(u8, {1, 3, 3, 2}, 0.5, 120);
  const Options same{{1, 1}, {2, 1}};
  int64_t x = file.input(image);
  x = file.op("CONV_2D", {x, file.constant(codes(u8, {2, 2, 2, 2}, 0.25, 128), {130}), file.integers({5, -5})}, image,
              same);
  x = file.op("AVERAGE_POOL_2D", {x}, image, {{1, 1}, {2, 1}, {3, 2}, {4, 2}});
  x = file.op("STRIDED_SLICE", {x, file.integers({0, 1}), file.integers({1, 3}), file.integers({1, 1})},
              codes(u8, {1, 2, 3, 2}, 0.5, 120));
  file.op("MEAN", {x, file.integers({1, 2})}, codes(u8, {1, 2}, 0.25, 100));
  return file;
}

/// Whether the bytes are read. Any exception but an Error that names the file fails the test.
bool is_read(std::vector<std::byte> bytes) {
  try {
    verify(read_bytes(std::move(bytes)));
    return true;
  } catch (const Error& error) {
    if (!std::string_view(error.what()).starts_with("m.tflite: ")) FAIL(error.what());
    return false;
  }
}

}  // namespace

TEST_CASE("a TFLite graph keeps its interface, names and places") {
  const Graph graph = small_network().read();
  CHECK(graph.inputs()[0].name == "t0");
  CHECK(graph.type(graph.inputs()[0].value) == codes(u8, {1, 3, 3, 2}, 0.5, 120));
  CHECK(graph.outputs()[0].name == "t10");
  CHECK(graph.type(graph.outputs()[0].value) == codes(u8, {1, 2}, 0.25, 100));
  const Values values = graph.values();
  const Value conv = *std::ranges::find_if(values, [&](Value value) { return graph.op(value).name() == "qconv"; });
  CHECK(graph[conv].label.name == "t3");
  CHECK(graph.type(conv) == codes(i8, {1, 3, 3, 2}, 0.5, -8));
  CHECK(to_string(graph[conv].location) == "m.tflite: CONV_2D 't3'");
}

TEST_CASE("weights stored by offset are read in place") {
  CHECK_THAT(read_bytes(small_network().bytes(true)), IsGraph(small_network().read()));

  ModelFile file;
  file.op("ADD", {file.input(floats({2})), file.constant(floats({2}), {1, 2})}, floats({2}));
  const auto bytes = std::make_shared<const std::vector<std::byte>>(file.bytes(true));
  const Graph graph = read_tflite({*bytes, bytes}, "m.tflite");
  CHECK(graph.constant(graph.operand(graph.outputs()[0].value, 1))->bytes().data() == &bytes->back() - 7);
}

TEST_CASE("a cut TFLite file is refused") {
  const std::vector<std::byte> whole = small_network().bytes(true);
  for (auto end = whole.begin(); end != whole.end(); ++end) REQUIRE_FALSE(is_read({whole.begin(), end}));
  CHECK_THROWS_WITH(read_bytes({whole.begin(), whole.end() - 1}), Mentions("cut short"));
  CHECK_THROWS_WITH(read_bytes(std::vector<std::byte>(64)), Mentions("is not a TFLite model"));
}

TEST_CASE("a damaged TFLite file gives a sound graph or an error") {
  const std::vector<std::byte> whole = small_network().bytes();
  int refused = 0;
  for (size_t position = 0; position < whole.size(); ++position) {
    for (const std::byte flip : {std::byte{0x01}, std::byte{0x80}, std::byte{0xff}}) {
      std::vector<std::byte> bytes = whole;
      bytes[position] ^= flip;
      refused += is_read(std::move(bytes)) ? 0 : 1;
    }
  }
  CHECK(refused > std::ssize(whole));
}

TEST_CASE("every TFLite op refuses operands that make no sense, or gives a sound graph") {
  const std::vector<TensorType> types{floats({}),         floats({2, 0}),
                                      codes(i8, {}, 1),   codes(i8, {1, 0, 2, 0}, 1),
                                      codes(i16, {3}, 1), codes(u8, {1, 2, 2, 1}, 1),
                                      {i32, {2}}};
  int refused = 0;
  for (const std::string& name : tflite::importers().names()) {
    for (const TensorType& type : types) {
      for (const Ints& operands :
           {Ints{}, Ints{0}, Ints{0, 0}, Ints{0, 1}, Ints{1, 0, 0}, Ints{0, 1, 1, 1}, Ints{-1, 9}}) {
        ModelFile file;
        file.input(type);
        file.integers({1, 2});
        file.op(name, operands, type, {{1, 1}, {2, 1}});
        refused += is_read(file.bytes()) ? 0 : 1;
      }
    }
  }
  CHECK(refused > 0);
}

TEST_CASE("a TFLite op that is not supported is refused by name") {
  const auto [name, remedy] = GENERATE(table<std::string, std::string>(
      {{"TFLite_Detection_PostProcess", "custom op"}, {"WHILE", "unroll"}, {"RFFT2D", "not supported"}}));
  ModelFile file;
  file.op(name, {file.input(floats({2}))}, floats({2}));
  CHECK_THROWS_WITH(file.read(), Mentions("m.tflite: " + name + " 't1'") && Mentions(remedy));
}

TEST_CASE("a TFLite shape that is only known at run time is refused") {
  ModelFile file;
  file.op("RESHAPE", {file.input(floats({4})), file.input({i32, {2}})}, floats({2, 2}));
  CHECK_THROWS_WITH(file.read(), Mentions("'t1') is computed at run time"));
}

TEST_CASE("the manual lists every TFLite op") {
  const MappedFile page = read_file(QUANTILER_SOURCE_DIR "/docs/tflite.md");
  for (const std::string& name : tflite::importers().names()) {
    INFO(name);
    CHECK(page.text().find("`" + name + "`") != std::string_view::npos);
  }
}

}  // namespace quantiler::test
