#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace quantiler {

/// 128 bits of XXH3: the same in every run and on every machine, but no defence against a chosen collision.
struct Digest {
  uint64_t high = 0;
  uint64_t low = 0;
  auto operator<=>(const Digest&) const = default;
};

/// 32 hexadecimal digits.
std::string to_string(const Digest& digest);

}  // namespace quantiler
