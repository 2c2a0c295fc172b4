#include <quantiler/ir/hasher.h>

#include <bit>
#include <cmath>

#include <fmt/core.h>
#include <xxhash.h>

namespace quantiler {

static_assert(std::endian::native == std::endian::little, "tensors are hashed and stored as they lie in memory");

Digest digest_of(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::string to_string(const Digest& digest) { return fmt::format("{:016x}{:016x}", digest.high, digest.low); }

Hasher& Hasher::add(uint64_t number) {
  pending_.append(reinterpret_cast<const char*>(&number), sizeof(number));
  return *this;
}

Hasher& Hasher::add(std::span<const std::byte> bytes) {
  constexpr size_t longest_copied = 64;
  add(bytes.size());
  if (bytes.size() > longest_copied) return add(digest_of(bytes));
  pending_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return *this;
}

uint64_t canonical_bits(double value) {
  constexpr uint64_t quiet_nan = 0x7ff8'0000'0000'0000;
  return std::isnan(value) ? quiet_nan : std::bit_cast<uint64_t>(value);
}

}  // namespace quantiler
