"""Sums over all pairs of rows: the NCA objective, its gradient, and class scores.

Distances are symmetric, so the full objective visits each pair once in each of two passes: the first
finds every row's total affinity, and the second the gradient. Affinities are kept between the two as far
as a fixed budget allows, and otherwise computed again. Sampled rows, and rows so far from all others
that their affinities underflow, go one block at a time against all rows, with a shift before exp.
"""

from libc.math cimport INFINITY, log
from libc.stdint cimport uint8_t
from libc.string cimport memset

include "../_kernels/runtime.pxi"
include "../_kernels/team.pxi"
include "../_kernels/lines.pxi"
include "../_kernels/elementary.pxi"
include "_overlaps.pxi"
include "_blocks.pxi"

cdef enum:
    EXP_COST = 16  # the work on a pair besides its features, counted in features
    OPERATIONS_IN_AN_ENTRY = 20  # features of pairs that take as long as `threads_for`'s matrix entry

ctypedef void (*Task)(const Job*, Tally*, Py_ssize_t) noexcept nogil

cdef struct Pass:
    Task task
    const Job* job
    Tally* tallies  # one for each part


cdef Table table_of(object data) except *:
    """View a Fortran-ordered array, or sparse (values, int32 indices, int64 starts, number of rows)."""
    if isinstance(data, tuple):
        values, indices, starts, n_rows = data
        return Table(
            <double*>address_of(values), <int32_t*>address_of(indices), <int64_t*>address_of(starts), n_rows
        )
    return Table(<double*>address_of(data), NULL, NULL, len(data))


cdef class Pairs(Workspace):
    """Training rows, and scratch for sums over their pairs. One call may run at a time.

    `columns` and `rows` are the same dense array twice, or the parts of its CSC and CSR forms, in which no
    value is negative. `kept_bytes` bounds the memory for affinities between passes.
    """

    cdef Job job
    cdef Tally* tallies
    cdef object columns, rows, codes
    cdef Py_ssize_t n_columns, kept_bytes
    cdef int n_threads, n_tallies
    cdef double pair_cost

    def __init__(self, columns, rows, codes, int n_threads, Py_ssize_t kept_bytes):
        self.columns, self.rows, self.codes = columns, rows, np.array(codes, np.float64)
        self.n_threads, self.kept_bytes = n_threads, kept_bytes
        self.job.columns = table_of(columns)
        self.job.codes = <double*>address_of(self.codes)
        self.job.n_classes = int(self.codes.max()) + 1
        self.n_columns = len(columns[2]) - 1 if isinstance(columns, tuple) else columns.shape[1]
        self.reserve(&self.tallies, n_threads * sizeof(Tally))
        memset(self.tallies, 0, n_threads * sizeof(Tally))

    def agreement(
        self, const double[::1] factors, const double[::1] weights, const uint8_t[::1] is_wanted, sample=None
    ):
        """Return the weighted sum of agreements over all rows or a `sample`, and its slopes by the factors.

        A slope is 0 where not `is_wanted`. Every feature with a factor other than 0 must be wanted.
        """
        cdef Py_ssize_t m = self.job.columns.n_rows, i
        cdef Py_ssize_t[::1] rows = np.arange(m) if sample is None else np.array(sample, np.intp)
        cdef double[::1] agreements = np.empty(rows.shape[0])
        cdef double total = 0
        self.begin(self.rows, rows, factors, is_wanted)
        self.job.weights, self.job.results = &weights[0], &agreements[0]
        if sample is None:
            self.keep_affinities()
            self.run(sum_below_diagonal)
            total = self.settle_near_rows(&rows[0])
        self.run(pull_whole_rows)
        for i in range(self.job.n_rows):
            total += weights[rows[i]] * agreements[i]
        return total, self.slopes()

    def class_scores(self, source, const double[::1] factors, const uint8_t[::1] is_wanted):
        """Return the logarithm of each class's affinity to each row of `source`, but for a constant a row."""
        cdef Py_ssize_t[::1] rows = np.arange(table_of(source).n_rows)
        cdef double[:, ::1] scores = np.empty((rows.shape[0], self.job.n_classes))
        if rows.shape[0]:
            self.begin(source, rows, factors, is_wanted)
            self.job.results = &scores[0, 0]
            self.run(score_classes)
        return scores.base

    cdef object slopes(self):
        """Return minus the sum of pull times |a - b| = a + b - 2 min(a, b), for each feature."""
        cdef double[::1] slopes = np.zeros(self.n_columns)
        cdef Py_ssize_t m = self.job.columns.n_rows, tally, feature
        cdef Piece column
        for tally in range(1, self.n_tallies):
            add_to(self.tallies.pulls, self.tallies[tally].pulls, m)
        for feature in self.job.wanted[:self.job.n_wanted]:
            column = piece_of(&self.job.columns, feature, 0, m)
            slopes[feature] = -dot(column.values, column.rows, column.count, self.tallies.pulls)
            for tally in range(self.n_tallies):
                slopes[feature] += 2 * self.tallies[tally].minima[feature]
        return slopes.base

    cdef double settle_near_rows(self, Py_ssize_t* rows) except? -1:
        """Finish the rows whose totals did not underflow, and return their part of the sum.

        The job is left with the other rows.
        """
        cdef Job* job = &self.job
        cdef Tally* sums = self.tallies
        cdef Py_ssize_t m = job.n_rows, n_far = 0, i
        cdef double total = 0
        for i in range(1, self.n_tallies):
            add_to(sums.totals, self.tallies[i].totals, m)
            add_to(sums.same, self.tallies[i].same, m)
        self.reserve(&job.pull_if_same, m * sizeof(double))
        self.reserve(&job.pull_if_other, m * sizeof(double))
        for i in range(m):
            if sums.totals[i] >= SMALLEST_TOTAL:
                total += job.weights[i] * settle_row(
                    sums.totals[i], sums.same[i], job.weights[i], job.pull_if_same + i, job.pull_if_other + i
                )
            else:
                job.pull_if_same[i] = job.pull_if_other[i] = 0
                n_far += 1
        if n_far < m:
            self.run(pull_below_diagonal)
        job.n_rows = 0
        for i in range(m):
            rows[job.n_rows] = i
            job.n_rows += sums.totals[i] < SMALLEST_TOTAL
        return total

    cdef int begin(
        self, source, const Py_ssize_t[::1] rows, const double[::1] factors, const uint8_t[::1] is_wanted
    ) except -1:
        """Describe the job, choose the number of threads, and clear their sums."""
        cdef Job* job = &self.job
        cdef Py_ssize_t m = job.columns.n_rows, feature, n_entries = 0
        cdef Piece column
        job.source, job.rows, job.n_rows = table_of(source), &rows[0], rows.shape[0]
        job.factors, job.is_wanted = &factors[0], &is_wanted[0]
        self.clear(&job.sizes, m)
        self.reserve(&job.wanted, self.n_columns * sizeof(int32_t))
        job.n_wanted = 0
        for feature in range(self.n_columns):
            if is_wanted[feature]:
                job.wanted[job.n_wanted] = feature
                job.n_wanted += 1
                column = piece_of(&job.columns, feature, 0, m)
                add_line(column.values, column.rows, column.count, factors[feature], job.sizes)
                n_entries += column.count
        self.pair_cost = EXP_COST + <double>n_entries / m
        self.n_tallies = threads_for(self.work(), min(<Py_ssize_t>self.n_threads, count_blocks(job)))
        cdef Py_ssize_t n_slots = min(job.n_wanted, most_entries_in_a_block(job))
        cdef int tally
        for tally in range(self.n_tallies):
            self.equip(self.tallies + tally, n_slots)
        return 0

    cdef int equip(self, Tally* tally, Py_ssize_t n_slots) except -1:
        cdef Py_ssize_t m = self.job.columns.n_rows, lane_bytes = BLOCK_ROWS * sizeof(double)
        self.reserve(&tally.panel.values, n_slots * lane_bytes)
        self.reserve(&tally.panel.features, n_slots * sizeof(int32_t))
        self.reserve(&tally.panel.live, n_slots * sizeof(int32_t))
        if tally.panel.slot_of == NULL:
            self.reserve(&tally.panel.slot_of, self.n_columns * sizeof(int32_t))
            memset(tally.panel.slot_of, -1, self.n_columns * sizeof(int32_t))
        self.reserve(&tally.strip, m * lane_bytes)
        self.reserve(&tally.by_class, 2 * self.job.n_classes * lane_bytes)
        self.clear(&tally.totals, m)
        self.clear(&tally.same, m)
        self.clear(&tally.pulls, m)
        self.clear(&tally.minima, self.n_columns)
        return 0

    cdef int clear(self, double** field, Py_ssize_t count) except -1:
        self.reserve(field, count * sizeof(double))
        memset(field[0], 0, count * sizeof(double))
        return 0

    cdef int keep_affinities(self) except -1:
        cdef Py_ssize_t n_kept = 0, lane_bytes = BLOCK_ROWS * sizeof(double)
        cdef Py_ssize_t n_blocks = count_blocks(&self.job)
        while n_kept < n_blocks and rows_kept_before(n_kept + 1) * lane_bytes <= self.kept_bytes:
            n_kept += 1
        self.job.n_kept = n_kept
        return self.reserve(&self.job.kept, rows_kept_before(n_kept) * lane_bytes)

    cdef double work(self) noexcept:
        """Return the job's cost, in matrix entries."""
        return self.pair_cost * self.job.columns.n_rows * self.job.n_rows / OPERATIONS_IN_AN_ENTRY

    cdef int run(self, Task task) except -1:
        """Do `task` on every block."""
        cdef Pass whole = Pass(task, &self.job, self.tallies)
        cdef Py_ssize_t n_waves = min(waves_for(self.work()), count_turns(&self.job, self.n_tallies))
        with nogil:
            return run_waves(take_turns, &whole, n_waves, self.n_tallies, self.n_tallies, &self.next_poll)


cdef void take_turns(void* context, Share share) noexcept nogil:
    """Later blocks have more pairs below the diagonal, so the parts take the blocks in turn."""
    cdef Pass* whole = <Pass*>context
    cdef Py_ssize_t n_turns = count_turns(whole.job, share.n_parts), turn, number
    for turn in range(
        share_start(n_turns, share.wave, share.n_waves), share_start(n_turns, share.wave + 1, share.n_waves)
    ):
        number = turn * share.n_parts + share.part
        if number < count_blocks(whole.job):
            whole.task(whole.job, whole.tallies + share.part, number)


cdef inline Py_ssize_t count_turns(const Job* job, Py_ssize_t n_parts) noexcept nogil:
    return (count_blocks(job) + n_parts - 1) // n_parts


cdef inline Py_ssize_t count_blocks(const Job* job) noexcept nogil:
    return (job.n_rows + BLOCK_ROWS - 1) // BLOCK_ROWS


cdef Py_ssize_t most_entries_in_a_block(const Job* job) noexcept nogil:
    """Return a bound that holds for any choice among the job's rows."""
    cdef Py_ssize_t longest = 0, i
    if job.source.indices == NULL:
        return job.n_wanted
    for i in range(job.n_rows):
        longest = max(longest, job.source.starts[job.rows[i] + 1] - job.source.starts[job.rows[i]])
    return longest * BLOCK_ROWS


cdef inline void add_to(double* sums, const double* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        sums[i] += values[i]
