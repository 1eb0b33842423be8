"""Dual coordinate descent, the fast way on text and other well-conditioned data.

Single multipliers cannot move while their sum is held at 0. So that constraint goes into an augmented
Lagrangian, whose own multiplier is the intercept and is updated after every sweep.
"""

from collections.abc import Iterator

import numpy as np

from .certificate import Certified, Goal, certify
from .problem import Problem
from .rows import kernels, norm

# The weight of the augmented term, as a share of a row's squared norm.
COUPLING = 0.01
# Thresholds for `Sweeper`, in units of the last sweep's mean violation.
NEGLIGIBLE, COLD, HOT, SETTLED = 0.3, 1.25, 2.0, 3.0
# In the same units, about the largest violation that a sweep leaves.
WORST = 6
# The most work to spend on the hot rows after a sweep, as a share of that sweep's.
COOLING = 0.5
# The Python around a sweep costs about as much as reading this many entries.
SWEEP_OVERHEAD = 10_000
# Rows set aside are looked at again after work worth this many passes over X.
PASSES_BETWEEN_CHECKS = 25


class CoordinateDescent:
    """Sweeps over the rows that may still move, from multipliers of 0."""

    def __init__(self, problem: Problem, goal: Goal) -> None:
        m, n = problem.rows.shape
        self.problem, self.goal, self.n_sweeps = problem, goal, 0
        self.pass_work = problem.rows.pass_work + SWEEP_OVERHEAD
        self._multipliers, self._w, self._active = np.zeros(m), np.zeros(n), np.arange(m)
        self._coupling = 0.0
        if problem.fit_intercept:
            # With few rows or a small C, the intercept needs more to get anywhere in a sweep.
            self._coupling = max(problem.mean_squared_norm * (COUPLING + 1 / m), 4 / problem.costs.sum())
        each_row = problem.signs, problem.costs, problem.squared_norms
        self._sweeper = kernels.Sweeper(
            problem.rows.loops, *each_row, self._multipliers, self._w, self._coupling
        )
        self._typical_violation = self._sweep_gap = np.inf

    @property
    def passes(self) -> float:
        """The work so far, in passes over X."""
        return self._sweeper.work / self.pass_work

    def iterates(self, passes_between_checks: float) -> Iterator[Certified]:
        """Yield an iterate whenever it may meet the goal, and now and then besides, without end.

        An iterate's `w` is valid until the next is taken.
        """
        problem, multipliers = self.problem, self._multipliers
        caution = 1.0
        while True:
            next_check = self.passes + min(passes_between_checks, PASSES_BETWEEN_CHECKS)
            while self.passes < next_check and len(self._active):
                expected_gap = self._sweep()
                # At the optimum, the objective lies between the multipliers' total size and half of it.
                objective = 0.7 * self._sweeper.total_size
                if self.goal.allows(
                    caution * expected_gap, objective, caution * WORST * self._typical_violation
                ):
                    caution *= 1.5  # so that a false hope is not raised again at once
                    break
            mean = self._sweeper.take_mean_w()
            w, mismatch = (self._w, 0.0) if mean is None else (mean, norm(mean - self._w))
            scores = problem.rows.scores(w)
            self._sweeper.work += self.pass_work
            point = certify(problem, w, scores, multipliers, mismatch)
            yield point
            residuals = (
                problem.signs - (self._sweeper.intercept if mean is None else point.intercept) - scores
            )
            can_move = np.where(residuals > 0, problem.upper, problem.lower) != multipliers
            self._active = np.flatnonzero(can_move | (np.abs(residuals) <= SETTLED * self._typical_violation))

    def _sweep(self) -> float:
        """Visit the active rows, and the hot ones again; return a guess at the duality gap."""
        sweeper, typical, last_gap = self._sweeper, self._typical_violation, self._sweep_gap
        work_before = sweeper.work
        n_kept = sweeper.sweep(self._active, SETTLED * typical, NEGLIGIBLE * typical if self.n_sweeps else 0)
        self._active, self._sweep_gap = self._active[:n_kept], sweeper.gap
        self._typical_violation = typical = sweeper.violations / max(sweeper.n_movable, 1)
        sweeper.intercept += self._coupling * sweeper.total
        sweeper.cool(self._active, HOT * typical, COLD * typical, COOLING * (sweeper.work - work_before))
        sweeper.work += SWEEP_OVERHEAD
        self.n_sweeps += 1
        # The sweep met each row before moving it, so the gap has since fallen by most of a sweep's gain.
        gap = self._sweep_gap
        return gap * (gap / last_gap) ** 0.7 if gap < last_gap < np.inf else gap
