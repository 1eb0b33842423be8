"""Dual coordinate descent, the fast way on text and other well-conditioned data.

Single multipliers cannot move while their sum is held at 0. So that constraint goes into an augmented
Lagrangian, whose own multiplier is the intercept and is updated after every sweep.
"""

from collections.abc import Iterator

import numpy as np

from ..matrix.interface import Floats
from .certificate import Certified, Goal, certify
from .damping import LEAST_EXCESS, Damping
from .problem import Problem
from .rows import kernels, norm

# The weight of the augmented term, as a share of a row's squared norm.
COUPLING = 0.01
# Thresholds for `Sweeper`, in units of the last sweep's mean violation.
NEGLIGIBLE, COLD, HOT, SETTLED = 0.3, 1.25, 2.0, 3.0
# A tolerance this loose forgives the few rows that a lower threshold sets aside by mistake.
LOOSE_TOL, SETTLED_IF_LOOSE = 5e-4, 1.5
# In the same units, about the largest violation that a sweep leaves.
WORST = 6
# The most work to spend on the hot rows after a sweep, as a share of that sweep's.
COOLING = 0.5
# The Python around a sweep costs about as much as reading this many entries.
SWEEP_OVERHEAD = 10_000
# Rows set aside are looked at again after work worth this many passes over X.
PASSES_BETWEEN_CHECKS = 25
# Damping is considered if, after so many passes, the relative gap still seems to be this large.
TRIAL_PASSES, SLOW_GAP = 6, 0.03
# It is suited anew to the active rows at every check, and when they have dwindled to this share.
DWINDLED = 0.4


class CoordinateDescent:
    """Sweeps over the rows that may still move, from multipliers of 0."""

    def __init__(self, problem: Problem, goal: Goal) -> None:
        m, n = problem.rows.shape
        self.problem, self.goal, self.n_sweeps = problem, goal, 0
        self.pass_work = problem.rows.pass_work + SWEEP_OVERHEAD
        self.damping: Damping | None = None
        self._multipliers, self._w, self._active = np.zeros(m), np.zeros(n), np.arange(m)
        each_row = problem.signs, problem.costs, problem.squared_norms
        self._sweeper = kernels.Sweeper(
            problem.rows.loops, *each_row, self._multipliers, self._w, self._coupling(problem.squared_norms)
        )
        self._typical_violation = self._sweep_gap = np.inf
        is_loose = goal.tol >= LOOSE_TOL and goal.max_violation == np.inf
        self._settled = SETTLED_IF_LOOSE if is_loose else SETTLED
        self._caution, self._fewest_active, self._trial_end = 1.0, 0.0, np.inf

    @property
    def passes(self) -> float:
        """The work so far, in passes over X."""
        rows_read = 0 if self.damping is None else self.damping.rows_read
        return self._sweeper.work / self.pass_work + rows_read / len(self._multipliers)

    def iterates(self, passes_between_checks: float, may_damp: bool) -> Iterator[Certified]:
        """Yield an iterate whenever it may meet the goal, and now and then besides, without end.

        An iterate's `w` is valid until the next is taken.
        """
        problem, multipliers = self.problem, self._multipliers
        self._trial_end = TRIAL_PASSES if may_damp else np.inf
        while True:
            self._run(min(passes_between_checks, PASSES_BETWEEN_CHECKS))
            mean = self._sweeper.take_mean_w()
            w = self._w if mean is None else mean
            pull = self._w if self.damping is None else problem.rows.combine(multipliers)
            scores = problem.rows.scores(w)
            self._sweeper.work += self.pass_work * (1 if self.damping is None else 2)
            point = certify(problem, w, scores, multipliers, 0.0 if w is pull else norm(w - pull))
            yield point
            intercept = self._sweeper.intercept if mean is None else point.intercept
            residuals = problem.signs - intercept - scores
            can_move = np.where(residuals > 0, problem.upper, problem.lower) != multipliers
            self._active = np.flatnonzero(can_move | (np.abs(residuals) <= SETTLED * self._typical_violation))
            if self.damping is not None:
                self.damping.suit(self._active)
                self._adopt(self.damping, pull)

    def _run(self, passes: float) -> None:
        """Sweep for so many passes, or until the goal may be met or the active rows need another look."""
        end = self.passes + passes
        while self.passes < end and len(self._active) > self._fewest_active:
            gap = self._sweep()
            # At the optimum, the objective lies between the multipliers' total size and half of it.
            objective = 0.7 * self._sweeper.total_size
            if self.goal.allows(
                self._caution * gap, objective, self._caution * WORST * self._typical_violation
            ):
                self._caution *= 1.5  # so that a false hope is not raised again at once
                return
            if self.passes >= self._trial_end:
                self._trial_end = np.inf
                if gap > SLOW_GAP * objective and self._starts_damping():
                    end = self.passes + passes

    def _sweep(self) -> float:
        """Visit the active rows, and the hot ones again; return a guess at the duality gap."""
        sweeper, typical, last_gap = self._sweeper, self._typical_violation, self._sweep_gap
        work_before, negligible = sweeper.work, NEGLIGIBLE * typical if typical < np.inf else 0
        n_kept = sweeper.sweep(self._active, self._settled * typical, negligible)
        self._active, self._sweep_gap = self._active[:n_kept], sweeper.gap
        self._typical_violation = typical = sweeper.violations / max(sweeper.n_movable, 1)
        sweeper.intercept += sweeper.coupling * sweeper.total
        squared_mismatch = 0.0 if self.damping is None else self.damping.recentre(self._w)
        sweeper.cool(self._active, HOT * typical, COLD * typical, COOLING * (sweeper.work - work_before))
        sweeper.work += SWEEP_OVERHEAD
        self.n_sweeps += 1
        # The sweep met each row before moving it, so the gap has since fallen by most of a sweep's gain.
        gap = self._sweep_gap
        return squared_mismatch / 2 + (gap * (gap / last_gap) ** 0.7 if gap < last_gap < np.inf else gap)

    def _starts_damping(self) -> bool:
        damping, every_row = Damping(self.problem), np.arange(len(self._multipliers))
        if not damping.suit(every_row, LEAST_EXCESS):
            return False
        self._active, self._typical_violation, self._sweep_gap = every_row, np.inf, np.inf
        self._adopt(damping, self._w)
        return True

    def _adopt(self, damping: Damping, pull: Floats) -> None:
        """Take up mobilities that suit the active rows, given X' multipliers."""
        self.damping, self._fewest_active = damping, DWINDLED * len(self._active)
        damping.restart(self._w, pull)
        norms = damping.squared_norms
        self._sweeper.damp(self._active, damping.mobility, norms, self._coupling(norms))

    def _coupling(self, squared_norms: Floats) -> float:
        """Return the weight of the augmented term, for sweeps over rows with these norms."""
        problem, m = self.problem, len(squared_norms)
        if not (problem.fit_intercept and m):
            return 0.0
        # The mean of the squares would be ruled by a few long rows.
        typical = float(np.sqrt(squared_norms).mean()) ** 2 or problem.mean_squared_norm
        # With few rows or a small C, the intercept needs more to get anywhere in a sweep.
        return max(typical * (COUPLING + 1 / m), 4 / problem.costs.sum())
