// The commands that work on graphs: opt, hash, diff and inspect.
#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/tools/driver/optimize.h>

#include "shell.h"

namespace quantiler::test {
namespace {

TEST_CASE_METHOD(Shell, "a graph keeps its hash through every format") {
  succeeds("opt digits.onnx --passes none -o a.qir");
  succeeds("opt a.qir --passes none -o b.json");
  succeeds("opt b.json --passes none -o c.onnx");
  for (const std::string file : {"a.qir", "b.json", "c.onnx"}) {
    CHECK(succeeds("hash " + file).substr(0, 32) == succeeds("hash digits.onnx").substr(0, 32));
    succeeds("diff digits.onnx " + file);
  }
}

TEST_CASE_METHOD(Shell, "quantize and to-integer give the graph that compile gives, on any target") {
  succeeds("opt digits.onnx --passes quantize,to-integer --calibrate calibration.npz -o q.qir --report r.json");
  CHECK_THAT(text_of(folder / "r.json"), Mentions("\"conv\"") && Mentions("\"qconv\""));
  succeeds("compile digits.onnx --calibrate calibration.npz --target npu -o p.qtp");
  succeeds("diff q.qir p.qtp");
  CHECK(fails("diff digits.onnx p.qtp", 1).empty());
  CHECK_THAT(script("./quantiler compile digits.onnx --calibrate calibration.npz -o p.qtp --trace").err,
             Mentions(" fired") && Mentions(" declined: "));
}

TEST_CASE_METHOD(Shell, "opt keeps a symbolic batch unless --shape sets it") {
  succeeds("opt digits.onnx -o a.qir");
  succeeds("opt digits.onnx --shape image=3x1x8x8 -o b.qir");
  CHECK_THAT(succeeds("inspect a.qir"), Mentions("probabilities: f32[batch,10]"));
  CHECK_THAT(succeeds("inspect b.qir"), Mentions("probabilities: f32[3,10]"));
}

TEST_CASE_METHOD(Shell, "outputs that merge into one value still compile and run") {
  write_file_atomically(folder / "twins.qir", "graph(%x: f32[1,4]) {\n %a = abs %x\n %b = abs %x\n return %a, %b }");
  save_npy(folder / "x.npy", counting({1, 4}, -3));
  succeeds("compile twins.qir --calibrate x.npy --target npu -o p.qtp");
  for (const std::string engine : {"cpu", "sim"}) {
    succeeds("run p.qtp --input x.npy -o out.npz --engine " + engine);
    for (const char* name : {"a", "b"}) CHECK(load_npz(folder / "out.npz", name).real(0) > 2.9);
  }
}

TEST_CASE_METHOD(Shell, "a slip in opt, diff or inspect is named, and writes nothing") {
  CHECK_THAT(fails("opt digits.onnx -o a.qir --passes merge,fuse"), Mentions("'fuse'") && Mentions("fold-pads"));
  CHECK_THAT(fails("opt digits.onnx -o a.txt"), Mentions("a.txt") && Mentions(".onnx"));
  CHECK_THAT(fails("opt digits.onnx -o digits.onnx"), Mentions("overwrite"));
  CHECK_THAT(fails("opt digits.onnx -o a.qir --report /dev/full"), Mentions("/dev/full"));
  CHECK_THAT(fails("opt digits.onnx -o a.qir --calibrate test.npz"), Mentions("--passes quantize"));
  CHECK_THAT(fails("opt digits.onnx -o a.qir --passes quantize"), Mentions("digits.onnx") && Mentions("calibrat"));
  CHECK_THAT(fails("diff digits.onnx missing.qir"), Mentions("missing.qir"));
  CHECK_THAT(fails("inspect digits.onnx --value nowhere -o a.dot"), Mentions("'nowhere'"));
  CHECK_THAT(fails("inspect digits.onnx -o a.svg"), Mentions(".dot"));
}

TEST_CASE_METHOD(Shell, "Graphviz draws any name as text") {
  Graph graph;
  const Value x = graph.add_input("a\"];<b>&lt;\\N\\", TensorType(DType::f32, {2}));
  graph.add_output("\xff\xed\xa0\x80\n\xc3\xa9", graph.add(Unary(), {x}, {}, std::string(20'000, 'w')));
  driver::Model::from_graph(graph).save(folder / "odd.qir");
  succeeds("inspect odd.qir -o odd.dot");
  CHECK(succeeds("inspect odd.qir --dot") == text_of(folder / "odd.dot"));
  CHECK_THAT(succeeds("inspect odd.qir --dot | dot -Tsvg"),
             Mentions(">a&quot;];&lt;b&gt;&amp;lt;\\N\\<") && Mentions("?\xc3\xa9<") && Mentions("www...<"));
}

TEST_CASE("optimizing leaves a shared model as it was") {
  const driver::Model model = driver::Model::load(digits("digits.onnx"));
  const uint32_t size = model.graph().size();
  CHECK(driver::optimize(model).model.graph().size() < size);
  CHECK(model.graph().size() == size);
}

}  // namespace
}  // namespace quantiler::test
