"""Logistic regression with the parameters and attributes of scikit-learn's `LogisticRegression`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arguments import as_number, require_one_of
from ..labels import ClassWeight, Labels, training_labels
from ..logistic.fitting import explain_misses, new_solver
from ..logistic.model import LogisticModel
from ..logistic.options import SOLVERS, Options
from ..logistic.problem import Problem
from ..progress import ProgressBar
from ..threads import serial_blas
from .base import (
    LinearEstimator,
    ProbabilityMixin,
    iteration_counts,
    threads_for,
    tolerances,
    warn_not_converged,
)

PENALTIES = ("l1", "elasticnet", "l2", None)
THEIR_SOLVERS = ("liblinear", "saga")


class LogisticEstimator(ProbabilityMixin, LinearEstimator):
    """What the two logistic estimators share: the parameters that they translate alike."""

    _model_class = LogisticModel

    def _options(self, X: Any, labels: Labels, **more: Any) -> Options:
        """Return the options for a fit to `labels.codes`."""
        require_one_of(PENALTIES, self.penalty, "penalty")
        require_one_of(SOLVERS + THEIR_SOLVERS, self.solver, "solver")
        return Options(
            standardize=self.standardize,
            fit_intercept=self.fit_intercept,
            sample_weight=labels.weights,
            penalty_factor=self.penalty_factor,
            bounds=self.bounds,
            solver=self.solver if self.solver in SOLVERS else "newton",
            tol=tolerances(self.tol, X)[0],
            max_iter=self.max_iter,
            n_threads=threads_for(self.n_jobs),
            verbose=bool(self.verbose),
            **more,
        )

    def _l1_share(self, l1_ratio: float | None) -> float:
        return 0.0 if self.penalty == "l2" else 1.0 if l1_ratio is None else l1_ratio

    def _solve(
        self, X: Any, labels: Labels, alpha: float, options: Options, of_folds: Sequence[LogisticModel] = ()
    ) -> LogisticModel:
        """Fit all rows, and warn `fit`'s caller if that or any fit `of_folds` fell short."""
        with serial_blas, ProgressBar(options.verbose, "fit", unit="step") as bar:
            solver = new_solver(Problem(X, labels.codes, options))
            model = solver.solve(alpha, lambda step: bar.advance_to(step.iteration, f"gap {step.gap:.1e}"))
        self._warn_of_misses([model, *of_folds], X, options, solver.separable, stacklevel=4)
        converged = self._meets_tolerance(model, X) and not solver.separable
        return replace(model, classes=labels.classes, converged=converged)

    def _meets_tolerance(self, model: LogisticModel, X: Any) -> bool:
        return model.gap <= tolerances(self.tol, X)[1] * model.objective

    def _warn_of_misses(
        self, models: Sequence[LogisticModel], X: Any, options: Options, separable: bool, stacklevel: int
    ) -> None:
        if missed := [model for model in models if separable or not self._meets_tolerance(model, X)]:
            warn_not_converged(explain_misses(missed, options, separable), stacklevel)


class L1LogisticRegression(LogisticEstimator):
    """Sparse logistic regression, fitted to a certified optimum.

    It stands in for `LogisticRegression(l1_ratio=1)` or `(penalty="l1")`. The intercept is never
    penalized, unlike that of scikit-learn's "liblinear" solver, and three or more classes are multinomial.

    Parameters
    ----------
    penalty : "l1", "elasticnet", "l2" or None
        The first two follow `l1_ratio`; "l2" is `l1_ratio=0`, and None is no penalty.
    C : float
        The inverse strength of the penalty against the summed loss: `1 / (alpha * total weight)`.
    alpha : float, optional
        The strength against the mean loss, as in `l1logreg.fit`. Give it in place of `C`.
    l1_ratio, fit_intercept, class_weight, standardize, penalty_factor, bounds, max_iter, verbose
        As in `l1logreg.fit`.
    tol : float, optional
        The duality gap, relative to the objective. By default 1e-6; tiny data is solved to rounding.
    solver : "newton", "interior-point", "liblinear" or "saga"
        The last two run "newton".
    warm_start : bool
        Start from the last fit, if its features and classes are the same.
    n_jobs : int, optional
        The number of threads. By default, every available core.
    dual, intercept_scaling, random_state
        Accepted so that existing code runs. They cannot change this solver's answer.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n), or (classes, n) for three or more classes
    intercept_ : ndarray of shape (1,) or (classes,)
    classes_, n_features_in_, feature_names_in_
    n_iter_ : ndarray of shape (1,)
    model_ : LogisticModel
        With the duality gap, `summary()` and `save()`.
    """

    def __init__(
        self,
        penalty: str | None = "l1",
        *,
        C: float = 1.0,
        alpha: float | None = None,
        l1_ratio: float | None = 1.0,
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        bounds: Any = None,
        tol: float | None = None,
        max_iter: int = Options.max_iter,
        solver: str = "newton",
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
        dual: bool = False,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.tol = tol
        self.max_iter = max_iter
        self.solver = solver
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.dual = dual
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> "L1LogisticRegression":
        """Fit the model. Weight k counts as k copies of the row."""
        if self.alpha is not None and self.C != 1:
            raise ValueError(f"give either C or alpha, not both (C={self.C!r}, alpha={self.alpha!r})")
        X, y = self._training_data(X, y)
        labels = training_labels(y, X.shape[0], sample_weight, self.class_weight)
        alpha = (
            inverse(self.C) / total_weight(labels) if self.alpha is None else as_number(self.alpha, "alpha")
        )
        start = self._start(labels.classes, X.shape[1])
        options = self._options(X, labels, l1_ratio=self._l1_share(self.l1_ratio), warm_start=start)
        self._adopt(self._solve(X, labels, 0.0 if self.penalty is None else alpha, options))
        self.n_iter_ = iteration_counts([self.model_.n_iter])
        return self

    def _start(self, classes: NDArray[Any], n_features: int) -> LogisticModel | None:
        if self.warm_start and hasattr(self, "classes_") and np.array_equal(self.classes_, classes):
            last = self._predictor()
            return last if last.n_features == n_features else None
        return None


def inverse(C: Any) -> float:
    """Return `1 / C`, for a C above 0 or infinite."""
    if isinstance(C, float | np.floating) and np.isposinf(C):
        return 0.0
    if as_number(C, "C") < np.finfo(np.float64).tiny:
        raise ValueError(f"C must be above 0, but is {C!r}")
    return 1 / float(C)


def total_weight(labels: Labels) -> float:
    """Return the factor between scikit-learn's summed loss and our mean."""
    return float(len(labels.codes) if labels.weights is None else labels.weights.sum())
