"""The public functions that fit logistic models."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import as_count, as_number
from ..errors import ConvergenceWarning
from ..labels import as_numbers
from ..progress import ProgressBar
from ..threads import serial_blas
from .interior_point import InteriorPointSolver
from .model import LogisticModel, LogisticPath
from .options import Options, takes_options
from .problem import Problem
from .solver import IterationCallback, Solver
from .working_set import WorkingSetSolver


@takes_options
def fit(
    X: Any, y: ArrayLike, alpha: float, *, callback: IterationCallback | None = None, **options: Any
) -> LogisticModel:
    """Fit penalized logistic regression to a certified optimum.

    With labels b = +1 or -1, row weights s, offsets o, penalty factors f and a = `l1_ratio`, minimize

        sum_i s_i log(1 + exp(-b_i (x_i.w + v + o_i))) / sum_i s_i
            + alpha sum_j f_j (a |w_j| + (1 - a) w_j^2 / 2)

    Three or more classes take the multinomial loss instead.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (m, n)
    y : array-like of shape (m,)
        Labels of any type. Of two, the larger is the positive class.
    alpha : float
        The penalty strength.
    callback : callable, optional
        Called with each entry of the model's `history` as it is made.
    **options

    Returns
    -------
    LogisticModel

    Warns
    -----
    ConvergenceWarning
        If the fit misses its tolerance. The model then has `converged` false.
    """
    alpha, settings = as_number(alpha, "alpha"), Options(**options)
    with serial_blas, ProgressBar(settings.verbose, "fit", unit="step") as bar:

        def report(entry: Any) -> None:
            bar.advance_to(entry.iteration, f"gap {entry.gap:.1e}, {entry.n_nonzero} features")
            if callback is not None:
                callback(entry)

        solver = new_solver(Problem(X, y, settings))
        (alpha,) = absolute_alphas([alpha], solver)
        model = solver.solve(alpha, report if settings.verbose else callback)
    warn_unless_converged([model], solver)
    return model


@takes_options
def alpha_max(X: Any, y: ArrayLike, **options: Any) -> float:
    """Return the smallest alpha at which `fit`, with the same options, selects no penalized feature.

    An `l1_ratio` below 0.001 counts as 0.001, since a pure ridge has no such alpha.

    Parameters
    ----------
    X, y : as for `fit`
    **options
    """
    with serial_blas:
        return WorkingSetSolver(Problem(X, y, Options(**options))).alpha_max


@takes_options
def fit_path(
    X: Any,
    y: ArrayLike,
    alphas: ArrayLike | None = None,
    n_alphas: int = 100,
    alpha_min_ratio: float = 0.01,
    *,
    max_features: int | None = None,
    callback: Callable[[LogisticModel], object] | None = None,
    **options: Any,
) -> LogisticPath:
    """Fit at many alphas, from the largest down, each to a certified optimum.

    Parameters
    ----------
    X, y : as for `fit`
    alphas : array-like, optional
        In any order. By default, `n_alphas` values spaced evenly in logarithm from `alpha_max` down
        to `alpha_min_ratio` times that.
    max_features : int, optional
        End the path at the first model that has this many features or more.
    callback : callable, optional
        Called with each model as it is finished.
    **options

    Returns
    -------
    LogisticPath
    """
    settings = Options(**options)
    most_features = np.inf if max_features is None else as_count(max_features, "max_features", least=0)
    models = []
    with serial_blas:
        solver = new_solver(Problem(X, y, settings))
        grid = alpha_grid(solver, alphas, n_alphas, alpha_min_ratio)
        with ProgressBar(settings.verbose, "path", unit="alpha", total=len(grid)) as bar:
            for model in solver.solve_path(grid):
                models.append(model)
                bar.advance_to(len(models), f"{len(model.support)} features")
                if callback is not None:
                    callback(model)
                if len(model.support) >= most_features:
                    break
    warn_unless_converged(models, solver)
    return LogisticPath(tuple(models))


def new_solver(problem: Problem) -> Solver:
    """Return the solver that the problem's options ask for, at the null model."""
    if problem.options.solver == "interior-point":
        return InteriorPointSolver(problem)
    return WorkingSetSolver(problem)


def alpha_grid(
    solver: Solver, alphas: ArrayLike | None, n_alphas: int, alpha_min_ratio: float
) -> list[float]:
    """Return the absolute, descending alphas that the arguments of `fit_path` describe."""
    if alphas is not None:
        given = np.atleast_1d(as_numbers(alphas, "alphas", minimum=0))
        if given.ndim != 1 or len(given) == 0:
            raise ValueError(f"alphas must be a list of one or more numbers, but has shape {given.shape}")
        return absolute_alphas(sorted(given.tolist(), reverse=True), solver)
    n_alphas = as_count(n_alphas, "n_alphas", least=1)
    if as_number(alpha_min_ratio, "alpha_min_ratio", most=1) == 0:
        raise ValueError("alpha_min_ratio must be above 0")
    # Where alpha_max is 0, every alpha gives the null model, and any positive grid will do.
    return ((solver.alpha_max or 1.0) * alpha_min_ratio ** np.linspace(0, 1, n_alphas)).tolist()


def absolute_alphas(alphas: list[float], solver: Solver) -> list[float]:
    return [alpha * solver.alpha_max for alpha in alphas] if solver.options.relative else alphas


def warn_unless_converged(models: Sequence[LogisticModel], solver: Solver) -> None:
    """Warn the caller of a public function, once, about the models that missed their tolerance."""
    if missed := [model for model in models if not model.converged]:
        message = explain_misses(missed, solver.options, solver.separable)
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def explain_misses(missed: Sequence[LogisticModel], options: Options, separable: bool) -> str:
    """Say why the first of some models did not converge."""
    first = missed[0]
    shortfall = (
        f"its duality gap is {first.gap:.3g}, above the tolerance {options.tolerance(first.objective):.3g}"
    )
    if separable:
        cause = (
            "the classes are separable, wholly or in part, by unpenalized features, so their coefficients "
            "grow without limit; penalize those features"
        )
    elif first.n_iter >= options.max_iter:
        cause = f"{shortfall}, after max_iter={options.max_iter} steps; increase max_iter"
    else:
        cause = f"{shortfall}, and rounding prevents progress"
    others = f" (nor did {len(missed) - 1} more)" if len(missed) > 1 else ""
    return f"the fit at alpha={first.alpha:.6g} did not converge{others}: {cause}"
