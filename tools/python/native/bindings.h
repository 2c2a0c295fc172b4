// The parts of the module quantiler._native, which only the package's own Python code calls.
#pragma once

#include "casters.h"

namespace quantiler::python {

/// Affine types, models, programs and statistics.
void bind_values(nb::module_& module);
/// What makes, runs and measures them.
void bind_commands(nb::module_& module);
void bind_runner(nb::module_& module);

}  // namespace quantiler::python
