# The duality gap.
#
# The dual point is `scale` times the loss's derivative, balanced for the intercepts and projected for
# the other unpenalized columns. Primal minus dual is then a sum of Fenchel-Young gaps, none negative:
# one for each coefficient, and one for the rows.

from libc.float cimport DBL_EPSILON

cdef struct Scales:
    double needed   # keeps every conjugate finite
    double full     # removes every violation, which is better under a slight ridge or a distant bound

cdef struct Assessment:
    double penalty
    double distance     # estimates the gap on the block, and is first-order in the violations
    Py_ssize_t n_nonzero
    bint has_unpenalized


cdef inline void limit_scales(Scales* scales, const Term* term, double w, double gradient) noexcept nogil:
    cdef double bound, limit
    # Few lower a scale, so asking that first spares a branch that could not be predicted.
    if fabs(gradient) * (scales.full if term.l2 > 0 else scales.needed) < term.l1 * (1 - 8 * DBL_EPSILON):
        return
    bound = term.upper if gradient < 0 else term.lower
    if fabs(gradient) > term.l1 > 0 and w != bound:
        limit = term.l1 / fabs(gradient) * (1 - 4 * DBL_EPSILON)
        scales.full = min(scales.full, limit)
        if term.l2 == 0 and fabs(bound) == INFINITY:
            scales.needed = min(scales.needed, limit)


cdef inline double coefficient_gap(const Term* term, double w, double gradient) noexcept nogil:
    if is_unpenalized(term):    # projection has left only rounding here
        return max(violation(term, w, gradient), 0.0) * fabs(w)
    return penalty_at(term, w) + conjugate(term, -gradient) + gradient * w


cdef Scales dual_scales(Block block, Screen screen) noexcept nogil:
    """Consider the block and, unless `screen` is None, its listed violators."""
    cdef Scales scales = Scales(1, 1)
    cdef Py_ssize_t i, k, width = block.n_scores
    cdef Term term
    for i in range(1, block.size):
        for k in range(width):
            limit_scales(&scales, &block.columns[i].term, block.coef[i * width + k], block.gradient[i * width + k])
    cdef Py_ssize_t first = 0, last = 0 if screen is None else screen.n_listed
    if last and not block.penalty.may_exceed_l1:
        first, last = screen.worst, screen.worst + 1
    for i in range(first, last):
        term = at_strength(block.penalty.term(screen.candidates[screen.listed[i]].feature), block.alpha)
        for k in range(width):
            limit_scales(&scales, &term, 0, screen.gradient_of(screen.listed[i], k))
    return scales


cdef double coefficient_gaps(Block block, Screen screen, double scale, bint may_violate) noexcept nogil:
    cdef Py_ssize_t i, k, width = block.n_scores
    cdef double gap = 0, w, gradient
    cdef Term term
    for i in range(1, block.size):
        for k in range(width):
            w, gradient = block.coef[i * width + k], scale * block.gradient[i * width + k]
            if w != 0 or fabs(gradient) > block.columns[i].term.l1:
                gap += coefficient_gap(&block.columns[i].term, w, gradient)
    for i in range(screen.n_listed if screen is not None and may_violate else 0):
        term = at_strength(block.penalty.term(screen.candidates[screen.listed[i]].feature), block.alpha)
        for k in range(width):
            gap += coefficient_gap(&term, 0, scale * screen.gradient_of(screen.listed[i], k))
    return gap


cdef double estimate_gap(Block block, Screen screen, double loss, double* scale_out) noexcept nogil:
    """Choose the dual point's scale; return the coefficients' gaps at it. The rows' gap is not computed."""
    cdef Scales scales = dual_scales(block, screen)
    cdef double gap = coefficient_gaps(block, screen, scales.needed, block.penalty.may_exceed_l1), full_gap
    scale_out[0] = scales.needed
    if scales.full < scales.needed:
        full_gap = coefficient_gaps(block, screen, scales.full, block.penalty.l1_ratio == 0)
        if full_gap + rough_row_gap(loss, scales.full) < gap + rough_row_gap(loss, scales.needed):
            gap, scale_out[0] = full_gap, scales.full
    return gap


cdef inline double rough_row_gap(double loss, double scale) noexcept nogil:
    return loss * (1 - scale) * (1 - scale)


cdef double duality_gap(
    Block block, Screen screen, Loss loss, double loss_value, double objective, bint is_projected
) noexcept nogil:
    cdef double scale = 1, gap = estimate_gap(block, screen, loss_value, &scale)
    if scale < 0.2:     # so far from the optimum, the trivial bound is about as good and saves a pass over the rows
        return objective
    # The rows' gap is second-order, so near the optimum a bound without logarithms is as good.
    # While columns still violate, the gap only reports progress.
    cdef bint is_rough = screen is not None and screen.n_listed > 0 and scale < 0.99
    cdef double row_gap = INFINITY if is_projected else loss.chi_squared(scale)
    if row_gap <= gap / 2 or is_rough and row_gap < INFINITY:
        gap += row_gap + 4 * DBL_EPSILON * objective
    else:
        gap += loss_value - loss.entropy(scale) - scale * dense_dot(loss.dual, loss.scores, loss.size)
    # 0 is always a lower bound on the objective, and rounding allows no claim of a gap of 0.
    return max(gap, 4 * DBL_EPSILON * objective) if gap < objective else objective


cdef Assessment assess(Block block, Loss loss, double loss_value) noexcept nogil:
    """Measure the block's point without a pass over the rows.

    A gap can be second-order in the coefficients' errors, so `distance` also counts the violations
    themselves. That keeps coefficients about as accurate as the tolerance suggests.
    """
    cdef Assessment result = Assessment(0, 0, 0, False)
    cdef Py_ssize_t slot, k, width = block.n_scores
    cdef double w, size, scale = 1
    cdef Column* column
    for k in range(loss.n_intercepts):
        result.distance += fabs(loss.imbalance[k])
    for slot in range(1, block.size):
        column = block.columns + slot
        result.n_nonzero += block.is_selected(slot)
        for k in range(width):
            w = block.coef[slot * width + k]
            size = fabs(w)
            if column.term.l1 == 0 and column.term.lower < column.term.upper:
                result.has_unpenalized |= column.term.l2 == 0
                size = max(size, 1 / typical_entry(column)) if column.term.l2 == 0 else size
            if size != 0:
                result.penalty += penalty_at(&column.term, w)
                result.distance += size * max(violation(&column.term, w, block.gradient[slot * width + k]), 0.0)
    cdef double gap = estimate_gap(block, None, loss_value, &scale)
    result.distance = max(result.distance, gap + rough_row_gap(loss_value, scale))
    return result


cdef inline double typical_entry(const Column* column) noexcept nogil:
    return column.norm / sqrt(column.count)
