# The current point of a solver: coefficients, scores and derivatives kept in step, and the line search.

cdef double ARMIJO = 1e-4
# Changes of the objective below this share of it are lost in rounding.
cdef double OBJECTIVE_NOISE = 16 * DBL_EPSILON
# Beyond this lag, the first-order correction for the intercepts is not to be trusted.
cdef double LARGEST_LAG = 0.45
# A full step is extended if it promised this share of the objective, and this share of its slope is left.
cdef double WORTH_EXTENDING = 1e-3, STILL_FALLING = 0.08


cdef class Point(Workspace):
    cdef readonly Loss loss
    cdef Block block
    cdef object offsets
    cdef double loss_value
    cdef Assessment assessment
    cdef readonly double step_length
    cdef bint is_projected      # the dual point and gradient are a certificate's, and no longer the loss's

    # The move that the line search takes: these variables, by these amounts, to these targets.
    cdef Variable* movers
    cdef double* moves
    cdef double* targets
    cdef Py_ssize_t n_movers

    def __init__(self, Loss loss, Penalty penalty, offsets, int n_threads):
        """`offsets` has a row for each score, or is None. `start_from` must come next."""
        self.loss, self.offsets, self.block = loss, offsets, Block(loss, penalty, n_threads)

    @property
    def features(self):
        """The packed features, ascending."""
        return self.block.features

    @property
    def packed_cost(self):
        """Roughly how many nanoseconds it takes to read the packed columns."""
        return self.block.cost

    @property
    def objective(self):
        return self.value()

    @property
    def distance(self):
        """An estimate of the duality gap on the packed columns alone."""
        return self.assessment.distance

    @property
    def n_nonzero(self):
        """The number of selected columns, counting identical ones once."""
        return self.assessment.n_nonzero

    cdef inline double value(self) noexcept nogil:
        return self.loss_value + self.assessment.penalty

    def add_columns(self, Storage storage, lines, features):
        """Pack more columns. Where their bounds exclude 0, `start_from` must come next."""
        cdef Py_ssize_t first_new = self.block.size
        self.block.add(storage, lines, features)
        self.assess_from(first_new)

    def let_columns_go(self, make_remote, double pass_cost):
        """Hold no more entries of the working set; see remote.pxi. Columns then come by `add_remote_columns`."""
        let_columns_go(self.block, make_remote, pass_cost)

    def add_remote_columns(self, features):
        cdef Py_ssize_t first_new = self.block.size
        add_remotely(self.block, features)
        self.assess_from(first_new)

    cdef int assess_from(self, Py_ssize_t first_new) except -1:
        with nogil:
            self.block.correlate(self.loss.dual, first_new)
            self.assessment = assess(self.block, self.loss, self.loss_value)
        return 0

    def set_alpha(self, double alpha):
        self.block.set_alpha(alpha)
        self.assessment = assess(self.block, self.loss, self.loss_value)

    def export(self):
        """Return the support, its coefficients (a column for each score) and the intercepts."""
        return self.block.export()

    def start_from(self, support, values, intercepts):
        """Move to a point given as by `export`, whose features are packed."""
        self.block.assign(support, values, intercepts)
        self.recompute_scores()

    cdef int recompute_scores(self) except -1:
        cdef Py_ssize_t slot, k
        cdef Variable variable
        if self.offsets is None:
            memset(self.loss.scores, 0, self.loss.size * sizeof(double))
        else:
            memcpy(self.loss.scores, address_of(self.offsets), self.loss.size * sizeof(double))
        with nogil:
            self.begin_move(self.block.size * self.block.n_scores)
            for k in range(self.block.n_scores):
                self.loss.shift[k] = self.block.coef[k]
                for slot in range(1, self.block.size):
                    variable = Variable(<int32_t>slot, <int32_t>k)
                    self.add_mover(variable, 0, self.block.coef[self.block.place(variable)])
            self.block.multiply(self.movers, self.moves, self.n_movers, self.loss.step)
            self.loss.advance(1)
            self.loss_value = self.loss.evaluate(0)
            self.differentiate()
        return 0

    def dual_point(self):
        """Return the rows' dual values, with a column for each score, in a new C-ordered array."""
        dual = np.empty((self.loss.m, self.loss.n_scores))
        transpose(self.loss.dual, self.loss.n_scores, self.loss.m, <double*>address_of(dual))
        return dual

    cdef int differentiate(self) except -1 nogil:
        """From the loss just evaluated, get the balanced dual point, the gradient and the assessment."""
        cdef int _attempt, k
        cdef double slope, lag = self.loss.find_lag()
        for _attempt in range(200):
            if lag <= LARGEST_LAG:
                break
            poll_interrupt(&self.next_poll)
            self.cancel_move()
            slope = 0
            for k in range(self.loss.n_intercepts):
                self.loss.shift[k] = self.loss.lag[k] * min(1.0, 4 / lag)
                slope += self.loss.shift[k] * self.loss.imbalance[k]
            self.search_line(slope)
            lag = self.loss.find_lag()
        self.loss.balance()
        self.is_projected = False
        self.block.correlate(self.loss.dual, 1)
        self.assessment = assess(self.block, self.loss, self.loss_value)
        return 0

    cdef int undo_projection(self) except -1 nogil:
        if self.is_projected:
            self.loss_value = self.loss.evaluate(0)
            self.differentiate()
        return 0

    cdef int begin_move(self, Py_ssize_t capacity) except -1 nogil:
        self.reserve(&self.movers, capacity * sizeof(Variable))
        self.reserve(&self.moves, 2 * capacity * sizeof(double))
        self.targets, self.n_movers = self.moves + capacity, 0
        return 0

    cdef void cancel_move(self) noexcept nogil:
        self.n_movers = 0
        memset(self.loss.step, 0, self.loss.size * sizeof(double))
        memset(self.loss.shift, 0, self.loss.n_scores * sizeof(double))

    cdef inline void add_mover(self, Variable variable, double start, double target) noexcept nogil:
        self.movers[self.n_movers], self.targets[self.n_movers] = variable, target
        self.moves[self.n_movers] = target - start
        self.n_movers += target != start

    cdef double aim(self) except? -1 nogil:
        """Turn the movers into a move of the scores, intercepts included; return the loss's slope along it."""
        self.block.multiply(self.movers, self.moves, self.n_movers, self.loss.step)
        return self.aim_along_step()

    cdef double aim_along_step(self) noexcept nogil:
        cdef Py_ssize_t i
        cdef double slope = 0
        self.loss.centre_step()
        add_line(self.loss.lag, DENSE, self.loss.n_intercepts, <double>1, self.loss.shift)
        for i in range(self.loss.n_intercepts):
            slope += self.loss.imbalance[i] * self.loss.lag[i]
        for i in range(self.n_movers):
            slope += self.block.gradient[self.block.place(self.movers[i])] * self.moves[i]
        return slope

    cdef inline double coefficient_at(self, Py_ssize_t i, double t) noexcept nogil:
        # A full step lands on its targets exactly, which is where exact zeros come from.
        return self.targets[i] if t == 1 else self.block.coef[self.block.place(self.movers[i])] + t * self.moves[i]

    cdef double penalty_change(self, double t, double* slope_out) noexcept nogil:
        """Return the penalty's change `t` along the move, and its slope just beyond."""
        cdef Py_ssize_t i
        cdef double change = 0, start, w
        cdef const Term* term
        slope_out[0] = 0
        for i in range(self.n_movers):
            term = &self.block.columns[self.movers[i].slot].term
            start, w = self.block.coef[self.block.place(self.movers[i])], self.coefficient_at(i, t)
            change += term.l1 * (fabs(w) - fabs(start)) + 0.5 * term.l2 * (w - start) * (w + start)
            slope_out[0] += self.moves[i] * (copysign(term.l1, self.moves[i] if w == 0 else w) + term.l2 * w)
        return change

    cdef double longest_step(self) noexcept nogil:
        cdef Py_ssize_t i
        cdef double longest = INFINITY, bound
        cdef const Term* term
        for i in range(self.n_movers):
            term = &self.block.columns[self.movers[i].slot].term
            bound = term.upper if self.moves[i] > 0 else term.lower
            longest = min(longest, 1 + (bound - self.targets[i]) / self.moves[i])
        return longest

    cdef double search_line(self, double loss_slope) except -1 nogil:
        """Take the move as far as pays, and return how far that was. Reads no column.

        Backtracking guards against vanishing curvature. Going beyond the full step helps far from the
        optimum, where the loss is nearly exponential and Newton's method falls short.
        """
        cdef double penalty_slope = 0, t = 1, longer, still
        cdef double before = self.loss_value, noise = OBJECTIVE_NOISE * self.value()
        cdef double promised = loss_slope + self.penalty_change(1, &penalty_slope)
        if not promised <= noise:   # rounding has made the Hessian indefinite, and the move is no descent
            self.cancel_move()
            self.advance(0, self.loss.evaluate(0))
            return 0
        cdef double loss = self.loss.evaluate(1), longer_loss, longer_change
        cdef double change = loss - before + promised - loss_slope
        while t > 0 and not change <= ARMIJO * t * promised + noise:
            poll_interrupt(&self.next_poll)
            # The minimum of the parabola through what is known, kept within reason.
            t *= clip(0.5 * t * promised / (t * promised - change), 0.1, 0.5) if change < INFINITY else 0.1
            t = t if t > 1e-20 else 0
            loss = self.loss.evaluate(t)
            change = loss - before + self.penalty_change(t, &penalty_slope) if t > 0 else 0
        while t >= 1 and promised < -WORTH_EXTENDING * self.value():
            poll_interrupt(&self.next_poll)
            still = (self.loss.slope() + penalty_slope) / promised
            longer = min(t * min(1 + 2 * still / max(1 - still, 0.01), 4.0), self.longest_step())
            if still < STILL_FALLING or not t < longer < 1e6:
                break
            longer_loss = self.loss.evaluate(longer)
            longer_change = longer_loss - before + self.penalty_change(longer, &penalty_slope)
            if not longer_change < change:
                self.loss.evaluate(t)
                break
            t, loss, change = longer, longer_loss, longer_change
        self.advance(t, loss)
        return t

    cdef void advance(self, double t, double loss_value) noexcept nogil:
        """Move to the point that the loss last evaluated."""
        cdef Py_ssize_t i
        cdef const Term* term
        for i in range(self.n_movers):
            term = &self.block.columns[self.movers[i].slot].term
            self.block.coef[self.block.place(self.movers[i])] = clip(self.coefficient_at(i, t), term.lower, term.upper)
        add_line(self.loss.shift, DENSE, self.loss.n_intercepts, t, self.block.coef)
        self.loss.advance(t)
        self.loss_value = loss_value
