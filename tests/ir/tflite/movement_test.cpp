#include <numeric>

#include "model_file.h"
#include "support/catch.h"

namespace quantiler::test {
namespace {

constexpr int8_t flag_set = 1;

TensorType bytes(Shape shape) { return codes(DType::u8, std::move(shape), 0.5, 99); }

Reals counting(int64_t count) {
  Reals values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

/// The op on the codes 0, 1, 2... of a shape, followed by constant operands.
Reals moved(const std::string& name, const Shape& from, const std::vector<Ints>& constants, const Shape& to,
            Options options = {}) {
  ModelFile file;
  Ints operands{file.input(bytes(from))};
  for (const Ints& constant : constants) operands.push_back(file.integers(constant));
  file.op(name, operands, bytes(to), std::move(options));
  return file.run({counting(element_count(from))});
}

}  // namespace

TEST_CASE("TFLite slices") {
  CHECK(moved("SLICE", {2, 3}, {{1, 1}, {1, -1}}, {1, 2}) == Reals{4, 5});
  CHECK_THROWS_WITH(moved("SLICE", {2, 3}, {{1, 1}, {2, 1}}, {2, 1}), Mentions("cannot take [2,1] at [1,1]"));
  // x[-1, ::-1], x[..., None, 1:3] and x[-9::-1]
  CHECK(moved("STRIDED_SLICE", {2, 3}, {{-1, 0}, {0, 0}, {1, -1}}, {3}, {{0, 2}, {1, 2}, {4, 1}}) == Reals{5, 4, 3});
  CHECK(moved("STRIDED_SLICE", {2, 3}, {{0, 0, 1}, {0, 0, 3}, {1, 1, 1}}, {2, 1, 2}, {{2, 1}, {3, 2}}) ==
        Reals{1, 2, 4, 5});
  CHECK(moved("STRIDED_SLICE", {3}, {{-9}, {0}, {-1}}, {0}, {{1, 1}}).empty());
  CHECK(moved("REVERSE_V2", {2, 2}, {{-1}}, {2, 2}) == Reals{1, 0, 3, 2});
  CHECK(moved("GATHER", {2, 3}, {{2, 0}}, {2, 2}, {{0, 1}}) == Reals{2, 0, 5, 3});
}

TEST_CASE("TFLite pads") {
  CHECK(moved("PAD", {2}, {{1, 2}}, {5}) == Reals{99, 0, 1, 99, 99});
  CHECK(moved("MIRROR_PAD", {3}, {{2, 2}}, {7}) == Reals{2, 1, 0, 1, 2, 1, 0});
  CHECK(moved("MIRROR_PAD", {3}, {{2, 2}}, {7}, {{0, flag_set}}) == Reals{1, 0, 0, 1, 2, 2, 1});
}

TEST_CASE("TFLite rearrangements") {
  CHECK(moved("TRANSPOSE", {2, 2}, {{-1, 0}}, {2, 2}) == Reals{0, 2, 1, 3});
  CHECK(moved("TILE", {2}, {{2}}, {4}) == Reals{0, 1, 0, 1});
  CHECK(moved("DEPTH_TO_SPACE", {1, 1, 2, 4}, {}, {1, 2, 4, 1}, {{0, 2}}) == Reals{0, 1, 4, 5, 2, 3, 6, 7});
  CHECK(moved("SPACE_TO_DEPTH", {1, 2, 4, 1}, {}, {1, 1, 2, 4}, {{0, 2}}) == Reals{0, 1, 4, 5, 2, 3, 6, 7});
  CHECK(moved("SPACE_TO_BATCH_ND", {1, 3, 1}, {{2}, {0, 1}}, {2, 2, 1}) == Reals{0, 2, 1, 99});
  CHECK(moved("BATCH_TO_SPACE_ND", {4, 1, 1, 1}, {{2, 2}, {0, 0, 1, 0}}, {1, 2, 1, 1}) == Reals{1, 3});
  CHECK(moved("RESIZE_NEAREST_NEIGHBOR", {1, 1, 2, 1}, {{2, 3}}, {1, 2, 3, 1}) == Reals{0, 0, 1, 0, 0, 1});
  CHECK(moved("RESIZE_NEAREST_NEIGHBOR", {1, 1, 2, 1}, {{1, 3}}, {1, 1, 3, 1}, {{1, flag_set}}) == Reals{0, 1, 1});
}

TEST_CASE("TFLite splits and joins") {
  ModelFile file;
  const int64_t parts =
      file.op_with_results("SPLIT_V", {file.input(bytes({2, 3})), file.integers({-1, 1}), file.integers({1})},
                           {bytes({2, 2}), bytes({2, 1})});
  const int64_t rows = file.op_with_results("UNPACK", {parts}, {bytes({2}), bytes({2})});
  const int64_t swapped = file.op("PACK", {rows + 1, rows}, bytes({2, 2}));
  file.op("CONCATENATION", {parts + 1, swapped}, bytes({2, 3}), {{0, -1}});
  CHECK(file.run({counting(6)}) == Reals{2, 3, 4, 5, 0, 1});
}

TEST_CASE("TFLite shape arithmetic is worked out while reading") {
  ModelFile file;
  const int64_t x = file.input(floats({2, 3, 2}));
  const int64_t shape = file.op("SHAPE", {x}, {DType::i32, {3}});
  const int64_t one = file.integers({1});
  const int64_t rows = file.op("STRIDED_SLICE", {shape, one, file.integers({2}), one}, {DType::i32, {}}, {{4, 1}});
  const int64_t wanted = file.op("PACK", {rows, file.constant({DType::i32, {}}, {-1})}, {DType::i32, {2}});
  file.op("RESHAPE", {x, wanted}, floats({3, 4}));
  CHECK(file.run({counting(12)}) == counting(12));
  CHECK(file.read().size() == 2);
}

}  // namespace quantiler::test
