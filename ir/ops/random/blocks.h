// The block functions of the generators, and the state of the splittable ones.
#pragma once

#include <quantiler/ir/ops/random/generator.h>

#include <array>

namespace quantiler {

using Words2x32 = std::array<uint32_t, 2>;
using Words4x32 = std::array<uint32_t, 4>;
using Words4x64 = std::array<uint64_t, 4>;

inline uint32_t low_half(uint64_t value) { return static_cast<uint32_t>(value); }
inline uint32_t high_half(uint64_t value) { return static_cast<uint32_t>(value >> 32); }

Words4x32 philox4x32(uint64_t key, Words4x32 counter, int64_t rounds);
Words2x32 threefry2x32(Words2x32 key, Words2x32 counter);
/// For the kind `tvm`, each mix adds its second word twice before the xor, and the last key injection is left out.
Words4x64 threefry4x64(GeneratorKind kind, const Words4x64& key, Words4x64 counter);

/// TVM's u64[10].
struct SplittableState {
  static constexpr int64_t size = 10;
  Words4x64 key{};
  Words4x64 counter{};               ///< Two words of path, a spare one, and the count of words drawn.
  std::array<uint64_t, 2> cursor{};  ///< Has one bit set: the next free one of the path.

  static SplittableState from(const Tensor& tensor);
  Tensor tensor() const;

  SplittableState child(GeneratorKind kind, bool is_right) const;
  /// The state that a draw of `count` words works from: this one, unless its counter has no room.
  SplittableState with_room(GeneratorKind kind, uint64_t count) const;
  SplittableState after_draw(GeneratorKind kind, uint64_t count) const;
};

}  // namespace quantiler
