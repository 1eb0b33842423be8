# A checked view of the caller's buffers, and passes over them in threads.

from cython.parallel cimport prange
from libc.math cimport sqrt
from libc.string cimport memset

cdef enum:
    ENTRIES_BETWEEN_POLLS = 20_000_000
    # Each thread takes several interleaved pieces, since lines differ in length.
    PIECES_FOR_A_THREAD = 16
    POSITIONS_IN_CACHE = 1 << 17
    ENTRIES_SEARCHED_TOGETHER = 1 << 18

# Below this size, squares of entries come close to underflow.
cdef double SMALLEST_SPREAD = 1e-140


def too_small(Py_ssize_t column):
    return ValueError(
        f"the values in column {column} of X are too small (they vary by less than {SMALLEST_SPREAD:g}); "
        "rescale that column"
    )


cdef inline const Py_ssize_t* first_or_null(const Py_ssize_t[::1] numbers) noexcept:
    return NULL if numbers is None or numbers.shape[0] == 0 else <Py_ssize_t*>&numbers[0]


cdef class Storage:
    """A matrix as a sequence of dense or sparse lines. It neither copies nor changes its arrays."""

    cdef Lines lines
    cdef readonly tuple arrays
    cdef readonly Py_ssize_t n_entries

    @staticmethod
    def dense(array):
        """View the contiguous rows of a float32 or float64 array."""
        cdef Storage self = Storage.__new__(Storage)
        self.arrays = (array,)
        self.lines.values, self.lines.single_precision = address_of(array), array.itemsize == 4
        self.lines.count, self.lines.length = array.shape
        self.lines.stride = array.strides[0] // array.itemsize
        self.n_entries = array.size
        return self

    @staticmethod
    def sparse(values, indices, starts, Py_ssize_t line_length, int n_threads=1):
        """View compressed lines, after checking that no index leads outside them."""
        cdef Storage self = Storage.view_sparse(values, indices, starts, line_length)
        cdef Py_ssize_t line
        cdef bint descends = False
        for line in range(self.lines.count):
            descends |= line_start(&self.lines, line + 1) < line_start(&self.lines, line)
        if descends or line_start(&self.lines, 0) != 0 or self.n_entries > min(values.size, indices.size):
            raise ValueError("X is not a valid sparse matrix: its indptr must ascend from 0 to its number of entries")
        if self.run(plain_pass(COUNT_BAD_INDICES), self.lines.count, 1, True, n_threads)[0]:
            used = indices[:self.n_entries]
            wrong = used.min() if used.min() < 0 else used.max()
            raise ValueError(
                f"X is not a valid sparse matrix: the index {wrong} is outside its shape (0 to {line_length - 1})"
            )
        return self

    @staticmethod
    cdef Storage view_sparse(values, indices, starts, Py_ssize_t line_length):
        cdef Storage self = Storage.__new__(Storage)
        self.arrays = (values, indices, starts)
        self.lines.values, self.lines.single_precision = address_of(values), values.itemsize == 4
        self.lines.indices, self.lines.wide_indices = address_of(indices), indices.itemsize == 8
        self.lines.starts, self.lines.wide_starts = address_of(starts), starts.itemsize == 8
        self.lines.count, self.lines.length = starts.size - 1, line_length
        self.n_entries = line_start(&self.lines, self.lines.count)
        return self

    @property
    def line_length(self):
        return self.lines.length

    @property
    def is_packable(self):
        """Whether the values are float64 and any indices int32."""
        return not (self.lines.single_precision or self.lines.wide_indices)

    cdef object run(self, Pass job, Py_ssize_t n_visits, Py_ssize_t out_size, bint shared_out, int n_threads):
        """Make a pass and return its `out_size` results.

        Under `shared_out` all lines add to the same results. Each thread then has a copy, and a fixed
        share of the lines, so that the sums come out the same every time.
        """
        cdef double work = <double>self.n_entries * n_visits / max(self.lines.count, 1)
        work *= 1 + job.width // DOUBLE_LANES
        cdef int part, n_parts = threads_for(work - (4.0 * out_size if shared_out else 0.0), n_threads)
        cdef Py_ssize_t wave, piece, n_waves = 1 + <Py_ssize_t>(work / ENTRIES_BETWEEN_POLLS)
        cdef Py_ssize_t wave_size = n_parts * PIECES_FOR_A_THREAD if n_parts > 1 else 1
        cdef Py_ssize_t n_pieces = n_waves * wave_size, copy_size = out_size if shared_out else 0
        cdef double next_poll = 0
        results = np.zeros(out_size) if shared_out else np.empty(out_size)
        copies = np.zeros((n_parts - 1, copy_size)) if n_parts > 1 else results
        cdef double* out = <double*>address_of(results)
        cdef double* more = <double*>address_of(copies)
        with nogil:
            for wave in range(n_waves):
                poll_interrupt(&next_poll)
                for part in prange(n_parts, num_threads=n_parts, schedule="static"):
                    piece = wave * wave_size + part
                    while piece < (wave + 1) * wave_size:
                        visit_lines(
                            &self.lines, &job, share_start(n_visits, piece, n_pieces),
                            share_start(n_visits, piece + 1, n_pieces),
                            more + (part - 1) * copy_size if part and shared_out else out,
                        )
                        piece = piece + n_parts
            for part in range(n_parts - 1):
                add_line(more + part * copy_size, DENSE, copy_size, <double>1, out)
        return results

    cdef Pass job_with(self, Task task, const double[:, ::1] vectors, Py_ssize_t n_rows, const Py_ssize_t[::1] chosen):
        if vectors.shape[0] != n_rows:
            raise ValueError(f"expected {n_rows} rows, not {vectors.shape[0]}")
        cdef Pass job = plain_pass(task)
        job.chosen, job.width = first_or_null(chosen), vectors.shape[1]
        if n_rows:
            job.vectors = &vectors[0, 0]
        return job

    def dot_lines(self, const double[:, ::1] vectors, const Py_ssize_t[::1] chosen, int n_threads):
        """Return the dot products of the chosen lines (None for all) with each column of `vectors`."""
        cdef Py_ssize_t count = self.lines.count if chosen is None else chosen.shape[0]
        cdef Pass job = self.job_with(DOT_LINES, vectors, self.lines.length, chosen)
        return self.run(job, count, count * job.width, False, n_threads).reshape(count, job.width)

    def combine_lines(self, const double[:, ::1] factors, const Py_ssize_t[::1] chosen, int n_threads):
        """Return the combination of the chosen lines (None for all) that each column of `factors` gives."""
        cdef Py_ssize_t count = self.lines.count if chosen is None else chosen.shape[0]
        cdef Pass job = self.job_with(COMBINE_LINES, factors, count, chosen)
        sums = self.run(job, count, self.lines.length * job.width, True, n_threads)
        return sums.reshape(self.lines.length, job.width)

    def combine_lines_at(self, const double[:, ::1] factors, positions, int n_threads):
        """Return the ascending `positions` of `combine_lines` over all lines."""
        if self.lines.indices == NULL or self.lines.length < 4 * len(positions) + POSITIONS_IN_CACHE:
            return self.combine_lines(factors, None, n_threads).take(positions, axis=0)
        cdef Pass job = self.job_with(COMBINE_LINES_AT, factors, self.lines.count, None)
        _owner = select_positions(positions, self.lines.length, &job.positions)
        return self.run(job, self.lines.count, len(positions) * job.width, True, n_threads).reshape(-1, job.width)

    def absolute_sum(self, int n_threads):
        """Return the sum of the entries' sizes."""
        return self.run(plain_pass(ABSOLUTE_SUM), self.lines.count, 1, True, n_threads)[0]

    def survey(self, const double[:, ::1] vectors, bint column_major, int n_threads):
        """Return `X' vectors` and each column's 1-norm (sparse) or 2-norm (dense)."""
        cdef Py_ssize_t m = self.lines.length if column_major else self.lines.count
        cdef Py_ssize_t j, n = self.lines.count if column_major else self.lines.length
        cdef Pass job = self.job_with(SURVEY_COLUMNS if column_major else SURVEY_ROWS, vectors, m, None)
        results = self.run(job, self.lines.count, n * (job.width + 1), not column_major, n_threads)
        if self.lines.indices != NULL and not column_major:
            results = results.reshape(n, job.width + 1)
            return results[:, :job.width], results[:, job.width]
        cdef double* norms = <double*>address_of(results) + n * job.width
        for j in range(n if self.lines.indices == NULL else 0):
            norms[j] = sqrt(norms[j] + m * 1e-300)  # stays a bound where squares underflow
        return results[:n * job.width].reshape(n, job.width), results[n * job.width:]

    def column_moments(self, weights, bint column_major, int n_threads):
        """Return the columns' weighted means and standard deviations. Requires no duplicate entries."""
        cdef Py_ssize_t m = self.lines.length if column_major else self.lines.count
        cdef Py_ssize_t j, n = self.lines.count if column_major else self.lines.length
        # Sums about the heaviest row lose few digits, and are exactly 0 for a constant column.
        means = self.row(weights.argmax(), column_major)
        cdef double* centres = <double*>address_of(means)
        cdef Pass job = self.job_with(COLUMN_MOMENTS if column_major else ROW_MOMENTS, weights[:, None], m, None)
        job.centres = centres
        results = self.run(job, self.lines.count, 4 * n, not column_major, n_threads)
        cdef double* sums = <double*>address_of(results)
        cdef double[::1] deviations = np.empty(n)
        cdef bint together = column_major or self.lines.indices != NULL
        cdef Py_ssize_t at, between = 4 if together else 1, apart = 1 if together else n
        cdef double unstored, shift, variance, size
        cdef double rounding = max(weights.min(where=weights > 0, initial=1.0) / 2, 1e-14)
        for j in range(n):
            at = j * between
            unstored = 1 - sums[at + 3 * apart]
            if self.lines.indices == NULL or unstored < rounding:
                unstored = 0
            shift = sums[at] - unstored * centres[j]
            variance = sums[at + apart] + unstored * centres[j] * centres[j] - shift * shift
            size = sums[at + 2 * apart] + unstored * fabs(centres[j])
            if size > 0 and variance < SMALLEST_SPREAD * SMALLEST_SPREAD:
                raise too_small(j)
            centres[j] += shift
            deviations[j] = sqrt(variance)
        return means, np.asarray(deviations)

    cdef object row(self, Py_ssize_t row, bint column_major):
        if not column_major:
            return self.combine_lines(np.ones((1, 1)), np.array([row], np.intp), 1)[:, 0]
        if self.lines.indices == NULL:
            return self.arrays[0][:, row].astype(np.float64)
        values, indices, starts = self.arrays
        dense, indices = np.zeros(self.lines.count), indices[:self.n_entries]
        cdef Py_ssize_t first
        for first in range(0, self.n_entries, ENTRIES_SEARCHED_TOGETHER):
            PyErr_CheckSignals()
            entries = first + np.flatnonzero(indices[first:first + ENTRIES_SEARCHED_TOGETHER] == row)
            dense[np.searchsorted(starts, entries.astype(starts.dtype), side="right") - 1] = values[entries]
        return dense

    cdef inline Py_ssize_t index_at(self, Py_ssize_t entry) noexcept nogil:
        if self.lines.wide_indices:
            return (<const int64_t*>self.lines.indices)[entry]
        return (<const int32_t*>self.lines.indices)[entry]

    cdef inline bint ascends(self, Py_ssize_t line) noexcept nogil:
        cdef Py_ssize_t entry
        cdef int descents = 0
        for entry in range(line_start(&self.lines, line) + 1, line_start(&self.lines, line + 1)):
            descents |= self.index_at(entry) <= self.index_at(entry - 1)
        return descents == 0

    def is_ascending(self, const Py_ssize_t[::1] chosen):
        """Whether the indices in each chosen line ascend strictly."""
        cdef Py_ssize_t visit
        for visit in range(chosen.shape[0] if self.lines.indices != NULL else 0):
            if not self.ascends(chosen[visit]):
                return False
        return True

    def has_duplicates(self):
        """Whether any line stores a position twice."""
        cdef Py_ssize_t line, entry
        cdef Py_ssize_t[::1] last_seen_in = None
        for line in range(self.lines.count if self.lines.indices != NULL else 0):
            if line % 1024 == 0:
                PyErr_CheckSignals()
            if self.ascends(line):
                continue
            if last_seen_in is None:
                last_seen_in = np.full(self.lines.length, -1, np.intp)
            for entry in range(line_start(&self.lines, line), line_start(&self.lines, line + 1)):
                if last_seen_in[self.index_at(entry)] == line:
                    return True
                last_seen_in[self.index_at(entry)] = line
        return False

    def copy_columns(self, columns, rows, bint column_major, int n_threads):
        """Return ascending `columns` of ascending `rows` (None for all) as new, packable column-major lines."""
        cdef const Py_ssize_t[::1] column_numbers = columns, row_numbers = rows
        cdef Py_ssize_t m = self.lines.length if column_major else self.lines.count
        cdef Transfer job
        memset(&job, 0, sizeof(job))
        job.columns, job.n_columns = first_or_null(column_numbers), len(columns)
        job.rows, job.n_rows = first_or_null(row_numbers), m if rows is None else len(rows)
        cdef Py_ssize_t n_visits = job.n_columns if column_major else job.n_rows
        cdef double work = <double>self.n_entries * n_visits / max(self.lines.count, 1)
        cdef int n_parts = threads_for(work, n_threads)
        if self.lines.indices == NULL:
            values = np.empty((job.n_columns, job.n_rows))
            job.values_out = <double*>address_of(values)
            self.run_transfer(job, column_major, n_visits, work, n_parts)
            return Storage.dense(values)

        within_lines = rows if column_major else columns
        if within_lines is not None:
            _owner = select_positions(within_lines, self.lines.length, &job.within_lines)
        # Each thread gets its own run of every column, so that rows stay in order.
        cursors = np.zeros((n_parts, job.n_columns), np.int64)
        job.cursors = <int64_t*>address_of(cursors)
        self.run_transfer(job, column_major, n_visits, work, n_parts)
        starts = np.zeros(job.n_columns + 1, np.int64)
        np.cumsum(cursors.sum(axis=0), out=starts[1:])
        cursors[:] = starts[:job.n_columns] + cursors.cumsum(axis=0) - cursors
        values, indices = np.empty(starts[job.n_columns]), np.empty(starts[job.n_columns], np.int32)
        job.values_out, job.rows_out = <double*>address_of(values), <int32_t*>address_of(indices)
        self.run_transfer(job, column_major, n_visits, work, n_parts)
        return Storage.view_sparse(values, indices, starts, job.n_rows)

    cdef int run_transfer(
        self, Transfer job, bint column_major, Py_ssize_t n_visits, double work, int n_parts
    ) except -1:
        cdef Py_ssize_t wave, n_waves = 1 + <Py_ssize_t>(work / ENTRIES_BETWEEN_POLLS)
        cdef double next_poll = 0
        cdef int part
        with nogil:
            for wave in range(n_waves):
                poll_interrupt(&next_poll)
                for part in prange(n_parts, num_threads=n_parts, schedule="static"):
                    transfer(
                        &self.lines, job, part, column_major,
                        share_start(n_visits, part * n_waves + wave, n_parts * n_waves),
                        share_start(n_visits, part * n_waves + wave + 1, n_parts * n_waves),
                    )
        return 0
