// The checks that the command line and Python make of a report on request. Each gives its complaint, or nothing.
#pragma once

#include <quantiler/tools/driver/compile.h>
#include <quantiler/tools/driver/verify.h>

namespace quantiler::driver {

/// "2 ops left in float:", and a line for each.
std::optional<std::string> ops_left_in_float(const CompileReport& report);
std::optional<std::string> missed_target(const std::optional<PrecisionReport>& precision);

/// Fails unless it is 0 or more.
void check_tolerance(double tolerance);
std::optional<std::string> past_tolerance(const VerifyReport& report, double tolerance);

}  // namespace quantiler::driver
