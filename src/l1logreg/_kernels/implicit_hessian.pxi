# The Hessian as its factors A and C, for lists of variables too long for a Gram matrix.

cdef struct Factor:
    float* values       # the column of A; that of C follows it
    int32_t* rows       # places in the sample; NULL if dense
    uint16_t* short_rows    # in their stead, if they fit: the sweeps wait mostly for memory
    Py_ssize_t count
    Py_ssize_t offset   # where this variable's score begins in A v
    double norm


cdef inline double factor_dot(const Factor* factor, const float* values, const float* vector) noexcept nogil:
    if factor.short_rows != NULL:
        return dot(values, factor.short_rows, factor.count, vector)
    return dot(values, factor.rows, factor.count, vector)


cdef inline void factor_dots(
    const Factor* factor, const float* values, const double* vectors, Py_ssize_t width, double* products_out
) noexcept nogil:
    if factor.short_rows != NULL:
        dot_many(values, factor.short_rows, factor.count, vectors, width, products_out)
    else:
        dot_many(values, factor.rows, factor.count, vectors, width, products_out)


cdef inline void add_factor(const Factor* factor, const float* values, float amount, float* vector) noexcept nogil:
    if factor.short_rows != NULL:
        add_tidy_line(values, factor.short_rows, factor.count, amount, vector)
    else:
        add_tidy_line(values, factor.rows, factor.count, amount, vector)


cdef inline void forward_substitute(
    const double* triangle, Py_ssize_t stride, Py_ssize_t size, double* vector
) noexcept nogil:
    cdef Py_ssize_t r
    for r in range(size):
        vector[r] -= dense_dot(triangle + r * stride, vector, r)
        vector[r] = vector[r] / triangle[r * stride + r] if triangle[r * stride + r] > 0 else 0


cdef double implicit_product_cost(Block block, const Variable* variables, Py_ssize_t size, double share) noexcept nogil:
    """`share` is that of the rows in the sample."""
    cdef Py_ssize_t a
    cdef double cost = 0
    for a in range(size):
        cost += COLUMN_COST + share * (reading_cost(block.columns + variables[a].slot) - COLUMN_COST)
    return cost * (1.6 if block.n_scores == 1 else 3.2)


cdef void fill_factors(void* hessian, Share share) noexcept nogil:
    cdef Py_ssize_t a, size = (<ImplicitHessian>hessian).size
    for a in range(piece_start(size, share), piece_end(size, share)):
        (<ImplicitHessian>hessian).fill_factor(a)


cdef class ImplicitHessian(Hessian):
    """A state holds, for a vector v: its products with the eliminated rows, then A v and C v as float32."""

    cdef Factor* factors
    cdef float* entries
    cdef char* places
    cdef double* eliminated     # for each variable, its entry in each eliminated row
    cdef double* pivots
    cdef double* coupling_by_row    # the intercepts' columns of C
    cdef Py_ssize_t rank
    cdef Py_ssize_t coupling_offset     # where C v begins; 0 without coupling

    def __cinit__(self):
        self.least_curvature = 0.01     # a few sweeps on many rare columns overshoot most

    cdef int compute(self) except -1 nogil:
        cdef Py_ssize_t a, n_entries = 0, m = self.sample.n_rows
        cdef Py_ssize_t n_factors = 1 if self.loss.shares == NULL else 2
        cdef Factor* factor
        self.rank = self.loss.n_intercepts
        self.coupling_offset = (n_factors - 1) * m * self.loss.n_scores
        self.state_size = self.rank + (m * (self.loss.n_scores + n_factors - 1) + 1) // 2
        self.product_cost = implicit_product_cost(self.block, self.variables, self.size, <double>m / self.loss.m)
        self.n_adders = self.n_readers = self.block.threads_for_cost(self.product_cost / 2 - 3 * self.state_size)
        for a in range(self.size):
            n_entries += min(self.column(a).count, m)
        self.reserve(&self.entries, n_factors * n_entries * sizeof(float))
        self.reserve(&self.places, n_entries * (sizeof(uint16_t) if m <= 65536 else sizeof(int32_t)))
        self.reserve(&self.factors, self.size * sizeof(Factor))
        self.reserve(&self.eliminated, self.size * self.rank * sizeof(double))
        if self.coupling_offset:
            self.reserve(&self.coupling_by_row, m * self.rank * sizeof(double))
            transpose(self.sample.roots + self.coupling_offset, self.rank, m, self.coupling_by_row)
        n_entries = 0
        for a in range(self.size):
            factor = self.factors + a
            factor.values, factor.rows, factor.short_rows = self.entries + n_factors * n_entries, NULL, NULL
            if self.column(a).rows != NULL and m <= 65536:
                factor.short_rows = <uint16_t*>self.places + n_entries
            elif self.column(a).rows != NULL:
                factor.rows = <int32_t*>self.places + n_entries
            n_entries += min(self.column(a).count, m)
        cdef int n_threads = self.n_adders
        run_waves(
            fill_factors, <void*>self, waves_for(n_entries), 4 * pieces_for(n_threads), n_threads, &self.next_poll
        )
        return self.eliminate_intercepts()

    cdef int eliminate_intercepts(self) except -1 nogil:
        """Turn each variable's mixed derivatives with the intercepts into its row of their Cholesky factor.

        The Schur complement is then the Hessian less the products of those rows.
        """
        cdef Py_ssize_t a, r, rank = self.rank
        cdef double* row
        self.reserve(&self.pivots, rank * rank * sizeof(double))
        for a in range(self.size):
            if self.variables[a].slot == 0:
                r, row = self.variables[a].score, self.pivots + self.variables[a].score * rank
                memcpy(row, self.eliminated + a * rank, rank * sizeof(double))
                forward_substitute(self.pivots, rank, r, row)
                row[r] = sqrt(max(row[r] - dense_dot(row, row, r), 0.0) + self.rounding[a])
        for a in range(self.size):
            row = self.eliminated + a * rank
            forward_substitute(self.pivots, rank, rank, row)
            self.diagonal[a] = max(self.diagonal[a] - dense_dot(row, row, rank), 0.0)
        return 0

    cdef void fill_factor(self, Py_ssize_t a) noexcept nogil:
        cdef const Column* column = self.column(a)
        cdef Factor* factor = self.factors + a
        cdef Py_ssize_t i, score = self.variables[a].score
        cdef double product = 0
        cdef double* mixed = self.eliminated + a * self.rank
        cdef double mean_curvature = self.sample.mean_curvature, scale = mean_curvature * column.norm * column.norm
        cdef Py_ssize_t count = self.scale_factor(a, False, factor.values)
        factor.count, factor.norm, factor.offset = count, column.norm, score * self.sample.n_rows
        self.diagonal[a] = scale * dense_dot(factor.values, factor.values, count)
        self.rounding[a] = SINGLE_ROUNDING * self.diagonal[a]
        if self.coupling_offset:
            self.scale_factor(a, True, factor.values + count)
            factor_dots(factor, factor.values + count, self.coupling_by_row, self.rank, mixed)
            for i in range(self.rank):
                mixed[i] *= -mean_curvature * column.norm
            self.diagonal[a] -= scale * dense_dot(factor.values + count, factor.values + count, count)
        elif self.rank:
            mixed[0] = 0
        if score < self.rank and count > 0:
            factor_dots(factor, factor.values, self.roots_for(a, False), 1, &product)
            mixed[score] += scale / column.norm * product

    cdef inline Py_ssize_t scale_factor(self, Py_ssize_t a, bint coupling, float* out) noexcept nogil:
        cdef const Column* column = self.column(a)
        cdef const double* roots = self.roots_for(a, coupling)
        cdef Py_ssize_t end = self.sample.n_rows if column.rows == NULL else column.count
        if self.factors[a].short_rows != NULL:
            return scale_entries(self.sample, column, roots, 0, end, out, self.factors[a].short_rows)
        return scale_entries(self.sample, column, roots, 0, end, out, self.factors[a].rows)

    cdef void add(self, double* state, Py_ssize_t a, double amount) noexcept nogil:
        cdef Factor* factor = self.factors + a
        cdef float* products = <float*>(state + self.rank)
        cdef float scaled = <float>(amount * factor.norm)
        if self.rank == 1:
            state[0] += amount * self.eliminated[a]
        else:
            add_line(self.eliminated + a * self.rank, DENSE, self.rank, amount, state)
        add_factor(factor, factor.values, scaled, products + factor.offset)
        if self.coupling_offset:
            add_factor(factor, factor.values + factor.count, scaled, products + self.coupling_offset)

    cdef double read(self, const double* state, Py_ssize_t a) noexcept nogil:
        cdef Factor* factor = self.factors + a
        cdef const float* products = <const float*>(state + self.rank)
        cdef double entry = factor_dot(factor, factor.values, products + factor.offset)
        if self.coupling_offset:
            entry -= factor_dot(factor, factor.values + factor.count, products + self.coupling_offset)
        entry *= self.sample.mean_curvature * factor.norm
        if self.rank == 1:
            return entry - state[0] * self.eliminated[a]
        return entry - dense_dot(state, self.eliminated + a * self.rank, self.rank)

    cdef void expect(self, Py_ssize_t a) noexcept nogil:
        prefetch_start(self.factors[a].values, self.factors[a].short_rows, self.factors[a].count)

    cdef double cost_of(self, Py_ssize_t a) noexcept nogil:
        cdef double entry_cost = DENSE_COST if self.column(a).rows == NULL else SPARSE_COST
        return COLUMN_COST + SHARING_COST + self.factors[a].count * entry_cost

    cdef void merge(self, double* state, const double* other, double factor) noexcept nogil:
        add_line(other, DENSE, self.rank, factor, state)
        add_line(
            <const float*>(other + self.rank), DENSE, 2 * (self.state_size - self.rank), <float>factor,
            <float*>(state + self.rank),
        )

    cdef double curvature(
        self, const double* state, const Py_ssize_t* members, const double* vector, Py_ssize_t count
    ) noexcept nogil:
        cdef const float* products = <const float*>(state + self.rank)
        cdef double squares = sums_about(products, self.sample.n_rows * self.loss.n_scores, 0.0).squares
        if self.coupling_offset:
            squares -= sums_about(products + self.coupling_offset, self.sample.n_rows, 0.0).squares
        return self.sample.mean_curvature * squares - dense_dot(state, state, self.rank)
