# The softmax loss. A row of weight s and probabilities p has the second derivative s (diag(p) - p p').

cdef class MultinomialLoss(Loss):
    cdef double* mean_move      # each row's move, averaged over the classes by their probabilities

    def __init__(self, codes, weights, Py_ssize_t n_classes, bint fit_intercept, int n_threads):
        Loss.__init__(self, codes, weights, n_classes, fit_intercept, n_threads)
        self.reserve(&self.shares, self.m * n_classes * sizeof(double))
        self.reserve(&self.mean_move, self.m * sizeof(double))

    cdef double evaluate_run(self, double t, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        # A row's own class is kept apart from the others, or a probability near 1 would lose its digits.
        cdef double[ROW_RUN] top, own, others, inverse, losses
        cdef const Py_ssize_t* codes = &self.codes[first]
        cdef const double* weights = &self.weights[first]
        cdef Py_ssize_t i, k, at
        cdef double shift, own_odds
        cdef double* shares
        cdef double* dual
        cdef double* curvature
        for i in range(count):
            top[i], own[i], others[i] = -INFINITY, 0, 0
        for k in range(self.n_scores):
            at, shift = k * self.m + first, self.shift[k]
            shares = self.shares + at
            for i in range(count):
                shares[i] = moved(self.scores[at + i], self.step[at + i], shift, t)
                top[i] = max(top[i], shares[i])
                own[i] += shares[i] * (1.0 if codes[i] == k else 0.0)
        for k in range(self.n_scores):
            shares = self.shares + k * self.m + first
            for i in range(count):
                shares[i] = exp_of_negative(shares[i] - top[i])
                others[i] += shares[i] * (0.0 if codes[i] == k else 1.0)
        for i in range(count):
            own_odds = exp_of_negative(own[i] - top[i])
            inverse[i] = 1 / (own_odds + others[i])
            losses[i] = weights[i] * (top[i] - own[i] + log_one_plus(others[i] + (own_odds - 1), inverse[i]))
            others[i] *= -weights[i] * inverse[i]
        for k in range(self.n_scores):
            at = k * self.m + first
            shares, dual, curvature = self.shares + at, self.dual + at, self.curvature + at
            for i in range(count):
                shares[i] *= inverse[i]
                curvature[i] = weights[i] * shares[i]
            for i in range(count):
                dual[i] = others[i] if codes[i] == k else curvature[i]
        return total(losses, count)

    cdef double entropy_run(self, double scale, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        cdef double[ROW_RUN] entropies
        cdef const Py_ssize_t* codes = &self.codes[first]
        cdef const double* weights = &self.weights[first]
        cdef const double* dual
        cdef Py_ssize_t i, k
        for i in range(count):
            entropies[i] = entropy_of_rest(-scale * self.dual[codes[i] * self.m + first + i] / weights[i])
        for k in range(self.n_scores):
            dual = self.dual + k * self.m + first
            for i in range(count):
                entropies[i] += entropy_of_share((0.0 if codes[i] == k else scale) * dual[i] / weights[i])
        return dense_dot(<const double*>entropies, weights, count)

    cdef void fill_intercept_hessian(self) noexcept nogil:
        cdef Py_ssize_t k, other, n = self.n_intercepts
        cdef double coupling
        memset(self.intercept_hessian, 0, n * n * sizeof(double))
        for k in range(n):
            for other in range(k + 1, self.n_scores):
                coupling = dense_dot(self.curvature + k * self.m, self.shares + other * self.m, self.m)
                self.intercept_hessian[k * n + k] += coupling
                if other < n:
                    self.intercept_hessian[other * n + other] += coupling
                    self.intercept_hessian[k * n + other] = -coupling

    cdef void average_move(self, bint with_step, const double* shift) noexcept nogil:
        cdef Py_ssize_t i, k, m = self.m
        memset(self.mean_move, 0, m * sizeof(double))
        for k in range(self.n_scores):
            if shift != NULL:
                add_line(self.shares + k * m, DENSE, m, shift[k], self.mean_move)
            for i in range(m if with_step else 0):
                self.mean_move[i] += self.shares[k * m + i] * self.step[k * m + i]

    cdef void bend(self, bint with_step, const double* shift) noexcept nogil:
        cdef Py_ssize_t i, k, m = self.m
        cdef double own_shift
        self.average_move(with_step, shift)
        for k in range(self.n_scores):
            own_shift = shift[k]
            for i in range(m):
                self.dual[k * m + i] += self.curvature[k * m + i] * (own_shift - self.mean_move[i])
            for i in range(m if with_step else 0):
                self.dual[k * m + i] += self.curvature[k * m + i] * self.step[k * m + i]

    cdef void step_imbalance(self, double* sums_out) noexcept nogil:
        cdef Py_ssize_t k, m = self.m
        self.average_move(True, NULL)
        for k in range(self.n_intercepts):
            sums_out[k] = dense_dot(self.curvature + k * m, self.step + k * m, m)
            sums_out[k] -= dense_dot(self.curvature + k * m, self.mean_move, m)
