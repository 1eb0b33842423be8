"""What vector instructions this processor and its operating system support."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define HAS(feature) 0
    #endif
    #define HAS_AVX2 (HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2") && HAS("popcnt"))
    #define HAS_AVX512 (HAS_AVX2 && HAS("avx512f") && HAS("avx512dq") && HAS("avx512vl") && HAS("avx512bw"))
    """
    bint HAS_AVX2
    bint HAS_AVX512


def supported_builds():
    """Return the names of the kernel builds that can run here, fastest first."""
    return ["avx512"] * HAS_AVX512 + ["avx2"] * HAS_AVX2 + ["baseline"]
