# The Hessian as its factors A and C, for lists of variables too long for a Gram matrix.

cdef struct Factor:
    float* values       # the column of A; that of C follows it
    const int32_t* rows
    Py_ssize_t count
    Py_ssize_t offset   # where this variable's score begins in A v
    double norm


cdef double implicit_product_cost(Block block, const Variable* variables, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t a
    cdef double cost = 0
    for a in range(size):
        cost += reading_cost(block.columns + variables[a].slot)
    return cost * (1.6 if block.n_scores == 1 else 3.2)


cdef class ImplicitHessian(Hessian):
    """A state holds, for a vector v: its products with the eliminated rows, then A v and C v as float32."""

    cdef Factor* factors
    cdef float* entries
    cdef double* eliminated     # for each variable, its entry in each eliminated row
    cdef Py_ssize_t n_eliminated, rank
    cdef Py_ssize_t coupling_offset     # where C v begins; 0 without coupling

    cdef int compute(self) except -1 nogil:
        cdef Py_ssize_t a, wave, n_entries = 0, m = self.loss.m
        cdef Py_ssize_t n_factors = 1 if self.loss.shares == NULL else 2
        self.rank, self.n_eliminated = self.loss.n_intercepts, 0
        self.coupling_offset = (n_factors - 1) * m * self.loss.n_scores
        self.state_size = self.rank + (m * (self.loss.n_scores + n_factors - 1) + 1) // 2
        self.product_cost = implicit_product_cost(self.block, self.variables, self.size)
        self.n_parts = self.block.threads_for_cost(self.product_cost / 2 - self.state_size)
        for a in range(self.size):
            n_entries += n_factors * self.column(a).count
        self.reserve(&self.entries, n_entries * sizeof(float))
        self.reserve(&self.factors, self.size * sizeof(Factor))
        self.reserve(&self.eliminated, self.size * self.rank * sizeof(double))
        n_entries = 0
        for a in range(self.size):
            self.factors[a].values = self.entries + n_entries
            n_entries += n_factors * self.column(a).count
        cdef Py_ssize_t n_waves = 1 + n_entries // ENTRIES_BETWEEN_POLLS
        for wave in range(n_waves):
            poll_interrupt(&self.next_poll)
            for a in prange(
                share_start(self.size, wave, n_waves), share_start(self.size, wave + 1, n_waves),
                num_threads=self.n_parts, schedule="dynamic", chunksize=1 + self.size // (64 * n_waves),
            ):
                self.fill_factor(a)
        return 0

    cdef void fill_factor(self, Py_ssize_t a) noexcept nogil:
        cdef const Column* column = self.column(a)
        cdef Factor* factor = self.factors + a
        cdef Py_ssize_t count = column.count
        cdef double scale = self.mean_curvature * column.norm * column.norm
        factor.rows, factor.count, factor.norm = column.rows, count, column.norm
        factor.offset = self.variables[a].score * self.loss.m
        scale_entries(column, self.roots_for(a, False), 0, count, factor.values)
        self.diagonal[a] = scale * dense_dot(factor.values, factor.values, count)
        self.rounding[a] = SINGLE_ROUNDING * self.diagonal[a]
        if self.coupling_offset:
            scale_entries(column, self.roots_for(a, True), 0, count, factor.values + count)
            self.diagonal[a] -= scale * dense_dot(factor.values + count, factor.values + count, count)
            self.diagonal[a] = max(self.diagonal[a], 0.0)

    cdef void add(self, double* state, Py_ssize_t a, double amount) noexcept nogil:
        cdef Factor* factor = self.factors + a
        cdef float* products = <float*>(state + self.rank)
        cdef float scaled = <float>(amount * factor.norm)
        cdef Py_ssize_t r
        for r in range(self.n_eliminated):
            state[r] += amount * self.eliminated[a * self.rank + r]
        add_line(factor.values, factor.rows, factor.count, scaled, products + factor.offset)
        if self.coupling_offset:
            add_line(factor.values + factor.count, factor.rows, factor.count, scaled, products + self.coupling_offset)

    cdef double read(self, const double* state, Py_ssize_t a) noexcept nogil:
        cdef Factor* factor = self.factors + a
        cdef const float* products = <const float*>(state + self.rank)
        cdef double entry = dot(factor.values, factor.rows, factor.count, products + factor.offset)
        cdef Py_ssize_t r
        if self.coupling_offset:
            entry -= dot(factor.values + factor.count, factor.rows, factor.count, products + self.coupling_offset)
        entry *= self.mean_curvature * factor.norm
        for r in range(self.n_eliminated):
            entry -= state[r] * self.eliminated[a * self.rank + r]
        return entry

    cdef void merge(self, double* state, const double* other) noexcept nogil:
        add_line(other, DENSE, self.rank, <double>1, state)
        add_line(
            <const float*>(other + self.rank), DENSE, 2 * (self.state_size - self.rank), <float>1,
            <float*>(state + self.rank),
        )

    cdef void add_outer(self, const double* vector, double factor) noexcept nogil:
        """Serves only to eliminate intercepts, so `factor` is negative."""
        cdef Py_ssize_t a
        for a in range(self.size):
            self.eliminated[a * self.rank + self.n_eliminated] = vector[a] * sqrt(-factor)
        self.n_eliminated += 1
