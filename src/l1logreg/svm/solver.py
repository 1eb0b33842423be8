"""Run coordinate descent while it pays, then Newton's method, until the certificate is good enough."""

import time
from collections.abc import Callable, Iterator

import numpy as np

from ..classifier import Iteration
from ..threads import serial_blas
from .certificate import Certified, Goal
from .descent import CoordinateDescent
from .newton import ProximalNewton
from .newton_system import SMALL_FACTOR
from .problem import Problem

# Newton's method has met the limits of float64 if so many stages in a row bring no progress.
STALLED_STAGES = 20
# A relative gap that stays this large means that a few huge columns hold every coordinate step back.
HOPELESS = 0.999
# Damping those columns is worth a try where Newton's method would take this many passes for a digit.
PASSES_WORTH_DAMPING = 100


def solve(
    problem: Problem, goal: Goal, report: Callable[[Iteration], object]
) -> tuple[Certified, tuple[Iteration, ...]]:
    """Return the iterate that meets the goal, or else the best that was found, and the history."""
    started, history = time.perf_counter(), list[Iteration]()
    descent = CoordinateDescent(problem, goal)

    def is_last(point: Certified, step: float = np.nan, cg_iterations: int = 0) -> bool:
        counts = descent.n_sweeps, cg_iterations, int(np.count_nonzero(point.w))
        seconds = time.perf_counter() - started
        history.append(Iteration(len(history) + 1, point.objective, point.gap, step, *counts, seconds))
        report(history[-1])
        return goal.is_met(point) or len(history) >= goal.max_iter

    for best in _while_it_pays(descent):
        if is_last(best):
            break
    else:
        newton = ProximalNewton(problem, best)
        with serial_blas:
            for point in _until_stalled(newton.iterates(goal)):
                if point.objective < best.objective or goal.is_met(point):
                    best = point
                if is_last(point, newton.step, newton.system.cg_iterations):
                    break
    if not goal.is_met(best):  # every iterate's lower bound holds, less its rounding, and so does 0
        bound = max(0.0, *(entry.objective * (1 - 1e-12) - entry.gap for entry in history))
        best = best._replace(gap=min(best.gap, best.objective - bound))
    return best, tuple(history)


def _while_it_pays(descent: CoordinateDescent) -> Iterator[Certified]:
    """Yield iterates for as long as a digit of the gap costs less than it would by Newton's method."""
    side = min(descent.problem.rows.shape)
    # Newton's digit takes a few passes, its Python, and a few factorizations or many conjugate gradients.
    by_factoring = min(100, 8 + (4e5 + side**3 / 3) / descent.pass_work)
    passes_for_a_digit = by_factoring if side <= SMALL_FACTOR else 150
    next_digit, deadline = 0.1, passes_for_a_digit
    for point in descent.iterates(passes_for_a_digit, passes_for_a_digit >= PASSES_WORTH_DAMPING):
        yield point
        is_hopeless = not descent.damping and descent.passes >= 20 and point.gap > HOPELESS * point.objective
        if 0 < point.gap < next_digit * point.objective:
            next_digit, deadline = point.gap / point.objective / 10, descent.passes + passes_for_a_digit
        elif descent.passes >= deadline or is_hopeless:
            return


def _until_stalled(points: Iterator[Certified]) -> Iterator[Certified]:
    least_gap = least_objective = np.inf
    n_stalled = 0
    while True:
        try:
            with np.errstate(over="raise", invalid="raise"):
                point = next(points)
        except ArithmeticError:  # the problem is beyond float64
            return
        yield point
        if point.gap < least_gap / 2 or point.objective < least_objective * (1 - 1e-3):
            least_gap, least_objective = min(least_gap, point.gap), min(least_objective, point.objective)
            n_stalled = 0
        elif (n_stalled := n_stalled + 1) == STALLED_STAGES:
            return
