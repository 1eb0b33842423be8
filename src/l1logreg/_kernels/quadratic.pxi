# The Newton step's subproblem: minimize the loss's quadratic model plus the penalty.

from libc.math cimport log

cdef struct Coordinate:
    double value
    double start        # where the model is taken
    double gradient     # of the loss, at the start
    double damping      # added to the Hessian's diagonal
    double curvature    # the whole second derivative: Hessian, damping and ridge
    Term term

cdef enum:
    MOST_PRODUCTS = 2000    # for one step

# Sweeps that shrink the squared violation by less than this are slower than conjugate gradients.
cdef double SLOW_SWEEP = 0.3


cdef class QuadraticModel(Workspace):
    cdef Hessian hessian
    cdef GramHessian gram       # the same object if it is one, or else None
    cdef Face face
    cdef Coordinate* coordinates    # one for each of the Hessian's variables
    cdef Py_ssize_t* order          # those that may move
    cdef Py_ssize_t size
    cdef double* state              # the Hessian's, for value - start
    cdef uint64_t random
    cdef Py_ssize_t sweeps, cg_iterations
    cdef Py_ssize_t n_blocked       # in the last direct solve, each for two more triangular solves
    cdef double products_needed     # by the last solve, had it been iterative throughout

    def __init__(self):
        self.face, self.products_needed = Face(), 4

    cdef int use(self, Hessian hessian) except -1 with gil:
        self.hessian = self.face.hessian = hessian
        self.gram = hessian if isinstance(hessian, GramHessian) else None
        return 0

    cdef int begin(self) except -1 nogil:
        """Make room for the Hessian's variables, none of which has moved or may move yet."""
        self.reserve(&self.coordinates, self.hessian.size * sizeof(Coordinate))
        self.reserve(&self.order, self.hessian.size * sizeof(Py_ssize_t))
        self.reserve(&self.state, self.hessian.state_size * sizeof(double))
        self.hessian.clear(self.state)
        self.size = 0
        return 0

    cdef void admit(self, Py_ssize_t a, double start, double gradient, const Term* term, double damping) noexcept nogil:
        cdef Coordinate* c = self.coordinates + a
        c.value = c.start = start
        c.gradient, c.term, c.damping = gradient, term[0], damping + self.hessian.rounding[a]
        c.curvature = self.hessian.diagonal[a] + c.damping + term.l2
        if c.curvature > 0:
            self.order[self.size] = a
            self.size += 1

    cdef inline double slope(self, Py_ssize_t a) noexcept nogil:
        """Return the derivative of all but the l1 term."""
        cdef Coordinate* c = self.coordinates + a
        return c.gradient + self.hessian.read(self.state, a) + c.damping * (c.value - c.start) + c.term.l2 * c.value

    cdef int minimize(self, double needed, double wanted, double budget, double limit) except -1 nogil:
        """Shrink the model's violation by the factor `needed`, and on to `wanted` while within `budget`.

        Sweeps settle which coordinates are 0. When they slow down, a solve on the others finishes. After
        `limit` products, a new model is worth more than a better solution of this one.
        """
        cdef double initial = self.violation(), progress = initial
        cdef double previous, goal, rate, sweeps_left, iterating, allowed
        cdef double spent = 0, products = 0, sweep_cost = self.hessian.product_cost
        cdef Py_ssize_t iterated = 0, since_face = 0, n_iterations
        cdef bint satisfied = False
        while initial > 0 and products < limit:
            previous = progress
            progress = self.sweep()
            spent, products, since_face = spent + sweep_cost, products + 1, since_face + 1
            if not satisfied:
                self.products_needed = products
                satisfied = progress <= needed * needed * initial
            goal = (wanted * wanted if spent < budget else needed * needed) * initial
            if progress <= goal or satisfied and spent >= budget:
                break
            if since_face < 2:
                continue
            rate = progress / previous
            sweeps_left = log(goal / progress) / log(rate) if rate < 1 else INFINITY
            # A rate is a poor forecast, so work already spent on iterating counts towards a factorization.
            iterating = (min(sweeps_left, 30.0) + since_face + iterated) * sweep_cost
            if self.gram is not None and iterating > self.direct_cost(self.count_free()):
                self.gather_face()
                if self.face.size and self.face.factorize(self.gram.matrix, self.gram.stride):
                    self.n_blocked = self.face.walk()
                    spent += self.direct_cost(self.face.size)
                    self.follow_face()
                products, since_face, iterated = products + 20, 0, 0
            elif rate > SLOW_SWEEP and sweeps_left > 3:
                self.gather_face()
                allowed = min(limit - products, MOST_PRODUCTS // 4)
                if self.gram is not None:
                    allowed = min(allowed, 0.5 * self.direct_cost(self.face.size) / sweep_cost)
                n_iterations = self.face.conjugate_gradients(goal / 2, 1 + <Py_ssize_t>allowed)
                self.follow_face()
                self.cg_iterations += n_iterations
                spent, products, since_face = spent + n_iterations * sweep_cost, products + n_iterations, 0
                iterated += n_iterations + 2
        if products >= limit and not satisfied:
            self.products_needed = 2 * products
        return 0

    cdef inline double direct_cost(self, Py_ssize_t n_free) noexcept nogil:
        return factorization_cost(n_free) + 2 * self.n_blocked * self.hessian.product_cost

    cdef double violation(self) noexcept nogil:
        """Return the squared violation at the start, in the same measure as a sweep's progress."""
        cdef Py_ssize_t i
        cdef Coordinate* c
        cdef double move, squared = 0
        for i in range(self.size):
            c = self.coordinates + self.order[i]
            move = best_value(c, c.gradient + c.term.l2 * c.value) - c.value
            squared += c.curvature * move * move
        return squared

    cdef double sweep(self) except -1 nogil:
        """Minimize over each coordinate once, in random order; return the sum of curvature * move^2."""
        cdef Py_ssize_t i, other, a
        cdef Coordinate* c
        cdef double value, move, progress = 0
        cdef Py_ssize_t poll_mask = 15 if self.hessian.product_cost > ENTRIES_BETWEEN_POLLS else -1
        self.sweeps += 1
        for i in range(self.size):
            self.random = self.random * LCG_MULTIPLIER + 1
            other = i + <Py_ssize_t>(((self.random >> 32) * <uint64_t>(self.size - i)) >> 32)
            self.order[other], self.order[i] = self.order[i], self.order[other]
        for i in range(self.size):
            if i & poll_mask == 0:
                poll_interrupt(&self.next_poll)
            if i + 2 < self.size:
                prefetch(self.coordinates + self.order[i + 2])
                self.hessian.expect(self.order[i + 1])
            a = self.order[i]
            c = self.coordinates + a
            value = best_value(c, self.slope(a))
            move = value - c.value
            if move != 0:
                c.value = value
                self.hessian.add(self.state, a, move)
                progress += c.curvature * move * move
        return progress

    cdef Py_ssize_t count_free(self) noexcept nogil:
        cdef Py_ssize_t i, count = 0
        for i in range(self.size):
            count += is_free(self.coordinates + self.order[i])
        return count

    cdef int gather_face(self) except -1 nogil:
        """Set up the linear system of the coordinates that are at neither a kink nor a bound."""
        cdef Py_ssize_t i, f, a
        cdef Coordinate* c
        self.face.begin(self.hessian.size)
        # The sweeps shuffle the order, but memory is best read in its own.
        memset(self.face.members, 0, self.hessian.size * sizeof(Py_ssize_t))
        for i in range(self.size):
            self.face.members[self.order[i]] = True
        for a in range(self.hessian.size):
            c = self.coordinates + a
            if not (self.face.members[a] and is_free(c)):
                continue
            f = self.face.size
            self.face.size += 1
            self.face.members[f], self.face.shifts[f] = a, c.damping + c.term.l2
            self.face.residual[f] = -self.slope(a) - copysign(c.term.l1, c.value)
            self.face.least[f], self.face.most[f] = c.term.lower - c.value, c.term.upper - c.value
            if c.term.l1 > 0 and c.value > 0:
                self.face.least[f] = max(self.face.least[f], -c.value)
            elif c.term.l1 > 0:
                self.face.most[f] = min(self.face.most[f], -c.value)
        return 0

    cdef void follow_face(self) noexcept nogil:
        cdef Py_ssize_t f
        cdef Coordinate* c
        self.hessian.merge(self.state, self.face.state, 1)
        for f in range(self.face.size):
            c = self.coordinates + self.face.members[f]
            c.value = clip(c.value + self.face.direction[f], c.term.lower, c.term.upper)


cdef inline bint is_free(const Coordinate* c) noexcept nogil:
    return c.term.lower < c.value < c.term.upper and (c.value != 0 or c.term.l1 == 0)


cdef inline double best_value(const Coordinate* c, double slope) noexcept nogil:
    cdef double inverse = 1 / c.curvature
    return clip(soft_threshold(c.value - slope * inverse, c.term.l1 * inverse), c.term.lower, c.term.upper)
