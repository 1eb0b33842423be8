"""How far a solver's iterate is from the optimum: the duality gap, and the violation in margin units."""

from typing import NamedTuple

import numpy as np

from ..matrix.interface import Floats
from .problem import Problem
from .rows import inner


class Certified(NamedTuple):
    """A primal point, feasible multipliers, and what they prove."""

    w: Floats
    intercept: float
    multipliers: Floats
    objective: float
    gap: float
    slack: float
    """What the gap would be if the solver's w were exactly X' times the balanced multipliers."""
    violation: float
    """The largest residual that a row's multiplier still has room to reduce."""


class Goal(NamedTuple):
    """When to stop."""

    tol: float
    atol: float
    max_iter: int
    max_violation: float = np.inf

    def largest_gap(self, objective: float) -> float:
        return max(self.tol * objective, self.atol)

    def allows(self, gap: float, objective: float, violation: float) -> bool:
        return gap <= self.largest_gap(objective) and violation <= self.max_violation

    def is_met(self, point: Certified) -> bool:
        return self.allows(point.gap, point.objective, point.violation)


def certify(problem: Problem, w: Floats, scores: Floats, multipliers: Floats, mismatch: float) -> Certified:
    """Certify `w`, whose `scores` are X w, by `multipliers` that lie within their bounds.

    `mismatch` is ||w - X' multipliers||. For feasible multipliers, primal minus dual is

        ||w - X' beta||^2 / 2 + sum_i (C_i max(0, y_i r_i) - beta_i r_i),

    in which no term is negative, so nothing cancels. The result may share `w`.
    """
    intercept = best_intercept(problem, scores) if problem.fit_intercept else 0.0
    scores = scores + intercept
    if problem.fit_intercept:
        balanced = _balanced(problem, multipliers, problem.signs - scores)
        mismatch += inner(np.abs(balanced - multipliers), np.sqrt(problem.squared_norms))
        multipliers = balanced

    margins, squared_norm = problem.signs * scores, inner(w, w)
    scale, loss = 1.0, inner(problem.costs, np.maximum(1 - margins, 0))
    # Where C is huge, so is the price of missing the margin by a rounding error. Stretching w avoids it.
    if margins.min() > 0.5:
        surely = margins - problem.score_rounding(w)
        stretch = 1 / min(max(float(surely.min()), 0.5), 1)
        if (stretch**2 - 1) * squared_norm / 2 < inner(problem.costs, np.maximum(1 - surely, 0)):
            scale, loss, w = stretch, inner(problem.costs, np.maximum(1 - stretch * margins, 0)), stretch * w

    residuals = problem.signs - scale * scores
    room = np.where(residuals > 0, problem.upper, problem.lower) - multipliers
    stretched_by, row_terms = (scale - 1) * squared_norm**0.5, inner(room, residuals)
    return Certified(
        w=w,
        intercept=scale * intercept,
        multipliers=multipliers.copy(),
        objective=scale**2 * squared_norm / 2 + loss,
        gap=(mismatch + stretched_by) * (mismatch + stretched_by) / 2 + row_terms,
        slack=stretched_by**2 / 2 + row_terms,
        violation=float(np.abs(residuals * (room != 0)).max()),
    )


def best_intercept(problem: Problem, scores: Floats) -> float:
    """Return the intercept that minimizes the loss; where a whole interval does, its middle.

    The loss's slope starts at minus the positive rows' costs, and rises by C_i at each y_i - score_i.
    """
    kinks, is_positive = problem.signs - scores, problem.signs > 0
    if problem.costs.min() == problem.costs.max():
        rank = np.count_nonzero(is_positive)
        kinks.partition(rank)
        return float(kinks[:rank].max() + kinks[rank]) / 2
    order = kinks.argsort()
    risen, needed = problem.costs[order].cumsum(), problem.costs[is_positive].sum()
    ends = risen.searchsorted([needed * (1 - 1e-12), needed * (1 + 1e-12)])
    return float(kinks[order.take(ends, mode="clip")].mean())


def _balanced(problem: Problem, multipliers: Floats, residuals: Floats) -> Floats:
    """Return multipliers that sum to 0, moving first those of the rows nearest the margin."""
    excess = float(multipliers.sum())
    if abs(excess) <= 1e-15 * np.abs(multipliers).sum():
        return multipliers  # mending a rounding error could take a row off its bound, which is a violation
    room = np.abs((problem.lower if excess > 0 else problem.upper) - multipliers)
    prices = np.where(room > 0, np.abs(residuals), np.inf)
    order = np.array([prices.argmin()])
    if room[order[0]] < abs(excess):
        order = prices.argsort()
    available = room[order]
    before = np.concatenate([[0], available[:-1].cumsum()])
    balanced = multipliers.copy()
    balanced[order] -= np.sign(excess) * np.clip(abs(excess) - before, 0, available)
    return balanced.clip(problem.lower, problem.upper)
