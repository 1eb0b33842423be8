"""Adam on sampled rows, for data with too many pairs to visit at every step.

A step compares a few rows i with all rows j, so its gradient is unbiased and its cost linear in m. Steps
are taken in the square roots of the factors, which must grow a hundredfold on large data. The step size
halves whenever a round of steps fails to improve the objective on a fixed sample.
"""

from collections.abc import Callable, Iterator

import numpy as np

from .descent import Aim, Point, Solver, Step, largest_violation
from .neighbours import Floats, Indices
from .problem import PROHIBITIVE_COST, Problem

BATCH_ROWS = 128
STEPS_IN_A_ROUND = 50
JUDGED_ROWS = 2048
FIRST_STEP_SIZE = 0.1
HALVINGS = 5
LEAST_PROGRESS = 2e-4  # of the objective, in a round
GRADIENT_MEMORY, SQUARE_MEMORY = 0.9, 0.98
DEAD_FEATURES_EVERY = 5  # steps; in between, features at 0 cost nothing


class StochasticSolver(Solver):
    first_alpha = 1.0

    def __init__(self, problem: Problem, callback: Callable[[Step], object] | None = None) -> None:
        super().__init__(problem, callback)
        self._random = np.random.default_rng(self.options.seed)
        self.sample = self._draw(min(JUDGED_ROWS, problem.n_rows))

    def _descend(self, factors: Floats, alpha: float, aim: Aim) -> Point:
        costs, batches = self.problem.costs(alpha), self._batches()
        adam = _Adam(np.sqrt(factors))
        point = self._judge(factors, costs)
        best, n_halvings, most_halvings = point.objective, 0, 1 if aim is Aim.START else HALVINGS
        while self._steps_left and n_halvings < most_halvings:
            total = np.zeros(len(factors))
            for step in range(STEPS_IN_A_ROUND):
                moving = adam.roots > 0 if step % DEAD_FEATURES_EVERY else costs < PROHIBITIVE_COST
                _, gradient = self.problem.evaluate(adam.roots**2, costs, moving, next(batches))
                adam.step(gradient, np.flatnonzero(moving), FIRST_STEP_SIZE / 2**n_halvings)
                total += adam.roots
            # The round's mean has far less noise than its last step.
            point = self._judge(np.where(adam.roots > 0, total / STEPS_IN_A_ROUND, 0) ** 2, costs)
            self._record(alpha, point.objective, point.violation, point.factors)
            n_halvings += point.objective > best - LEAST_PROGRESS
            best = min(best, point.objective)
        return point._replace(converged=n_halvings == most_halvings)

    def _judge(self, factors: Floats, costs: Floats) -> Point:
        objective, gradient = self.problem.evaluate(factors, costs, factors > 0, self.sample)
        return Point(factors, objective, largest_violation(factors, gradient), False)

    def _batches(self) -> Iterator[Indices]:
        while True:
            rows = self._random.permutation(self._draw(self.problem.n_rows))
            size = min(BATCH_ROWS, len(rows))
            yield from rows[: len(rows) // size * size].reshape(-1, size)

    def _draw(self, count: int) -> Indices:
        """Draw rows in proportion to their weights, one from each of `count` equal shares of the total."""
        marks = (np.arange(count) + self._random.random(count)) / count
        return np.cumsum(self.problem.weights)[:-1].searchsorted(marks, side="right")


class _Adam:
    """Nonnegative variables, with running means of their gradients and of the squares of those."""

    def __init__(self, roots: Floats) -> None:
        self.roots = roots
        self._means, self._squares, self._counts = np.zeros((3, len(roots)))

    def step(self, gradient: Floats, at: Indices, size: float) -> None:
        self._counts[at] += 1
        self._means[at] += (1 - GRADIENT_MEMORY) * (gradient[at] - self._means[at])
        self._squares[at] += (1 - SQUARE_MEMORY) * (gradient[at] ** 2 - self._squares[at])
        # Without Adam's correction of the mean, the first steps are short: they know little.
        spreads = np.sqrt(self._squares[at] / (1 - SQUARE_MEMORY ** self._counts[at]))
        direction = self._means[at] / np.maximum(spreads, 1e-30)
        self.roots[at] = np.maximum(self.roots[at] - size * direction, 0)
