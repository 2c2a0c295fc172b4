#pragma once

#include <quantiler/backends/self_test_report.h>
#include <quantiler/ir/program/program.h>

#include <string_view>

namespace quantiler {

/// Judges the last self-test in a log, among any other text, or the one before if the log ends inside a repeat. Fails
/// if that is of another program, or if it shows no difference but is incomplete.
SelfTestReport read_self_test_log(const Program& program, std::string_view log);

}  // namespace quantiler
