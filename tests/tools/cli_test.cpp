#include <cmath>

#include "shell.h"

namespace quantiler::test {
namespace {

const std::string compile_digits = "compile digits.onnx --calibrate calibration.npz -o p.qtp ";

TEST_CASE_METHOD(Shell, "verify takes the seed, the mode and the initializer from the program") {
  succeeds("compile examples/vae/vae.qir --calibrate calibration.npz --seed 5 --random fixed -o p.qtp");
  const std::string verify = "verify examples/vae/vae.qir p.qtp --input calibration.npz --tolerance 0.05";
  succeeds(verify);
  fails(verify + " --seed 6", 1);
  CHECK_THAT(fails("run p.qtp --input calibration.npz -o y.npz --seed 5"), Mentions("compile"));
  CHECK_THAT(fails(compile_digits + "--seed -1"), Mentions("--seed"));
  CHECK_THAT(fails(compile_digits + "--random often"), Mentions("folded"));
  CHECK_THAT(fails(compile_digits + "--init-weights ones"), Mentions("xavier"));

  succeeds(compile_digits + "--init-weights he --require-integer");
  succeeds("verify digits.onnx p.qtp --input calibration.npz --tolerance 0.05");
  succeeds("opt digits.onnx --init-weights xavier -o bare.qir");
  CHECK(fs::file_size(folder / "bare.qir") < fs::file_size(folder / "digits.onnx") / 3);
  succeeds("compile bare.qir --calibrate calibration.npz --require-integer -o bare.qtp");
}

TEST_CASE_METHOD(Shell, "the smallest scratchpad is named, and gives the same program when it is asked for") {
  const std::string printed = succeeds(compile_digits + "--target ethos-u55 --scratchpad smallest --report c.json");
  CHECK_THAT(printed, Mentions("times the least traffic"));
  CHECK_THAT(text_of(folder / "c.json"), Mentions("\"external_arena_bytes\": 0,"));
  const std::string found = text_of(folder / "p.qtp");
  const int budget = std::stoi(printed.substr(printed.find("  scratchpad") + 12));
  succeeds(compile_digits + "--target ethos-u55 --scratchpad " + std::to_string(budget));
  CHECK((text_of(folder / "p.qtp") == found));
}

TEST_CASE_METHOD(Shell, "the simulator writes a trace, and no other engine does") {
  succeeds(compile_digits + "--target npu");
  const std::string run = "run p.qtp --input calibration.npz -o y.npz --trace t.json ";
  CHECK_THAT(fails(run, 2), Mentions("(--engine sim) would work"));
  CHECK_THAT(fails(run + "--engine sim --report t.json", 2), Mentions("both the trace and another output"));
  CHECK(!fs::exists(folder / "t.json"));
  succeeds(run + "--engine sim --report r.json");
  CHECK_THAT(text_of(folder / "t.json"), Mentions("\"traceEvents\""));
  CHECK_THAT(text_of(folder / "r.json"), Mentions("\"dma_cycles\"") && Mentions("\"compute_cycles\""));
}

TEST_CASE_METHOD(Shell, "each command does its job and writes its report") {
  CHECK_THAT(succeeds(compile_digits + "--target npu --scratchpad 2KiB --report c.json"), Mentions("integer-only"));
  CHECK_THAT(text_of(folder / "c.json"), Mentions("\"float_ops\": []") && Mentions("\"scratchpad_bytes\": 2048"));

  succeeds("run p.qtp --input calibration.npz -o cpu.npz --threads 2");
  CHECK(load_npz(folder / "cpu.npz", "probabilities").shape() == Shape{100, 10});
  for (const std::string engine : {"--isa portable", "--engine reference", "--engine sim --report r.json"}) {
    succeeds("run p.qtp --input calibration.npz -o other.npz " + engine);
    CHECK((text_of(folder / "other.npz") == text_of(folder / "cpu.npz")));
  }
  CHECK_THAT(text_of(folder / "r.json"), Mentions("\"cycles\""));
  succeeds("run digits.onnx --input calibration.npz -o source.npz");
  CHECK(load_npz(folder / "source.npz", "probabilities").shape() == Shape{100, 10});

  succeeds("verify digits.onnx p.qtp --input calibration.npz --tolerance 0.5 --report v.json");
  CHECK_THAT(text_of(folder / "v.json"), Mentions("\"sqnr_db\""));
  CHECK_THAT(fails("verify digits.onnx p.qtp --input calibration.npz --tolerance 1e-9", 1), Mentions("tolerance"));

  CHECK_THAT(succeeds("bench p.qtp --seconds 0 --isa portable --report /dev/stdout | cat"),
             Mentions("\"median_seconds\"") && Mentions("\"isa\": \"portable\""));
  CHECK_THAT(succeeds("inspect digits.onnx"), Mentions("image: f32[batch,1,8,8]"));
  CHECK_THAT(succeeds("inspect p.qtp --graph --schedule"), Mentions("image: f32[1,1,8,8]") && Mentions("= qconv"));
}

TEST_CASE_METHOD(Shell, "help has examples, and wrong usage exits 2") {
  for (const std::string command : {"", "compile", "run", "verify", "bench", "opt", "inspect", "hash", "diff"}) {
    CHECK_THAT(succeeds(command + " --help"), Mentions("Example"));
  }
  CHECK_THAT(succeeds("--version"), Mentions("quantiler "));
  CHECK_THAT(fails(""), Mentions("name a command"));
  CHECK_THAT(fails("compile digits.onnx"), Mentions("--output"));
  CHECK_THAT(fails(compile_digits + "--scratchpad 32kittens"), Mentions("32KiB"));
  CHECK_THAT(fails(compile_digits + "--shape image=1x1xEx8"), Mentions("NAME=1x3x32x32"));
  CHECK_THAT(fails(compile_digits + "--target tpu"), Mentions("npu"));
  CHECK_THAT(fails("run digits.onnx -o out.npz"), Mentions("'image'") && Mentions("--input"));
  CHECK_THAT(fails("run digits.onnx --input test.npz -o out.npz --engine sim"), Mentions("compile it"));
}

TEST_CASE_METHOD(Shell, "bad input is named, and harms no earlier output") {
  write_file_atomically(folder / "p.qtp", "earlier");
  std::string model = text_of(folder / "digits.onnx");
  write_file_atomically(folder / "cut.onnx", model.substr(0, model.size() / 2));
  write_file_atomically(folder / "unknown.onnx", model.replace(model.find("Softmax"), 7, "Hardmix"));
  Tensor images = counting({3, 1, 8, 8});
  save_npz(folder / "misnamed.npz", "pixels", images);
  save_npy(folder / "nhwc.npy", images.reshaped({3, 8, 8, 1}));
  images.set_real(130, NAN);
  save_npy(folder / "nan.npy", images);

  const std::string calibrated_on = "compile digits.onnx -o p.qtp --calibrate ";
  CHECK_THAT(fails("compile cut.onnx -o p.qtp"), Mentions("cut.onnx") && Mentions("truncated"));
  CHECK_THAT(fails("compile unknown.onnx -o p.qtp"), Mentions("Hardmix") && Mentions("probabilities"));
  CHECK_THAT(fails("compile missing.onnx -o p.qtp"), Mentions("missing.onnx"));
  CHECK_THAT(fails("compile digits.onnx -o p.qtp"), Mentions("image") && Mentions("calibrat"));
  CHECK_THAT(fails(calibrated_on + "misnamed.npz"), Mentions("'pixels'") && Mentions("'image'"));
  CHECK_THAT(fails(calibrated_on + "nhwc.npy"), Mentions("NHWC"));
  CHECK_THAT(fails(calibrated_on + "nan.npy"), Mentions("nan.npy: sample 2") && Mentions("NaN"));
  CHECK_THAT(fails(compile_digits + "--target npu --scratchpad 16"), Mentions("bytes"));
  CHECK_THAT(fails("run p.qtp --input test.npz -o out.npz"), Mentions("p.qtp"));
}

TEST_CASE_METHOD(Shell, "an output that cannot be written stops all outputs") {
  CHECK_THAT(fails(compile_digits + "--report no/folder.json"), Mentions("no/folder.json"));
  CHECK_THAT(fails(compile_digits + "--report examples"), Mentions("is a folder"));
  CHECK_THAT(fails(compile_digits + "--report ./p.qtp"), Mentions("both"));
  CHECK_THAT(fails(compile_digits + "--report /dev/full"), Mentions("/dev/full"));
  CHECK_THAT(fails("compile digits.onnx --calibrate test.npz -o ./digits.onnx"), Mentions("overwrite"));
  CHECK_THAT(fails("run digits.onnx --input test.npz -o test.npz"), Mentions("overwrite"));
}

TEST_CASE_METHOD(Shell, "an op left in float is listed, and fails --require-integer") {
  write_file_atomically(folder / "power.qir", "graph(%x: f32[1,4], %e: f32[1,4]) {\n %y = pow %x, %e\n return %y }");
  NpzWriter data({"x", "e"});
  data.append(Tensors{counting({1, 4}, 1), counting({1, 4})});
  std::move(data).save(folder / "data.npz");
  const std::string command = "compile power.qir --calibrate data.npz -o p.qtp ";
  CHECK_THAT(fails(command + "--require-integer --report r.json", 1), Mentions("pow"));
  CHECK_THAT(succeeds(command), Mentions("left in float") && Mentions("pow"));
  CHECK_THAT(fails("verify digits.onnx p.qtp --input test.npz"), Mentions("does not match"));
}

TEST_CASE_METHOD(Shell, "a graph without inputs runs as often as asked, and run k has the index k") {
  write_file_atomically(folder / "count.qir", "graph() {\n %k = run_index\n return %k }");
  succeeds("run count.qir --runs 3 -o out.npz");
  CHECK(load_npz(folder / "out.npz", "k").integers() == Ints{0, 1, 2});
  CHECK_THAT(fails("run digits.onnx --input test.npz --runs 3 -o out.npz"), Mentions("without inputs"));
}

}  // namespace
}  // namespace quantiler::test
