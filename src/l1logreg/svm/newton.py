"""A proximal Newton method, for the problems on which coordinate descent crawls.

Each stage maximizes the dual less sum_i (beta_i - centre_i)^2 / (2 s_i), for stiffnesses s_i. In the
primal, that rounds the corner of each hinge: row i pulls with beta_i = clip(centre_i + s_i r_i), and
the objective is smooth and piecewise quadratic. Only the free rows, whose beta_i is not clipped, have
curvature. Newton steps with an exact line search minimize it whatever the scales of the columns. Then
the centres move to the new multipliers and the stiffness grows. (This is the semismooth Newton
augmented Lagrangian method.)

Late in a fit few rows are free, and those far from it stay clipped. The steps then look at the near rows
only, and one pass over X checks what they have assumed of the others.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..matrix.interface import Floats, Indices
from .certificate import Certified, Goal, certify
from .newton_system import NewtonSystem
from .problem import Problem
from .rows import inner, kernels, norm

MAX_STEPS_IN_A_STAGE = 50
# A stage ends when a Newton step would gain less than this share of what moving the centres gains.
STAGE_ACCURACY = 0.1
# Stiffnesses, in typical multipliers for each unit of margin. Beyond the second, rounding errors would rule.
FIRST_STIFFNESS, MOST_STIFFNESS = 10, 1e8
# The stiffness's growth after a stage of at most so many steps. Too much at once makes the next stage long.
GROWTH = {2: 30, 3: 10, 8: 2, MAX_STEPS_IN_A_STAGE - 1: 1.3, MAX_STEPS_IN_A_STAGE: 0.5}
# Multipliers meet their bounds at a stiffness of about this many costs, so it stops there for a stage. While
# the free rows far outnumber the columns, stages below it are much alike, and it may hurry there.
BOUNDING_STIFFNESS, FREE_ROWS_FOR_A_COLUMN, FASTEST_GROWTH = 3, 4, 1000
# The near rows are so many times the free ones, or else this share of all.
NEAR_FOR_A_FREE_ROW, LEAST_NEAR_SHARE = 4, 1 / 16
# The others are looked at again once the near rows' scores have moved by this share of the way to them.
TRUSTED_MOVE = 0.5
# Setting the others aside must spare each step at least this many entries, and half of all.
LEAST_ENTRIES_SPARED = 200_000


@dataclass
class Position:
    """A point within a stage, and the state of the rows that are watched. The others' multipliers stay.

    Following the steps, rather than the scores, keeps the scores' rounding errors out of the gradient.
    """

    w: Floats
    intercept: float
    pull: Floats
    """X' multipliers, over all rows."""
    others_total: float
    """The sum of the other rows' multipliers."""
    others_gain: float
    """Their part of `gain`."""
    watched: Indices | None
    stiffness: Floats
    centres: Floats
    lower: Floats
    upper: Floats
    unclipped: Floats
    multipliers: Floats

    @property
    def gain(self) -> float:
        """What moving the centres to the multipliers gains."""
        moved = self.multipliers - self.centres
        return self.others_gain + inner(moved, moved / self.stiffness)

    @property
    def total(self) -> float:
        return self.others_total + float(self.multipliers.sum())

    def among_all(self, places: Indices) -> Indices:
        return places if self.watched is None else self.watched[places]

    def narrowed(self, near: Indices) -> "Position":
        """Return this position of all rows with only those `near` watched."""
        each_row = "stiffness", "centres", "lower", "upper", "unclipped", "multipliers"
        part = replace(self, watched=near, **{name: getattr(self, name)[near] for name in each_row})
        part.others_total, part.others_gain = self.total - part.total, max(self.gain - part.gain, 0)
        return part


class ProximalNewton:
    """Stages of Newton steps, from another solver's iterate."""

    def __init__(self, problem: Problem, start: Certified) -> None:
        self.problem, self._shares = problem, problem.costs / problem.costs.mean()
        self.system = NewtonSystem(problem.rows, self._shares, problem.fit_intercept)
        self.w, self.intercept, self.multipliers = start.w.copy(), start.intercept, start.multipliers
        self.step, self._level, self._n_steps = np.nan, np.nan, 0

    def iterates(self, goal: Goal) -> Iterator[Certified]:
        """Yield an iterate after each stage, without end."""
        problem, rows = self.problem, self.problem.rows
        self._level = FIRST_STIFFNESS * self._typical_multiplier()
        scores, pull = rows.scores(self.w), rows.combine(self.multipliers)
        while True:
            self._minimize(scores, pull)
            scores, pull = rows.scores(self.w), rows.combine(self.multipliers)
            point = certify(problem, self.w, scores, self.multipliers, norm(self.w - pull))
            yield point
            growth = self._growth()
            if goal.allows(2 * point.slack, point.objective, point.violation):
                growth = 0.3  # only the Newton steps' accuracy is lacking, and stiffness spoils it
            self._level = min(growth * self._level, MOST_STIFFNESS * self._typical_multiplier())

    def _growth(self) -> float:
        """Return the factor on the stiffness for the next stage."""
        problem, multipliers = self.problem, self.multipliers
        growth = next(factor for most, factor in GROWTH.items() if self._n_steps <= most)
        to_bounds = BOUNDING_STIFFNESS * float(problem.costs.mean()) / self._level
        if to_bounds <= BOUNDING_STIFFNESS:
            return growth
        n_free = np.count_nonzero((problem.lower < multipliers) & (multipliers < problem.upper))
        may_hurry = self._n_steps <= 3 and n_free > FREE_ROWS_FOR_A_COLUMN * problem.rows.shape[1]
        return min(to_bounds, FASTEST_GROWTH if may_hurry else growth)

    def _typical_multiplier(self) -> float:
        """The size of a support vector's multiplier, which is far below C where the margin is hard."""
        sizes = np.abs(self.multipliers)
        if not sizes.any():
            return min(float(self.problem.costs.mean()), 1 / self.problem.mean_squared_norm)
        return float(sizes.sum() / np.count_nonzero(sizes))

    def _minimize(self, scores: Floats, pull: Floats) -> None:
        """Do one stage, centred on the present multipliers, given X w and X' multipliers."""
        problem, centres, stiffness = self.problem, self.multipliers, self._level * self._shares
        bounds = problem.lower, problem.upper
        at = Position(
            self.w, self.intercept, pull, 0.0, 0.0, None, stiffness, centres, *bounds, centres, centres
        )
        self._set_rows(at, centres + stiffness * (problem.signs - self.intercept - scores))
        if self._n_steps:
            self._predict(at)
        self._n_steps, n_near, is_done = 0, int(LEAST_NEAR_SHARE * len(centres)), False
        while not is_done:
            n_near = max(n_near, NEAR_FOR_A_FREE_ROW * int(np.count_nonzero(at.multipliers == at.unclipped)))
            spared = 1 - n_near / len(centres)
            if spared < 0.5 or spared * problem.rows.pass_work < LEAST_ENTRIES_SPARED:
                is_done = self._newton_step(at)
            else:
                is_done = self._steps_on_near_rows(at, n_near)
                n_near *= 2
        self.w, self.intercept, self.multipliers = at.w, at.intercept, at.multipliers

    def _predict(self, at: Position) -> None:
        """Step to where the minimum would be if the rows that were free in the last stage were so still.

        A rise in stiffness throws many of them against a bound, and Newton's steps win them back slowly.
        """
        rows, free = self.problem.rows, np.flatnonzero((at.lower < at.centres) & (at.centres < at.upper))
        if 2 * len(free) > len(at.centres):
            return
        beyond = at.unclipped[free] - at.multipliers[free]
        gradient = at.w - at.pull - rows.combine(beyond, free)
        excess = (at.total + float(beyond.sum())) * self.problem.fit_intercept
        direction, shift = self.system.solve(free, self._level, gradient, -excess)
        self._search(at, direction, shift, rows.scores(direction) + shift)

    def _steps_on_near_rows(self, at: Position, count: int) -> bool:
        """Go towards the minimum that the `count` nearest rows imply; return whether the stage is over."""
        distances = np.abs(at.unclipped - at.multipliers) / at.stiffness
        radius = np.partition(distances, count)[count]
        near = np.flatnonzero(distances <= radius)
        part, is_done = at.narrowed(near), False
        start = part.unclipped
        while not is_done:
            is_done = self._newton_step(part)
            moves = (part.unclipped - start) / part.stiffness
            if inner(moves, moves) > len(near) * (TRUSTED_MOVE * radius) ** 2:
                break
        direction, shift = part.w - at.w, part.intercept - at.intercept
        change = self.problem.rows.scores(direction) + shift
        unclipped = at.unclipped - at.stiffness * change
        unclipped[near] = part.unclipped
        strays = unclipped.clip(at.lower, at.upper) != at.multipliers
        strays[near] = False
        if strays.any():
            self._search(at, direction, shift, change)
            return self._n_steps >= MAX_STEPS_IN_A_STAGE
        at.w, at.intercept, at.multipliers[near] = part.w, part.intercept, part.multipliers
        at.pull, at.unclipped = part.pull, unclipped
        return is_done

    def _newton_step(self, at: Position) -> bool:
        """Take a step; return whether the stage is over, as far as the watched rows tell."""
        self._n_steps += 1
        free = at.among_all(np.flatnonzero(at.multipliers == at.unclipped))
        excess = at.total * self.problem.fit_intercept
        direction, shift = self.system.solve(free, self._level, at.w - at.pull, -excess)
        slope = self._search(at, direction, shift, self.problem.rows.scores(direction, at.watched) + shift)
        return not -slope > STAGE_ACCURACY * at.gain or self._n_steps >= MAX_STEPS_IN_A_STAGE

    def _search(self, at: Position, direction: Floats, shift: float, change: Floats) -> float:
        """Move to the minimum along a line on which the scores `change`; return the slope at its start."""
        slope = inner(at.w - at.pull, direction) - at.total * shift
        if slope < 0:
            self.step = kernels.exact_step(
                at.unclipped, change, at.stiffness, at.lower, at.upper, slope, inner(direction, direction)
            )
            at.w, at.intercept = at.w + self.step * direction, at.intercept + self.step * shift
            self._set_rows(at, at.unclipped - self.step * at.stiffness * change)
        return slope

    def _set_rows(self, at: Position, unclipped: Floats) -> None:
        multipliers = np.minimum(np.maximum(unclipped, at.lower), at.upper)
        moved = np.flatnonzero(multipliers != at.multipliers)
        steps = multipliers[moved] - at.multipliers[moved]
        at.pull = at.pull + self.problem.rows.combine(steps, at.among_all(moved))
        at.unclipped, at.multipliers = unclipped, multipliers
