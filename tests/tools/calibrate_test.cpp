#include <quantiler/analysis/statistics_file.h>

#include "shell.h"
#include "support/graphs.h"

namespace quantiler::test {
namespace {

// Writes the rows of the example's calibration data from `first` up to `last`.
void save_shard(const Shell& shell, const std::string& name, int64_t first, int64_t last) {
  NpzReader file(digits("calibration.npz"));
  const std::string key = file.names().at(0);
  const Tensor all = load_npz(digits("calibration.npz"), key);
  const size_t row = all.bytes().size() / all.shape()[0];
  Shape shape = all.shape();
  shape[0] = last - first;
  save_npz(shell.folder / name, key,
           Tensor::from_bytes(all.dtype(), shape, all.bytes().subspan(first * row, shape[0] * row)));
}

}  // namespace

TEST_CASE("merged shards give the same file and the same program as one run") {
  const Shell shell;
  save_shard(shell, "a.npz", 0, 37);
  save_shard(shell, "b.npz", 37, 100);
  shell.succeeds("calibrate digits.onnx --input a.npz -o a.qstats");
  shell.succeeds("calibrate digits.onnx --input b.npz -o b.qstats");
  shell.succeeds("calibrate digits.onnx --input calibration.npz -o whole.qstats");
  for (const std::string parts : {"--statistics b.qstats a.qstats", "--input a.npz --statistics b.qstats"}) {
    CHECK_THAT(shell.succeeds("calibrate digits.onnx -o merged.qstats " + parts), Mentions("100 samples"));
    CHECK((text_of(shell.folder / "merged.qstats") == text_of(shell.folder / "whole.qstats")));
  }
  std::set<std::string> programs;
  for (const std::string options :
       {"", "--calibration-method percentile", "--calibration-method percentile --percentile 99",
        "--calibration-method mse", "--calibration-method entropy", "--no-equalize", "--no-bias-correction",
        "--activations int16"}) {
    shell.succeeds("compile digits.onnx --calibrate calibration.npz -o one.qtp " + options);
    shell.succeeds("compile digits.onnx --statistics b.qstats a.qstats -o split.qtp " + options);
    CAPTURE(options);
    CHECK((text_of(shell.folder / "one.qtp") == text_of(shell.folder / "split.qtp")));
    CHECK(programs.insert(text_of(shell.folder / "one.qtp")).second);
  }
}

TEST_CASE("statistics of another graph, or damaged ones, are refused") {
  const Shell shell;
  shell.succeeds("calibrate digits.onnx --input calibration.npz -o s.qstats");
  fs::copy(fs::path(QUANTILER_SOURCE_DIR) / "tests/tools/samples/version_1.qir", shell.folder / "other.qir");
  CHECK_THAT(shell.fails("compile other.qir --statistics s.qstats -o p.qtp"),
             Mentions("s.qstats: it was gathered on another graph"));
  std::string bytes = text_of(shell.folder / "s.qstats");
  bytes[bytes.size() / 2] ^= 1;
  write_file_atomically(shell.folder / "bad.qstats", bytes);
  CHECK_THAT(shell.fails("compile digits.onnx --statistics bad.qstats -o p.qtp"), Mentions("checksum"));
  CHECK_THAT(shell.fails("compile digits.onnx --statistics test.npz -o p.qtp"), Mentions("no calibration statistics"));
  CHECK_THAT(shell.fails("compile digits.onnx --statistics s.qstats --calibrate test.npz -o p.qtp"),
             Mentions("either"));
  CHECK_THAT(shell.fails("calibrate digits.onnx -o t.qstats"), Mentions("--input"));
}

TEST_CASE("stored statistics of version 1 can still be read") {
  // Gathered from the samples [1, -3] and [2, 1].
  const fs::path folder = fs::path(QUANTILER_SOURCE_DIR) / "tests/tools/samples";
  const Graph graph = parse(text_of(folder / "version_1.qir"));
  const StoredStatistics file = read_statistics(read_file(folder / "version_1.qstats"));
  expect_gathered_on(graph, file);
  const GatheredStatistics& stored = file.gathered;
  CHECK(stored.samples == 2);
  const TensorStatistics& input = stored.tensors.at(named(graph, "x"));
  CHECK(stored.tensors.at(named(graph, "y")).mean_patch() == std::vector<double>{1.5, -1});
  CHECK(input.levels() == std::vector<float>{-3, 1, 2});
  CHECK(input.histogram()->bins().at(1).count == 2);
  CHECK(stored.tensors.at(named(graph, "y")).range() == Interval{-5, 4});
}

TEST_CASE("the accuracy options report what they did") {
  const Shell shell;
  const std::string compile = "compile digits.onnx --calibrate calibration.npz -o p.qtp ";
  CHECK_THAT(shell.fails(compile + "--target-sqnr 150", 1), Mentions("the best is"));
  CHECK_THAT(shell.fails(compile + "--calibration-method best"), Mentions("minmax, percentile, mse or entropy"));
  CHECK_THAT(shell.fails(compile + "--calibration-method percentile --percentile 0.999"), Mentions("above 50"));
  CHECK_THAT(shell.succeeds(compile + "--target-sqnr 80 --report r.json"), Mentions("widened to 16 bits"));
  CHECK_THAT(text_of(shell.folder / "r.json"), Mentions("\"alone_db\""));

  CHECK_THAT(shell.succeeds(compile + "--input-type uint8 --output-type int8 --report r.json"),
             Mentions("probabilities: i8, scale"));
  CHECK_THAT(text_of(shell.folder / "r.json"), Mentions("\"zero_point\""));
  CHECK_THAT(shell.succeeds("inspect p.qtp"), Mentions("u8[1,1,8,8]{scale="));
  shell.succeeds("verify digits.onnx p.qtp --input test.npz --tolerance 0.05");
  shell.succeeds("run p.qtp --input test.npz -o out.npz");
  CHECK(load_npz(shell.folder / "out.npz", "probabilities").dtype() == DType::i8);
}

}  // namespace quantiler::test
