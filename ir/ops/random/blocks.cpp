#include <quantiler/ir/ops/random/blocks.h>

#include <bit>

namespace quantiler {
namespace {

constexpr int threefry_rounds = 20;
constexpr uint64_t top_bit = uint64_t{1} << 63;

}  // namespace

Words4x32 philox4x32(uint64_t key, Words4x32 counter, int64_t rounds) {
  uint32_t k0 = low_half(key);
  uint32_t k1 = high_half(key);
  for (int64_t round = 0; round < rounds; ++round) {
    const uint64_t p = uint64_t{0xD2511F53} * counter[0];
    const uint64_t q = uint64_t{0xCD9E8D57} * counter[2];
    counter = {high_half(q) ^ counter[1] ^ k0, low_half(q), high_half(p) ^ counter[3] ^ k1, low_half(p)};
    k0 += 0x9E3779B9;
    k1 += 0xBB67AE85;
  }
  return counter;
}

Words2x32 threefry2x32(Words2x32 key, Words2x32 counter) {
  constexpr std::array rotations{13, 15, 26, 6, 17, 29, 16, 24};
  const std::array<uint32_t, 3> schedule{key[0], key[1], 0x1BD11BDA ^ key[0] ^ key[1]};
  const auto inject = [&](uint32_t number) {
    counter[0] += schedule[number % 3];
    counter[1] += schedule[(number + 1) % 3] + number;
  };
  for (int round = 0; round < threefry_rounds; ++round) {
    if (round % 4 == 0) inject(round / 4);
    counter[0] += counter[1];
    counter[1] = std::rotl(counter[1], rotations[round % 8]) ^ counter[0];
  }
  inject(threefry_rounds / 4);
  return counter;
}

Words4x64 threefry4x64(GeneratorKind kind, const Words4x64& key, Words4x64 counter) {
  constexpr std::array first_rotations{14, 52, 23, 5, 25, 46, 58, 32};
  constexpr std::array second_rotations{16, 57, 40, 37, 33, 12, 22, 32};
  const bool is_tvm = kind == GeneratorKind::tvm;
  const std::array<uint64_t, 5> schedule{key[0], key[1], key[2], key[3],
                                         0x1BD11BDAA9FC1A22 ^ key[0] ^ key[1] ^ key[2] ^ key[3]};
  const auto inject = [&](size_t number) {
    for (size_t word = 0; word < 4; ++word) counter[word] += schedule[(number + word) % 5];
    counter[3] += number;
  };
  const auto mix = [&](uint64_t& a, uint64_t& b, int rotation) {
    a += b;
    b = (is_tvm ? a + b : a) ^ std::rotl(b, rotation);
  };
  for (int round = 0; round < threefry_rounds; ++round) {
    if (round % 4 == 0) inject(round / 4);
    mix(counter[0], counter[1], first_rotations[round % 8]);
    mix(counter[2], counter[3], second_rotations[round % 8]);
    std::swap(counter[1], counter[3]);
  }
  if (!is_tvm) inject(threefry_rounds / 4);
  return counter;
}

SplittableState SplittableState::from(const Tensor& tensor) {
  const std::span words = tensor.data<uint64_t>();
  return {{words[0], words[1], words[2], words[3]}, {words[4], words[5], words[6], words[7]}, {words[8], words[9]}};
}

Tensor SplittableState::tensor() const {
  static_assert(sizeof(SplittableState) == size * sizeof(uint64_t));
  return Tensor::from_bytes(DType::u64, {size}, std::as_bytes(std::span(this, 1)));
}

// TVM takes the path to be full once the cursor has left its first word.
SplittableState SplittableState::child(GeneratorKind kind, bool is_right) const {
  if (cursor[0] == 0) return {threefry4x64(kind, key, counter), {is_right ? top_bit : 0}, {top_bit >> 1}};
  SplittableState child = *this;
  child.cursor = {cursor[0] >> 1, cursor[0] == 1 ? top_bit : 0};
  if (is_right) {
    child.counter[0] |= cursor[0];
    child.counter[1] |= cursor[1];
  }
  return child;
}

SplittableState SplittableState::with_room(GeneratorKind kind, uint64_t count) const {
  if (counter[3] < UINT64_MAX - count) return *this;
  // TVM reads past the end of its counter here, so this case is our own definition.
  if (cursor[0] == 0) return {threefry4x64(kind, key, {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}), {}, {top_bit}};
  SplittableState right = child(kind, true);
  right.counter[2] = 0;
  right.counter[3] = 0;
  return right;
}

SplittableState SplittableState::after_draw(GeneratorKind kind, uint64_t count) const {
  SplittableState next = with_room(kind, count);
  next.counter[2] = 0;
  next.counter[3] += (count + 3) / 4 * 4;
  return next;
}

}  // namespace quantiler
