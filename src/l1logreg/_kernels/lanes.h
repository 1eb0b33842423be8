/* Vector registers as GCC's and Clang's portable vector types, and the few intrinsics they lack. */
#include <stdint.h>
#if defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#include <immintrin.h>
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
static inline Doubles larger_lanes(Doubles a, Doubles b) {
    for (int k = 0; k < DOUBLE_LANES; k++) a[k] = a[k] > b[k] ? a[k] : b[k];
    return a;
}
#define prefetch(address) __builtin_prefetch(address)
#define keep_loop_scalar() __asm__("")

typedef float FourFloats __attribute__((vector_size(16), aligned(4), may_alias));
typedef double FourDoubles __attribute__((vector_size(32), aligned(4), may_alias));
typedef int64_t FourMasks __attribute__((vector_size(32), aligned(4), may_alias));
typedef double TwoDoubles __attribute__((vector_size(16), aligned(4), may_alias));
#define two_doubles(a, b) ((TwoDoubles){a, b})
#define four_floats(a, b, c, d) ((FourFloats){a, b, c, d})
#define four_doubles(a, b, c, d) ((FourDoubles){a, b, c, d})
#define widen_four(floats) __builtin_convertvector(*(const FourFloats *)(floats), FourDoubles)
#define narrow_four(v) __builtin_convertvector(v, FourFloats)
#define four_magnitudes(v) ((FourDoubles)((FourMasks)(v) & INT64_MAX))
#define mask_four(v, masks) ((FourDoubles)((FourMasks)(v) & *(const FourMasks *)(masks)))
#define lane(v, k) ((v)[k])
#define IS_LITTLE_ENDIAN (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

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
#elif defined(__AVX2__)
#define HAS_LANE_INTRINSICS 1
#define reduce_doubles(v) (((v)[0] + (v)[2]) + ((v)[1] + (v)[3]))
#define reduce_floats(v) ((((v)[0] + (v)[4]) + ((v)[2] + (v)[6])) + (((v)[1] + (v)[5]) + ((v)[3] + (v)[7])))
static inline int compress_lanes(Doubles v, int32_t first_row, double *values, int32_t *rows) {
    /* For each mask, the numbers of its set bits, a byte each. */
    static const int32_t ORDERS[16] = {0, 0, 1, 0x100, 2, 0x200, 0x201, 0x20100,
                                       3, 0x300, 0x301, 0x30100, 0x302, 0x30200, 0x30201, 0x3020100};
    int kept = _mm256_movemask_pd((__m256d)(v != 0));
    Bits order = (Bits)_mm256_cvtepu8_epi64(_mm_cvtsi32_si128(ORDERS[kept]));
    __m256i halves = (__m256i)(order << 1 | ((order << 33) + (INT64_C(1) << 32)));
    _mm256_storeu_ps((float *)values, _mm256_permutevar8x32_ps((__m256)v, halves));
    _mm_storeu_si128((__m128i *)rows, _mm_add_epi32(_mm_cvtepu8_epi32(_mm_cvtsi32_si128(ORDERS[kept])), _mm_set1_epi32(first_row)));
    return __builtin_popcount(kept);
}
#else
#define HAS_LANE_INTRINSICS 0
#define reduce_doubles(v) 0
#define reduce_floats(v) 0
#define compress_lanes(v, first_row, values, rows) 0
#endif
