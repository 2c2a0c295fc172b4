#pragma once

#include <string_view>
#include <vector>

namespace quantiler {

/// The instruction sets that the `cpu` engine has kernels for. Those of one architecture come slowest first.
enum class Isa { portable, avx2, avx512_vnni, neon_dot };

std::string_view to_string(Isa isa);

/// Slowest first, whether this CPU has them or not.
std::vector<Isa> all_isas();
/// Those that this CPU runs, slowest first.
std::vector<Isa> supported_isas();
Isa best_isa();

}  // namespace quantiler
