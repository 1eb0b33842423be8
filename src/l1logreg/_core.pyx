"""The compiled core: proximal Newton steps on a working set of columns.

`NewtonSolver.take_step` is the outline. Its parts are in `_kernels`, listed here from the bottom up.
"""

cdef double[40] KN
cdef double[8] WK
def work():
    w = [WK[i] for i in range(6)]
    for i in range(6):
        WK[i] = 0
    return w
def knobs():
    return [KN[i] for i in range(40)]
def tune(i, v):
    KN[i] = v
for _i, _v in enumerate([0.56, 1<<19, 0.3, 1.0, 0.3, 3, 2, 0.5, 500, 1.0, 1e-3, 2.0, 0.08,
    0.9, 8, 0.3, 1.0, 0.3, 0.3, 0.5, 0.5, 1e-3, 0, 0.3, 0.25, 0.003, 30, 0.0]):
    KN[_i] = _v
from libc.stdio cimport printf

# Vector loops
include "_kernels/runtime.pxi"
include "_kernels/lines.pxi"
include "_kernels/elementary.pxi"
# X' u and X w over the caller's CSC, CSR and dense buffers
include "_kernels/passes.pxi"
include "_kernels/transfer.pxi"
include "_kernels/storage.pxi"
# The objective
include "_kernels/penalty.pxi"
include "_kernels/loss.pxi"
include "_kernels/binary_loss.pxi"
include "_kernels/multinomial_loss.pxi"
# The working set, the columns outside it, and the duality gap over both
include "_kernels/packing.pxi"
include "_kernels/block.pxi"
include "_kernels/screen.pxi"
include "_kernels/certificate.pxi"
include "_kernels/point.pxi"
# The Newton system: two forms of Hessian, then sweeps, conjugate gradients and Cholesky on either
include "_kernels/hessian.pxi"
include "_kernels/implicit_hessian.pxi"
include "_kernels/gram_tiles.pxi"
include "_kernels/gram_hessian.pxi"
include "_kernels/face.pxi"
include "_kernels/quadratic.pxi"

cdef enum:
    PATIENCE = 10   # steps without progress before turning to float64, and again before giving up
    MOST_PROJECTIONS = 10


cdef class NewtonSolver(Point):
    """Minimizes the objective over the packed columns."""

    cdef QuadraticModel model
    cdef GramHessian gram
    cdef ImplicitHessian implicit
    cdef Variable* variables
    cdef Py_ssize_t n_variables
    cdef double* secant
    cdef double* earlier
    cdef Py_ssize_t n_earlier
    cdef double* saved
    cdef double gram_drift      # how far the curvature has moved since the Gram matrix was formed
    cdef double* gram_curvature
    cdef bint gram_is_useful
    cdef bint is_projected, is_feasible
    cdef double best_distance, best_objective, distance_to_beat
    cdef int slow_steps, idle_steps
    cdef readonly Py_ssize_t n_steps
    cdef readonly bint stalled      # rounding prevents further progress
    cdef readonly bint separable    # unpenalized columns separate some rows, so no optimum exists
    cdef readonly double spent

    def __init__(self, Loss loss, Penalty penalty, offsets, int n_threads):
        Point.__init__(self, loss, penalty, offsets, n_threads)
        self.model, self.gram, self.implicit = QuadraticModel(), GramHessian(self.block, loss), ImplicitHessian(self.block, loss)
        self.is_feasible = True

    @property
    def n_sweeps(self):
        return self.model.sweeps

    @property
    def n_cg_iterations(self):
        return self.model.cg_iterations

    def reset_counts(self):
        self.n_steps = self.model.sweeps = self.model.cg_iterations = 0
        self.stalled = self.separable = False

    def follow_path(self, double ratio):
        """Repeat `ratio` times the change of the coefficients since the last call: a guess at the next optimum."""
        cdef Py_ssize_t slot, k, place, width = self.block.n_scores
        cdef const Term* term
        cdef double w, guess, slope
        with nogil:
            self.undo_projection()
            self.begin_move(self.block.size * width)
            for k in range(width if ratio > 0 else 0):
                for slot in range(1, self.n_earlier):
                    place, term = slot * width + k, &self.block.columns[slot].term
                    w = self.block.coef[place]
                    guess = clip(w + ratio * (w - self.earlier[place]), term.lower, term.upper)
                    self.add_mover(Variable(<int32_t>slot, <int32_t>k), w, guess if guess * w > 0 else 0)
            self.n_earlier = self.block.size
            self.reserve(&self.earlier, self.block.size * width * sizeof(double))
            memcpy(self.earlier, self.block.coef, self.block.size * width * sizeof(double))
            if self.n_movers:
                slope = self.aim()
                if slope + self.penalty_change(1, &guess) < 0:
                    self.search_line(slope)
                    self.differentiate()

    def minimize(self, double tol, double atol, Py_ssize_t max_steps, double budget):
        """Step until `distance` is below max(tol * objective, atol), or about `budget` nanoseconds are spent."""
        cdef double target, tightening = 1
        cdef Py_ssize_t last_step = self.n_steps + max_steps
        self.best_distance = self.best_objective = self.distance_to_beat = INFINITY
        self.stalled = self.separable = False
        self.spent = self.slow_steps = self.idle_steps = 0
        with nogil:
            while True:
                self.undo_projection()
                target = tightening * max(tol * self.value(), atol)
                while self.assessment.distance > target and self.n_steps < last_step and not self.stalled:
                    self.take_step(target)
                    self.watch_progress()
                    target = tightening * max(tol * self.value(), atol)
                    if self.spent >= budget:
                        break
                if not self.assessment.has_unpenalized or not self.project():
                    break
                # Some rows are running away, so a small distance means little: go on until they settle.
                self.separable = self.stalled or self.assessment.distance < 1e-13 * self.value()
                self.stalled = self.separable
                if self.separable or self.n_steps >= last_step or self.assessment.distance > target:
                    break
                tightening *= 1e-3

    def certify(self, Screen screen):
        """Return the duality gap over the packed columns and the violators that `screen` has listed."""
        cdef double gap = self.value()
        with nogil:
            if not self.assessment.has_unpenalized or self.is_projected and self.is_feasible:
                gap = duality_gap(self.block, screen, self.loss, self.loss_value, gap)
        return gap

    cdef int take_step(self, double target) except -1 nogil:
        cdef double distance = self.assessment.distance
        cdef bint fresh = self.prepare_hessian()
        # Solve only as well as the model deserves, and no better than the target needs.
        cdef double forcing = clip(max(KN[16] * sqrt(distance / self.value()), KN[23] * target / distance), 1e-3, KN[15])
        cdef double step_cost = 2 * self.block.cost * (1 + self.loss.n_scores // 4) + 3 * self.loss.m * self.loss.n_scores
        self.load_model(False)
        cdef Py_ssize_t s0 = self.model.sweeps, c0 = self.model.cg_iterations
        self.model.minimize(forcing, min(KN[21], forcing), KN[17] * step_cost)
        self.spent += step_cost + self.model.products_needed * self.model.hessian.product_cost
        self.collect_move()
        self.step_length = self.search_line(self.aim())
        self.differentiate()
        self.n_steps += 1
        WK[5] += 2000 + 30 * self.block.size * self.loss.n_scores + self.loss.m * 1.5 * self.loss.n_scores #T
        if self.model.gram is not None:
            self.gram_is_useful = self.step_length >= 1 and (fresh or self.assessment.distance < KN[19] * distance)
            self.teach_gram()
        if KN[22]:
            printf("  step %ld block %ld vars %ld nnz %ld %s fresh %d drift %.3f t %.2f force %.3f sweeps %ld cg %ld obj %.10f dist %.2e\n", self.n_steps, self.block.size, self.model.hessian.size, self.assessment.n_nonzero, <char*>"impl" if self.model.gram is None else (<char*>"sgram" if self.gram.sparse_tiles else <char*>"dgram"), fresh, self.gram_drift, self.step_length, forcing, self.model.sweeps - s0, self.model.cg_iterations - c0, self.value(), self.assessment.distance / self.value())
        return 0

    cdef int choose_variables(self, double margin, bint unpenalized_only) except -1 nogil:
        """List the intercepts, the nonzero coefficients, and those within `margin` of their penalty of violating."""
        cdef Py_ssize_t slot, k, width = self.block.n_scores
        cdef const Term* term
        cdef double w
        cdef bint wanted
        self.reserve(&self.variables, self.block.size * width * sizeof(Variable))
        self.n_variables = 0
        for k in range(width):
            for slot in range(0 if k < self.loss.n_intercepts else 1, self.block.size):
                term, w = &self.block.columns[slot].term, self.block.coef[slot * width + k]
                if slot == 0:
                    wanted = True
                elif term.lower == term.upper or unpenalized_only and not is_unpenalized(term):
                    wanted = False
                else:
                    wanted = w != 0 or violation(term, w, self.block.gradient[slot * width + k]) >= -margin * term.l1
                self.variables[self.n_variables] = Variable(<int32_t>slot, <int32_t>k)
                self.n_variables += wanted
        return 0

    cdef int prepare_hessian(self) except -1 nogil:
        """Keep the Gram matrix if it still serves, or else build the cheaper form; return whether it is new."""
        cdef Py_ssize_t i, n_values = self.loss.m * self.loss.n_scores
        cdef double change = 0
        if self.gram_is_useful:
            self.choose_variables(0, False)
            if self.gram.covers(self.variables, self.n_variables):
                self.gram_drift = distance_between(self.loss.curvature, self.gram_curvature, n_values) / (self.gram.mean_curvature * n_values)
                if self.gram_drift < KN[18]:
                    return False
        self.choose_variables(1 - KN[13], False)
        self.build_hessian()
        if self.model.gram is not None:
            self.reserve(&self.gram_curvature, n_values * sizeof(double))
            memcpy(self.gram_curvature, self.loss.curvature, n_values * sizeof(double))
        return True

    cdef int build_hessian(self) except -1 nogil:
        cdef Py_ssize_t size = self.n_variables
        cdef double products = self.model.products_needed
        cdef double gram = gram_cost(self.block, self.variables, size)
        cdef double implicit = implicit_product_cost(self.block, self.variables, size)
        cdef double solving = min(products * gram_product_cost(size), 2 * factorization_cost(size))
        cdef bint use_gram = size <= MOST_GRAM_VARIABLES and (
            self.gram.precise or KN[20] * gram + solving < (products + 1.5) * implicit
        )
        if use_gram and self.model.hessian is not self.gram:
            self.model.use(self.gram)
        elif not use_gram and self.model.hessian is not self.implicit:
            self.model.use(self.implicit)
        self.gram_is_useful = False
        self.spent += gram if use_gram else implicit
        return self.model.hessian.build(self.variables, size, min(1.0, self.assessment.distance / self.value()))

    cdef int load_model(self, bint for_projection) except -1 nogil:
        cdef Py_ssize_t a, place
        cdef const Column* column
        cdef double w, gradient, damping
        self.model.begin()
        for a in range(self.model.hessian.size):
            if self.model.hessian.variables[a].slot == 0:
                continue
            column, place = self.model.hessian.column(a), self.block.place(self.model.hessian.variables[a])
            w, gradient = self.block.coef[place], self.block.gradient[place]
            # Where curvature has vanished, this keeps one coefficient from moving its rows' scores by
            # more than TRUSTED_MOVE. It fades with the violation, so convergence stays quadratic.
            damping = max(violation(&column.term, w, gradient), 0.0) * typical_entry(column) / KN[14]
            damping = max(damping - self.model.hessian.diagonal[a], 0.0) + 1e-3 * damping
            self.model.admit(a, w, gradient, &column.term, damping)
        return 0

    cdef int collect_move(self) except -1 nogil:
        cdef Py_ssize_t i, a
        self.begin_move(self.model.size + 1)
        for a in range(self.model.hessian.size):
            if self.model.hessian.variables[a].slot != 0:
                self.add_mover(self.model.hessian.variables[a], self.model.coordinates[a].start, self.model.coordinates[a].value)
        return 0

    cdef int teach_gram(self) except -1 nogil:
        cdef Py_ssize_t a, place, size = self.gram.size
        if not self.gram_is_useful:
            return 0
        self.reserve(&self.secant, 2 * size * sizeof(double))
        for a in range(size):
            place = self.block.place(self.gram.variables[a])
            self.secant[a] = self.secant[size + a] = 0
            if self.gram.variables[a].slot != 0:
                self.secant[a] = self.block.coef[place] - self.model.coordinates[a].start
                self.secant[size + a] = self.block.gradient[place] - self.model.coordinates[a].gradient
        self.gram.learn_from_step(self.secant, self.secant + size)
        return 0

    cdef void watch_progress(self) noexcept nogil:
        """Turn to a float64 Hessian when convergence is slow, and give up when there is none."""
        cdef double distance = self.assessment.distance, objective = self.value()
        self.slow_steps += 1
        self.idle_steps += 1
        if distance < self.distance_to_beat:
            self.distance_to_beat, self.slow_steps = distance / 2, 0
        if distance < 0.9 * self.best_distance or objective < self.best_objective * (1 - OBJECTIVE_NOISE):
            self.best_distance, self.idle_steps = min(distance, self.best_distance), 0
            self.best_objective = min(objective, self.best_objective)
        if self.slow_steps >= PATIENCE and not self.gram.precise:
            self.gram.precise, self.gram_is_useful, self.idle_steps = True, False, 0
        self.stalled = self.idle_steps >= PATIENCE or self.assessment.has_unpenalized and objective < 1e-15

    cdef int project(self) except -1 nogil:
        """Make the dual point feasible for the unpenalized columns; return whether rows are running away.

        The projection is a Newton step on those columns, applied to the dual point alone and refined
        until only rounding is left. If it would halve the rows that it rests on, their scores have far
        to go yet, or go on for ever because those columns separate them.
        """
        cdef Py_ssize_t attempt, n_values = self.loss.m * self.loss.n_scores
        self.reserve(&self.saved, n_values * sizeof(double))
        memcpy(self.saved, self.loss.dual, n_values * sizeof(double))
        self.is_projected, self.is_feasible = True, False
        self.choose_variables(0, True)
        self.build_hessian()
        for attempt in range(MOST_PROJECTIONS):
            self.load_model(True)
            self.model.minimize(1e-4, 1e-4, 0)
            self.collect_move()
            self.block.multiply(self.movers, self.moves, self.n_movers, self.loss.step)
            self.loss.centre_step()
            self.loss.bend(True, self.loss.shift)
            self.block.correlate(self.loss.dual, 1)
            if attempt == 0 and typical_change(self.saved, self.loss.dual, n_values) > 0.5:
                return True
            if self.is_orthogonal():
                self.is_feasible = True
                break
        return False

    cdef bint is_orthogonal(self) noexcept nogil:
        cdef Py_ssize_t slot, k, width = self.block.n_scores
        cdef double rounding = 1e-12 * sqrt(dense_dot(self.saved, self.saved, self.loss.m * width))
        cdef Column* column
        for slot in range(1, self.block.size):
            column = self.block.columns + slot
            for k in range(width if is_unpenalized(&column.term) else 0):
                if violation(&column.term, self.block.coef[slot * width + k], self.block.gradient[slot * width + k]) > rounding * column.norm:
                    return False
        return True

    cdef int undo_projection(self) except -1 nogil:
        if self.is_projected:
            self.is_projected = False
            self.loss_value = self.loss.evaluate(0)
            self.differentiate()
        return 0


cdef double distance_between(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    cdef Doubles lanes = no_doubles()
    cdef Py_ssize_t i = 0
    cdef double rest = 0
    while i + DOUBLE_LANES <= count:
        lanes += magnitudes(load(a + i) - load(b + i))
        i += DOUBLE_LANES
    while i < count:
        rest += fabs(a[i] - b[i])
        i += 1
    return rest + lane_sum(lanes)


cdef double typical_change(const double* before, const double* after, Py_ssize_t count) noexcept nogil:
    """Return the relative change of the entries that make up most of the chi-squared distance."""
    cdef double relative, distance = 0, weighted = 0
    cdef Py_ssize_t i
    for i in range(count):
        if before[i] != 0:
            relative = fabs(after[i] / before[i] - 1)
            distance += fabs(before[i]) * relative * relative
            weighted += fabs(before[i]) * relative * relative * min(relative, 1.0)
    return weighted / distance if distance > 0 else 0
