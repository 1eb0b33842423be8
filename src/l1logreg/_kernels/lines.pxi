# Dot products and updates along one line (a column or a row) of a matrix.
#
# A line is `count` values and, if it is sparse, their positions `at`. A dense line has at == NULL,
# so everything built on these functions is written once for both.

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t

cdef extern from "lanes.h" nogil:
    # Cython takes these for scalars; the C compiler applies their arithmetic to every lane.
    ctypedef double Doubles
    ctypedef float Floats
    ctypedef float FourFloats
    ctypedef double* Unaliased
    enum:
        DOUBLE_LANES
        FLOAT_LANES
        HAS_LANE_INTRINSICS
    Doubles no_doubles()
    Floats no_floats()
    Doubles widen(const float* floats)
    Doubles magnitudes(Doubles v)
    double reduce_doubles(Doubles v)
    float reduce_floats(Floats v)
    int compress_lanes(Doubles v, int32_t first_row, double* values, int32_t* rows)
    void prefetch(const void* address)
    void keep_loop_scalar()
    FourFloats four_floats(float a, float b, float c, float d)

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

cdef const int32_t* DENSE = NULL

cdef enum:
    # The processor cannot look far enough ahead in a sparse loop to hide the wait for memory.
    PREFETCH_ENTRIES = 192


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


cdef inline void prefetch_line(const real* values, const index* at, Py_ssize_t entry) noexcept nogil:
    """Ask for an entry ahead of its use. It may lie beyond the line, since a prefetch cannot fault."""
    prefetch(values + entry)
    prefetch(at + entry)
    keep_loop_scalar()  # compilers vectorize indexed loops into something slower


cdef inline FourFloats gather_four(const float* vector, const index* at) noexcept nogil:
    return four_floats(vector[at[0]], vector[at[1]], vector[at[2]], vector[at[3]])


cdef inline double dot(const real* values, const index* at, Py_ssize_t count, const target* vector) noexcept nogil:
    """Return the dot product of a line with `vector`."""
    cdef target a = 0, b = 0, c = 0, d = 0
    cdef FourFloats low = four_floats(0, 0, 0, 0), high = low
    cdef Py_ssize_t i = 0
    if at == NULL:
        return dense_dot(values, vector, count)
    if real is float and target is float:
        while i + 8 <= count:
            prefetch_line(values, at, i + 2 * PREFETCH_ENTRIES)
            low += (<const FourFloats*>(values + i))[0] * gather_four(vector, at + i)
            high += (<const FourFloats*>(values + i))[1] * gather_four(vector, at + i + 4)
            i += 8
        low += high
        a, b, c, d = (<float*>&low)[0], (<float*>&low)[1], (<float*>&low)[2], (<float*>&low)[3]
    else:
        while i + 8 <= count:
            prefetch_line(values, at, i + PREFETCH_ENTRIES)
            a += values[i] * vector[at[i]] + values[i + 4] * vector[at[i + 4]]
            b += values[i + 1] * vector[at[i + 1]] + values[i + 5] * vector[at[i + 5]]
            c += values[i + 2] * vector[at[i + 2]] + values[i + 6] * vector[at[i + 6]]
            d += values[i + 3] * vector[at[i + 3]] + values[i + 7] * vector[at[i + 7]]
            i += 8
    while i < count:
        keep_loop_scalar()
        a += values[i] * vector[at[i]]
        i += 1
    return (a + b) + (c + d)


cdef inline void add_line(
    const real* values, const index* at, Py_ssize_t count, target factor, target* vector
) noexcept nogil:
    """Add `factor` times a line to `vector`."""
    cdef Py_ssize_t lane, i = 0
    if at == NULL:
        for i in range(count):
            vector[i] += factor * values[i]
        return
    while i + 8 <= count:
        prefetch_line(values, at, i + PREFETCH_ENTRIES * 8 // sizeof(real))
        for lane in range(8):
            vector[at[i + lane]] += factor * values[i + lane]
        i += 8
    while i < count:
        keep_loop_scalar()
        vector[at[i]] += factor * values[i]
        i += 1


cdef inline Py_ssize_t position(const index* at, Py_ssize_t i) noexcept nogil:
    return i if at == NULL else at[i]


cdef inline void dot_many(
    const real* values, const index* at, Py_ssize_t count, const double* vectors, Py_ssize_t width,
    double* products_out,
) noexcept nogil:
    """Compute the dot products of a line with the `width` columns of a C-ordered matrix."""
    cdef Doubles a, b, c, d
    cdef Py_ssize_t i, k = 0
    cdef double total
    cdef const double* strip
    if width == 1:
        products_out[0] = dot(values, at, count, vectors)
        return
    if width < DOUBLE_LANES:
        for k in range(width):
            total = 0
            for i in range(count):
                total += values[i] * vectors[position(at, i) * width + k]
            products_out[k] = total
        return
    while k < width:
        k = min(k, width - DOUBLE_LANES)  # the last strip overlaps the one before it
        strip = vectors + k
        a = b = c = d = no_doubles()
        i = 0
        while i + 4 <= count:
            prefetch(values + i + PREFETCH_ENTRIES)
            a += load(strip + position(at, i) * width) * <double>values[i]
            b += load(strip + position(at, i + 1) * width) * <double>values[i + 1]
            c += load(strip + position(at, i + 2) * width) * <double>values[i + 2]
            d += load(strip + position(at, i + 3) * width) * <double>values[i + 3]
            i += 4
        while i < count:
            a += load(strip + position(at, i) * width) * <double>values[i]
            i += 1
        (<Doubles*>(products_out + k))[0] = (a + b) + (c + d)
        k += DOUBLE_LANES


cdef inline void add_line_many(
    const real* values, const index* at, Py_ssize_t count, const double* factors, Py_ssize_t width,
    Unaliased vectors,
) noexcept nogil:
    """Add a multiple of a line to each of the `width` columns of a C-ordered matrix."""
    cdef Py_ssize_t i
    if width == 1:
        add_line(values, at, count, factors[0], <double*>vectors)
        return
    for i in range(count):
        add_line(factors, DENSE, width, <double>values[i], <double*>vectors + position(at, i) * width)


cdef inline void prefetch_start(const real* values, const index* at, Py_ssize_t count) noexcept nogil:
    """Ask for the beginning of a line that is about to be used, where the loops' own prefetching starts late."""
    cdef Py_ssize_t i = 0
    while at != NULL and i < min(count, PREFETCH_ENTRIES):
        prefetch_line(values, at, i)
        i += 64 // sizeof(real)


cdef inline void transpose(const double* matrix, Py_ssize_t n_rows, Py_ssize_t n_columns, double* out) noexcept nogil:
    cdef Py_ssize_t i, j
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


cdef inline Py_ssize_t first_at_or_after(const index* at, Py_ssize_t count, Py_ssize_t wanted) noexcept nogil:
    """Return how many entries of an ascending line lie before position `wanted`."""
    cdef Py_ssize_t low = 0, middle
    if at == NULL or wanted == 0:
        return min(wanted, count)
    if count == 0 or at[count - 1] < wanted:
        return count
    while low < count:
        middle = (low + count) // 2
        if at[middle] < wanted:
            low = middle + 1
        else:
            count = middle
    return low
