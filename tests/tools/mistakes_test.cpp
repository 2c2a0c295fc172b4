// Slips of the hand at the command line.
#include <cmath>

#include "shell.h"

namespace quantiler::test {
namespace {

const std::string compile_calibrated = "compile digits.onnx --calibrate calibration.npz ";

TEST_CASE_METHOD(Shell, "an output under the name of another kind of file is refused") {
  fs::copy(folder / "digits.onnx", folder / "other.onnx");
  CHECK_THAT(fails(compile_calibrated + "-o other.onnx"), Mentions("other.onnx") && Mentions(".qtp"));
  CHECK_THAT(fails(compile_calibrated + "-o program"), Mentions(".qtp"));
  CHECK_THAT(fails(compile_calibrated + "-o p.qtp --report other.onnx"), Mentions(".json"));
  CHECK_THAT(fails("run digits.onnx --input calibration.npz -o y.NPY"), Mentions(".npz"));
  CHECK_THAT(fails("inspect digits.onnx --dot -o picture.svg"), Mentions(".dot"));
  CHECK_THAT(fails("inspect --target npu --dot"), Mentions("no other option"));
  succeeds(compile_calibrated + "-o /dev/null");
  succeeds(compile_calibrated + "-o P.QTP");
}

TEST_CASE_METHOD(Shell, "a failed write names the output as the user knows it") {
  const Outcome outcome = script("trap '' XFSZ; ulimit -f 1; ./quantiler " + compile_calibrated + "-o p.qtp");
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, Mentions("p.qtp: cannot write"));
}

TEST_CASE_METHOD(Shell, "a slip in the arguments is named") {
  CHECK_THAT(fails("complie digits.onnx"), Mentions("no command 'complie'") && Mentions("run, verify"));
  CHECK_THAT(fails("inspect examples"), Mentions("is a folder"));
  succeeds(compile_calibrated + "--shape 'image=[2,1,8,8]' -o p.qtp");
  CHECK_THAT(succeeds("inspect p.qtp"), Mentions("image: f32[2,1,8,8]"));
}

TEST_CASE_METHOD(Shell, "verify names NaN in the data, and an array that is no labels") {
  Tensor images = counting({3, 1, 8, 8});
  images.set_real(130, NAN);
  save_npz(folder / "nan.npz", "image", images);
  succeeds(compile_calibrated + "-o p.qtp");
  const std::string verify = "verify digits.onnx p.qtp --input nan.npz";
  CHECK_THAT(fails(verify), Mentions("nan.npz: sample 2: input 'image': element 2 is NaN"));
  CHECK_THAT(fails(verify + " --labels nan.npz"), Mentions("'image' must hold class numbers"));
}

TEST_CASE_METHOD(Shell, "a graph without outputs is neither compiled nor run") {
  write_file_atomically(folder / "g.json",
                        R"({"format": "quantiler-graph", "version": 1, "nodes": [], "outputs": []})");
  CHECK_THAT(fails("compile g.json -o p.qtp"), Mentions("g.json: the graph has no outputs"));
  CHECK_THAT(fails("run g.json -o y.npz"), Mentions("g.json: the graph has no outputs"));
}

TEST_CASE_METHOD(Shell, "more runs than the disk can hold are refused at once") {
  write_file_atomically(folder / "count.qir", "graph() {\n %k = run_index\n return %k }");
  CHECK_THAT(fails("run count.qir --runs 999999999999999999 -o y.npz"), Mentions("y.npz") && Mentions("room for"));
}

}  // namespace
}  // namespace quantiler::test
