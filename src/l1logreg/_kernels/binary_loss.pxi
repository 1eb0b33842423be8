# The logistic loss, log(1 + exp(-margin)).

from libc.math cimport log1p


cdef void logistic_rows(
    const double* scores, const double* step, double shift, double t, const double* signed_weights,
    Py_ssize_t count, Unaliased odds_out, Unaliased hinges_out, Unaliased dual_out, Unaliased curvature_out,
) noexcept nogil:
    """One exp a row gives both derivatives, and its loss as log(1 + odds) + hinge."""
    cdef Py_ssize_t i
    cdef double margin, odds, likelier
    # In two loops, because the processor overlaps more iterations of a short one.
    for i in range(count):
        margin = moved(scores[i], step[i], shift, t) * copysign(1.0, signed_weights[i])
        odds_out[i], hinges_out[i] = exp_of_negative(-fabs(margin)), 0.0 if margin > 0 else -margin
    for i in range(count):
        odds = odds_out[i]
        likelier = 1 / (1 + odds)
        dual_out[i] = -signed_weights[i] * likelier * (1.0 if hinges_out[i] > 0 else odds)
        curvature_out[i] = fabs(signed_weights[i]) * odds * likelier * likelier


cdef inline double sum_of_logs(const double* odds, Py_ssize_t count) noexcept nogil:
    """Return the sum of log(1 + odds) as one log of a product, which is kept less 1 so that small odds count."""
    cdef Doubles[2] lanes = [no_doubles(), no_doubles()]
    cdef double excess = 0
    cdef Py_ssize_t k, i = 0
    while i + 2 * DOUBLE_LANES <= count:
        for k in range(2):
            lanes[k] = lanes[k] * (load(odds + i) + 1) + load(odds + i)
            i += DOUBLE_LANES
    for k in range(2 * DOUBLE_LANES):
        excess = excess * ((<double*>lanes)[k] + 1) + (<double*>lanes)[k]
    for k in range(i, count):
        excess = excess * (odds[k] + 1) + odds[k]
    return log1p(excess)


cdef class BinaryLoss(Loss):
    cdef double* signed_weights
    cdef bint weights_are_equal

    def __init__(self, codes, weights, bint fit_intercept, int n_threads):
        Loss.__init__(self, codes, weights, 1, fit_intercept, n_threads)
        self.reserve(&self.signed_weights, self.m * sizeof(double))
        cdef Py_ssize_t i
        cdef const double* sizes = &self.weights[0]
        cdef const Py_ssize_t* classes = &self.codes[0]
        cdef uint64_t differences = 0
        for i in range(self.m):
            self.signed_weights[i] = sizes[i] if classes[i] else -sizes[i]
            differences |= bits_of(sizes[i]) ^ bits_of(sizes[0])
        self.weights_are_equal = differences == 0

    cdef double evaluate_run(self, double t, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        cdef double[ROW_RUN] odds, losses
        cdef Py_ssize_t i
        logistic_rows(
            self.scores + first, self.step + first, self.shift[0], t, self.signed_weights + first, count,
            odds, losses, self.dual + first, self.curvature + first,
        )
        if self.weights_are_equal:
            return self.weights[0] * (sum_of_logs(odds, count) + total(losses, count))
        for i in range(count):
            losses[i] += log_one_plus(odds[i], 1 - odds[i] / 2)
        return dense_dot(<double*>losses, &self.weights[first], count)

    cdef double chi_squared(self, double scale) noexcept nogil:
        """Each row's gap is a Kullback-Leibler divergence, and so about half of this when it is small."""
        cdef Doubles lanes = no_doubles()
        cdef Py_ssize_t i = 0
        cdef double rest = 0, lag = self.lag[0]
        if not fabs(lag) <= 1:  # balancing may then have left the range of probabilities
            return INFINITY
        while i + DOUBLE_LANES <= self.m:
            lanes += load(self.dual + i) / load(self.curvature + i) * load(self.dual + i)
            i += DOUBLE_LANES
        for i in range(i, self.m):
            rest += self.dual[i] / self.curvature[i] * self.dual[i]
        return (1 - scale) * (1 - scale) * (lane_sum(lanes) + rest) - lag * self.imbalance[0]

    cdef double entropy_run(self, double scale, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        cdef double[ROW_RUN] entropies
        cdef const double* dual = self.dual + first
        cdef const double* signed_weights = self.signed_weights + first
        cdef double wrong
        cdef Py_ssize_t i
        for i in range(count):
            wrong = -scale * dual[i] / signed_weights[i]
            entropies[i] = fabs(signed_weights[i]) * (entropy_of_share(wrong) + entropy_of_rest(wrong))
        return total(entropies, count)

    cdef void fill_intercept_hessian(self) noexcept nogil:
        self.intercept_hessian[0] = total(self.curvature, self.m)

    cdef void bend(self, bint with_step, const double* shift) noexcept nogil:
        cdef Py_ssize_t i
        add_line(self.curvature, DENSE, self.m, shift[0], self.dual)
        for i in range(self.m if with_step else 0):
            self.dual[i] += self.curvature[i] * self.step[i]

    cdef void step_imbalance(self, double* sums_out) noexcept nogil:
        sums_out[0] = dense_dot(self.curvature, self.step, self.m)
