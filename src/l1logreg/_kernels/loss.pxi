# The loss as a function of the rows' scores, with the intercepts eliminated. It never reads X.
#
# Arrays hold `m` values for each score, one score after another: one score for two classes, and
# otherwise one a class. Row weights are positive and sum to 1.

from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memset
from scipy.linalg.cython_lapack cimport dpotrf, dpotrs

cdef enum:
    # Rows go through the vectorized loops in runs short enough to be summed from the first-level cache.
    ROW_RUN = 512
    ENTRIES_A_ROW = 4   # a row's exp and log cost about as much as so many matrix entries

# A dual probability may stray this far outside [0, 1] by rounding alone.
cdef double DOMAIN_SLACK = 1e-14


cdef inline double total(const double* values, Py_ssize_t count) noexcept nogil:
    return sums_about(values, count, 0.0).plain


cdef inline double entropy_of_share(double q) noexcept nogil:
    """Return -q log q, or minus infinity if q is no probability."""
    cdef double inside = q if q > 1e-300 else 1e-300
    return -inside * log_of_positive(inside) if q >= -DOMAIN_SLACK else -INFINITY


cdef inline double entropy_of_rest(double q) noexcept nogil:
    """Return -(1 - q) log(1 - q), to full accuracy for small q."""
    cdef double inside = q if q < 1 - 1e-16 else 1 - 1e-16
    return (inside - 1) * log_one_plus(-inside, 1.0) if q <= 1 + DOMAIN_SLACK else -INFINITY


cdef void sum_runs(void* loss, Share share) noexcept nogil:
    (<Loss>loss).sum_share(share)


cdef class Loss(Workspace):
    cdef Py_ssize_t m, n_scores, size
    cdef int n_intercepts, n_threads
    cdef const double[::1] weights
    cdef const Py_ssize_t[::1] codes
    cdef double* scores
    cdef double* step           # the scores move along step + shift
    cdef double* shift          # the intercepts' part of that move
    cdef double* dual           # the derivative by each score; a dual point once balanced
    cdef double* curvature      # the diagonal part of the second derivative
    cdef double* shares         # class probabilities, which couple the scores; NULL for two classes
    cdef double* imbalance      # the derivative by each intercept
    cdef double* lag            # the Newton step of the intercepts alone
    cdef double* intercept_hessian
    cdef double* run_sums
    cdef bint of_entropy        # what the runs are summing, and at which argument
    cdef double argument

    def __init__(self, codes, weights, Py_ssize_t n_scores, bint fit_intercept, int n_threads):
        self.codes, self.weights, self.m, self.n_scores = codes, weights, len(codes), n_scores
        # Softmax ignores a shift common to all classes, so the last intercept stays where it is.
        self.n_intercepts = max(n_scores - 1, 1) if fit_intercept else 0
        self.n_threads = threads_for(ENTRIES_A_ROW * self.m * n_scores, n_threads)
        cdef Py_ssize_t size = self.m * n_scores
        self.size = size
        self.reserve(&self.scores, 4 * size * sizeof(double))
        self.step, self.dual, self.curvature = self.scores + size, self.scores + 2 * size, self.scores + 3 * size
        self.reserve(&self.shift, (3 + n_scores) * n_scores * sizeof(double))
        memset(self.shift, 0, 3 * n_scores * sizeof(double))
        self.imbalance, self.lag = self.shift + n_scores, self.shift + 2 * n_scores
        self.intercept_hessian = self.shift + 3 * n_scores
        self.reserve(&self.run_sums, (self.m // ROW_RUN + 1) * sizeof(double))

    cdef double evaluate_run(self, double t, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        """Do `evaluate` for at most ROW_RUN rows."""

    cdef double entropy_run(self, double scale, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        """Do `entropy` for at most ROW_RUN rows."""

    cdef double chi_squared(self, double scale) noexcept nogil:
        """Return a bound on the rows' Fenchel-Young gap at `scale` times the balanced `dual`, if one is cheap."""
        return INFINITY

    cdef void fill_intercept_hessian(self) noexcept nogil:
        """Compute the second derivatives by the free intercepts."""

    cdef void bend(self, bint with_step, const double* shift) noexcept nogil:
        """Add to `dual` its linear change under a move of the scores by `shift`, and `step` if asked."""

    cdef void step_imbalance(self, double* sums_out) noexcept nogil:
        """Compute the linear change of `imbalance` under a move of the scores by `step`."""

    cdef double sum_over_runs(self, bint of_entropy, double argument) noexcept nogil:
        self.of_entropy, self.argument = of_entropy, argument
        run_wave(sum_runs, <void*>self, 0, 1, self.n_threads, self.n_threads)
        return total(self.run_sums, (self.m + ROW_RUN - 1) // ROW_RUN)

    cdef void sum_share(self, Share share) noexcept nogil:
        cdef Py_ssize_t run, count, n_runs = (self.m + ROW_RUN - 1) // ROW_RUN
        for run in range(piece_start(n_runs, share), piece_end(n_runs, share)):
            count = min(ROW_RUN, self.m - run * ROW_RUN)
            if self.of_entropy:
                self.run_sums[run] = self.entropy_run(self.argument, run * ROW_RUN, count)
            else:
                self.run_sums[run] = self.evaluate_run(self.argument, run * ROW_RUN, count)

    cdef double evaluate(self, double t) noexcept nogil:
        """Return the loss `t` along the move, and leave its derivatives there in `dual` and `curvature`."""
        return self.sum_over_runs(False, t)

    cdef double entropy(self, double scale) noexcept nogil:
        """Return minus the loss's conjugate at `scale * dual`: the entropy of the probabilities it implies."""
        return self.sum_over_runs(True, scale)

    cdef double slope(self) noexcept nogil:
        """Return the derivative along the move, at the point last evaluated."""
        cdef double slope = dense_dot(self.dual, self.step, self.size)
        cdef Py_ssize_t k
        for k in range(self.n_intercepts):
            slope += self.shift[k] * total(self.dual + k * self.m, self.m)
        return slope

    cdef void advance(self, double t) noexcept nogil:
        """Move the scores, exactly as `evaluate(t)` did."""
        cdef Py_ssize_t k
        for k in range(self.n_scores):
            move_scores(self.scores + k * self.m, self.step + k * self.m, self.shift[k], t, self.m)

    cdef double find_lag(self) noexcept nogil:
        """Compute `imbalance` and `lag` at the point last evaluated; return the largest lag."""
        cdef int k, n = self.n_intercepts, info = 0
        cdef double largest = 0
        if n == 0:
            return 0
        self.fill_intercept_hessian()
        for k in range(n):
            self.imbalance[k] = total(self.dual + k * self.m, self.m)
            self.lag[k] = -self.imbalance[k]
            # The addition matters only where a class's curvature has vanished.
            self.intercept_hessian[k * n + k] += 1e-14 * n * (self.intercept_hessian[k * n + k] + fabs(self.lag[k]))
        if n > 1:
            dpotrf(b"L", &n, self.intercept_hessian, &n, &info)
        self.solve_for_intercepts(self.lag)
        for k in range(n):
            largest = max(fabs(self.lag[k]), largest)
        return largest

    cdef void solve_for_intercepts(self, double* vector) noexcept nogil:
        cdef int n = self.n_intercepts, one = 1, info = 0
        if n == 1:
            vector[0] /= self.intercept_hessian[0]
        elif n > 1:
            dpotrs(b"L", &n, &one, self.intercept_hessian, &n, vector, &n, &info)

    cdef void balance(self) noexcept nogil:
        """Make `dual` what it would be, to first order, at the best intercepts: it then sums to 0."""
        if self.n_intercepts:
            self.bend(False, self.lag)

    cdef void centre_step(self) noexcept nogil:
        """Set `shift` to the intercepts' best answer to `step`, which keeps a balanced `dual` so."""
        cdef int k
        memset(self.shift, 0, self.n_scores * sizeof(double))
        if self.n_intercepts:
            self.step_imbalance(self.shift)
            self.solve_for_intercepts(self.shift)
        for k in range(self.n_intercepts):
            self.shift[k] = -self.shift[k]


cdef inline double moved(double score, double step, double shift, double t) noexcept nogil:
    return score + t * (step + shift)


cdef void move_scores(Unaliased scores, const double* step, double shift, double t, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        scores[i] = moved(scores[i], step[i], shift, t)
