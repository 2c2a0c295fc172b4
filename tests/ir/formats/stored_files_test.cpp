// Files that every later release must still read.
#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/files.h>
#include <quantiler/ir/formats/json_graph.h>
#include <quantiler/ir/formats/text.h>

#include "support/matchers.h"

namespace quantiler::test {
namespace {

std::string source_file(const std::string& path) {
  return std::string(read_file(QUANTILER_SOURCE_DIR "/" + path).text());
}

TEST_CASE("version 1 of the text and of JSON still mean what they meant") {
  const Graph text = parse_text(source_file("tests/ir/formats/samples/version_1.qir"));
  const Graph json = parse_json_graph(source_file("tests/ir/formats/samples/version_1.json"));
  CHECK(print_text(json) == print_text(text));
  CHECK(json.metadata().at("note") == "\xff");
  // The matmul gives 2*0.5 + 4*1 + 1.5 = 6.5, and 2*0.75 - 4*1 - 2 = -4.5, which is clipped to -3.
  const Tensors inputs{Tensor::from_reals(DType::f32, {1, 2}, {2, 4}), Tensor::from_reals(DType::f32, {}, {0.125})};
  const Tensors outputs = evaluate(json, inputs);
  CHECK(outputs[0].integers() == Ints{16, -3});
  CHECK(outputs[1].integers() == Ints{52, -24});
}

}  // namespace
}  // namespace quantiler::test
