# Vector registers, and loops over dense vectors.

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef extern from "lanes.h" nogil:
    # Cython takes these for scalars; the C compiler applies their arithmetic to every lane.
    ctypedef double Doubles
    ctypedef float Floats
    ctypedef float FourFloats
    ctypedef double FourDoubles
    ctypedef double TwoDoubles
    ctypedef double* Unaliased
    enum:
        DOUBLE_LANES
        FLOAT_LANES
        HAS_LANE_INTRINSICS
        IS_LITTLE_ENDIAN
    Doubles no_doubles()
    Floats no_floats()
    Doubles widen(const float* floats)
    Doubles magnitudes(Doubles v)
    Doubles larger_lanes(Doubles a, Doubles b)
    double reduce_doubles(Doubles v)
    float reduce_floats(Floats v)
    int compress_lanes(Doubles v, int32_t first_row, double* values, int32_t* rows)
    void prefetch(const void* address)
    void keep_loop_scalar()
    FourFloats four_floats(float a, float b, float c, float d)
    FourDoubles four_doubles(double a, double b, double c, double d)
    TwoDoubles two_doubles(double a, double b)
    FourDoubles widen_four(const float* floats)
    FourFloats narrow_four(FourDoubles v)
    FourDoubles four_magnitudes(FourDoubles v)
    FourDoubles mask_four(FourDoubles v, const int64_t* masks)
    double double_lane "lane"(FourDoubles v, int k)
    float float_lane "lane"(FourFloats v, int k)

ctypedef fused real:
    float
    double

ctypedef fused target:
    float
    double

ctypedef fused index:
    uint16_t
    int32_t
    int64_t


cdef inline Doubles load(const real* values) noexcept nogil:
    if real is float:
        return widen(values)
    else:
        return (<const Doubles*>values)[0]


cdef inline double lane_sum(Doubles v) noexcept nogil:
    cdef double total = 0
    cdef int lane
    if HAS_LANE_INTRINSICS:
        return reduce_doubles(v)
    for lane in range(DOUBLE_LANES):
        total += (<double*>&v)[lane]
    return total


cdef inline float float_lane_sum(Floats v) noexcept nogil:
    cdef float total = 0
    cdef int lane
    if HAS_LANE_INTRINSICS:
        return reduce_floats(v)
    for lane in range(FLOAT_LANES):
        total += (<float*>&v)[lane]
    return total


cdef inline double dense_dot(const real* x, const target* y, Py_ssize_t count) noexcept nogil:
    """Two float32 vectors are multiplied in float32; anything else in float64."""
    cdef Doubles a = no_doubles(), b = a, c = a, d = a
    cdef Floats e = no_floats(), f = e
    cdef Py_ssize_t i = 0
    cdef double total
    if real is float and target is float:
        while i + 2 * FLOAT_LANES <= count:
            e += (<const Floats*>(x + i))[0] * (<const Floats*>(y + i))[0]
            f += (<const Floats*>(x + i))[1] * (<const Floats*>(y + i))[1]
            i += 2 * FLOAT_LANES
    while i + 4 * DOUBLE_LANES <= count:
        a += load(x + i) * load(y + i)
        b += load(x + i + DOUBLE_LANES) * load(y + i + DOUBLE_LANES)
        c += load(x + i + 2 * DOUBLE_LANES) * load(y + i + 2 * DOUBLE_LANES)
        d += load(x + i + 3 * DOUBLE_LANES) * load(y + i + 3 * DOUBLE_LANES)
        i += 4 * DOUBLE_LANES
    while i + DOUBLE_LANES <= count:
        a += load(x + i) * load(y + i)
        i += DOUBLE_LANES
    total = lane_sum((a + b) + (c + d))
    if real is float and target is float:
        total += float_lane_sum(e + f)
    while i < count:
        total += x[i] * y[i]
        i += 1
    return total


cdef inline void transpose(const double* matrix, Py_ssize_t n_rows, Py_ssize_t n_columns, double* out) noexcept nogil:
    cdef Py_ssize_t i, j
    if n_rows == 1 or n_columns == 1:
        memcpy(out, matrix, n_rows * n_columns * sizeof(double))
        return
    for j in range(n_columns):
        for i in range(n_rows):
            out[j * n_rows + i] = matrix[i * n_columns + j]


cdef struct Sums:
    double plain
    double absolute
    double squares


cdef inline Sums sums_about(const real* values, Py_ssize_t count, double centre) noexcept nogil:
    """Return the sums of `values - centre`, of their sizes and of their squares."""
    cdef Doubles v, w, plain = no_doubles(), absolute = plain, squares = plain
    cdef Py_ssize_t i = 0
    cdef Sums sums
    cdef double x
    while i + 2 * DOUBLE_LANES <= count:
        v = load(values + i) - centre
        w = load(values + i + DOUBLE_LANES) - centre
        plain += v + w
        absolute += magnitudes(v) + magnitudes(w)
        squares += v * v + w * w
        i += 2 * DOUBLE_LANES
    sums.plain, sums.absolute, sums.squares = lane_sum(plain), lane_sum(absolute), lane_sum(squares)
    while i < count:
        x = values[i] - centre
        sums.plain += x
        sums.absolute += fabs(x)
        sums.squares += x * x
        i += 1
    return sums


cdef inline double largest_size(const double* values, Py_ssize_t count) noexcept nogil:
    cdef Doubles a = no_doubles(), b = a
    cdef double largest = 0
    cdef Py_ssize_t k, i = 0
    while i + 2 * DOUBLE_LANES <= count:
        a = larger_lanes(a, magnitudes(load(values + i)))
        b = larger_lanes(b, magnitudes(load(values + i + DOUBLE_LANES)))
        i += 2 * DOUBLE_LANES
    a = larger_lanes(a, b)
    for k in range(DOUBLE_LANES):
        largest = max(largest, (<double*>&a)[k])
    for k in range(i, count):
        largest = max(largest, fabs(values[k]))
    return largest
