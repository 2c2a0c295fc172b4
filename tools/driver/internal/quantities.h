// Sizes and counts as people write them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace quantiler::driver {

/// "4096", "32KiB", "1.5MiB". As on a data sheet, K, KB and KiB all mean 1024 bytes.
int64_t parse_bytes(std::string_view text);
/// "512 B", "1.5 KiB".
std::string format_bytes(int64_t bytes);
/// "1 sample", "2 samples".
std::string count_of(int64_t count, std::string_view noun);

}  // namespace quantiler::driver
