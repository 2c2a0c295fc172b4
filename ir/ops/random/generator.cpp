#include <quantiler/ir/ops/random/blocks.h>
#include <quantiler/ir/ops/random/generator.h>

namespace quantiler {
namespace {

using Words = std::vector<uint64_t>;

Words philox_words(std::span<const Tensor> state, int64_t rounds, size_t count) {
  const uint64_t key = state[0].data<uint64_t>()[0];
  uint64_t low = state[1].data<uint64_t>()[0];
  uint64_t high = state[2].data<uint64_t>()[0];
  Words words;
  words.reserve(count + 3);
  while (words.size() < count) {
    const Words4x32 counter{low_half(low), high_half(low), low_half(high), high_half(high)};
    for (const uint32_t word : philox4x32(key, counter, rounds)) words.push_back(word);
    if (++low == 0) ++high;
  }
  words.resize(count);
  return words;
}

Words splittable_words(GeneratorKind kind, const Tensor& given, size_t count) {
  const SplittableState state = SplittableState::from(given).with_room(kind, count);
  Words words;
  words.reserve(count + 3);
  for (uint64_t block = 0; words.size() < count; ++block) {
    Words4x64 counter = state.counter;
    if (block < count / 4) {
      for (uint64_t& word : counter) word += block;
    } else {
      counter[3] += 4 * block;
    }
    for (const uint64_t word : threefry4x64(kind, state.key, counter)) words.push_back(word);
  }
  words.resize(count);
  return words;
}

Words jax_words(Words2x32 key, size_t count) {
  Words words(count);
  for (size_t index = 0; index < count; ++index) {
    const Words2x32 block = threefry2x32(key, {high_half(index), low_half(index)});
    words[index] = block[0] ^ block[1];
  }
  return words;
}

Words jax_legacy_words(Words2x32 key, size_t count) {
  if (count > UINT32_MAX) fail("shape needs {} words; JAX's legacy stream has fewer than 2^32", count);
  const size_t half = (count + 1) / 2;
  Words words(2 * half);
  for (size_t index = 0; index < half; ++index) {
    const Words2x32 block = threefry2x32(key, {low_half(index), low_half(half + index < count ? half + index : 0)});
    words[index] = block[0];
    words[half + index] = block[1];
  }
  words.resize(count);
  return words;
}

void expect_list(std::string_view name, const TensorType& type, DType dtype, int64_t size) {
  if (type.dtype() != dtype || !type.is_static() || type.shape() != Shape{size}) {
    fail("{} is {}; it must be {}[{}]", name, to_string(type), to_string(dtype), size);
  }
}

}  // namespace

BlockFunction Generator::block_function() const {
  if (kind == GeneratorKind::philox) return philox4x32_function(rounds);
  return is_splittable() ? threefry4x64_function() : threefry2x32_function();
}

void Generator::check_attributes() const {
  if (kind == GeneratorKind::philox) {
    if (rounds != 7 && rounds != 10) fail("rounds is {}; Philox takes 7 or 10", rounds);
  } else if (rounds != Generator().rounds) {
    fail("rounds is {}; only Philox takes that attribute", rounds);
  }
}

void Generator::check_state(const Operands& operands) const {
  if (is_splittable()) return expect_list("state", operands[0], DType::u64, SplittableState::size);
  if (kind != GeneratorKind::philox) return expect_list("key", operands[0], DType::u32, 2);
  constexpr std::array<std::string_view, 3> names{"key", "counter0", "counter1"};
  for (size_t index = 0; index < names.size(); ++index) {
    const TensorType& type = operands[index];
    if (type.dtype() != DType::u64 || !type.is_static() || type.size() != 1) {
      fail("{} is {}; it must be a u64 scalar", names[index], to_string(type));
    }
  }
}

Words Generator::words(std::span<const Tensor> state, int64_t count) const {
  if (kind == GeneratorKind::philox) return philox_words(state, rounds, count);
  if (is_splittable()) return splittable_words(kind, state[0], count);
  const Words2x32 key{state[0].data<uint32_t>()[0], state[0].data<uint32_t>()[1]};
  return kind == GeneratorKind::jax ? jax_words(key, count) : jax_legacy_words(key, count);
}

Words Generator::fractions(std::span<const Tensor> state, int64_t count, int64_t bits) const {
  const int width = bits > 32 ? 64 : 32;
  const bool takes_pairs = width > bit_width(word_type());
  Words all = words(state, takes_pairs ? 2 * count : count);
  const int64_t unused_bits = kind == GeneratorKind::philox ? 0 : width - bits;
  for (int64_t index = 0; index < count; ++index) {
    const uint64_t word = takes_pairs ? all[2 * index] << 32 | all[2 * index + 1] : all[index];
    all[index] = word >> unused_bits & ((uint64_t{1} << bits) - 1);
  }
  all.resize(count);
  return all;
}

void Generator::fields(Fields& field) {
  field.choice("generator", kind, {"philox", "tvm", "threefry", "jax", "jax_legacy"});
  field("rounds", rounds);
}

TensorType draw_type(DType dtype, const Shape& shape) {
  return in_context([] { return "attribute shape"; }, [&] { return TensorType(dtype, shape); });
}

Footprint draw_footprint(const Operands& operands) {
  Footprint footprint;
  for (size_t index = 0; index < operands.size(); ++index) footprint.operands.emplace_back(operands[index].rank());
  return footprint;
}

}  // namespace quantiler
