# The penalty on one coefficient, h(w) = l1 |w| + l2 w^2 / 2 for lower <= w <= upper.

from libc.math cimport INFINITY, copysign, fabs

cdef struct Term:
    double l1
    double l2
    double lower
    double upper


cdef inline double clip(double x, double lower, double upper) noexcept nogil:
    return min(max(x, lower), upper)


cdef inline double soft_threshold(double x, double threshold) noexcept nogil:
    return x - clip(x, -threshold, threshold)


cdef inline double penalty_at(const Term* term, double w) noexcept nogil:
    return term.l1 * fabs(w) + 0.5 * term.l2 * w * w


cdef inline bint is_unpenalized(const Term* term) noexcept nogil:
    return term.l1 == 0 and term.l2 == 0


cdef inline double violation(const Term* term, double w, double gradient) noexcept nogil:
    """Return how steeply loss plus penalty falls from w in its better direction; 0 or less at an optimum."""
    cdef double slope = gradient + term.l2 * w
    # Signs without branches. Adding to +0 turns a w of -0 into +0.
    cdef double upward = -slope - copysign(term.l1, w + 0.0)
    cdef double downward = slope - copysign(term.l1, 0.0 - w)
    return max(upward if w < term.upper else -INFINITY, downward if w > term.lower else -INFINITY)


cdef inline double conjugate(const Term* term, double u) noexcept nogil:
    """Return the largest value of u w - h(w), which may be infinite."""
    cdef double excess = soft_threshold(u, term.l1), w = 0
    if excess != 0:
        w = excess / term.l2 if term.l2 > 0 else copysign(INFINITY, excess)
    w = clip(w, term.lower, term.upper)
    return INFINITY if fabs(w) == INFINITY else u * w - penalty_at(term, w)


cdef inline Term at_strength(Term term, double alpha) noexcept nogil:
    """Return a term for alpha = 1 at another alpha. Infinity pins a penalized coefficient nearest to 0."""
    if alpha < INFINITY:
        term.l1 *= alpha
        term.l2 *= alpha
    elif not is_unpenalized(&term):
        term.l1 = term.l2 = 0
        term.lower = term.upper = clip(0, term.lower, term.upper)
    return term


cdef class Penalty:
    """Every feature's penalty at alpha = 1, on the raw scale. An absent array means 1, or no bound.

    Standardizing a column is the same as multiplying its l1 term by its scale, and its l2 term by the square.
    """

    cdef double l1_ratio
    cdef const double[::1] factors, scales, lower, upper
    cdef bint may_exceed_l1     # a ridge or a bound can balance a gradient beyond the l1 term

    def __init__(self, double l1_ratio, factors, scales, lower, upper):
        self.l1_ratio, self.factors, self.scales, self.lower, self.upper = l1_ratio, factors, scales, lower, upper
        self.may_exceed_l1 = l1_ratio < 1 or lower is not None or upper is not None

    cdef inline double strength(self, Py_ssize_t feature) noexcept nogil:
        cdef double factor = 1 if self.factors is None else self.factors[feature]
        return factor if self.scales is None else factor * self.scales[feature]

    cdef inline Term term(self, Py_ssize_t feature) noexcept nogil:
        cdef double strength = self.strength(feature)
        return Term(
            self.l1_ratio * strength,
            (1 - self.l1_ratio) * strength * (1 if self.scales is None else self.scales[feature]),
            -INFINITY if self.lower is None else self.lower[feature],
            INFINITY if self.upper is None else self.upper[feature],
        )

    def largest_pull(self, const double[:, :] gradient, const double[:] norms, double noise):
        """Return the largest |gradient| / strength of a penalized feature; below `noise * norm` counts as 0."""
        cdef Py_ssize_t j, k
        cdef double largest = 0, strength, size
        cdef bint is_uniform = self.factors is None and self.scales is None
        for k in range(gradient.shape[1]):
            for j in range(gradient.shape[0]):
                strength = 1 if is_uniform else self.strength(j)
                size = fabs(gradient[j, k])
                if size > largest * strength and strength > 0 and size > noise * norms[j]:
                    largest = size / strength
        return largest
