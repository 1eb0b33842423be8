/* Vector registers as GCC's and Clang's portable vector types, and the few intrinsics they lack. */
#include <stdint.h>
#if defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
#define DOUBLE_LANES (VECTOR_BYTES / 8)
#define FLOAT_LANES (VECTOR_BYTES / 4)

typedef double Doubles __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
typedef float Floats __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
typedef float HalfFloats __attribute__((vector_size(VECTOR_BYTES / 2), aligned(4), may_alias));
typedef int64_t Bits __attribute__((vector_size(VECTOR_BYTES)));
typedef double *__restrict Unaliased;

#define no_doubles() ((Doubles){0})
#define no_floats() ((Floats){0})
#define widen(floats) __builtin_convertvector(*(const HalfFloats *)(floats), Doubles)
#define magnitudes(v) ((Doubles)((Bits)(v) & INT64_MAX))
#define prefetch(address) __builtin_prefetch(address)
#define keep_loop_scalar() __asm__("")

typedef float FourFloats __attribute__((vector_size(16), aligned(4), may_alias));
#define four_floats(a, b, c, d) ((FourFloats){a, b, c, d})

#if defined(__AVX512F__)
#define HAS_LANE_INTRINSICS 1
#define reduce_doubles(v) _mm512_reduce_add_pd((__m512d)(v))
#define reduce_floats(v) _mm512_reduce_add_ps((__m512)(v))
/* Store the nonzero lanes of v and their row numbers side by side; return how many there are. */
static inline int compress_lanes(Doubles v, int32_t first_row, double *values, int32_t *rows) {
    __mmask8 kept = _mm512_cmpneq_pd_mask((__m512d)v, _mm512_setzero_pd());
    __m256i numbers = _mm256_add_epi32(_mm256_set1_epi32(first_row), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    _mm512_storeu_pd(values, _mm512_mask_compress_pd((__m512d)v, kept, (__m512d)v));
    _mm256_storeu_si256((__m256i *)rows, _mm256_mask_compress_epi32(numbers, kept, numbers));
    return __builtin_popcount(kept);
}
#else
#define HAS_LANE_INTRINSICS 0
#define reduce_doubles(v) 0
#define reduce_floats(v) 0
#define compress_lanes(v, first_row, values, rows) 0
#endif
