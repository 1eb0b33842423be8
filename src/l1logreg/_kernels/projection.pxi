# Making the dual point feasible for unpenalized columns, whose gradient no scaling can bring to 0.
#
# The projection is a Newton step on those columns, applied to the dual point alone and refined until
# only rounding is left. The gap that it yields is close to half the squared Newton decrement, and
# unlike the decrement is a true bound.

cdef enum:
    MOST_REFINEMENTS = 12

# A column counts as orthogonal to the dual point when the cosine between them is below this.
cdef double ORTHOGONAL = 1e-12


cdef class Projection(Workspace):
    cdef NewtonSystem system
    cdef double* before
    cdef bint is_feasible
    # The projection would halve the dual values of the rows that it rests on. Their scores then have
    # far to go yet, or go on for ever because the unpenalized columns separate them.
    cdef bint rows_run_away

    def __init__(self, NewtonSystem system):
        self.system = system

    cdef int project(self, Point point) except -1 nogil:
        cdef Py_ssize_t refinement, size = point.loss.size
        self.reserve(&self.before, size * sizeof(double))
        memcpy(self.before, point.loss.dual, size * sizeof(double))
        point.is_projected, self.is_feasible, self.rows_run_away = True, False, False
        self.system.choose_variables(0, True)
        self.system.sample.plan(self.system.n_variables, 0)
        self.system.build_hessian(self.system.best_form(), 0)
        for refinement in range(MOST_REFINEMENTS):
            if refinement == MOST_REFINEMENTS // 2 and not self.system.wants_float64:
                self.system.use_float64()
                self.system.build_hessian(self.system.best_form(), 0)
            self.system.minimize_model(1e-4, 1e-4, 0)
            self.system.propose_move(point)
            point.block.multiply(point.movers, point.moves, point.n_movers, point.loss.step)
            point.loss.centre_step()
            point.loss.bend(True, point.loss.shift)
            point.block.correlate(point.loss.dual, 1)
            self.rows_run_away = refinement == 0 and typical_change(self.before, point.loss.dual, size) > 0.5
            self.is_feasible = not self.rows_run_away and self.is_orthogonal(point.block, size)
            if self.rows_run_away or self.is_feasible:
                break
        return 0

    cdef bint is_orthogonal(self, Block block, Py_ssize_t size) noexcept nogil:
        cdef Py_ssize_t slot, place
        cdef double rounding = ORTHOGONAL * sqrt(dense_dot(self.before, self.before, size))
        cdef Column* column
        for slot in range(1, block.size):
            column = block.columns + slot
            if not is_unpenalized(&column.term):
                continue
            for place in range(slot * block.n_scores, (slot + 1) * block.n_scores):
                if not violation(&column.term, block.coef[place], block.gradient[place]) <= rounding * column.norm:
                    return False
        return True


cdef double typical_change(const double* before, const double* after, Py_ssize_t count) noexcept nogil:
    """Return the relative change, up to 1, of the entries that make up most of the chi-squared distance."""
    cdef double relative, share, distance = 0, weighted = 0
    cdef Py_ssize_t i
    for i in range(count):
        if before[i] != 0:
            relative = fabs(after[i] / before[i] - 1)
            share = fabs(before[i]) * relative * relative
            distance += share
            weighted += share * min(relative, 1.0)
    return weighted / distance if distance > 0 else 0
