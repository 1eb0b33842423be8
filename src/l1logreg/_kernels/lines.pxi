# Dot products and updates along one line (a column or a row) of a matrix.
#
# A line is `count` values and, if it is sparse, their positions `at`. A dense line has at == NULL,
# so everything built on these functions is written once for both.

include "vectors.pxi"

cdef const int32_t* DENSE = NULL

cdef enum:
    # The processor cannot look far enough ahead in a sparse loop to hide the wait for memory.
    PREFETCH_ENTRIES = 192


cdef inline void prefetch_line(const real* values, const index* at, Py_ssize_t entry) noexcept nogil:
    """Ask for an entry ahead of its use. It may lie beyond the line, since a prefetch cannot fault."""
    prefetch(values + entry)
    prefetch(at + entry)
    keep_loop_scalar()  # compilers vectorize indexed loops into something slower


cdef struct Positions:
    Py_ssize_t a, b, c, d


cdef inline Positions four_positions(const index* at) noexcept nogil:
    """Take short positions out of one wide load, since loads are what indexed loops run out of."""
    cdef uint64_t[2] words
    if sizeof(index) == 8 or not IS_LITTLE_ENDIAN:
        return Positions(at[0], at[1], at[2], at[3])
    memcpy(words, at, 4 * sizeof(index) if sizeof(index) < 8 else 0)
    if sizeof(index) == 2:
        return Positions(<uint16_t>words[0], <uint32_t>words[0] >> 16, <uint16_t>(words[0] >> 32), words[0] >> 48)
    return Positions(<uint32_t>words[0], words[0] >> 32, <uint32_t>words[1], words[1] >> 32)


cdef inline FourFloats gather_floats(const float* vector, Positions at) noexcept nogil:
    return four_floats(vector[at.a], vector[at.b], vector[at.c], vector[at.d])


cdef inline FourDoubles gather_doubles(const target* vector, Positions at) noexcept nogil:
    return four_doubles(vector[at.a], vector[at.b], vector[at.c], vector[at.d])


cdef inline FourDoubles load_four(const real* values) noexcept nogil:
    if real is float:
        return widen_four(values)
    else:
        return (<const FourDoubles*>values)[0]


cdef inline double sum_of_four(FourDoubles v) noexcept nogil:
    return (double_lane(v, 0) + double_lane(v, 2)) + (double_lane(v, 1) + double_lane(v, 3))


cdef inline double dot(const real* values, const index* at, Py_ssize_t count, const target* vector) noexcept nogil:
    """Return the dot product of a line with `vector`."""
    cdef FourFloats a = four_floats(0, 0, 0, 0), b = a
    cdef FourDoubles c = four_doubles(0, 0, 0, 0), d = c
    cdef double total
    cdef Py_ssize_t i = 0
    if at == NULL:
        return dense_dot(values, vector, count)
    if real is float and target is float:
        while i + 8 <= count:
            prefetch_line(values, at, i + 2 * PREFETCH_ENTRIES)
            a += (<const FourFloats*>(values + i))[0] * gather_floats(vector, four_positions(at + i))
            b += (<const FourFloats*>(values + i))[1] * gather_floats(vector, four_positions(at + i + 4))
            i += 8
        a += b
        total = (float_lane(a, 0) + float_lane(a, 2)) + (float_lane(a, 1) + float_lane(a, 3))
    else:
        while i + 8 <= count:
            prefetch_line(values, at, i + PREFETCH_ENTRIES)
            c += load_four(values + i) * gather_doubles(vector, four_positions(at + i))
            d += load_four(values + i + 4) * gather_doubles(vector, four_positions(at + i + 4))
            i += 8
        total = sum_of_four(c + d)
    while i < count:
        keep_loop_scalar()
        total += values[i] * vector[at[i]]
        i += 1
    return total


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


cdef inline void add_four(const real* values, Positions at, real factor, real* vector) noexcept nogil:
    cdef FourFloats singles
    cdef FourDoubles doubles
    if real is float:
        singles = gather_floats(vector, at) + (<const FourFloats*>values)[0] * factor
        vector[at.a], vector[at.b] = float_lane(singles, 0), float_lane(singles, 1)
        vector[at.c], vector[at.d] = float_lane(singles, 2), float_lane(singles, 3)
    else:
        doubles = gather_doubles(vector, at) + load_four(values) * factor
        vector[at.a], vector[at.b] = double_lane(doubles, 0), double_lane(doubles, 1)
        vector[at.c], vector[at.d] = double_lane(doubles, 2), double_lane(doubles, 3)


cdef inline void add_tidy_line(
    const real* values, const index* at, Py_ssize_t count, real factor, real* vector
) noexcept nogil:
    """Do `add_line` for a line that has no position twice, which lets entries be added side by side."""
    cdef Py_ssize_t i = 0
    while at != NULL and i + 8 <= count:
        prefetch_line(values, at, i + PREFETCH_ENTRIES * 8 // sizeof(real))
        add_four(values + i, four_positions(at + i), factor, vector)
        add_four(values + i + 4, four_positions(at + i + 4), factor, vector)
        i += 8
    add_line(values + i, at if at == NULL else at + i, count - i, factor, vector)


cdef inline Py_ssize_t position(const index* at, Py_ssize_t i) noexcept nogil:
    return i if at == NULL else at[i]


cdef inline void dot_many(
    const real* values, const index* at, Py_ssize_t count, const double* vectors, Py_ssize_t width,
    double* products_out,
) noexcept nogil:
    """Compute the dot products of a line with the `width` columns of a C-ordered matrix."""
    cdef Py_ssize_t i, k = 0, third = min(2, width - 1)
    cdef double a = 0, b = 0, c = 0
    cdef const double* row
    if width == 1:
        products_out[0] = dot(values, at, count, vectors)
    elif width < 4:
        for i in range(count):
            keep_loop_scalar()
            row = vectors + position(at, i) * width
            a += values[i] * row[0]
            b += values[i] * row[1]
            c += values[i] * row[third]
        products_out[0], products_out[1], products_out[third] = a, b, c
    while width >= 4 and k < width:
        dot_strip(values, at, count, vectors, width, strip_at(k, width), products_out)
        k += 8


cdef struct Strip:
    # Two runs of four columns. At the end of a row they overlap each other, or the strip before.
    Py_ssize_t low, high


cdef inline Strip strip_at(Py_ssize_t column, Py_ssize_t width) noexcept nogil:
    return Strip(min(column, width - 4), min(column + 4, width - 4))


cdef inline void dot_strip(
    const real* values, const index* at, Py_ssize_t count, const double* vectors, Py_ssize_t width, Strip strip,
    double* products_out,
) noexcept nogil:
    cdef FourDoubles a = four_doubles(0, 0, 0, 0), b = a, c = a, d = a
    cdef const double* row
    cdef Py_ssize_t i = 0
    while i + 2 <= count:
        prefetch(values + i + PREFETCH_ENTRIES)
        row = vectors + position(at, i) * width
        a += load_four(row + strip.low) * <double>values[i]
        b += load_four(row + strip.high) * <double>values[i]
        row = vectors + position(at, i + 1) * width
        c += load_four(row + strip.low) * <double>values[i + 1]
        d += load_four(row + strip.high) * <double>values[i + 1]
        i += 2
    if i < count:
        row = vectors + position(at, i) * width
        a += load_four(row + strip.low) * <double>values[i]
        b += load_four(row + strip.high) * <double>values[i]
    (<FourDoubles*>(products_out + strip.low))[0] = a + c
    (<FourDoubles*>(products_out + strip.high))[0] = b + d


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


cdef inline Py_ssize_t first_at_or_after(const index* at, Py_ssize_t count, Py_ssize_t wanted) noexcept nogil:
    """Return how many entries of an ascending line lie before position `wanted`."""
    cdef Py_ssize_t low = 0, half
    if at == NULL or wanted == 0:
        return min(wanted, count)
    if count == 0 or at[count - 1] < wanted:
        return count
    while count > 1:    # without branches, since each would be mispredicted half of the time
        half = count // 2
        low += half * (at[low + half - 1] < wanted)
        count -= half
    return low
