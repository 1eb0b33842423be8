# What the interior-point method asks of the kernels. Its own arithmetic is in `logistic/interior_point.py`.

cdef class BarrierSteps:
    """Steps on every packed column of a two-class problem. Vectors have an entry for each but the intercept's."""

    cdef NewtonSolver solver
    cdef Block block

    def __init__(self, NewtonSolver solver):
        self.solver, self.block = solver, solver.block

    def columns(self):
        """Return the rows: coefficients, gradient, l1 and l2 penalties, and a rough diagonal of the Hessian."""
        cdef Py_ssize_t j
        cdef const Column* column
        cdef double[:, ::1] table = np.empty((5, self.block.size - 1))
        cdef double curvature = total(self.solver.loss.curvature, self.block.m) / self.block.m
        for j in range(self.block.size - 1):
            column = self.block.columns + j + 1
            table[0, j], table[1, j] = self.block.coef[j + 1], self.block.gradient[j + 1]
            table[2, j], table[3, j] = column.term.l1, column.term.l2
            table[4, j] = curvature * column.norm * column.norm
        return np.asarray(table)

    def dense_columns(self):
        """Return the packed columns, as the rows of an array."""
        cdef Py_ssize_t j
        cdef const Column* column
        cdef double[:, ::1] dense = np.zeros((self.block.size - 1, self.block.m))
        for j in range(self.block.size - 1):
            column = self.block.columns + j + 1
            add_line(column.values, column.rows, column.count, <double>1, &dense[j, 0])
        return np.asarray(dense)

    def curvature(self):
        """Return the loss's second derivative by each row's score."""
        return as_array(self.solver.loss.curvature, self.block.m)

    def solve(self, const double[::1] shifts, const double[::1] rhs, const double[::1] guess, double rtol, bint direct):
        """Solve (H + diag(shifts)) x = rhs: by Cholesky, or by conjugate gradients from a multiple of `guess`."""
        cdef NewtonSystem system = self.solver.system
        cdef Face face = system.model.face
        cdef Py_ssize_t a, f, first = self.solver.loss.n_intercepts, size = shifts.shape[0]
        cdef double[::1] solution = np.zeros(size)
        cdef double scale, goal = 0
        direct = direct and size < MOST_GRAM_VARIABLES
        with nogil:
            system.n_variables = first + size
            system.reserve(&system.variables, system.n_variables * sizeof(Variable))
            for a in range(system.n_variables):
                system.variables[a] = Variable(<int32_t>(a + 1 - first), 0)
            system.sample.plan(system.n_variables, 0)
            system.build_hessian(FLOAT64_GRAM if direct else FACTORS, 0)
            face.begin(size)
            face.size = size
            for f in range(size):
                face.members[f], face.shifts[f] = first + f, shifts[f] + face.hessian.rounding[first + f]
                face.residual[f], face.least[f], face.most[f] = rhs[f], -INFINITY, INFINITY
                goal += rtol * rtol * rhs[f] * rhs[f] / (face.hessian.diagonal[first + f] + face.shifts[f])
            if direct and face.factorize(system.gram.matrix, system.gram.stride):
                face.walk()
            else:
                scale = face.push(&guess[0])
                scale = dense_dot(&guess[0], &rhs[0], size) / scale if scale > 0 else 0
                for f in range(size):
                    solution[f] = scale * guess[f]
                    face.residual[f] -= scale * face.hessian.read(face.states, first + f) + face.shifts[f] * solution[f]
                system.model.cg_iterations += face.conjugate_gradients(goal, MOST_PRODUCTS)
            add_line(face.direction, DENSE, size, <double>1, &solution[0])
        return np.asarray(solution)

    def aim(self, const double[::1] targets):
        """Point the move at these coefficients; return the loss's slope along it."""
        cdef Py_ssize_t j
        cdef double slope
        with nogil:
            self.solver.begin_move(self.block.size)
            for j in range(targets.shape[0]):
                self.solver.add_mover(Variable(<int32_t>(j + 1), 0), self.block.coef[j + 1], targets[j])
            slope = self.solver.aim()
        return slope

    def loss_change(self, double t):
        """Return how much the loss rises `t` along the move."""
        return self.solver.loss.evaluate(t) - self.solver.loss_value

    def advance(self, double t, bint counts):
        """Go `t` along the move, and say whether that `counts` as a step of the method."""
        with nogil:
            self.solver.advance(t, self.solver.loss.evaluate(t))
            self.solver.differentiate()
        if counts:
            self.solver.step_length = t
            self.solver.n_steps += 1
