// The lines of a self-test, found among whatever else a terminal saved.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace quantiler::c {

/// What `qt_log` of runtime/self_test.h was given.
struct LogRecord {
  std::string word;
  std::array<uint32_t, 4> numbers{};
};

/// In order, and without those whose checksum shows damage.
std::vector<LogRecord> log_records(std::string_view log);

}  // namespace quantiler::c
