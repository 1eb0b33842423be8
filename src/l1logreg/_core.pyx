"""The compiled core: proximal Newton steps on a working set of columns.

`NewtonSolver.take_step` is the outline. Its parts are in `_kernels`, listed here from the bottom up.
"""

# Memory, threads and vector loops
include "_kernels/runtime.pxi"
include "_kernels/team.pxi"
include "_kernels/lines.pxi"
include "_kernels/elementary.pxi"
# X' u and X w over the caller's CSC, CSR and dense buffers
include "_kernels/passes.pxi"
include "_kernels/storage.pxi"
include "_kernels/transfer.pxi"
include "_kernels/few_rows.pxi"
# The objective
include "_kernels/penalty.pxi"
include "_kernels/loss.pxi"
include "_kernels/binary_loss.pxi"
include "_kernels/multinomial_loss.pxi"
# The working set, the columns outside it, the duality gap over both, the line search, and paths
include "_kernels/packing.pxi"
include "_kernels/products.pxi"
include "_kernels/block.pxi"
include "_kernels/trail.pxi"
include "_kernels/screen.pxi"
include "_kernels/certificate.pxi"
include "_kernels/point.pxi"
include "_kernels/path.pxi"
# The Newton system: two forms of Hessian on a sample of rows, then conjugate gradients, Cholesky and sweeps
include "_kernels/sample.pxi"
include "_kernels/hessian.pxi"
include "_kernels/implicit_hessian.pxi"
include "_kernels/gram_tiles.pxi"
include "_kernels/gram_hessian.pxi"
include "_kernels/face.pxi"
include "_kernels/conjugate_gradients.pxi"
include "_kernels/quadratic.pxi"
include "_kernels/newton_system.pxi"
# What else is solved with that system
include "_kernels/projection.pxi"
include "_kernels/barrier.pxi"
# The working set's products as passes, where its columns are too large to hold
include "_kernels/remote.pxi"

cdef enum:
    PATIENCE = 10   # steps without progress before turning to float64, and again before giving up

# The factor by which a step's subproblem must shrink its violation lies between these.
cdef double LOOSEST_FORCING = 0.3, TIGHTEST_FORCING = 1e-3
# Where sweeps are cheap, they go on beyond need for this share of the cost of the rest of the step.
cdef double SPARE_EFFORT = 0.3
# With unpenalized columns, an objective this low shows that they separate every row.
cdef double PERFECT_FIT = 1e-15


cdef class NewtonSolver(PathPoint):
    """Minimizes the objective over the packed columns."""

    cdef NewtonSystem system
    cdef Projection projection
    cdef double best_distance, best_objective, distance_to_beat
    cdef int slow_steps, idle_steps
    cdef Py_ssize_t watched_size    # of the block, when those were last reset
    cdef readonly Py_ssize_t n_steps
    cdef readonly bint stalled      # rounding prevents further progress
    cdef readonly bint separable    # unpenalized columns separate some rows, so no optimum exists
    cdef readonly double spent      # rough nanoseconds, in the last call of `minimize`

    def __init__(self, Loss loss, Penalty penalty, offsets, int n_threads):
        Point.__init__(self, loss, penalty, offsets, n_threads)
        self.system = NewtonSystem(self.block, loss)
        self.projection = Projection(self.system)

    cdef int take_step(self, double target) except -1 nogil:
        """Take one Newton step, on the way to a `distance` of `target`."""
        cdef double distance = self.assessment.distance, relative = distance / self.value()
        cdef double step_cost = self.block.gradient_cost() + self.block.cost + 3 * self.loss.size
        # Solve only as well as the model deserves, and no better than the target needs.
        cdef double forcing = clip(max(sqrt(relative), 0.3 * target / distance), TIGHTEST_FORCING, LOOSEST_FORCING)

        self.system.refresh_hessian(min(relative, 1.0))
        self.system.minimize_model(forcing, TIGHTEST_FORCING, SPARE_EFFORT * step_cost)
        self.system.propose_move(self)
        self.step_length = self.search_line(self.aim())
        self.differentiate()
        self.system.learn_from_step(self.step_length, self.assessment.distance / distance)

        self.n_steps += 1
        self.spent += step_cost + self.system.cost
        self.system.total_cost += step_cost + self.system.cost
        return 0

    def minimize(self, double tol, double atol, Py_ssize_t max_steps, double budget):
        """Step until `distance` is below max(tol * objective, atol), or about `budget` nanoseconds are spent."""
        cdef double tightening = 1, target
        cdef Py_ssize_t last_step = self.n_steps + max_steps
        if self.n_steps == 0 or self.block.size != self.watched_size:
            self.best_distance = self.best_objective = self.distance_to_beat = INFINITY
            self.watched_size, self.slow_steps, self.idle_steps = self.block.size, 0, 0
        self.stalled = self.separable = False
        self.spent = 0
        with nogil:
            while True:
                self.undo_projection()
                while True:
                    target = tightening * max(tol * self.value(), atol)
                    if not self.assessment.distance > target:
                        break
                    if self.stalled or self.n_steps >= last_step or self.spent > budget:
                        break
                    self.take_step(target)
                    self.watch_progress()
                if not self.assessment.has_unpenalized:
                    break
                if self.value() < PERFECT_FIT:
                    self.separable = self.stalled = True
                    break
                self.projection.project(self)
                if not self.projection.rows_run_away:
                    break
                # A small distance then means little. Go on until the rows settle, or never do.
                self.separable = self.stalled = self.stalled or not self.assessment.distance > 1e-13 * self.value()
                if self.separable or self.n_steps >= last_step or self.assessment.distance > target:
                    break
                tightening *= 1e-3

    def certify(self, Screen screen):
        """Return the duality gap over the packed columns and the violators that `screen` has listed."""
        cdef double gap = self.value()
        with nogil:
            if not self.assessment.has_unpenalized or self.is_projected and self.projection.is_feasible:
                gap = duality_gap(self.block, screen, self.loss, self.loss_value, gap, self.is_projected)
        return gap

    cdef void watch_progress(self) noexcept nogil:
        """Turn to a float64 Hessian when convergence is slow, and give up when there is none."""
        cdef double distance = self.assessment.distance, objective = self.value()
        self.slow_steps += objective > 0.99 * self.best_objective
        self.idle_steps += 1
        if distance < self.distance_to_beat:
            self.distance_to_beat, self.slow_steps = distance / 2, 0
        if distance < 0.9 * self.best_distance or objective < self.best_objective * (1 - OBJECTIVE_NOISE):
            self.best_distance, self.idle_steps = min(distance, self.best_distance), 0
            self.best_objective = min(objective, self.best_objective)
        if self.slow_steps >= PATIENCE // 2:
            self.system.boldness *= LESS_BOLD
        if (self.slow_steps >= PATIENCE or self.step_length == 0) and not self.system.wants_float64:
            self.system.use_float64()
            self.idle_steps = 0
        self.stalled = self.idle_steps >= PATIENCE or self.assessment.has_unpenalized and objective < PERFECT_FIT

    @property
    def n_sweeps(self):
        return self.system.model.sweeps

    @property
    def n_cg_iterations(self):
        return self.system.model.cg_iterations

    def reset_counts(self):
        self.n_steps = self.system.model.sweeps = self.system.model.cg_iterations = 0
        self.stalled = self.separable = False
