// Builds a graph, reads the types that it infers, and compares types and graphs.
#include <quantiler/ir/attributes.h>
#include <quantiler/ir/formats/text.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/structural/equal.h>
#include <quantiler/ir/structural/hash.h>

#include <cstdio>

namespace {

using namespace quantiler;

Graph transposed_codes() {
  const auto by_row = TensorAffineType::per_axis(DType::i8, {0.5F, 0.25F}, {0}, 0);
  const std::shared_ptr<Op> transpose = OpRegistry::builtin().make("transpose");
  set_attribute(*transpose, "perm", Ints{1, 0});

  Graph graph;
  const Value x = graph.add_input("x", TensorType(DType::f32, {2, 3}));
  const Value codes = graph.add(Quantize(by_row), {x});
  graph.add_output("y", graph.add(transpose, {codes}));
  return graph;
}

void compare(const Graph& graph) {
  const Type inferred = graph.type(graph.outputs()[0].value);
  fmt::print("y is {}\n", to_string(inferred));
  if (const auto mismatch = first_mismatch(inferred, parse_type("i8[3,2]{scale=[0.5,0.125], axis=1}"))) {
    fmt::print("{}\n", to_string(*mismatch));
  }

  const Graph parsed = parse_text(R"(
    graph(%image: f32[2,3]) {
      %q = quantize %image, to=i8{scale=[0.5,0.25], axis=0}
      %t = transpose %q, perm=[1,0]
      return %t
    })");
  fmt::print("equal: {}\n", structurally_equal(graph, parsed));
  fmt::print("same hash: {}\n", structural_hash(graph) == structural_hash(parsed));
}

}  // namespace

int main() try {
  compare(transposed_codes());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
