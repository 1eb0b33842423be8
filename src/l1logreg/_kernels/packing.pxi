# Putting one column into the form that is cheapest and safest for the Newton step.
#
# With a free intercept, a constant may be subtracted from any column. Subtracting its commonest value
# makes one-hot and other mostly constant columns sparse, even after someone has standardized them.
# Subtracting its mean keeps a large mean from cancelling the digits of the Hessian.

from libc.string cimport memcmp

cdef struct Column:
    const double* values
    const int32_t* rows     # NULL if dense
    Py_ssize_t count
    double shift            # what has been subtracted
    double norm
    Py_ssize_t copies       # how many identical features share this column
    Term unit_term          # the penalty on their summed coefficient, at alpha = 1
    Term term               # the same at the current alpha

cdef enum:
    MODE_SAMPLE = 32
    MODE_VOTES = 18
    # Shorter dense columns are a few vector operations, and gain nothing from being sparse.
    SHORTEST_TO_COMPRESS = 256
    ARENA_ENTRIES = 1 << 20


cdef class Packer(Workspace):
    """Rewrites columns where that pays, into arrays of its own; other columns stay where they lie."""

    cdef Py_ssize_t m
    cdef bint may_shift
    cdef double* expanded
    cdef list arenas
    cdef double* free_values
    cdef int32_t* free_rows
    cdef Py_ssize_t room

    def __init__(self, Py_ssize_t m, bint may_shift):
        self.m, self.may_shift, self.arenas = m, may_shift, []

    cdef int pack(self, Column* column, Py_ssize_t feature, Py_ssize_t n_to_come) except -1 nogil:
        """Set the column's shift and norm, and change its form if another is better."""
        column.shift = 0
        if column.rows == NULL:
            self.pack_dense(column, n_to_come)
        elif 2 * column.count > self.m:
            self.reserve(&self.expanded, self.m * sizeof(double))
            memset(self.expanded, 0, self.m * sizeof(double))
            add_line(column.values, column.rows, column.count, <double>1, self.expanded)
            column.values, column.rows, column.count = self.expanded, NULL, self.m
            self.pack_dense(column, n_to_come)
        cdef Sums sums = sums_about(column.values, column.count, 0.0)
        column.norm = sqrt(sums.squares)
        if sums.absolute == 0:
            column.rows, column.count = <const int32_t*>column.values, 0
        elif column.norm < SMALLEST_SPREAD:
            with gil:
                raise too_small(feature)
        return 0

    cdef int pack_dense(self, Column* column, Py_ssize_t n_to_come) except -1 nogil:
        cdef const double* values = column.values
        cdef Py_ssize_t i, count, m = self.m
        cdef double mode = 0, mean
        cdef Sums sums
        if m >= SHORTEST_TO_COMPRESS and self.is_mostly_constant(values, &mode):
            self.make_room(n_to_come)
            count = compress(values, m, mode, self.free_values, self.free_rows)
            if 2 * count <= m:
                column.rows, column.count, column.shift = self.free_rows, count, mode
                self.free_rows += count
                self.claim_values(column)
                return 0
        if self.may_shift:
            sums = sums_about(values, m, values[0])
            mean = values[0] + sums.plain / m
            if mean * mean * m >= 4 * (sums.squares - sums.plain * sums.plain / m):
                column.shift = mean
        if column.shift != 0 or values == self.expanded:
            self.make_room(n_to_come)
            for i in range(m):
                self.free_values[i] = values[i] - column.shift
            self.claim_values(column)
        return 0

    cdef bint is_mostly_constant(self, const double* values, double* mode_out) noexcept nogil:
        """Judge from an even sample, whose majority value Boyer and Moore's vote finds."""
        cdef double[MODE_SAMPLE] sample
        cdef int i, votes = 0
        cdef double mode = 0
        for i in range(MODE_SAMPLE):
            # An uneven stride, so that periodic designs do not show only one of their values.
            sample[i] = values[share_start(self.m, i, MODE_SAMPLE) + i * i % 7]
        for i in range(MODE_SAMPLE if self.may_shift else 0):
            if votes == 0:
                mode = sample[i]
            votes += 1 if sample[i] == mode else -1
        votes = 0
        for i in range(MODE_SAMPLE):
            votes += sample[i] == mode
        mode_out[0] = mode
        return votes >= MODE_VOTES

    cdef inline void claim_values(self, Column* column) noexcept nogil:
        column.values = self.free_values
        self.free_values += column.count
        self.room -= column.count

    cdef int make_room(self, Py_ssize_t n_to_come) except -1 nogil:
        cdef Py_ssize_t needed = self.m + DOUBLE_LANES
        if self.room < needed:
            self.room = max(2 * needed, min(n_to_come * needed // 4, ARENA_ENTRIES))
            with gil:
                self.arenas.append(np.empty(self.room * (sizeof(double) + sizeof(int32_t)), np.uint8))
                self.free_values = <double*>address_of(self.arenas[len(self.arenas) - 1])
            self.free_rows = <int32_t*>(self.free_values + self.room)
        return 0


cdef Py_ssize_t compress(
    const double* values, Py_ssize_t m, double mode, double* values_out, int32_t* rows_out
) noexcept nogil:
    """Keep the nonzero entries of `values - mode`; return their number. Writes up to a vector beyond it."""
    cdef Py_ssize_t i = 0, count = 0
    while HAS_LANE_INTRINSICS and i + DOUBLE_LANES <= m:
        count += compress_lanes(load(values + i) - mode, <int32_t>i, values_out + count, rows_out + count)
        i += DOUBLE_LANES
    while i < m:
        values_out[count], rows_out[count] = values[i] - mode, <int32_t>i
        count += values[i] != mode
        i += 1
    return count


cdef inline uint64_t fingerprint(const Column* column) noexcept nogil:
    cdef uint64_t mixed = bits_of(column.norm) + column.count
    cdef Py_ssize_t sample, at
    for sample in range(4 if column.count else 0):
        at = share_start(column.count - 1, sample, 3)
        mixed = (mixed ^ (mixed >> 29) ^ bits_of(column.values[at] + 0.0) + position(column.rows, at)) * GOLDEN_RATIO
    return mixed >> 24


cdef inline bint interchangeable(const Column* a, const Column* b) noexcept nogil:
    """Whether two columns have the same entries, penalty and bounds."""
    cdef Py_ssize_t i
    if a.norm != b.norm or a.count != b.count or a.shift != b.shift or (a.rows == NULL) != (b.rows == NULL):
        return False
    for i in range(a.count):
        if a.values[i] != b.values[i] or position(a.rows, i) != position(b.rows, i):
            return False
    return memcmp(&a.unit_term, &b.unit_term, sizeof(Term)) == 0
