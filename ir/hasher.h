#pragma once

#include <quantiler/ir/digest.h>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace quantiler {

struct DigestHash {
  size_t operator()(const Digest& digest) const { return digest.low; }
};

Digest digest_of(std::span<const std::byte> bytes);

/// Digests a sequence of items. Lengths go in too, so "ab", "c" differs from "a", "bc".
class Hasher {
 public:
  Hasher& add(uint64_t number);
  Hasher& add(const Digest& digest) { return add(digest.high).add(digest.low); }
  Hasher& add(std::span<const std::byte> bytes);
  Hasher& add(std::string_view text) { return add(std::as_bytes(std::span(text))); }
  Digest finish() const { return digest_of(std::as_bytes(std::span(pending_))); }

 private:
  std::string pending_;
};

/// The bits of a float, with one pattern for every NaN.
uint64_t canonical_bits(double value);

}  // namespace quantiler
