#include "shell.h"

namespace quantiler::test {
namespace {

TEST_CASE_METHOD(Shell, "a TFLite export has the program's bits, and is close to the source") {
  const std::string edges = GENERATE("", "--output-type int8", "--output-type uint8");
  succeeds("compile digits.onnx --calibrate calibration.npz --arithmetic tflite --require-integer -o p.qtp " + edges);
  CHECK_THAT(succeeds("export p.qtp -o p.tflite"), Mentions("Vela makes its own schedule"));
  succeeds("run p.qtp --input calibration.npz -o program.npz");
  succeeds("run p.tflite --input calibration.npz -o exported.npz");
  CHECK((text_of(folder / "program.npz") == text_of(folder / "exported.npz")));
  succeeds("verify digits.onnx p.qtp --input calibration.npz --tolerance 0.1");
}

TEST_CASE_METHOD(Shell, "a quantized TFLite file is exported as it came") {
  succeeds("compile digits.onnx --calibrate calibration.npz --arithmetic tflite -o p.qtp");
  succeeds("export p.qtp -o first.tflite");
  const std::string options = GENERATE("", "--arithmetic tflite", "--target mcu");
  succeeds("compile first.tflite -o again.qtp " + options);
  succeeds("export again.qtp -o second.tflite");
  CHECK((text_of(folder / "first.tflite") == text_of(folder / "second.tflite")));
  CHECK_THAT(fails("compile first.tflite --arithmetic tflite --input-type int8 -o x.qtp"), Mentions("as it is"));
  succeeds("compile first.tflite --input-type int8 -o changed.qtp");
  CHECK_THAT(fails("export changed.qtp -o x.tflite"), Mentions("no option that changes it"));
}

TEST_CASE_METHOD(Shell, "masked scores are refused, since TFLite's 8 bits would erase them") {
  write_file_atomically(folder / "m.qir", R"(graph(%x: f32[1,4]) {
    %mask = constant f32[4] [0, 0, 0, -1e9]
    %masked = add %x, %mask
    %y = softmax %masked
    return %y
  })");
  save_npz(folder / "x.npz", "x", counting({1, 4}));
  CHECK_THAT(fails("compile m.qir --calibrate x.npz --arithmetic tflite -o m.qtp"), Mentions("scores and a mask"));
}

TEST_CASE_METHOD(Shell, "what TFLite cannot compute is refused") {
  const std::string compile = "compile digits.onnx --calibrate calibration.npz -o p.qtp ";
  succeeds(compile);
  CHECK_THAT(fails("export p.qtp -o x.tflite"), Mentions("--arithmetic tflite"));
  CHECK_THAT(fails(compile + "--arithmetic tf"), Mentions("native or tflite"));
  CHECK_THAT(fails(compile + "--arithmetic tflite --activations int16"), Mentions("8 bits"));

  write_file_atomically(folder / "wave.qir", "graph(%x: f32[4]) {\n%wave = div %x, %x\nreturn %wave }");
  save_npz(folder / "x.npz", "x", counting({4}));
  CHECK_THAT(fails("compile wave.qir --calibrate x.npz --arithmetic tflite -o x.qtp"), Mentions("%wave"));
}

}  // namespace
}  // namespace quantiler::test
