#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/formats/text.h>
#include <quantiler/ir/state.h>
#include <quantiler/tools/driver/compile.h>
#include <quantiler/tools/driver/edits.h>
#include <quantiler/tools/driver/runner.h>
#include <quantiler/tools/driver/verify.h>

#include <cmath>

#include "../shell.h"

namespace quantiler::test {
namespace {

constexpr int64_t frames = 24;

constexpr std::string_view weights = R"(
  %W = constant f32[2,3] [0.5, -0.3, 0.2, 0.1, 0.4, -0.6]
  %R = constant f32[3,3] [0.7, 0.2, -0.1, -0.3, 0.6, 0.2, 0.1, -0.2, 0.8]
  %V = constant f32[3,2] [1, -0.5, 0.3, 0.8, -0.7, 0.4]
)";

/// One step of a recurrent layer, with `end` after each name that it defines.
std::string step(const std::string& x, const std::string& h, const std::string& end) {
  return fmt::format(
      "%a{2} = matmul %{0}, %W\n%b{2} = matmul %{1}, %R\n%s{2} = add %a{2}, %b{2}\n%next{2} = tanh %s{2}\n"
      "%y{2} = matmul %next{2}, %V\n",
      x, h, end);
}

std::string cell_text() {
  return fmt::format("graph(%h: f32[1,3], %x: f32[1,2]) {{{}{}return %next, %y\n}}", weights, step("x", "h", ""));
}

Tensor signal() {
  std::vector<double> values(2 * frames);
  for (size_t i = 0; i < values.size(); ++i) values[i] = std::sin(0.37 * static_cast<double>(i * i % 29));
  return Tensor::from_reals(DType::f32, {frames, 2}, values);
}

Tensor frame(int64_t t) {
  return Tensor::from_reals(DType::f32, {1, 2}, {signal().real(2 * t), signal().real(2 * t + 1)});
}

/// From one float graph over the whole sequence, which has no state.
std::vector<double> whole_sequence() {
  std::string body = "%next0 = constant f32[1,3] 0\n";
  std::string results;
  for (int64_t t = 1; t <= frames; ++t) {
    body += fmt::format("%x{0} = slice %x, axes=[0], starts=[{1}], ends=[{0}]\n", t, t - 1);
    body += step(fmt::format("x{}", t), fmt::format("next{}", t - 1), std::to_string(t));
    results += fmt::format("%y{}, ", t);
  }
  const Graph graph = parse_text(
      fmt::format("graph(%x: f32[{},2]) {{{}{}%y = concat {}axis=0\nreturn %y\n}}", frames, weights, body, results));
  return evaluate(graph, Tensors{signal()})[0].reals();
}

double largest_difference(const std::vector<double>& a, const std::vector<double>& b) {
  REQUIRE(a.size() == b.size());
  double largest = 0;
  for (size_t i = 0; i < a.size(); ++i) largest = std::max(largest, std::abs(a[i] - b[i]));
  return largest;
}

std::vector<double> streamed(driver::Runner& runner) {
  std::vector<double> results;
  for (int64_t t = 0; t < frames; ++t) {
    const Tensors outputs = runner.run(Tensors{frame(t)});
    REQUIRE(outputs.size() == 1);
    for (const double value : outputs[0].reals()) results.push_back(value);
  }
  return results;
}

struct Stream : Shell {
  Stream() {
    write_file_atomically(folder / "cell.qir", cell_text());
    save_npy(folder / "x.npy", signal());
  }
  Tensor result(const std::string& arguments) const {
    succeeds("run " + arguments + " -o y.npz");
    return load_npz(folder / "y.npz", "y");
  }
  /// Of cell.qtp.
  Tensor result_in_c(const Shape& shape) const {
    succeeds("export cell.qtp -o net.c --main");
    const Outcome built = script(fmt::format(
        "'{}' -std=c99 -Wall -Wextra -Werror net.c net_main.c -lm -o net\ntail -c {} x.npy >x.bin\n./net x.bin y.bin",
        QUANTILER_C_COMPILER, signal().bytes().size()));
    CAPTURE(built.err);
    REQUIRE(built.status == 0);
    return Tensor::from_bytes(DType::f32, shape, read_file(folder / "y.bin").bytes);
  }
};

}  // namespace

TEST_CASE("a recurrent cell, run frame by frame, follows the whole sequence on each engine") {
  const driver::Model source = driver::Model::from_graph(parse_text(cell_text()));
  const driver::Data data = driver::Data::from_tensors({{"x", signal()}});
  const auto [program, report] =
      driver::compile(driver::edited(source, {.state = {{"next", "h"}}}), {.calibration = data});
  CHECK(report.float_ops.empty());
  REQUIRE(program.inputs().size() == 1);
  const Graph& graph = program.graph();
  CHECK(graph.type(graph.inputs()[0].value).dtype() == DType::i8);
  CHECK(graph.type(graph.inputs()[0].value) == graph.type(graph.outputs()[1].value));

  driver::Runner reference(program, {.kind = driver::EngineKind::reference});
  const std::vector<double> expected = streamed(reference);
  CHECK(largest_difference(expected, whole_sequence()) < 0.05);
  for (const auto kind : {driver::EngineKind::cpu, driver::EngineKind::sim}) {
    driver::Runner runner(program, {.kind = kind});
    CHECK(streamed(runner) == expected);
    CHECK(largest_difference(streamed(runner), expected) > 0.1);
    runner.reset();
    CHECK(streamed(runner) == expected);
  }
  const driver::VerifyReport verified = driver::verify(source, program, {.input = data});
  CHECK(std::abs(verified.outputs[0].max_error - largest_difference(expected, whole_sequence())) < 1e-5);
}

TEST_CASE("a state's range covers what builds up over a stream") {
  const driver::Model sum =
      driver::Model::from_graph(parse_text("graph(%x: f32[1], %s: f32[1]) {\n%y = add %x, %s\nreturn %y\n}"));
  const driver::Data ones =
      driver::Data::from_tensors({{"x", Tensor::from_reals(DType::f32, {51}, std::vector(51, 1.0))}});
  const driver::Program program =
      driver::compile(driver::edited(sum, {.state = {{"y", "s"}}}), {.calibration = ones}).program;
  CHECK(driver::state_of(program).at(0).affine.value().scale() == 0.2F);
  CHECK(program.outputs().at(0).name == "y");
}

TEST_CASE_METHOD(Stream, "each file is a stream, on the command line and in C") {
  CHECK(largest_difference(result("cell.qir --state next=h --input x.npy").reals(), whole_sequence()) < 1e-5);
  succeeds("compile cell.qir --state next=h --calibrate x.npy --require-integer --target mcu -o cell.qtp");
  const Tensor once = result("cell.qtp --input x.npy");
  CHECK(largest_difference(once.reals(), whole_sequence()) < 0.05);

  const std::vector<double> first = once.reals();
  std::vector<double> twice = first;
  twice.insert(twice.end(), first.begin(), first.end());
  REQUIRE(script("mkdir two; cp x.npy two/1.npy; cp x.npy two/2.npy").status == 0);
  for (const std::string engine : {"cpu", "sim", "reference"}) {
    CHECK(result("cell.qtp --input two --engine " + engine).reals() == twice);
  }
  succeeds("verify cell.qir cell.qtp --input two --tolerance 0.05");
  succeeds("bench cell.qtp --seconds 0");
  CHECK(result_in_c(once.shape()) == once);
}

TEST_CASE_METHOD(Stream, "a state's initial values hold on every engine, in C and in a TFLite export") {
  Graph graph =
      parse_text(fmt::format("graph(%h: f32[1,3], %x: f32[1,2]) {{{}{}return %y\n}}", weights, step("x", "h", "")));
  const std::vector<double> start = GENERATE(std::vector{0.9, -0.8, 0.7}, std::vector{-0.9});
  add_state(graph, "h", graph.operand(graph.outputs()[0].value, 0), start);
  write_file_atomically(folder / "primed.qir", print_text(graph));
  const Tensor first = Tensor::from_reals(DType::f32, {1, 3}, start.size() > 1 ? start : std::vector(3, start[0]));
  const std::vector<double> source = result("primed.qir --input x.npy").reals();
  CHECK(std::vector{source[0], source[1]} == evaluate(graph, Tensors{first, frame(0)})[0].reals());
  CHECK(largest_difference(source, whole_sequence()) > 0.3);

  succeeds("compile primed.qir --calibrate x.npy --require-integer --arithmetic tflite --target mcu -o cell.qtp");
  succeeds("verify primed.qir cell.qtp --input x.npy --tolerance 0.08");
  const Tensor wanted = result("cell.qtp --input x.npy --engine reference");
  CHECK(largest_difference(wanted.reals(), source) < 0.08);
  for (const std::string engine : {"cpu", "sim"}) CHECK(result("cell.qtp --input x.npy --engine " + engine) == wanted);
  succeeds("export cell.qtp -o cell.tflite");
  CHECK(result("cell.tflite --input x.npy") == wanted);
  CHECK(result_in_c(wanted.shape()) == wanted);
}

TEST_CASE_METHOD(Stream, "TFLite's arithmetic gives both ends of a state one type, whatever feeds it") {
  const std::string next = GENERATE("x", "y", "bent");
  write_file_atomically(folder / "m.qir",
                        "graph(%x: f32[1,2], %s: f32[1,2]) {\n%bent = tanh %x\n%k = constant f32[] 0.5\n"
                        "%half = mul %s, %k\n%y = sub %bent, %half\nreturn %y\n}");
  const std::string tensors = GENERATE("{}", R"({"s": {"range": [-2, 2]}})");
  write_file_atomically(folder / "types.json",
                        R"({"format": "quantiler-overrides", "version": 1, "tensors": )" + tensors + "}");
  succeeds("compile m.qir --calibrate x.npy --arithmetic tflite --overrides types.json -o m.qtp --state " + next +
           "=s");
  succeeds("verify m.qir m.qtp --input x.npy --tolerance 0.05");
}

TEST_CASE("a cut keeps only the state that it needs") {
  Graph graph =
      parse_text("graph(%x: f32[1], %s: f32[1], %t: f32[1]) {\n%a = add %x, %s\n%y = add %a, %t\nreturn %y\n}");
  add_state(graph, "s", graph.inputs()[0].value);
  add_state(graph, "t", graph.outputs()[0].value);
  const driver::Model cut = driver::edited(driver::Model::from_graph(graph), {.outputs = {"a"}});
  CHECK(checked_state_ports(cut.graph()).size() == 1);
  CHECK(cut.graph().inputs().size() == 2);
}

TEST_CASE_METHOD(Stream, "a state that cannot work is refused") {
  const auto refuses = [&](const std::string& options, const std::string& cause) {
    const std::string message = fails("compile cell.qir --calibrate x.npy -o cell.qtp " + options);
    CAPTURE(message);
    CHECK(message.find(cause) != std::string::npos);
  };
  refuses("--state next", "such as h_out=h_in");
  refuses("--state nxt=h", "the nearest name is 'next'");
  refuses("--state next=g", "no input 'g'");
  refuses("--state h=next", "as in next=h");
  refuses("--state y=h", "is f32[1,3], but is fed f32[1,2]");
  refuses("--state next=h --state s=h", "fed back twice");
  refuses("--keep-variables", "has no variables");
}

}  // namespace quantiler::test
