#include <quantiler/analysis/clipped_range.h>
#include <quantiler/ir/formats/bytes.h>

#include "support/catch.h"
#include "support/random.h"

namespace quantiler::test {
namespace {

TensorStatistics with_histogram() { return TensorStatistics({.histogram = true}); }
Tensor floats(const std::vector<double>& values) {
  return Tensor::from_reals(DType::f32, {std::ssize(values)}, values);
}

// Samples whose magnitudes span 60 octaves, so that merging must drop bins and digits.
Tensor scaled_sample(int index) {
  std::vector<double> values = random_tensor(DType::f32, {50}, index).reals();
  for (double& value : values) value = std::ldexp(value, index * 7 % 61 - 30);
  values[0] = index % 2 == 0 ? 0.0 : -0.0;
  return floats(values);
}

std::vector<std::byte> bytes_of(const TensorStatistics& statistics) {
  ByteWriter out;
  statistics.write(out);
  return std::move(out).take();
}

}  // namespace

TEST_CASE("every method but minmax clips an outlier, and keeps the rest") {
  const double outlier = GENERATE(100, -100);
  TensorStatistics bulk = with_histogram();
  // A peaked bulk: a flat one loses no information to coarse steps, so entropy would have no reason to clip.
  std::vector<double> values = random_tensor(DType::f32, {50000}).reals();
  const Tensor other = random_tensor(DType::f32, {50000}, 1);
  for (int64_t i = 0; i < other.size(); ++i) values[i] = (values[i] + other.real(i)) / 2;
  bulk.add(floats(values));
  TensorStatistics statistics = with_histogram();
  statistics.add(floats({outlier}));
  for (int copy = 0; copy < 400; ++copy) statistics.merge(bulk);

  CHECK(clipped_range(statistics, {}).magnitude() == 100);
  for (const RangeMethod method : {RangeMethod::percentile, RangeMethod::mse, RangeMethod::entropy}) {
    const Interval range = clipped_range(statistics, {method});
    CAPTURE(to_string(method), range.min, range.max);
    CHECK(range.magnitude() < (method == RangeMethod::entropy ? 50 : 4));
    CHECK(range.contains({-1.8, 1.8}));
  }
}

TEST_CASE("mse keeps an outlier that costs more to clip than to cover") {
  TensorStatistics statistics = with_histogram();
  statistics.add(random_tensor(DType::f32, {1000}));
  statistics.add(floats({100}));
  CHECK(clipped_range(statistics, {RangeMethod::mse}).max > 98);
}

TEST_CASE("a percentile leaves out its share at each end") {
  std::vector<double> ramp;
  for (int value = -500; value < 500; ++value) ramp.push_back(value);
  TensorStatistics statistics = with_histogram();
  statistics.add(floats(ramp));
  const Interval range = clipped_range(statistics, {RangeMethod::percentile, 90});
  CHECK(range.min == Approx(-400).epsilon(0.01));
  CHECK(range.max == Approx(400).epsilon(0.01));
  CHECK(clipped_range(statistics, {RangeMethod::percentile, 100}) == statistics.range());
}

TEST_CASE("no method erases a constant, sparse, tiny or huge tensor") {
  const double value = GENERATE(0.0, 3.0, -0x1p-140, 0x1.fffffep127);
  std::vector<double> values(GENERATE(1, 100000));
  values[0] = value;
  TensorStatistics statistics = with_histogram();
  statistics.add(floats(values));
  for (const RangeMethod method : {RangeMethod::percentile, RangeMethod::mse, RangeMethod::entropy}) {
    CAPTURE(to_string(method), value, values.size());
    CHECK(clipped_range(statistics, {method}).magnitude() == Approx(std::abs(value)).epsilon(0.03));
  }
}

TEST_CASE("statistics have the same bits in any order, under any split, and after a round trip") {
  constexpr int samples = 23;
  const TensorStatistics empty({.patch = true, .levels = true, .channel_axis = 0, .histogram = true});
  const auto add = [](TensorStatistics& statistics, const Tensor& sample) {
    statistics.add(sample);
    statistics.add_patch(sample.data<float>());
  };
  TensorStatistics whole = empty;
  double sum = 0;
  for (int index = 0; index < samples; ++index) {
    add(whole, scaled_sample(index));
    sum += scaled_sample(index).real(1);
  }
  CHECK(whole.mean_patch()[1] == Approx(sum / samples).epsilon(1e-6));

  const int stride = GENERATE(2, 5, 22);
  std::vector<TensorStatistics> shards(GENERATE(1, 3, 30), empty);
  for (int index = 0; index < samples; ++index)
    add(shards[index % shards.size()], scaled_sample(index * stride % samples));
  TensorStatistics merged = empty;
  for (const TensorStatistics& shard : shards) {
    const std::vector<std::byte> bytes = bytes_of(shard);
    ByteReader in(bytes);
    merged.merge(TensorStatistics::read(in));
  }
  CHECK((merged == whole));
  CHECK((bytes_of(merged) == bytes_of(whole)));

  const std::vector<std::byte> bytes = bytes_of(whole);
  ByteReader in(bytes);
  CHECK_THROWS_WITH(TensorStatistics::read(in).expect_shape({49}), Mentions("do not suit its shape"));
}

}  // namespace quantiler::test
