#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/formats/tflite/kept_file.h>
#include <quantiler/ir/formats/tflite/read.h>
#include <quantiler/ir/state.h>
#include <quantiler/ir/verify.h>
#include <quantiler/rewrite/simplify.h>

#include "model_file.h"
#include "support/matchers.h"

namespace quantiler::test {
namespace {

/// Gives the sum of its input and the one before, which is `start` at first.
ModelFile two_frame_sum(const TensorType& type, const Reals& start, const TensorType& assigned) {
  ModelFile setup;
  setup.op_with_results("ASSIGN_VARIABLE", {setup.variable("past"), setup.constant(type, start)}, {});
  ModelFile file;
  const int64_t x = file.input(assigned);
  file.call_once(setup);
  const int64_t past = file.op("READ_VARIABLE", {file.variable("past")}, type);
  file.op_with_results("ASSIGN_VARIABLE", {file.variable("past"), x}, {});
  file.op("ADD", {x, past}, type);
  return file;
}

Graph read_until(const ModelFile& file, const std::string& tensor) {
  const auto bytes = std::make_shared<const std::vector<std::byte>>(file.bytes());
  return read_tflite({*bytes, bytes}, "m.tflite", {.outputs = {tensor}});
}

}  // namespace

TEST_CASE("a resource variable is state that starts from the file's values") {
  const TensorType type = GENERATE(floats({2}), codes(DType::i8, {2}, 0.1F, -7));
  const Graph graph = two_frame_sum(type, {3, -20}, type).read();
  const std::vector<StatePorts> states = checked_state_ports(graph);
  REQUIRE(states.size() == 1);
  const Port& past = graph.inputs()[states[0].input];
  CHECK(past.name == "past");
  const Tensor start = initial_state(graph, past);
  CHECK(start.reals() == Reals{3, -20});
  const Tensors results = evaluate(graph, Tensors{Tensor::from_reals(type.dtype(), {2}, {1, 2}), start});
  CHECK(results[0].reals() == (type.affine() ? Reals{11, -11} : Reals{4, -18}));
  CHECK(results[states[0].output].reals() == Reals{1, 2});
}

TEST_CASE("a variable takes the codes that it is given, whatever their scale") {
  const Graph graph = two_frame_sum(codes(DType::i8, {1}, 1), {0}, codes(DType::i8, {1}, 4, 9)).read();
  const Tensor code = Tensor::from_integers(DType::i8, {1}, {20});
  CHECK(evaluate(graph, Tensors{code, code})[checked_state_ports(graph).at(0).output] == code);
}

TEST_CASE("a float variable between two 8-bit types is kept as the codes that the next run reads") {
  ModelFile file;
  const int64_t x = file.input(codes(DType::i8, {4}, 1));
  const int64_t past = file.op("READ_VARIABLE", {file.variable("past")}, floats({4}));
  file.op_with_results("ASSIGN_VARIABLE", {file.variable("past"), file.op("DEQUANTIZE", {x}, floats({4}))}, {});
  file.op("QUANTIZE", {past}, codes(DType::i8, {4}, 2));
  const Tensors inputs{Tensor::from_integers(DType::i8, {4}, {1, -1, 4, 5}), Tensor(DType::f32, {4})};
  CHECK(evaluate(file.read(), inputs)[1].reals() == Reals{2, -2, 4, 6});
}

TEST_CASE("a variable that no run assigns is a constant") {
  ModelFile setup;
  const int64_t halves = setup.op("DEQUANTIZE", {setup.constant(codes(DType::i8, {2}, 0.5), {1, 3})}, floats({2}));
  setup.op_with_results("ASSIGN_VARIABLE", {setup.variable("bias"), halves}, {});
  ModelFile file;
  const int64_t x = file.input(floats({2}));
  file.call_once(setup);
  file.op("ADD", {x, file.op("READ_VARIABLE", {file.variable("bias")}, floats({2}))}, floats({2}));
  CHECK(file.run({{10, 20}}) == Reals{10.5, 21.5});
}

TEST_CASE("a cut reads the operators that it needs, wherever they stand, and no others") {
  ModelFile file;
  const int64_t x = file.input(floats({2}));
  file.op("Decoder", {x}, floats({2}));
  const int64_t past = file.op("READ_VARIABLE", {file.variable("past")}, floats({2}));
  const int64_t sum = file.op("ADD", {x, past}, floats({2}));
  file.op_with_results("ASSIGN_VARIABLE", {file.variable("past"), file.op("NEG", {sum}, floats({2}))}, {});
  const Graph graph = read_until(file, fmt::format("t{}", sum));
  const Tensor ones = Tensor::from_reals(DType::f32, {2}, {1, 1});
  CHECK(evaluate(graph, Tensors{ones, ones})[state_ports(graph).at(0).output].reals() == Reals{-2, -2});
  CHECK(state_ports(read_until(file, "t0")).empty());
}

TEST_CASE("variables that cannot be state are refused") {
  CHECK_THROWS_WITH(two_frame_sum(floats({2}), {0}, floats({1})).read(), Mentions("'past' is f32[2], but is given"));

  ModelFile late;
  late.op("READ_VARIABLE", {late.variable("v")}, floats({2}));
  late.call_once({});
  CHECK_THROWS_WITH(late.read(), Mentions("comes after variables were used"));

  ModelFile nested;
  nested.call_once(late);
  nested.input(floats({2}));
  CHECK_THROWS_WITH(nested.read(), Mentions("is called by another"));

  ModelFile unnamed;
  unnamed.op("READ_VARIABLE", {unnamed.input(floats({2}))}, floats({2}));
  CHECK_THROWS_WITH(unnamed.read(), Mentions("is no variable"));
}

TEST_CASE("a damaged file with variables gives a sound graph or an error") {
  const std::vector<std::byte> whole = two_frame_sum(floats({2}), {3, 4}, floats({2})).bytes();
  int refused = 0;
  for (size_t position = 0; position < whole.size(); ++position) {
    std::vector<std::byte> bytes = whole;
    bytes[position] ^= std::byte{1};
    try {
      verify(read_bytes(std::move(bytes)));
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 0);
}

TEST_CASE("a kept file comes back whole, and shares the graph's weights in any of their forms") {
  const bool is_depthwise = GENERATE(false, true);
  const DType storage = GENERATE(DType::i8, DType::u8);
  const TensorType image = codes(storage, {1, 1, 1, 32}, 1);
  Reals weights(32 * 32);
  for (size_t at = 0; at < weights.size(); ++at) weights[at] = static_cast<double>(at * at % 101);
  ModelFile file;
  const int64_t x = file.input(image);
  const int64_t filters =
      file.constant(codes(storage, is_depthwise ? Shape{1, 4, 8, 32} : Shape{32, 1, 1, 32}, 1), weights);
  file.op(is_depthwise ? "DEPTHWISE_CONV_2D" : "CONV_2D", {x, filters}, image, {{1, 1}, {2, 1}});
  const std::vector<std::byte> bytes = file.bytes(GENERATE(false, true));

  Graph graph = simplify(read_bytes(bytes));
  tflite::keep_file(graph, MappedFile{bytes});
  CHECK(tflite::kept_file(graph) == MappedFile{bytes}.text());
  CHECK(graph.metadata().at("tflite.file").size() < bytes.size() - weights.size() + 16);
  tflite::keep_file(graph, std::nullopt);
  CHECK_FALSE(tflite::kept_file(graph));
}

}  // namespace quantiler::test
