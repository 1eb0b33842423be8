"""Sums over all pairs of rows: the NCA objective, its gradient, and class scores.

Distances are symmetric, so the full objective visits each pair once in each of two passes: the first
finds every row's total affinity, and the second the gradient. Affinities are kept between the two as far
as a fixed budget allows, and otherwise computed again. Sampled rows, and rows so far from all others
that their affinities underflow, go one block at a time against all rows, with a shift before exp.
"""

from cython.parallel cimport prange
from libc.math cimport INFINITY, log
from libc.stdint cimport uint8_t
from libc.string cimport memset

include "../_kernels/runtime.pxi"
include "../_kernels/lines.pxi"
include "../_kernels/elementary.pxi"
include "_overlaps.pxi"
include "_blocks.pxi"

cdef enum:
    EXP_COST = 16  # the work on a pair besides its features, counted in features
    OPERATIONS_IN_AN_ENTRY = 20  # features of pairs that take as long as `threads_for`'s matrix entry

cdef double OPERATIONS_BETWEEN_POLLS = 2e8

ctypedef void (*Task)(const Job*, Share*, Py_ssize_t) noexcept nogil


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
    cdef Share* shares
    cdef object columns, rows, codes
    cdef Py_ssize_t n_columns, kept_bytes
    cdef int n_threads, n_shares
    cdef double pair_cost

    def __init__(self, columns, rows, codes, int n_threads, Py_ssize_t kept_bytes):
        self.columns, self.rows, self.codes = columns, rows, np.array(codes, np.float64)
        self.n_threads, self.kept_bytes = n_threads, kept_bytes
        self.job.columns = table_of(columns)
        self.job.codes = <double*>address_of(self.codes)
        self.job.n_classes = int(self.codes.max()) + 1
        self.n_columns = len(columns[2]) - 1 if isinstance(columns, tuple) else columns.shape[1]
        self.reserve(&self.shares, n_threads * sizeof(Share))
        memset(self.shares, 0, n_threads * sizeof(Share))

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
        cdef Py_ssize_t m = self.job.columns.n_rows, share, feature
        cdef Piece column
        for share in range(1, self.n_shares):
            add_to(self.shares.pulls, self.shares[share].pulls, m)
        for feature in self.job.wanted[:self.job.n_wanted]:
            column = piece_of(&self.job.columns, feature, 0, m)
            slopes[feature] = -dot(column.values, column.rows, column.count, self.shares.pulls)
            for share in range(self.n_shares):
                slopes[feature] += 2 * self.shares[share].minima[feature]
        return slopes.base

    cdef double settle_near_rows(self, Py_ssize_t* rows) except? -1:
        """Finish the rows whose totals did not underflow, and return their part of the sum.

        The job is left with the other rows.
        """
        cdef Job* job = &self.job
        cdef Share* sums = self.shares
        cdef Py_ssize_t m = job.n_rows, n_far = 0, i
        cdef double total = 0
        for i in range(1, self.n_shares):
            add_to(sums.totals, self.shares[i].totals, m)
            add_to(sums.same, self.shares[i].same, m)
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
        cdef double work = self.pair_cost * m * job.n_rows / OPERATIONS_IN_AN_ENTRY
        self.n_shares = threads_for(work, min(<Py_ssize_t>self.n_threads, count_blocks(job)))
        cdef Py_ssize_t n_slots = min(job.n_wanted, most_entries_in_a_block(job))
        cdef int share
        for share in range(self.n_shares):
            self.equip(self.shares + share, n_slots)
        return 0

    cdef int equip(self, Share* share, Py_ssize_t n_slots) except -1:
        cdef Py_ssize_t m = self.job.columns.n_rows, lane_bytes = BLOCK_ROWS * sizeof(double)
        self.reserve(&share.panel.values, n_slots * lane_bytes)
        self.reserve(&share.panel.features, n_slots * sizeof(int32_t))
        self.reserve(&share.panel.live, n_slots * sizeof(int32_t))
        if share.panel.slot_of == NULL:
            self.reserve(&share.panel.slot_of, self.n_columns * sizeof(int32_t))
            memset(share.panel.slot_of, -1, self.n_columns * sizeof(int32_t))
        self.reserve(&share.strip, m * lane_bytes)
        self.reserve(&share.by_class, 2 * self.job.n_classes * lane_bytes)
        self.clear(&share.totals, m)
        self.clear(&share.same, m)
        self.clear(&share.pulls, m)
        self.clear(&share.minima, self.n_columns)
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

    cdef int run(self, Task task) except -1:
        """Do `task` on every block. Threads take fixed turns, so that their sums never depend on timing."""
        cdef Py_ssize_t n_blocks = count_blocks(&self.job), first = 0, last
        cdef double turn_cost = self.pair_cost * self.job.columns.n_rows * BLOCK_ROWS
        cdef int share, n_shares = self.n_shares
        while first < n_blocks:
            last = min(n_blocks, first + n_shares * (1 + <Py_ssize_t>(OPERATIONS_BETWEEN_POLLS / turn_cost)))
            for share in prange(n_shares, nogil=True, num_threads=n_shares, use_threads_if=n_shares > 1):
                take_turns(task, &self.job, self.shares + share, first + share, last, n_shares)
            first = last
            poll_interrupt(&self.next_poll)
        return 0


cdef void take_turns(
    Task task, const Job* job, Share* share, Py_ssize_t number, Py_ssize_t last, int step
) noexcept nogil:
    while number < last:
        task(job, share, number)
        number += step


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
