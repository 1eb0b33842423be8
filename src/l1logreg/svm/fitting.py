"""The public function that fits a linear support vector machine."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import as_count, as_number
from ..classifier import Iteration
from ..errors import ConvergenceWarning
from ..labels import ClassWeight, as_numbers, as_sample_weights, training_labels
from ..matrix import as_training_matrix
from ..progress import ProgressBar
from .certificate import Goal
from .model import SVMModel
from .problem import Problem
from .solver import solve

MAX_ITER = 1000
LARGEST_WEIGHT = 1e100


def fit_svm(
    X: Any,
    y: ArrayLike,
    C: float | None = None,
    *,
    fit_intercept: bool = True,
    sample_weight: ArrayLike | None = None,
    class_weight: ClassWeight = None,
    cost_factor: float = 1.0,
    tol: float = 1e-6,
    atol: float = 0.0,
    max_violation: float | None = None,
    max_iter: int = MAX_ITER,
    n_threads: int | None = None,
    verbose: bool = False,
    callback: Callable[[Iteration], object] | None = None,
) -> SVMModel:
    """Fit a linear support vector machine to a certified optimum.

    With labels b = +1 or -1, minimize

        ||w||^2 / 2 + sum_i C_i max(0, 1 - b_i (x_i.w + intercept))

    where C_i is C times the row's sample weight, its class weight and, if it is positive, `cost_factor`.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (m, n)
        CSR and C-ordered data is read where it lies; other layouts are copied by rows.
    y : array-like of shape (m,)
        Two distinct labels of any type. The larger is the positive class.
    C : float, optional
        By default `1 / mean(||x_i||)**2`, as in SVMlight. The mean takes the sample weights.
    fit_intercept : bool
        Whether to fit an intercept (minus SVMlight's threshold). It is never penalized.
    sample_weight : array-like of shape (m,), optional
        Each row's cost. Weight k counts as k copies of the row.
    class_weight : dict or "balanced", optional
        A further factor for the rows of each class.
    cost_factor : float
        A further factor for the positive rows: SVMlight's `-j`.
    tol, atol : float
        A fit has converged when its duality gap is at most `max(tol * objective, atol)`.
    max_violation : float, optional
        Also require that no row violates its optimality condition by more than this, in units of the
        margin: SVMlight's `-e`.
    max_iter : int
        The most iterations. Each is a run of coordinate sweeps or of Newton steps, and ends with a gap.
    n_threads : int, optional
        By default, every available core. Only the passes that score the rows use more than one, and
        the result has the same bits for any count.
    verbose : bool
        Show progress on a terminal.
    callback : callable, optional
        Called with each entry of the model's `history` as it is made.

    Returns
    -------
    SVMModel

    Warns
    -----
    ConvergenceWarning
        If the fit misses its tolerance. The model then has `converged` false.
    """
    goal = checked_goal(tol, atol, max_iter, max_violation)
    problem = checked_problem(X, y, C, fit_intercept, sample_weight, class_weight, cost_factor, n_threads)
    model = fit_problem(problem, goal, verbose, callback)
    if not model.converged:
        warnings.warn(shortfall(model, goal), ConvergenceWarning, stacklevel=2)
    return model


def checked_goal(tol: float, atol: float, max_iter: int, max_violation: float | None = None) -> Goal:
    """Return when to stop, for the arguments of `fit_svm`."""
    return Goal(
        as_number(tol, "tol"),
        as_number(atol, "atol"),
        as_count(max_iter, "max_iter", least=1),
        np.inf if max_violation is None else _as_positive(max_violation, "max_violation"),
    )


def checked_problem(
    X: Any,
    y: ArrayLike,
    C: float | None,
    fit_intercept: bool,
    sample_weight: ArrayLike | None,
    class_weight: ClassWeight,
    cost_factor: float,
    n_threads: int | None,
) -> Problem:
    """Return the problem that the arguments of `fit_svm` pose."""
    if fit_intercept not in (True, False):
        raise ValueError(f"fit_intercept must be True or False, not {fit_intercept!r}")
    C, cost_factor = None if C is None else _as_positive(C, "C"), _as_positive(cost_factor, "cost_factor")
    matrix = as_training_matrix(X, n_threads, any_width=True)
    row_weights = _as_costs(sample_weight, matrix.shape[0])
    classes, codes, weights = training_labels(y, matrix.shape[0], row_weights, class_weight)
    if len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported by the SVM, but y has {len(classes)} classes"
        )
    weights = np.where(codes, cost_factor, 1.0) * (1.0 if weights is None else weights)
    return Problem(matrix, classes, 2.0 * codes - 1, C, weights, row_weights, bool(fit_intercept))


def fit_problem(
    problem: Problem, goal: Goal, verbose: bool, callback: Callable[[Iteration], object] | None = None
) -> SVMModel:
    """Fit without warning."""
    with ProgressBar(verbose, "fit", unit="iteration") as bar:

        def report(entry: Iteration) -> None:
            bar.advance_to(entry.iteration, f"gap {entry.gap:.1e}")
            if callback is not None:
                callback(entry)

        point, history = solve(problem, goal, report)
    return SVMModel(
        coefficients=problem.original_coefficients(point.w),
        intercept=problem.original_intercept(point.w, point.intercept),
        classes=problem.classes,
        feature_names=problem.feature_names,
        objective=point.objective,
        gap=point.gap,
        converged=goal.is_met(point),
        n_iter=len(history),
        history=history,
        C=problem.C,
        n_rows=problem.original_shape[0],
        multipliers=problem.original_multipliers(point.multipliers),
    )


def shortfall(model: SVMModel, goal: Goal) -> str:
    """Say how a fit missed its goal, and why."""
    if model.gap <= (tolerance := goal.largest_gap(model.objective)):
        missed = f"a row violates its optimality condition by more than {goal.max_violation:.3g}"
    else:
        missed = f"its duality gap is {model.gap:.3g}, above the tolerance {tolerance:.3g}"
    if model.n_iter >= goal.max_iter:
        cause = f"after max_iter={goal.max_iter} iterations"
    else:
        cause = "and rounding prevents progress; loosen the tolerance, lower C or rescale the features"
    return f"the fit at C={model.C:.6g} did not converge: {missed}, {cause}"


def _as_positive(value: Any, name: str) -> float:
    if as_number(value, name) == 0:
        raise ValueError(f"{name} must be above 0")
    return float(value)


def _as_costs(sample_weight: ArrayLike | None, n_rows: int) -> Any:
    # Elsewhere only the weights' ratios matter, and huge ones are scaled down. Here that would change C.
    if sample_weight is not None and (as_numbers(sample_weight, "sample_weight") > LARGEST_WEIGHT).any():
        raise ValueError(f"sample_weight is too large (over {LARGEST_WEIGHT:g}); rescale it")
    return as_sample_weights(sample_weight, n_rows)
