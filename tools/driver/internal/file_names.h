#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace quantiler::driver {

/// Of ASCII letters only, whatever the locale.
std::string in_lower_case(std::string_view text);

/// In lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

/// Orders runs of digits by their value, so that "2.npy" comes before "10.npy".
bool naturally_before(std::string_view a, std::string_view b);

}  // namespace quantiler::driver
