# The weighted mean and standard deviation of each column.
#
# Sums about the value in the heaviest row lose few digits, and are exactly 0 for a constant column.

from libc.math cimport sqrt

cdef struct Moments:
    # Weighted sums over a column's stored entries: of x - centre, of its square, of its size (which tells
    # underflow from a constant), and of 1.
    double plain, squares, sizes, stored

# Below this size, squares of entries come close to underflow.
cdef double SMALLEST_SPREAD = 1e-140


cdef inline double deviation_of(Moments sums) noexcept nogil:
    """Return -1 for a column that varies too little to be used."""
    cdef double variance = sums.squares - sums.plain * sums.plain
    return -1 if sums.sizes > 0 and variance < SMALLEST_SPREAD * SMALLEST_SPREAD else sqrt(variance)


cdef inline void finish_moments(
    Moments sums, double centre, double least_weight, double* mean_out, double* deviation_out
) noexcept nogil:
    cdef double unstored = 1 - sums.stored if 1 - sums.stored >= least_weight else 0
    sums.plain -= unstored * centre
    sums.squares += unstored * centre * centre
    sums.sizes += unstored * fabs(centre)
    mean_out[0], deviation_out[0] = centre + sums.plain, deviation_of(sums)


cdef void column_moments(
    const real* values, const index* at, Py_ssize_t count, const double* weights, Py_ssize_t heaviest,
    double least_weight, double* mean_out, double* deviation_out,
) noexcept nogil:
    cdef Doubles v, weighted, plain = no_doubles(), squares = plain, sizes = plain
    cdef double x, weight, centre = values[heaviest] if at == NULL else 0
    cdef Py_ssize_t i
    for i in range(0 if at == NULL else count):
        centre = values[i] if at[i] == heaviest else centre
    i = 0
    while at == NULL and i + DOUBLE_LANES <= count:
        prefetch(values + i + PREFETCH_ENTRIES)
        v = load(values + i) - centre
        weighted = v * load(weights + i)
        plain += weighted
        squares += weighted * v
        sizes += magnitudes(weighted)
        i += DOUBLE_LANES
    cdef Moments sums = Moments(lane_sum(plain), lane_sum(squares), lane_sum(sizes), 0)
    while i < count:
        x, weight = values[i] - centre, weights[position(at, i)]
        sums.plain += weight * x
        sums.squares += weight * x * x
        sums.sizes += fabs(weight * x)
        sums.stored += weight
        i += 1
    sums.stored = 1 if at == NULL else sums.stored
    finish_moments(sums, centre, least_weight, mean_out, deviation_out)


cdef inline void add_to_column_sums(
    const real* values, const index* at, Py_ssize_t count, double weight, const double* centres,
    Unaliased sums,
) noexcept nogil:
    cdef Py_ssize_t i, j, between = 1 if at == NULL else 4, apart = count if at == NULL else 1
    cdef double x
    for i in range(count):
        j = position(at, i)
        x = values[i] - centres[j]
        sums[j * between] += weight * x
        sums[j * between + apart] += weight * x * x
        sums[j * between + 2 * apart] += fabs(weight * x)
        if at != NULL:
            sums[j * between + 3 * apart] += weight
