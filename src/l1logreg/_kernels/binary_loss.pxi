# The logistic loss, log(1 + exp(-margin)).

cdef void logistic_rows(
    const double* scores, const double* step, double shift, double t, const double* signed_weights,
    Py_ssize_t count, Unaliased losses_out, Unaliased dual_out, Unaliased curvature_out,
) noexcept nogil:
    """One exp a row gives its loss and both derivatives."""
    cdef Py_ssize_t i
    cdef double weight, margin, odds, likelier
    for i in range(count):
        weight = fabs(signed_weights[i])
        margin = moved(scores[i], step[i], shift, t) * copysign(1.0, signed_weights[i])
        odds = exp_of_negative(-fabs(margin))
        likelier = 1 / (1 + odds)
        losses_out[i] = weight * (log_one_plus(odds, likelier) - (0.0 if margin > 0 else margin))
        dual_out[i] = -signed_weights[i] * likelier * (odds if margin > 0 else 1.0)
        curvature_out[i] = weight * odds * likelier * likelier


cdef class BinaryLoss(Loss):
    cdef double* signed_weights

    def __init__(self, codes, weights, bint fit_intercept, int n_threads):
        Loss.__init__(self, codes, weights, 1, fit_intercept, n_threads)
        self.reserve(&self.signed_weights, self.m * sizeof(double))
        cdef Py_ssize_t i
        for i in range(self.m):
            self.signed_weights[i] = self.weights[i] * (2 * self.codes[i] - 1)

    cdef double evaluate_run(self, double t, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        cdef double[ROW_RUN] losses
        logistic_rows(
            self.scores + first, self.step + first, self.shift[0], t, self.signed_weights + first, count,
            losses, self.dual + first, self.curvature + first,
        )
        return total(losses, count)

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
