// Statistics as values: merged shards must give what one calibration does, or be refused.
#include <quantiler/tools/driver/compile.h>
#include <quantiler/tools/driver/edits.h>

#include "support/catch.h"
#include "support/graphs.h"
#include "support/random.h"

namespace quantiler::test {
namespace {

using driver::Data;
using driver::Model;
using driver::Statistics;

Model dense_model(int batch, std::string_view more_inputs = "", std::string_view term = "%term = tanh %x") {
  return Model::from_graph(parse(fmt::format(R"(graph(%x: f32[{},3]{}) {{
    %w = constant f32[3,3] [0.3, -1, 0.21, 0.7, 0.013, -0.4, 0.5, 0.9, -0.77]
    %b = constant f32[3] [0.1, 0.2, -0.3]
    {}
    %sum = add %x, %term
    %bare = matmul %sum, %w
    %y = add %bare, %b
    return %y }})",
                                             batch, more_inputs, term)));
}

Tensors shards_of(const Ints& rows) {
  Tensors shards;
  for (const int64_t count : rows) shards.push_back(random_tensor(DType::f32, {count, 3}));
  return shards;
}

Data all_of(const Tensors& shards) {
  return Data::from_batches(std::ssize(shards),
                            [shards](int64_t index) { return driver::NamedTensors{{"", shards[index]}}; });
}

void expect_exact_merges(const Model& model, const Tensors& shards) {
  std::vector<Statistics> parts;
  int64_t first = 0;
  for (const Tensor& shard : shards) {
    const Statistics part = driver::calibrate(model, Data::from_tensor(shard), {.first_sample = first});
    first += part.samples();
    parts.push_back(Statistics::from_bytes(part.to_bytes()));
  }
  const std::vector<std::byte> whole = driver::calibrate(model, all_of(shards)).to_bytes();
  std::array order{0, 1, 2};
  do {
    const Statistics pair = Statistics::merge({parts[order[0]], parts[order[1]]});
    CHECK((Statistics::merge({parts[order[2]], Statistics::from_bytes(pair.to_bytes())}).to_bytes() == whole));
  } while (std::ranges::next_permutation(order).found);

  for (const auto method : {RangeMethod::minmax, RangeMethod::percentile, RangeMethod::mse, RangeMethod::entropy}) {
    const driver::AccuracyOptions accuracy{.ranges = {method}};
    CHECK((driver::compile(model, {.statistics = Statistics::merge(parts), .accuracy = accuracy}).program.to_bytes() ==
           driver::compile(model, {.calibration = all_of(shards), .accuracy = accuracy}).program.to_bytes()));
  }
}

}  // namespace

TEST_CASE("shards of whole batches merge exactly") {
  expect_exact_merges(dense_model(1), shards_of({5, 1, 17}));
  expect_exact_merges(dense_model(4), shards_of({8, 4, 12}));
}

TEST_CASE("shards that are whole streams merge exactly") {
  const Model model = dense_model(1, ", %before: f32[1,3]", "%term = tanh %before");
  expect_exact_merges(driver::edited(model, {.state = {{"y", "before"}}}), shards_of({5, 1, 9}));
}

TEST_CASE("a shard that leaves rows over serves alone, but is not merged") {
  const Model model = dense_model(4);
  const Statistics whole = driver::calibrate(model, all_of(shards_of({6, 2})));
  const Statistics ragged = Statistics::from_bytes(driver::calibrate(model, all_of(shards_of({6}))).to_bytes(), "mine");
  CHECK(driver::compile(model, {.statistics = ragged}).report.calibration_samples == 1);
  CHECK_THROWS_WITH(Statistics::merge({whole, ragged}), Mentions("mine: its data ended with 2 of the 4 rows"));
  CHECK_THROWS_WITH(Statistics::merge({ragged, whole}), Mentions("a multiple of 4 rows"));
  CHECK(Statistics::merge({whole, whole}).samples() == 4);
}

TEST_CASE("shards of a model that draws merge exactly, if each knows its place") {
  const Model model = dense_model(1, "", "%term = random_normal shape=[1,3]");
  const Tensors shards = shards_of({5, 1, 9});
  expect_exact_merges(model, shards);
  const Statistics first = driver::calibrate(model, Data::from_tensor(shards[0]));
  const Statistics overlapping = driver::calibrate(model, Data::from_tensor(shards[2]), {.first_sample = 4});
  CHECK(first.is_positional());
  CHECK_THROWS_WITH(Statistics::merge({overlapping, first}), Mentions("both took the draws of sample 4"));
  CHECK_FALSE(
      driver::calibrate(model, all_of(shards), {.random = {.mode = driver::RandomMode::fixed}}).is_positional());
  CHECK_THROWS_WITH(driver::calibrate(model, all_of(shards), {.first_sample = -1}), Mentions("first sample"));
}

TEST_CASE("statistics of different graphs do not mix") {
  const Statistics of_one = driver::calibrate(dense_model(1), all_of(shards_of({4})));
  const Statistics of_two = driver::calibrate(dense_model(2), all_of(shards_of({4})));
  CHECK_THROWS_WITH(Statistics::merge({of_one, of_two}), Mentions("another graph"));
  CHECK_THROWS_WITH(driver::compile(dense_model(2), {.statistics = of_one}), Mentions("another graph"));
  CHECK_THROWS_WITH(Statistics::merge({}), Mentions("no statistics"));
}

}  // namespace quantiler::test
