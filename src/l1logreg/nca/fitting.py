"""The public function that fits an NCA model."""

import sys
import warnings
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from ..arguments import as_number
from ..errors import ConvergenceWarning
from ..threads import serial_blas
from .descent import Point, Solver, Step
from .lbfgs import LbfgsSolver
from .model import NCAModel
from .options import Options, takes_options
from .problem import Problem
from .stochastic import StochasticSolver

MOST_ROWS_FOR_LBFGS = 5000


@takes_options
def fit_nca(
    X: Any,
    y: ArrayLike,
    alpha: float | None = None,
    *,
    callback: Callable[[Step], object] | None = None,
    **options: Any,
) -> NCAModel:
    """Weight features by how much they help nearest neighbours to classify, alone or jointly.

    With the distance d(i, j) = sum_r w_r^2 |x_ir - x_jr| on scaled columns, row i picks another row j with
    a probability P_ij in proportion to exp(-d(i, j) / length_scale). The fit finds a local minimum of

        -mean_i sum_j P_ij [y_j = y_i]  +  alpha sum_r w_r^2

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (m, n)
    y : array-like of shape (m,)
        Labels of any type, of two or more classes.
    alpha : float, optional
        The penalty strength; by default 1/m.
    callback : callable, optional
        Called with each entry of the model's `history` as it is made.
    **options

    Returns
    -------
    NCAModel

    Warns
    -----
    ConvergenceWarning
        If the fit misses its tolerance. The model then has `converged` false.
    """
    model, failures = fit_without_warning(X, y, alpha, Options(**options), callback)
    warn_of(failures)
    return model


def fit_without_warning(
    X: Any,
    y: ArrayLike,
    alpha: float | None,
    settings: Options,
    callback: Callable[[Step], object] | None = None,
) -> tuple[NCAModel, list[str]]:
    """Return what `fit_nca` does, and the message of its warning if it has one."""
    alpha = None if alpha is None else as_number(alpha, "alpha")

    def report(step: Step) -> None:
        if settings.verbose:
            _print_step(step)
        if callback is not None:
            callback(step)

    with serial_blas:
        solver = new_solver(Problem(X, y, settings), report)
        alpha = solver.problem.default_alpha if alpha is None else alpha
        point = solver.solve(alpha)
    return model_at(solver, point, alpha), failure_of(solver, point, alpha)


def new_solver(problem: Problem, callback: Callable[[Step], object] | None = None) -> Solver:
    """Return the solver that the problem's options and size ask for."""
    name = problem.options.solver
    samples = name == "sgd" or (name == "auto" and problem.n_rows > MOST_ROWS_FOR_LBFGS)
    return (StochasticSolver if samples else LbfgsSolver)(problem, callback)


def model_at(solver: Solver, point: Point, alpha: float) -> NCAModel:
    """Return the model for the point that `solver` has just found."""
    problem = solver.problem
    return NCAModel(
        feature_weights=problem.feature_weights(point.factors),
        scales=problem.scales,
        alpha=float(alpha),
        classes=problem.classes,
        feature_names=problem.feature_names,
        training_rows=problem.rows,
        training_codes=problem.codes,
        options=problem.options,
        objective=point.objective,
        converged=point.converged,
        n_iter=len(solver.history),
        history=tuple(solver.history),
    )


def failure_of(solver: Solver, point: Point, alpha: float) -> list[str]:
    """Return why the point that `solver` has just found is not a minimum, or nothing if it is."""
    if point.converged:
        return []
    options = solver.options
    state = f"its gradient is {point.violation:.3g}, above the tolerance {options.tol:.3g},"
    if isinstance(solver, StochasticSolver):
        state = "its objective had not settled"
    out_of_steps = len(solver.history) >= options.max_iter
    end = (
        f"after max_iter={options.max_iter} iterations" if out_of_steps else "and rounding prevents progress"
    )
    return [f"the fit at alpha={alpha:.6g} did not converge: {state} {end}"]


def warn_of(failures: list[str]) -> None:
    """Warn the caller of a public function, once."""
    if failures:
        others = f" (nor did {len(failures) - 1} more)" if len(failures) > 1 else ""
        warnings.warn(failures[0] + others, ConvergenceWarning, stacklevel=3)


def _print_step(step: Step) -> None:
    row = "{:>9}  {:>10}  {:>13}  {:>9}  {:>8}  {:>8}".format
    if step.iteration == 1:
        print(row("iteration", "alpha", "objective", "gradient", "nonzero", "seconds"), file=sys.stderr)
    figures = f"{step.alpha:.4g}", f"{step.objective:.9f}", f"{step.violation:.2e}"
    print(row(step.iteration, *figures, step.n_nonzero, f"{step.seconds:.2f}"), file=sys.stderr)
