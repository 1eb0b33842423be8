# A checked view of the caller's buffers, and passes over them in threads.

from libc.math cimport sqrt
from libc.string cimport memset

cdef enum:
    POSITIONS_IN_CACHE = 1 << 17
    POSITIONS_IN_A_BAND = 1 << 18


def too_small(Py_ssize_t column):
    return ValueError(
        f"the values in column {column} of X are too small (they vary by less than {SMALLEST_SPREAD:g}); "
        "rescale that column"
    )


cdef inline const Py_ssize_t* first_or_null(const Py_ssize_t[::1] numbers) noexcept:
    return NULL if numbers is None or numbers.shape[0] == 0 else <Py_ssize_t*>&numbers[0]


cdef struct Tour:
    # A pass, and where its results go.
    const Lines* lines
    const Pass* job
    Py_ssize_t n_visits
    double* out
    double* copies      # of `out`, for each part but the first
    Py_ssize_t copy_size


cdef void visit_share(void* job, Share share) noexcept nogil:
    """Each part takes several interleaved pieces, since lines differ in length."""
    cdef const Tour* tour = <const Tour*>job
    cdef Py_ssize_t turn, piece, n_turns = pieces_for(<int>share.n_parts) // share.n_parts
    cdef Py_ssize_t n_pieces = share.n_waves * n_turns * share.n_parts
    for turn in range(share.wave * n_turns, (share.wave + 1) * n_turns):
        piece = turn * share.n_parts + share.part
        visit_lines(
            tour.lines, tour.job, share_start(tour.n_visits, piece, n_pieces),
            share_start(tour.n_visits, piece + 1, n_pieces),
            tour.copies + (share.part - 1) * tour.copy_size if share.part and tour.copy_size else tour.out,
        )


cdef class Storage:
    """A matrix as a sequence of dense or sparse lines. It neither copies nor changes its arrays."""

    cdef Lines lines
    cdef readonly tuple arrays
    cdef readonly Py_ssize_t n_entries
    cdef bint is_unchecked      # some index may be out of range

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
    def sparse(values, indices, starts, Py_ssize_t line_length):
        """View compressed lines. An index that leads outside them is refused before it is used."""
        cdef Storage self = Storage.view_sparse(values, indices, starts, line_length)
        cdef bint descends = count_falls(self.lines.starts, self.lines.wide_starts, 0, self.lines.count + 1, False) > 0
        if descends or line_start(&self.lines, 0) != 0 or self.n_entries > min(values.size, indices.size):
            raise ValueError("X is not a valid sparse matrix: its indptr must ascend from 0 to its number of entries")
        self.is_unchecked = True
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
        cdef int part, n_parts = self.parts_for(work - (4.0 * out_size if shared_out else 0.0), n_threads)
        cdef Py_ssize_t copy_size = out_size if shared_out else 0
        cdef double next_poll = 0
        results = np.zeros(out_size) if shared_out else np.empty(out_size)
        copies = np.zeros((n_parts - 1, copy_size)) if n_parts > 1 else results
        cdef Tour tour = Tour(
            &self.lines, &job, n_visits, <double*>address_of(results), <double*>address_of(copies), copy_size
        )
        cdef bint found_bad_index = False
        job.n_bands = self.bands_for(job)
        job.found_bad_index = &found_bad_index if self.is_unchecked else NULL
        with nogil:
            while job.band < job.n_bands and not found_bad_index:
                run_waves(visit_share, &tour, waves_for(work / job.n_bands), n_parts, n_parts, &next_poll)
                job.band, job.found_bad_index = job.band + 1, NULL
            for part in range(n_parts - 1):
                add_line(tour.copies + part * copy_size, DENSE, copy_size, <double>1, tour.out)
        if found_bad_index:
            used = self.arrays[1][:self.n_entries]
            raise ValueError(
                f"X is not a valid sparse matrix: the index {used.min() if used.min() < 0 else used.max()} is "
                f"outside its shape (0 to {self.lines.length - 1})"
            )
        if n_visits == self.lines.count and job.chosen == NULL:
            self.is_unchecked = False
        return results

    cdef inline int parts_for(self, double n_entries, int n_threads) noexcept:
        """A dense entry takes about a quarter of the time of a sparse one."""
        return threads_for(n_entries / 4 if self.lines.indices == NULL else n_entries, n_threads)

    cdef Py_ssize_t bands_for(self, Pass job) noexcept:
        """Return in how many turns to take sparse lines, so that each needs only a part of a vector too long for cache.

        A turn takes an equal share of each line's entries. Where positions ascend, those lie close together.
        """
        if self.lines.indices == NULL or job.width > 1 or job.task not in (DOT_LINES, SURVEY_COLUMNS):
            return 1
        return max(1, min(self.lines.length // POSITIONS_IN_A_BAND, self.n_entries // (16 * self.lines.count + 1)))

    cdef int check_indices(self) except -1:
        if self.is_unchecked:
            self.run(plain_pass(ONLY_CHECK), self.lines.count, 0, False, 1)
        return 0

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

    def dot_lines_at(self, const double[:, ::1] vector, const Py_ssize_t[::1] positions, int n_threads):
        """Do `dot_lines` for dense lines and one vector, which is 0 but at `positions`."""
        cdef Pass job = self.job_with(DOT_LINES_AT, vector, positions.shape[0], None)
        job.support, job.n_support = <const int64_t*>first_or_null(positions), positions.shape[0]
        return self.run(job, self.lines.count, self.lines.count, False, n_threads)[:, None]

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
        """Return the columns' weighted means and standard deviations, as `deviation_of` gives them.

        They are wrong if there are duplicate entries.
        """
        cdef Py_ssize_t m = self.lines.length if column_major else self.lines.count
        cdef Py_ssize_t n = self.lines.count if column_major else self.lines.length
        cdef Pass job = self.job_with(COLUMN_MOMENTS if column_major else ROW_MOMENTS, weights[:, None], m, None)
        job.centre_row, job.least_weight = weights.argmax(), max(weights.min(where=weights > 0, initial=1.0) / 2, 1e-14)
        job.even_weight = weights[0] if weights.min() == weights[job.centre_row] else 0
        if column_major:
            return tuple(self.run(job, n, 2 * n, False, n_threads).reshape(2, n))
        return self.moments_by_rows(job, n_threads)

    cdef tuple moments_by_rows(self, Pass job, int n_threads):
        cdef Py_ssize_t j, n = self.lines.length
        means = self.combine_lines(np.ones((1, 1)), np.array([job.centre_row], np.intp), 1)[:, 0]
        deviations = np.empty(n)
        cdef double* centres = <double*>address_of(means)
        cdef double* deviations_out = <double*>address_of(deviations)
        job.centres = centres
        results = self.run(job, self.lines.count, 4 * n, True, n_threads)
        cdef const double* sums = <double*>address_of(results)
        cdef Moments moments
        for j in range(n):
            if self.lines.indices == NULL:
                moments = Moments(sums[j], sums[n + j], sums[2 * n + j], 1)
            else:
                moments = (<const Moments*>sums)[j]
            finish_moments(moments, centres[j], job.least_weight, centres + j, deviations_out + j)
        return means, deviations

    cdef inline Py_ssize_t index_at(self, Py_ssize_t entry) noexcept nogil:
        if self.lines.wide_indices:
            return (<const int64_t*>self.lines.indices)[entry]
        return (<const int32_t*>self.lines.indices)[entry]

    cdef inline bint ascends(self, Py_ssize_t line) noexcept nogil:
        return not count_falls(
            self.lines.indices, self.lines.wide_indices, line_start(&self.lines, line),
            line_start(&self.lines, line + 1), True,
        )

    def is_ascending(self, const Py_ssize_t[::1] chosen):
        """Whether the indices in each chosen line ascend strictly."""
        cdef Py_ssize_t visit
        self.check_indices()
        for visit in range(chosen.shape[0] if self.lines.indices != NULL else 0):
            if not self.ascends(chosen[visit]):
                return False
        return True

    def has_duplicates(self):
        """Whether any line stores a position twice."""
        cdef Py_ssize_t line, entry
        cdef Py_ssize_t[::1] last_seen_in = None
        self.check_indices()
        for line in range(0 if self.lines.indices == NULL or all_ascend(&self.lines) else self.lines.count):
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
        return copy_columns(self, columns, rows, column_major, n_threads)
