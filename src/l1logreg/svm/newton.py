"""A proximal Newton method, for the problems on which coordinate descent crawls.

Each stage maximizes the dual less sum_i (beta_i - centre_i)^2 / (2 s_i), for stiffnesses s_i. In the
primal, that rounds the corner of each hinge: row i pulls with beta_i = clip(centre_i + s_i r_i), and
the objective is smooth and piecewise quadratic. Only the free rows, whose beta_i is not clipped, have
curvature. Newton steps with an exact line search minimize it whatever the scales of the columns. Then
the centres move to the new multipliers and the stiffness grows. (This is the semismooth Newton
augmented Lagrangian method.)
"""

from collections.abc import Iterator

import numpy as np

from ..matrix.interface import Floats
from .certificate import Certified, Goal, certify
from .newton_system import NewtonSystem
from .problem import Problem
from .rows import inner, kernels

MAX_STEPS_IN_A_STAGE = 50
# A stage ends when a Newton step would gain less than this share of what moving the centres gains.
STAGE_ACCURACY = 0.1
# Stiffnesses, in typical multipliers for each unit of margin. Beyond the second, rounding errors would rule.
FIRST_STIFFNESS, MOST_STIFFNESS = 10, 1e8
# The stiffness's growth after a stage of at most so many steps. Too much at once makes the next stage long.
GROWTH = {2: 30, 3: 10, 8: 2, MAX_STEPS_IN_A_STAGE - 1: 1.3, MAX_STEPS_IN_A_STAGE: 0.5}


class ProximalNewton:
    """Stages of Newton steps, from another solver's iterate."""

    def __init__(self, problem: Problem, start: Certified) -> None:
        self.problem, self.system = problem, NewtonSystem(problem.rows, problem.fit_intercept)
        self.w, self.intercept, self.multipliers = start.w.copy(), start.intercept, start.multipliers
        self.scores = problem.rows.scores(self.w)
        self.step = np.nan

    def iterates(self, goal: Goal) -> Iterator[Certified]:
        """Yield an iterate after each stage, without end."""
        problem = self.problem
        shares = problem.costs / problem.costs.mean()
        level = FIRST_STIFFNESS * self._typical_multiplier()
        while True:
            n_steps = self._minimize(level * shares)
            self.scores = problem.rows.scores(self.w)
            mismatch = self.w - problem.rows.combine(self.multipliers)
            point = certify(problem, self.w, self.scores, self.multipliers, inner(mismatch, mismatch) ** 0.5)
            yield point
            growth = next(factor for most, factor in GROWTH.items() if n_steps <= most)
            if goal.allows(2 * point.slack, point.objective, point.violation):
                growth = 0.3  # only the Newton steps' accuracy is lacking, and stiffness spoils it
            level = min(growth * level, MOST_STIFFNESS * self._typical_multiplier())

    def _typical_multiplier(self) -> float:
        """The size of a support vector's multiplier, which is far below C where the margin is hard."""
        sizes = np.abs(self.multipliers)
        if not sizes.any():
            return min(float(self.problem.costs.mean()), 1 / self.problem.mean_squared_norm)
        return float(sizes.sum() / np.count_nonzero(sizes))

    def _minimize(self, stiffness: Floats) -> int:
        """Do one stage, centred on the present multipliers; return the number of Newton steps."""
        problem, rows, centres = self.problem, self.problem.rows, self.multipliers
        # Following the steps, rather than the scores, keeps the scores' rounding errors out of the gradient.
        unclipped = centres + stiffness * (problem.signs - self.intercept - self.scores)
        multipliers = unclipped.clip(problem.lower, problem.upper)
        pull = rows.combine(multipliers)
        for n_steps in range(1, MAX_STEPS_IN_A_STAGE + 1):  # noqa: B007
            free = np.flatnonzero(multipliers == unclipped)
            gradient, excess = self.w - pull, float(multipliers.sum()) * problem.fit_intercept
            direction, shift = self.system.solve(free, stiffness, gradient, -excess)
            slope = inner(gradient, direction) - excess * shift
            if not slope < 0:
                break
            change = rows.scores(direction) + shift
            self.step = kernels.exact_step(
                unclipped, change, stiffness, problem.lower, problem.upper, slope, inner(direction, direction)
            )
            self.w = self.w + self.step * direction
            self.intercept += self.step * shift
            unclipped -= self.step * stiffness * change
            previous, multipliers = multipliers, unclipped.clip(problem.lower, problem.upper)
            pull += rows.combine(multipliers - previous)

            moved = multipliers - centres
            if -slope <= STAGE_ACCURACY * inner(moved, moved / stiffness):
                break
        self.multipliers = multipliers
        return n_steps
