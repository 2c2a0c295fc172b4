#include <quantiler/backends/cpu/isa.h>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace quantiler {
namespace {

bool is_supported(Isa isa) {
#if defined(__x86_64__)
  // Highway's AVX2 target assumes the others, which came with it or before.
  const bool has_avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma");
  if (isa == Isa::avx2) return has_avx2;
  if (isa == Isa::avx512_vnni) {
    return has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512vnni");
  }
#elif defined(__aarch64__) && defined(__linux__)
  if (isa == Isa::neon_dot) return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#endif
  return isa == Isa::portable;
}

}  // namespace

std::string_view to_string(Isa isa) {
  switch (isa) {
    case Isa::portable: return "portable";
    case Isa::avx2: return "avx2";
    case Isa::avx512_vnni: return "avx512_vnni";
    case Isa::neon_dot: return "neon_dot";
  }
  return "unknown";
}

std::vector<Isa> all_isas() { return {Isa::portable, Isa::avx2, Isa::avx512_vnni, Isa::neon_dot}; }

std::vector<Isa> supported_isas() {
  std::vector<Isa> isas = all_isas();
  std::erase_if(isas, [](Isa isa) { return !is_supported(isa); });
  return isas;
}

Isa best_isa() { return supported_isas().back(); }

}  // namespace quantiler
