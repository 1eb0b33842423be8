# Which variables a Newton step moves, which form of Hessian it uses, and when that is formed anew.

# A coefficient at 0 joins a new Hessian when its gradient is within this share of its penalty of violating.
cdef double NEARLY_VIOLATING = 0.1
# A Gram matrix serves again until the curvature has changed by this share, or a step gains less than this.
cdef double MOST_DRIFT = 0.3, LEAST_CONTRACTION = 0.5
# Factors learn nothing from a step, and are worth keeping only while a step needs few products.
cdef double MOST_DRIFT_OF_FACTORS = 0.1, FEW_PRODUCTS = 8
# The share of a Gram matrix's cost that one step bears, since it is usually reused.
cdef double GRAM_SHARE = 0.5
# At first, one coefficient alone may move its rows' scores by about this much in a step.
cdef double FIRST_TRUST = 8
# What a short or slow step leaves of the boldness.
cdef double LESS_BOLD = 0.3

cdef enum Form:
    FACTORS
    GRAM
    FLOAT64_GRAM


cdef class NewtonSystem(Workspace):
    cdef Block block
    cdef Loss loss
    cdef RowSample sample
    cdef QuadraticModel model
    cdef GramHessian gram
    cdef ImplicitHessian implicit
    cdef Variable* variables
    cdef Py_ssize_t n_variables
    cdef double* built_curvature     # the curvature at which the Hessian was built
    cdef double* secant
    cdef bint is_fresh, is_reusable, wants_float64
    cdef double trust               # grows with each full step, and falls back with a short one
    cdef double boldness            # in leaving rows out of a Hessian; falls from 1 with each bad step
    cdef double cost, total_cost    # rough nanoseconds spent on the last step, and on all

    def __init__(self, Block block, Loss loss):
        self.block, self.loss, self.model, self.sample = block, loss, QuadraticModel(), RowSample(block, loss)
        self.gram, self.implicit = GramHessian(block, self.sample), ImplicitHessian(block, self.sample)
        self.trust, self.boldness = FIRST_TRUST, 1

    cdef inline void use_float64(self) noexcept nogil:
        self.wants_float64, self.is_reusable, self.boldness = True, False, 0

    cdef int choose_variables(self, double margin, bint unpenalized_only) except -1 nogil:
        """List the intercepts, the nonzero coefficients, and those within `margin` of violating."""
        cdef Py_ssize_t slot, k, width = self.block.n_scores
        cdef const Term* term
        cdef double w, gradient
        cdef bint wanted
        self.reserve(&self.variables, self.block.size * width * sizeof(Variable))
        self.n_variables = 0
        for k in range(width):
            for slot in range(0 if k < self.loss.n_intercepts else 1, self.block.size):
                term = &self.block.columns[slot].term
                if slot == 0:
                    wanted = True
                elif term.lower == term.upper or unpenalized_only and not is_unpenalized(term):
                    wanted = False
                else:
                    w, gradient = self.block.coef[slot * width + k], self.block.gradient[slot * width + k]
                    wanted = w != 0 or unpenalized_only or violation(term, w, gradient) >= -margin * term.l1
                self.variables[self.n_variables] = Variable(<int32_t>slot, <int32_t>k)
                self.n_variables += wanted
        return 0

    cdef int refresh_hessian(self, double caution) except -1 nogil:
        """Keep the Hessian if it still serves, or else build the cheaper form."""
        cdef Py_ssize_t size = self.loss.size
        cdef double drift, most_drift = MOST_DRIFT_OF_FACTORS if self.model.gram is None else MOST_DRIFT
        self.cost, self.is_fresh = 0, True
        if self.is_reusable:
            self.choose_variables(0, False)
            if self.model.hessian.covers(self.variables, self.n_variables):
                drift = distance_between(self.loss.curvature, self.built_curvature, size)
                self.is_fresh = not drift < most_drift * self.sample.mean_curvature * size
        if not self.is_fresh:
            return 0
        self.choose_variables(NEARLY_VIOLATING, False)
        self.sample.plan(self.n_variables, self.boldness if self.block.remote is None else 0)
        self.build_hessian(self.best_form(), caution * min(1.0, 16 * FIRST_TRUST / self.trust))
        self.reserve(&self.built_curvature, size * sizeof(double))
        memcpy(self.built_curvature, self.loss.curvature, size * sizeof(double))
        return 0

    cdef Form best_form(self) noexcept nogil:
        """Compare the forms' costs, supposing that this step needs as many products as the last."""
        cdef Py_ssize_t size = self.n_variables
        if self.block.remote is not None:   # any other form would take a pass for each product
            return FLOAT64_GRAM if self.wants_float64 else GRAM
        if size > MOST_GRAM_VARIABLES:
            return FACTORS
        # Float64 ignores sparsity, so on large data it must first have been earned by slow steps.
        if self.wants_float64 and 2 * dense_tiles_cost(self.block, size, 1) < max(self.total_cost, 1e8):
            return FLOAT64_GRAM
        cdef double products = self.model.products_needed, share = self.sample.expected_share
        cdef double forming = GRAM_SHARE * gram_cost(self.block, self.variables, size, share)
        cdef double solving = min(products * gram_product_cost(size), 2 * factorization_cost(size))
        cdef double implicit = (products + 0.75) * implicit_product_cost(self.block, self.variables, size, share)
        implicit += 0.75 * implicit_product_cost(self.block, self.variables, size, 1)
        return GRAM if forming + solving < implicit else FACTORS

    cdef int build_hessian(self, Form form, double caution) except -1 nogil:
        if form != FACTORS and self.model.hessian is not self.gram:
            self.model.use(self.gram)
        elif form == FACTORS and self.model.hessian is not self.implicit:
            self.model.use(self.implicit)
        self.gram.precise, self.is_reusable = form == FLOAT64_GRAM, False
        self.model.hessian.build(self.variables, self.n_variables, caution)
        self.cost += self.implicit.product_cost if form == FACTORS else self.gram.cost
        return 0

    cdef int minimize_model(self, double needed, double wanted, double budget) except -1 nogil:
        """Take the quadratic model at the block's point, and minimize it as `QuadraticModel.minimize` does."""
        cdef Py_ssize_t a, place
        cdef const Column* column
        cdef double w, gradient, least_curvature, damping
        self.model.begin()
        for a in range(self.model.hessian.size):
            if self.model.hessian.variables[a].slot == 0:
                continue
            column, place = self.model.hessian.column(a), self.block.place(self.model.hessian.variables[a])
            w, gradient = self.block.coef[place], self.block.gradient[place]
            # Damping matters where curvature has vanished. It fades with the violation, so that
            # convergence stays quadratic.
            least_curvature = max(violation(&column.term, w, gradient), 0.0) * typical_entry(column) / self.trust
            damping = max(least_curvature - self.model.hessian.diagonal[a], 0.0) + 1e-3 * least_curvature
            self.model.admit(a, w, gradient, &column.term, damping)
        self.model.minimize(needed, wanted, budget, self.most_products())
        self.cost += self.model.products_needed * self.model.hessian.product_cost
        return 0

    cdef double most_products(self) noexcept nogil:
        """Factors are given up once they have cost as much as a Gram matrix and its factorization would."""
        cdef Py_ssize_t size = self.implicit.size
        if self.model.gram is not None or size > MOST_GRAM_VARIABLES:
            return MOST_PRODUCTS
        cdef double cost = gram_cost(self.block, self.implicit.variables, size, self.sample.expected_share)
        return clip((cost + 2 * factorization_cost(size)) / (self.implicit.product_cost + 1), 10, MOST_PRODUCTS)

    cdef int propose_move(self, Point point) except -1 nogil:
        cdef Py_ssize_t a
        cdef const Coordinate* coordinate
        point.begin_move(self.model.hessian.size + 1)
        for a in range(self.model.hessian.size):
            coordinate = self.model.coordinates + a
            if self.model.hessian.variables[a].slot != 0:
                point.add_mover(self.model.hessian.variables[a], coordinate.start, coordinate.value)
        return 0

    cdef int learn_from_step(self, double length, double contraction) except -1 nogil:
        """Judge the model by the step that it gave, and correct a Gram matrix along that step."""
        cdef Py_ssize_t a, place, size = self.gram.size
        self.trust = min(2 * length * self.trust, 1e100) if length >= 1 else max(sqrt(self.trust) * length, FIRST_TRUST)
        if length < 1 and not self.sample.is_whole:
            self.boldness *= LESS_BOLD
        self.is_reusable = length >= 1 and (self.is_fresh or contraction < LEAST_CONTRACTION)
        if self.model.gram is None:
            self.is_reusable &= self.model.products_needed <= FEW_PRODUCTS
        if self.model.gram is None or not self.is_reusable:
            return 0
        self.reserve(&self.secant, 2 * size * sizeof(double))
        for a in range(size):
            place = self.block.place(self.gram.variables[a])
            self.secant[a] = self.secant[size + a] = 0
            if self.gram.variables[a].slot != 0:
                self.secant[a] = self.block.coef[place] - self.model.coordinates[a].start
                self.secant[size + a] = self.block.gradient[place] - self.model.coordinates[a].gradient
        self.gram.learn_secant(self.secant, self.secant + size)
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
