#pragma once

/// Compiles a function's plain loops for wider vectors too. The loader picks the version that the CPU runs.
/// It does so before ThreadSanitizer has started, which would crash.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define QUANTILER_ALSO_FOR_AVX2 [[gnu::target_clones("avx2", "default")]]
#else
#define QUANTILER_ALSO_FOR_AVX2
#endif
