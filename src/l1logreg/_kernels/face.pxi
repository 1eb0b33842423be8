# Solving the Newton system on a face: the coordinates that are free to move smoothly.

from scipy.linalg.cython_blas cimport dtrsv

cdef enum:
    MOST_BLOCKED = 64   # after so many coordinates leave the face, a new factorization is cheaper


cdef inline double factorization_cost(Py_ssize_t size) noexcept nogil:
    return <double>size * size * (2.0 + size / 150.0)


cdef class Face(Workspace):
    """The system (H + diag(shifts)) direction = residual, within limits on the direction."""

    cdef Hessian hessian
    cdef Py_ssize_t size
    cdef Py_ssize_t* members    # positions among the Hessian's variables
    cdef double* shifts
    cdef double* residual
    cdef double* least          # the moves at which a coordinate reaches 0 or a bound
    cdef double* most
    cdef double* direction
    cdef double* work           # three vectors
    cdef double* states         # one for each thread; `push` leaves its result in the first
    cdef double* factor
    cdef double* blocked
    cdef Py_ssize_t n_products

    cdef int begin(self, Py_ssize_t capacity) except -1 nogil:
        """Become empty, with room for `capacity` members."""
        self.reserve(&self.members, capacity * sizeof(Py_ssize_t))
        self.reserve(&self.shifts, 8 * capacity * sizeof(double))
        self.residual, self.least = self.shifts + capacity, self.shifts + 2 * capacity
        self.most, self.direction = self.shifts + 3 * capacity, self.shifts + 4 * capacity
        self.work, self.size = self.shifts + 5 * capacity, 0
        self.reserve(&self.states, self.hessian.n_parts * self.hessian.state_size * sizeof(double))
        return 0

    cdef int multiply(self, const double* vector, double* product_out) except -1 nogil:
        """Compute (H + diag(shifts)) vector, and leave the Hessian's state for `vector` in `states`."""
        cdef Py_ssize_t f, part, n_parts = self.hessian.n_parts, state_size = self.hessian.state_size
        poll_interrupt(&self.next_poll)
        self.n_products += 1
        for part in prange(n_parts, num_threads=n_parts, schedule="static"):
            self.hessian.clear(self.states + part * state_size)
            f = part
            while f < self.size:
                if vector[f] != 0:
                    self.hessian.add(self.states + part * state_size, self.members[f], vector[f])
                f = f + n_parts
        for part in range(1, n_parts):
            self.hessian.merge(self.states, self.states + part * state_size)
        for part in prange(n_parts, num_threads=n_parts, schedule="static"):
            f = part
            while f < self.size:
                product_out[f] = self.hessian.read(self.states, self.members[f]) + self.shifts[f] * vector[f]
                f = f + n_parts
        return 0

    cdef Py_ssize_t conjugate_gradients(self, double goal, Py_ssize_t max_iterations) except -1 nogil:
        """Set `direction` by diagonally preconditioned conjugate gradients; return the iterations.

        Stops once the squared residual, in the preconditioner's norm, is below `goal`, or the direction
        has gone so far beyond its limits that more accuracy would be wasted.
        """
        cdef double* residual = self.work
        cdef double* search = self.work + self.size
        cdef double* product = self.work + 2 * self.size
        cdef double squared, previous = INFINITY, curvature, length, decrease = 0, overshoot, beyond
        cdef Py_ssize_t f, iteration = 0
        for f in range(self.size):
            self.direction[f], search[f], residual[f] = 0, 0, self.residual[f]
        while iteration < max_iterations:
            squared = overshoot = 0
            for f in range(self.size):
                curvature = self.hessian.diagonal[self.members[f]] + self.shifts[f]
                product[f] = residual[f] / curvature
                squared += residual[f] * product[f]
                beyond = self.direction[f] - clip(self.direction[f], self.least[f], self.most[f])
                overshoot += beyond * beyond * curvature
            if squared <= goal or overshoot > KN[2] * decrease:
                break
            for f in range(self.size):
                search[f] = product[f] + squared / previous * search[f]
            self.multiply(search, product)
            iteration += 1
            curvature = dense_dot(search, product, self.size)
            if not curvature > 0:
                break
            length, previous = squared / curvature, squared
            decrease += length * squared
            add_line(search, DENSE, self.size, length, self.direction)
            add_line(product, DENSE, self.size, -length, residual)
        return iteration

    cdef int factorize(self, const double* matrix, Py_ssize_t stride) except -1 nogil:
        """Take the Cholesky factor of the system, with more damping if rounding has made it indefinite."""
        cdef int size = <int>self.size, info = 1
        cdef Py_ssize_t f, g
        cdef const double* row
        cdef double damping = 0
        self.reserve(&self.factor, self.size * self.size * sizeof(double))
        while info != 0 and damping < 1e15:
            poll_interrupt(&self.next_poll)
            for f in range(size):
                row = matrix + self.members[f] * stride
                for g in range(f, size):
                    self.factor[f * size + g] = row[self.members[g]]
                self.factor[f * size + f] += self.shifts[f] + damping * self.hessian.rounding[self.members[f]]
            dpotrf(b"L", &size, self.factor, &size, &info)
            damping = 8 * damping + 8
        return info == 0

    cdef void back_substitute(self, double* vector) noexcept nogil:
        cdef int size = <int>self.size, one = 1
        dtrsv(b"L", b"N", b"N", &size, self.factor, &size, vector, &one)
        dtrsv(b"L", b"T", b"N", &size, self.factor, &size, vector, &one)

    cdef Py_ssize_t walk(self) except -1 nogil:
        """Set `direction` from the factor, by the active-set method; return how many coordinates it blocked.

        It walks towards the solution until a coordinate meets its limit, holds that one there, and goes on.
        """
        cdef Py_ssize_t f, earlier, blocker, n_blocked = 0, size = self.size
        cdef Py_ssize_t[MOST_BLOCKED] blockers
        cdef double* rest = self.work
        cdef double* column
        cdef double length, room
        self.reserve(&self.blocked, MOST_BLOCKED * size * sizeof(double))
        memcpy(rest, self.residual, size * sizeof(double))
        memset(self.direction, 0, size * sizeof(double))
        self.back_substitute(rest)
        while n_blocked < MOST_BLOCKED:
            poll_interrupt(&self.next_poll)
            length, blocker = 1, -1
            for f in range(size):
                room = (self.most[f] if rest[f] > 0 else self.least[f]) - self.direction[f]
                if fabs(room) < length * fabs(rest[f]):
                    length, blocker = fabs(room / rest[f]), f
            add_line(rest, DENSE, size, length, self.direction)
            if blocker < 0:
                break
            self.direction[blocker] = self.most[blocker] if rest[blocker] > 0 else self.least[blocker]
            # The inverse of the system without the blocker differs by the outer product of this column.
            column = self.blocked + n_blocked * size
            memset(column, 0, size * sizeof(double))
            column[blocker] = 1
            self.back_substitute(column)
            for earlier in range(n_blocked):
                add_line(
                    self.blocked + earlier * size, DENSE, size,
                    -column[blockers[earlier]] / self.blocked[earlier * size + blockers[earlier]], column,
                )
                column[blockers[earlier]] = 0
            if not column[blocker] > 0:
                break
            room = rest[blocker] / column[blocker]
            for f in range(size):
                rest[f] = (1 - length) * (rest[f] - room * column[f])
            rest[blocker], blockers[n_blocked] = 0, blocker
            n_blocked += 1
        return n_blocked
