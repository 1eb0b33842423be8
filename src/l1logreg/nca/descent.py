"""What the solvers share: a record of their steps, and the way round the minimum at w = 0."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from .neighbours import Floats, Indices
from .problem import PROHIBITIVE_COST, Problem

# After a collapse, descents start again at these multiples of the default alpha.
RESCUE_ALPHAS = (1 / 4, 1 / 16, 1 / 64)
ROUNDING = 1e-12


class Aim(Enum):
    """How near to a minimum a descent must come."""

    MINIMUM = auto()
    SCORE = auto()
    """Near enough to measure a held-out loss."""
    START = auto()
    """Near enough to go on from there at a larger alpha."""


class Step(NamedTuple):
    """One entry of an NCA model's `history`."""

    iteration: int
    alpha: float
    """The penalty in force, which is below the model's while the fit comes up to it."""
    objective: float
    violation: float
    """The largest violation of an optimality condition among the features then at work."""
    n_nonzero: int
    seconds: float


class Point(NamedTuple):
    """Where a descent ended."""

    factors: Floats
    objective: float
    violation: float
    converged: bool


class Solver(ABC):
    """Finds local minima of one problem. `history` and the budget of iterations belong to one `solve`."""

    first_alpha: float
    """The share of alpha at which a fit from the default start begins."""
    sample: Indices | None = None
    """The rows on which the objective is judged, if not all."""

    def __init__(self, problem: Problem, callback: Callable[[Step], object] | None = None) -> None:
        self.problem, self.options, self._callback = problem, problem.options, callback
        self.history: list[Step] = []

    def solve(self, alpha: float, start: Floats | None = None, aim: Aim = Aim.MINIMUM) -> Point:
        """Return a minimum at `alpha`, which is no worse than w = 0 unless the user chose the start.

        `start` holds the factors of a minimum at a nearby alpha.
        """
        self.history, self._began, self._aim = [], time.perf_counter(), aim
        if self.options.initial_weights is not None:
            return self._descend_from(self.problem.start, alpha)
        if start is not None:
            found = [self._descend_from(start, alpha)]
        else:
            found = [self._come_up(self.first_alpha * alpha, alpha)[1]]
            for share in RESCUE_ALPHAS if alpha > 0 else ():
                if self._beats_null(found[-1]):
                    break
                first, last = self._come_up(share * min(alpha / 2, self.problem.default_alpha), alpha)
                found.append(last)
                if self._beats_null(first):
                    break  # features were found, and cost more at `alpha` than they give
        if not self._beats_null(found[-1]) and self._steps_left:
            found.append(self._descend_from(np.zeros_like(self.problem.start), alpha))
        return min(found, key=lambda point: point.objective)

    @abstractmethod
    def _descend(self, factors: Floats, alpha: float, aim: Aim) -> Point:
        """Go down towards a local minimum, as far as the iterations left allow."""

    def _descend_from(self, factors: Floats, alpha: float, rough: bool = False) -> Point:
        is_affordable = self.problem.costs(alpha) < PROHIBITIVE_COST
        return self._descend(np.where(is_affordable, factors, 0), alpha, Aim.START if rough else self._aim)

    def _come_up(self, low: float, alpha: float) -> tuple[Point, Point]:
        """Descend at `low`, then at twice that and so on. Return the minima at `low` and at `alpha`."""
        first = point = self._descend_from(self.problem.start, low, rough=low < alpha)
        while low < alpha:
            low = min(2 * low, alpha) if low > 0 and point.factors.any() and self._steps_left else alpha
            point = self._descend_from(point.factors, low, rough=low < alpha)
        return first, point

    def _beats_null(self, point: Point) -> bool:
        return point.objective < self.problem.null_objective(self.sample) - ROUNDING

    @property
    def _steps_left(self) -> int:
        return self.options.max_iter - len(self.history)

    def _record(self, alpha: float, objective: float, violation: float, factors: Floats) -> None:
        seconds = time.perf_counter() - self._began
        step = Step(
            len(self.history) + 1, alpha, objective, violation, int(np.count_nonzero(factors)), seconds
        )
        self.history.append(step)
        if self._callback is not None:
            self._callback(step)


def largest_violation(factors: Floats, gradient: Floats) -> float:
    """Return the steepest feasible slope, by unit of a small factor and by multiple of a large one."""
    slopes = np.where(factors > 0, np.abs(gradient) * np.maximum(factors, 1), -gradient)
    return float(slopes.max(initial=0))
