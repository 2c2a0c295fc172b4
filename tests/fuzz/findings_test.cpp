// Small files that once broke a reader, given to the same functions that the fuzzer calls.
#include <quantiler/ir/files.h>
#include <quantiler/ir/formats/text.h>

#include "ir/tflite/model_file.h"
#include "readers.h"
#include "support/catch.h"

namespace quantiler::test {
namespace {

constexpr int64_t huge = 2'000'000'000;

void read_model(const ModelFile& model) {
  const std::vector<std::byte> bytes = model.bytes();
  find_reader("tflite")({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

TEST_CASE("each fuzz target reaches its reader") {
  CHECK_THROWS_WITH(find_reader("onnx")("\x08\x08"), Mentions("holds no graph"));
  CHECK_THROWS_WITH(find_reader("tflite")("12345678"), Mentions("TFL3"));
  CHECK_THROWS_WITH(find_reader("qir")("graph() { %y = relu %x return %y }"), Mentions("%x"));
  CHECK_THROWS_WITH(find_reader("json")("{]"), Mentions("1:2"));
  CHECK_THROWS_WITH(find_reader("target")("{]"), Mentions("1:2"));
  CHECK_THROWS_WITH(find_reader("npy")("\x93NUMPY\x09\x01"), Mentions("version 9"));
  CHECK_THROWS_WITH(find_reader("zip"), Mentions("no reader 'zip'"));
}

TEST_CASE("the fuzz target for programs gets past the checksum") {
  const std::string wrong_checksum(16, 'x');
  CHECK_THROWS_WITH(find_reader("qtp")("\x89QTP\r\n\x1a\nvvvv" + wrong_checksum), Mentions("format version"));
}

TEST_CASE("stored findings are refused with their cause") {
  const auto replay = [](const std::string& reader, const std::string& name) {
    find_reader(reader)(read_file(std::filesystem::path(QUANTILER_FINDINGS_DIR) / reader / name).text());
  };
  CHECK_THROWS_WITH(replay("tflite", "huge_variable.tflite"), Mentions("variables of 2000000000 elements"));
}

TEST_CASE("scales are not laid out along an axis of billions") {
  const std::string text =
      GENERATE("graph(%a: i8[2000000000]{scale=1}, %b: i8[2000000000]{scale=2}) {\n %y = concat %a, %b, axis=0",
               "graph(%a: i8[2,2000000000]{scale=[1,2], axis=0}) {\n %y = reshape %a, shape=[4000000000]",
               "graph(%a: i8[2]{scale=[1,2], axis=0}) {\n %y = pad %a, pads=[2000000000,0], mode=edge",
               "graph(%a: i8[4000000000]{scale=[1,2], axis=0, block=2000000000, grid=[2]}) {\n"
               " %y = slice %a, axes=[0], starts=[0], ends=[3000000000]");
  CAPTURE(text);
  const std::string file = text + "\n return %y }";
  find_reader("qir")(file);
  const Graph graph = parse_text(file);
  CHECK_FALSE(graph.type(graph.outputs()[0].value).affine().has_value());
}

TEST_CASE("TFLite makes no list as long as an extent that is only declared") {
  ModelFile model;
  SECTION("a mirrored axis") {
    const Ints operands{model.input(floats({huge})), model.integers({1, 1})};
    model.op("MIRROR_PAD", operands, floats({huge + 2}));
    CHECK_THROWS_WITH(read_model(model), Mentions("2000000002 positions on a mirrored axis"));
  }
  SECTION("the channels of weights that are an input") {
    const Ints operands{model.input(codes(DType::i8, {1, 1}, 1)), model.input(codes(DType::i8, {huge, 1}, 1))};
    model.op("FULLY_CONNECTED", operands, codes(DType::i8, {1, huge}, 1));
    CHECK_THROWS_WITH(read_model(model), Mentions("2000000000 output channels"));
  }
  SECTION("the filters of an SVDF") {
    const TensorType weights = codes(DType::i8, {huge, 1}, 1);
    const Ints operands{model.input(codes(DType::i8, {1, 1}, 1)), model.input(weights), model.input(weights), -1,
                        model.input(codes(DType::i8, {1, huge}, 1))};
    model.op("SVDF", operands, codes(DType::i8, {1, huge}, 1), {{0, int32_t{1}}});
    CHECK_THROWS_WITH(read_model(model), Mentions("2000000000 filters"));
  }
}

}  // namespace
}  // namespace quantiler::test
