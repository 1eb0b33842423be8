# exp and log without branches or calls, so that the compiler vectorizes the loops that use them.
# Both are accurate to about one unit in the last place.

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

cdef extern from *:
    """
    #define LN2_HIGH 0x1.62e42fee00000p-1 /* short enough that integer multiples are exact */
    #define LN2_LOW 0x1.a39ef35793c76p-33
    #define ROUNDER 0x1.8p52 /* adding it leaves the nearest integer in the low bits */
    #define SQRT_HALF_BITS 0x3fe6a09e667f3bcdULL
    #define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL /* for hashing */
    #define LCG_MULTIPLIER 6364136223846793005ULL /* Knuth's, for random numbers */
    """
    const double LN2_HIGH, LN2_LOW, ROUNDER
    const uint64_t SQRT_HALF_BITS, GOLDEN_RATIO, LCG_MULTIPLIER


cdef inline uint64_t bits_of(double x) noexcept nogil:
    cdef uint64_t bits = 0
    memcpy(&bits, &x, 8)
    return bits


cdef inline double from_bits(uint64_t bits) noexcept nogil:
    cdef double x = 0
    memcpy(&x, &bits, 8)
    return x


cdef inline double exp_of_negative(double x) noexcept nogil:
    """Return exp(x) for x <= 0. It stops falling at exp(-600), well clear of slow subnormal numbers."""
    x = x if x > -600.0 else -600.0
    cdef double rounded = x * 1.4426950408889634 + ROUNDER
    cdef double power = rounded - ROUNDER
    cdef double r = (x - power * LN2_HIGH) - power * LN2_LOW
    cdef double r2 = r * r
    # Taylor's series, with even and odd terms apart to shorten the chain of dependent operations.
    cdef double even = 1.0 / 2 + r2 * (
        1.0 / 24 + r2 * (1.0 / 720 + r2 * (1.0 / 40320 + r2 * (1.0 / 3628800 + r2 * (1.0 / 479001600))))
    )
    cdef double odd = 1.0 / 6 + r2 * (1.0 / 120 + r2 * (1.0 / 5040 + r2 * (1.0 / 362880 + r2 * (1.0 / 39916800))))
    return from_bits(bits_of(1.0 + (r + r2 * (even + r * odd))) + (bits_of(rounded) << 52))


cdef inline double log_of_positive(double x) noexcept nogil:
    """Return log(x) for a normal x > 0."""
    # Write x as f 2^power with f between sqrt(1/2) and sqrt(2); then log f = 2 atanh((f - 1) / (f + 1)).
    cdef uint64_t biased = (bits_of(x) - SQRT_HALF_BITS + (<uint64_t>1023 << 52)) >> 52
    cdef double f = from_bits(bits_of(x) - ((biased - 1023) << 52))
    cdef double power = from_bits(bits_of(ROUNDER) + biased) - (ROUNDER + 1023.0)
    cdef double s = (f - 1.0) / (f + 1.0), s2 = s * s, s4 = s2 * s2
    cdef double even = 2.0 / 3 + s4 * (2.0 / 7 + s4 * (2.0 / 11 + s4 * (2.0 / 15 + s4 * (2.0 / 19))))
    cdef double odd = 2.0 / 5 + s4 * (2.0 / 9 + s4 * (2.0 / 13 + s4 * (2.0 / 17)))
    return power * LN2_HIGH + (2.0 * s + (s * s2 * (even + s2 * odd) + power * LN2_LOW))


cdef inline double log_one_plus(double x, double reciprocal) noexcept nogil:
    """Return log(1 + x) for x > -1, given `reciprocal` near 1 / (1 + x)."""
    cdef double rounded = 1.0 + x
    return log_of_positive(rounded) + (x - (rounded - 1.0)) * reciprocal
