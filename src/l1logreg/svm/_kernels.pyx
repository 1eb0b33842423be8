"""The SVM's loops over rows: sweeps of dual coordinate descent, and the Newton method's line search."""

from libc.math cimport INFINITY, copysign
from libc.stdint cimport uint64_t

include "../_kernels/runtime.pxi"
include "../_kernels/lines.pxi"
include "../_kernels/passes.pxi"

cpdef enum:
    # A visit to a row costs about as much as this many more entries.
    ROW_OVERHEAD = 20

cdef enum:
    WORK_BETWEEN_POLLS = 100_000
    ROWS_BETWEEN_POLLS = 64
    # Rows come in random order, so the hardware cannot foresee them. It takes over within a long row.
    ROWS_AHEAD = 4
    PREFETCHED_ENTRIES = 128
    LINE_SEARCH_STEPS = 60
    # A sweep with at least so many rows for each column also averages so many snapshots of w.
    ROWS_FOR_AVERAGING = 4
    SNAPSHOTS = 32

cdef double FADING = 0.4


cdef struct Row:
    const char* values
    const char* at      # NULL if dense
    Py_ssize_t count
    char single_precision
    char wide_indices


cdef inline Row row_of(const Lines* lines, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t start = line_start(lines, i)
    cdef Row row
    row.single_precision, row.wide_indices = lines.single_precision, lines.wide_indices
    row.values = lines.values + start * (4 if row.single_precision else 8)
    row.at = NULL if lines.indices == NULL else lines.indices + start * (8 if row.wide_indices else 4)
    row.count = line_count(lines, i)
    return row


cdef inline double row_dot(Row row, const double* w) noexcept nogil:
    if row.single_precision and row.wide_indices:
        return dot(<const float*>row.values, <const int64_t*>row.at, row.count, w)
    if row.single_precision:
        return dot(<const float*>row.values, <const int32_t*>row.at, row.count, w)
    if row.wide_indices:
        return dot(<const double*>row.values, <const int64_t*>row.at, row.count, w)
    return dot(<const double*>row.values, <const int32_t*>row.at, row.count, w)


cdef inline void add_row(Row row, double factor, double* w) noexcept nogil:
    if row.single_precision and row.wide_indices:
        add_line(<const float*>row.values, <const int64_t*>row.at, row.count, factor, w)
    elif row.single_precision:
        add_line(<const float*>row.values, <const int32_t*>row.at, row.count, factor, w)
    elif row.wide_indices:
        add_line(<const double*>row.values, <const int64_t*>row.at, row.count, factor, w)
    else:
        add_line(<const double*>row.values, <const int32_t*>row.at, row.count, factor, w)


cdef inline double value_at(Row row, Py_ssize_t k) noexcept nogil:
    return (<const float*>row.values)[k] if row.single_precision else (<const double*>row.values)[k]


cdef inline Py_ssize_t column_at(Row row, Py_ssize_t k) noexcept nogil:
    return position(<const int64_t*>row.at, k) if row.wide_indices else position(<const int32_t*>row.at, k)


cdef inline void add_damped_row(Row row, double factor, const double* mobility, double* w) noexcept nogil:
    cdef Py_ssize_t k, j
    for k in range(row.count):
        keep_loop_scalar()
        j = column_at(row, k)
        w[j] += factor * value_at(row, k) * mobility[j]


cdef inline void prefetch_row(Row row) noexcept nogil:
    cdef Py_ssize_t line, count = min(row.count, PREFETCHED_ENTRIES)
    for line in range(1 + count * (4 if row.single_precision else 8) // CACHE_LINE):
        prefetch(row.values + line * CACHE_LINE)
    for line in range(0 if row.at == NULL else 1 + count * (8 if row.wide_indices else 4) // CACHE_LINE):
        prefetch(row.at + line * CACHE_LINE)


cdef inline void shuffle(Py_ssize_t* order, Py_ssize_t count, uint64_t* seed) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(count - 1, 0, -1):
        seed[0] = seed[0] * 6364136223846793005ULL + 1442695040888963407ULL  # Knuth's MMIX generator
        j = <Py_ssize_t>(((seed[0] >> 32) * <uint64_t>(i + 1)) >> 32)
        order[i], order[j] = order[j], order[i]


cdef class RowLoops:
    """A view of checked rows: a dense array, or the values, indices and starts of CSR without duplicates."""

    cdef Lines lines
    cdef tuple arrays
    cdef double next_poll

    def __init__(self, tuple arrays, Py_ssize_t n_rows, Py_ssize_t n_columns):
        values = arrays[0]
        self.arrays = arrays
        self.lines.count, self.lines.length = n_rows, n_columns
        self.lines.values, self.lines.single_precision = address_of(values), values.itemsize == 4
        if len(arrays) == 1:
            self.lines.stride = values.strides[0] // values.itemsize
        else:
            self.lines.indices, self.lines.wide_indices = address_of(arrays[1]), arrays[1].itemsize == 8
            self.lines.starts, self.lines.wide_starts = address_of(arrays[2]), arrays[2].itemsize == 8

    def squared_norms(self):
        norms = np.empty(self.lines.count)
        cdef double[::1] norms_out = norms
        cdef Py_ssize_t i
        cdef Row row
        with nogil:
            for i in range(self.lines.count):
                self.poll(i)
                row = row_of(&self.lines, i)
                if row.single_precision:
                    norms_out[i] = sums_about(<const float*>row.values, row.count, 0.0).squares
                else:
                    norms_out[i] = sums_about(<const double*>row.values, row.count, 0.0).squares
        return norms

    def column_counts(self, const Py_ssize_t[::1] chosen):
        """Return how many of the chosen rows are not 0 in each column."""
        counts = np.zeros(self.lines.length)
        cdef double[::1] counts_out = counts
        cdef Py_ssize_t turn, k
        cdef Row row
        with nogil:
            for turn in range(chosen.shape[0]):
                self.poll(turn)
                row = row_of(&self.lines, chosen[turn])
                for k in range(row.count):
                    counts_out[column_at(row, k)] += value_at(row, k) != 0
        return counts

    def loads(self, const Py_ssize_t[::1] chosen, const double[::1] mobility, const double[::1] costs):
        """Return the chosen rows' q_i = sum_j mobility_j x_ij^2, and each column's sum_i x_ij^2 / (q_i + 1 / C_i)."""
        norms, loads = np.empty(chosen.shape[0]), np.zeros(self.lines.length)
        cdef double[::1] norms_out = norms, loads_out = loads
        cdef Py_ssize_t turn, k
        cdef double total, factor
        cdef Row row
        with nogil:
            for turn in range(chosen.shape[0]):
                self.poll(turn)
                row, total = row_of(&self.lines, chosen[turn]), 0
                for k in range(row.count):
                    total += value_at(row, k) * value_at(row, k) * mobility[column_at(row, k)]
                norms_out[turn], factor = total, 1 / (total + 1 / costs[chosen[turn]])
                for k in range(row.count):
                    loads_out[column_at(row, k)] += value_at(row, k) * value_at(row, k) * factor
        return norms, loads

    cdef inline int poll(self, Py_ssize_t turn) except -1 nogil:
        return poll_interrupt(&self.next_poll) if turn % ROWS_BETWEEN_POLLS == 0 else 0


cdef struct Record:
    # All that a visit needs to know of a row, in one cache line.
    Row row
    double cost
    double multiplier
    double inverse_curvature
    float sign
    float heat      # the row's largest recent violation, fading with every visit


cdef class Sweeper(Workspace):
    """The state of dual coordinate descent, which starts from 0. Until `damp`, `w` equals X' multipliers."""

    cdef RowLoops rows
    cdef Record* records
    cdef Py_ssize_t* hot
    cdef double[::1] multipliers, w, w_total
    cdef const double[::1] mobility
    cdef Py_ssize_t n_snapshots
    cdef double next_poll_work
    cdef readonly double coupling
    cdef uint64_t seed
    cdef public double intercept
    cdef public double work         # entries read so far, with ROW_OVERHEAD more for each row
    cdef readonly double total, total_size      # of the multipliers
    # Sums over the last sweep, as it met each row: the duality gap's terms, the violations, and their count.
    cdef readonly double gap, violations
    cdef readonly Py_ssize_t n_movable

    def __init__(
        self, RowLoops rows, const double[::1] signs, const double[::1] costs,
        const double[::1] squared_norms, multipliers, w, double coupling,
    ):
        """The intercept moves by `coupling` times each step."""
        cdef Py_ssize_t i
        self.rows, self.multipliers, self.w, self.coupling = rows, multipliers, w, coupling
        self.mobility = None
        self.w_total = np.empty(len(w) if ROWS_FOR_AVERAGING * len(w) <= rows.lines.count else 0)
        self.reserve(&self.records, rows.lines.count * sizeof(Record))
        self.reserve(&self.hot, rows.lines.count * sizeof(Py_ssize_t))
        for i in range(rows.lines.count):
            self.records[i] = Record(
                row_of(&rows.lines, i), costs[i], 0, 1 / (squared_norms[i] + coupling), signs[i], 0
            )

    def damp(
        self, const Py_ssize_t[::1] active, const double[::1] mobility, const double[::1] squared_norms,
        double coupling,
    ):
        """Move each weight by only its `mobility` times a step. Only the `active` rows may then be swept."""
        cdef Py_ssize_t turn
        self.mobility, self.coupling = mobility, coupling
        for turn in range(active.shape[0]):
            self.records[active[turn]].inverse_curvature = 1 / (squared_norms[turn] + coupling)

    def sweep(self, Py_ssize_t[::1] active, double settled, double negligible):
        """Visit each active row once, and return how many stay active; they come first.

        A row leaves if its residual holds it at a bound by more than `settled`. A violation below
        `negligible` is not worth an update.
        """
        cdef Py_ssize_t n_kept, count = active.shape[0], period = 0
        self.n_snapshots = 0
        if count >= ROWS_FOR_AVERAGING * self.w.shape[0]:
            period = 1 + count // SNAPSHOTS
            self.w_total[:] = 0
        with nogil:
            n_kept = self.visit(&active[0], count, settled, negligible, -1, period)
        return n_kept

    def take_mean_w(self):
        """Return the mean of w during the last sweep, if that took it, and otherwise None; but only once.

        With many rows for a column, every update jolts w, and the mean is far closer to the optimum.
        """
        count, self.n_snapshots = self.n_snapshots, 0
        return np.divide(self.w_total, count) if count else None

    def cool(self, const Py_ssize_t[::1] active, double hot, double cold, double max_work):
        """Sweep the active rows whose heat is above `hot`, each until it falls to `cold`.

        Nearly equal rows undo each other's steps for hundreds of sweeps. They are few, so those are cheap.
        """
        cdef Py_ssize_t visit, count = 0
        max_work += self.work
        with nogil:
            for visit in range(active.shape[0]):
                self.hot[count] = active[visit]
                count += self.records[active[visit]].heat > hot
            while count > 0 and self.work < max_work:
                count = self.visit(self.hot, count, INFINITY, 0, cold, 0)

    cdef Py_ssize_t visit(
        self, Py_ssize_t* order, Py_ssize_t count, double settled, double negligible, double cold,
        Py_ssize_t snapshot_period,
    ) except -1 nogil:
        """Maximize the dual over each row's multiplier once, in a new order; keep those still wanted."""
        cdef Record* record
        cdef double* w = &self.w[0]
        cdef const double* mobility = NULL if self.mobility is None else &self.mobility[0]
        cdef Py_ssize_t turn, i, n_kept = 0, n_movable = 0, next_snapshot = snapshot_period - 1
        cdef double size, shortfall, room, violation, step, gap = 0, violations = 0
        shuffle(order, count, &self.seed)
        for turn in range(count):
            if self.work >= self.next_poll_work:
                poll_interrupt(&self.next_poll)
                self.next_poll_work = self.work + WORK_BETWEEN_POLLS
            prefetch(self.records + order[min(turn + 2 * ROWS_AHEAD, count - 1)])
            prefetch_row(self.records[order[min(turn + ROWS_AHEAD, count - 1)]].row)
            i = order[turn]
            record = self.records + i
            size = record.sign * record.multiplier
            shortfall = 1 - record.sign * (row_dot(record.row, w) + self.intercept)
            room = record.cost * (0.5 + copysign(0.5, shortfall)) - size  # with no branch to mispredict
            violation = fabs(shortfall) * (room != 0)
            self.work += record.row.count + ROW_OVERHEAD
            gap += room * shortfall
            violations += violation
            n_movable += room != 0
            record.heat = max(violation, FADING * record.heat)
            order[n_kept] = i
            n_kept += ((room != 0) | (fabs(shortfall) <= settled)) & (record.heat > cold)
            if violation > negligible:
                size = min(max(size + shortfall * record.inverse_curvature, 0), record.cost)
                step = record.sign * size - record.multiplier
                self.multipliers[i] = record.multiplier = record.sign * size
                self.total += step
                self.total_size += record.sign * step
                self.intercept += self.coupling * step
                if mobility == NULL:
                    add_row(record.row, step, w)
                else:
                    add_damped_row(record.row, step, mobility, w)
            if turn == next_snapshot:
                add_line(w, DENSE, self.w.shape[0], <double>1, &self.w_total[0])
                self.n_snapshots += 1
                next_snapshot += snapshot_period
        self.gap, self.violations, self.n_movable = gap, violations, n_movable
        return n_kept


def exact_step(
    const double[::1] unclipped, const double[::1] change, const double[::1] stiffness,
    const double[::1] lower, const double[::1] upper, double slope, double curvature,
):
    """Return the step t >= 0 that minimizes the smoothed objective along a line.

    The scores move by t `change`. The derivative is piecewise linear: `slope` at 0, plus t `curvature`,
    plus the sum of `change` times the fall of clip(unclipped - t stiffness change, lower, upper).
    """
    cdef double step = 1, low = 0, high = INFINITY, first, second, start, moved, clipped, guess
    cdef Py_ssize_t i
    cdef int _
    with nogil:
        for _ in range(LINE_SEARCH_STEPS):
            first, second = slope + step * curvature, curvature
            for i in range(change.shape[0]):
                start = min(max(unclipped[i], lower[i]), upper[i])
                moved = unclipped[i] - step * stiffness[i] * change[i]
                clipped = min(max(moved, lower[i]), upper[i])
                first += change[i] * (start - clipped)
                second += stiffness[i] * change[i] * change[i] * (clipped == moved)
            if fabs(first) <= -1e-3 * slope:
                break
            if first < 0:
                low = step
            else:
                high = step
            guess = step - first / second
            if low < guess < min(high, 10 * step):
                step = guess
            else:
                step = 10 * step if high == INFINITY else high / 10 if low == 0 else (low + high) / 2
    return step
