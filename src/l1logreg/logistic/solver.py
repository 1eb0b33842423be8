"""What the two solvers share: the null model, packed columns, the certificate and the finished model."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from .._kernel_module import core
from ..classifier import Iteration
from ..matrix import Coefficients
from .model import LogisticModel
from .problem import Problem

Floats = NDArray[np.float64]
IterationCallback = Callable[[Iteration], object]

NULL_TOLERANCE = 1e-12
LEAST_L1_RATIO = 1e-3  # a ridge selects at every alpha, so its alpha_max is that of this mixture
GRADIENT_NOISE = 16 * np.finfo(np.float64).eps


class Solver(ABC):
    """Fits one problem at one alpha after another. Use it inside `threads.serial_blas`."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.options, self.matrix = problem, problem.options, problem.matrix
        self.newton = core.NewtonSolver(
            problem.new_loss(), problem.penalty, problem.offsets, self.matrix.n_threads
        )
        self.separable = False
        """Whether some fit found that unpenalized features separate the classes."""
        self._fit_null_model()
        self.null_dual = self.newton.dual_point()
        self._survey: tuple[Floats, Floats] | None = self.matrix.survey(self.null_dual)
        self.dual_reach = problem.dual_reach()
        pull = problem.penalty.largest_pull(*self._survey, GRADIENT_NOISE * self.dual_reach)
        self.alpha_max = pull / max(self.options.l1_ratio, LEAST_L1_RATIO)

    @abstractmethod
    def solve(self, alpha: float, callback: IterationCallback | None = None) -> LogisticModel:
        """Fit at an absolute alpha."""

    def solve_path(self, alphas: Sequence[float]) -> Iterator[LogisticModel]:
        """Fit at descending absolute alphas. A later call may go on downwards."""
        return map(self.solve, alphas)

    def _take_survey(self) -> tuple[Floats, Floats]:
        """Return every column's gradient at the null model and its norm, and let go of them.

        On wide data they are the largest arrays of a fit, and few fits need them twice.
        """
        survey, self._survey = self._survey or self.matrix.survey(self.null_dual), None
        return survey

    def _fit_null_model(self) -> None:
        no_features = np.empty(0, np.intp)
        always_in = self.problem.features_always_in()
        self.newton.start_from(
            no_features, np.empty((0, self.problem.n_scores)), self.problem.null_intercepts()
        )
        if len(always_in):
            self._pack(always_in)
            self.newton.start_from(*self.newton.export())
        self.newton.minimize(NULL_TOLERANCE, 0, 1000, np.inf)

    def _pack(self, features: NDArray[np.intp]) -> None:
        if len(features):
            self.newton.add_columns(*self.matrix.take_columns(features), features)

    def _begin(self, alpha: float, callback: IterationCallback | None) -> None:
        self.newton.set_alpha(alpha)
        self.newton.reset_counts()
        self._alpha, self._callback, self._started = alpha, callback, time.perf_counter()
        self._history: list[Iteration] = []

    def _record(self, gap: float) -> None:
        newton = self.newton
        entry = Iteration(
            newton.n_steps,
            newton.objective,
            gap,
            newton.step_length,
            newton.n_sweeps,
            newton.n_cg_iterations,
            newton.n_nonzero,
            time.perf_counter() - self._started,
        )
        self._history.append(entry)
        if self._callback is not None:
            self._callback(entry)

    def _finish(self) -> LogisticModel:
        """Return the model at the point last recorded."""
        problem, last = self.problem, self._history[-1]
        support, values, intercepts = self.newton.export()
        if problem.n_scores > 1:
            self._centre_classes(support, values, intercepts)
        self.separable |= self.newton.separable
        return LogisticModel(
            coefficients=Coefficients(problem.n_features, support, values),
            intercept=intercepts if problem.n_scores > 1 else float(intercepts[0]),
            classes=problem.classes,
            feature_names=self.matrix.feature_names,
            objective=last.objective,
            gap=last.gap,
            converged=last.gap <= self.options.tolerance(last.objective) and not self.newton.separable,
            n_iter=last.iteration,
            history=tuple(self._history),
            alpha=self._alpha,
            alpha_max=self.alpha_max,
        )

    def _centre_classes(self, support: NDArray[np.intp], values: Floats, intercepts: Floats) -> None:
        """Softmax ignores what all classes share, so report whatever is unpenalized with mean 0."""
        problem = self.problem
        intercepts -= intercepts.mean()
        intercepts.flags.writeable = False
        if problem.lower is None and (self._alpha == 0 or problem.factors is not None):
            free = (
                slice(None) if self._alpha == 0 or problem.factors is None else problem.factors[support] == 0
            )
            values[free] -= values[free].mean(axis=1, keepdims=True)
