#include "shell.h"

namespace quantiler::test {
namespace {

TEST_CASE_METHOD(Shell, "the integer form has the program's bits, and the qdq form compiles again") {
  succeeds("compile digits.onnx --calibrate calibration.npz -o p.qtp");
  CHECK_THAT(succeeds("export p.qtp -o exact.onnx --form integer"), Mentions("Wrote exact.onnx"));
  succeeds("run p.qtp --input calibration.npz -o program.npz");
  succeeds("run exact.onnx --input calibration.npz -o exported.npz");
  CHECK((text_of(folder / "program.npz") == text_of(folder / "exported.npz")));

  succeeds("export p.qtp -o qdq.onnx");
  succeeds("compile qdq.onnx --require-integer -o again.qtp");
  CHECK_THAT(succeeds("inspect qdq.onnx"), !Mentions("transpose"));

  CHECK_THAT(fails("export p.qtp -o x.onnx --form exact"), Mentions("qdq and integer would work"));
  CHECK_THAT(fails("export p.qtp -o x.onnx --main"), Mentions("(--main) is an option of .c files"));
  CHECK_THAT(fails("export p.qtp -o x.bin"), Mentions(".onnx"));
  CHECK_THAT(fails("export p.qtp -o missing/x.onnx"), Mentions("cannot write"));
}

TEST_CASE_METHOD(Shell, "the integer form refuses a fresh draw and stores a fixed one") {
  write_file_atomically(folder / "noise.qir", "graph() {\n%noise = random_normal shape=[9]\nreturn %noise }");
  succeeds("compile noise.qir -o fresh.qtp");
  CHECK_THAT(fails("export fresh.qtp -o x.onnx --form integer"), Mentions("(--form qdq) would work"));
  CHECK_THAT(succeeds("export fresh.qtp -o x.onnx"), Mentions("same distribution"));

  succeeds("compile noise.qir --random fixed -o fixed.qtp");
  succeeds("export fixed.qtp -o x.onnx --form integer");
  succeeds("run fixed.qtp -o program.npz");
  succeeds("run x.onnx -o exported.npz");
  CHECK((text_of(folder / "program.npz") == text_of(folder / "exported.npz")));
}

}  // namespace
}  // namespace quantiler::test
