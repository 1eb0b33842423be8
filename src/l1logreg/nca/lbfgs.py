"""SciPy's bounded L-BFGS on the exact objective, over a working set of features."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize

from .descent import ROUNDING, Aim, Point, Solver, largest_violation
from .neighbours import Floats, Mask

FEWEST_ADDED = 32  # a working set may double, or grow by this many features
WAITING_SHARE = 0.4  # dead features in the working set, for each live one
FEWEST_DROPPED = 16  # fewer dead features cost less than starting L-BFGS's memory anew
LONG_MEMORY, SHORT_MEMORY, MOST_FOR_LONG_MEMORY = 20, 3, 5000  # SciPy's own work grows as n memory^2
FIRST_STEP, LARGE_FACTOR = 0.5, 3
ROUGH_TOLERANCE = 0.25  # times the smallest cost, at an alpha that is only on the way
# Weights that fit noise creep on for hundreds of iterations. A fit that need not be exact has stalled when
# so many iterations add less than this share to what it has gained over w = 0.
STALL_ITERATIONS, STALL_SHARES = 5, {Aim.SCORE: 1e-4, Aim.START: 1e-3}

IsEnough = Callable[[float], bool]  # by the largest violation


class LbfgsSolver(Solver):
    first_alpha = 0.5

    def _descend(self, factors: Floats, alpha: float, aim: Aim) -> Point:
        costs, everything = self.problem.costs(alpha), np.ones(len(factors), bool)
        is_enough, previous = self._stopping_rule(float(costs.min()), aim), np.inf
        while True:
            objective, gradient = self.problem.evaluate(factors, costs, everything)
            violation = largest_violation(factors, gradient)
            point = Point(factors, objective, violation, is_enough(violation))
            if point.converged or not self._steps_left or objective >= previous:
                return point
            previous, factors = objective, self._minimize(point, gradient, alpha, is_enough)

    def _stopping_rule(self, smallest_cost: float, aim: Aim) -> IsEnough:
        """Return the test that ends the descent which begins now."""
        tol = max(self.options.tol, ROUGH_TOLERANCE * smallest_cost if aim is Aim.START else 0)
        history, first, null = self.history, len(self.history), self.problem.null_objective()

        def has_stalled() -> bool:
            if aim is Aim.MINIMUM or len(history) - first <= STALL_ITERATIONS:
                return False
            earlier, latest = history[-1 - STALL_ITERATIONS].objective, history[-1].objective
            return earlier - latest < STALL_SHARES[aim] * (null - latest)

        # A feature that pulls harder than it costs may yet gain much, however slow the others have become.
        return lambda violation: violation <= tol or (violation <= smallest_cost and has_stalled())

    def _minimize(self, start: Point, start_gradient: Floats, alpha: float, is_enough: IsEnough) -> Floats:
        """Return the factors after L-BFGS has settled the working set, or brought half of it to 0."""
        is_working = _working_set(start.factors, start_gradient)
        working = np.flatnonzero(is_working)
        costs, factors = self.problem.costs(alpha), start.factors.copy()
        # The objective flattens as a factor grows, so large ones move in larger units.
        units = np.sqrt(np.maximum(factors[working] / LARGE_FACTOR, 1))
        first = factors[working] / units
        gradient = start_gradient[working]
        # L-BFGS-B's first step is never longer than the gradient, so that is brought to a useful size.
        gain = FIRST_STEP / np.abs(gradient * units).max(initial=1e-100)

        def evaluate(scaled: Floats) -> tuple[float, Floats]:
            nonlocal gradient
            if np.array_equal(scaled, first):
                objective, gradient = start.objective, start_gradient[working]
            else:
                factors[working] = np.maximum(scaled, 0) * units
                objective, gradient = self.problem.evaluate(factors, costs, is_working)
                gradient = gradient[working]
            return gain * objective, gain * units * gradient

        def after_iteration(intermediate_result: Any) -> None:
            current = factors[working]
            violation = largest_violation(current, gradient)
            self._record(alpha, float(intermediate_result.fun / gain), violation, current)
            n_dead = np.count_nonzero((current == 0) & (gradient > 0))
            has_shrunk = n_dead >= max(FEWEST_DROPPED, len(working) / 2)
            if is_enough(violation) or has_shrunk or not self._steps_left:
                raise StopIteration

        memory = LONG_MEMORY if len(working) <= MOST_FOR_LONG_MEMORY else SHORT_MEMORY
        limits: Any = {"gtol": 0, "ftol": 0, "maxiter": 2**31 - 1, "maxfun": 2**31 - 1, "maxcor": memory}
        result = minimize(
            evaluate,
            first,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(0, np.inf),
            callback=after_iteration,
            options=limits,
        )
        # A step to the bound can fall short by rounding, and no line search can see what is left.
        factors[working] = np.where(result.x > ROUNDING, result.x * units, 0)
        return factors


def _working_set(factors: Floats, gradient: Floats) -> Mask:
    """Choose the live features, and the dead ones that pull hardest away from 0 or are nearest to doing so.

    One that begins to pull while outside the set costs L-BFGS a new start, and its memory.
    """
    is_working = factors > 0
    dead, n_live = np.flatnonzero(~is_working), int(np.count_nonzero(is_working))
    n_rising = min(int(np.count_nonzero(gradient[dead] < 0)), max(FEWEST_ADDED, n_live))
    count = n_rising + int(WAITING_SHARE * n_live)
    is_working[dead[np.argsort(gradient[dead], kind="stable")[:count]]] = True
    return is_working
