"""Choosing an NCA model's alpha by cross-validation."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..cross_validation import CrossValidation, LossCurve, check_criterion
from ..folds import Fold, make_folds
from ..labels import Labels, as_numbers, training_labels
from ..matrix import Matrix, as_training_matrix
from ..measures import measure_named
from ..progress import ProgressBar
from ..threads import serial_blas
from .descent import Aim
from .fitting import failure_of, model_at, new_solver, warn_of
from .model import NCAModel
from .neighbours import Floats
from .options import Options, takes_options
from .problem import Problem

DEFAULT_GRID = 2 ** np.arange(5, -2.1, -0.5)  # times 1/m; lower down, fits are slow and mostly fit noise
LONGEST_STEP_DOWN = 4  # a ratio of alphas; further down, a sparse start no longer resembles a fresh fit


@takes_options
def cross_validate_nca(
    X: Any,
    y: ArrayLike,
    alphas: ArrayLike | None = None,
    cv: Any = 5,
    loss: str = "quadratic",
    rule: str = "1se",
    *,
    groups: ArrayLike | None = None,
    **options: Any,
) -> CrossValidation[NCAModel]:
    """Choose alpha by the loss on held-out rows, and fit all rows at that alpha.

    Each fold learns its scaling from its own training rows, and goes up and down the alphas from 1/m, each
    fit starting from its neighbour and ending at `tol` or when its objective has settled. Held-out rows
    count with their sample weights.

    Parameters
    ----------
    X, y : as for `fit_nca`
    alphas : array-like, optional
        In any order. By default, 15 values spaced evenly in logarithm from 32/m down to 1/(4m).
    cv : int, splitter or iterable
        A number of stratified, shuffled folds; a scikit-learn splitter; or pairs (training rows,
        held-out rows), each as indices or as a mask.
    loss : "quadratic", "classiferror", "logloss" or "auc"
    rule : "1se" or "min"
        Choose the largest alpha within one standard error of the best loss, or the best loss itself.
        The best loss often keeps a noise feature or two, so it is not the default.
    groups : array-like of shape (m,), optional
        Rows of one group are held out together.
    **options

    Returns
    -------
    CrossValidation
        With the chosen `alpha`, its `model`, and the `losses` at all `alphas`, which descend.

    Warns
    -----
    UserWarning
        If the best alpha is at an edge of the grid beyond which a better one may lie.
    ConvergenceWarning
        If any fit stops short.
    """
    settings = Options(**options)
    check_criterion(loss, rule)
    matrix = as_training_matrix(X, settings.n_threads)
    labels = training_labels(y, matrix.shape[0], settings.sample_weight)
    folds = make_folds(cv, X, labels, groups=groups, seed=settings.seed, loss=loss)
    failures: list[str] = []
    with serial_blas:
        whole = new_solver(Problem(matrix, y, settings))  # first, so that bad input is found at once
        grid = DEFAULT_GRID / whole.problem.n_rows if alphas is None else _checked_grid(alphas)
        losses, sizes = np.empty((2, len(folds), len(grid)))
        with ProgressBar(settings.verbose, "cross-validation", unit="fit", total=losses.size) as bar:
            for number, fold in enumerate(folds):
                test, measure = fold.test, measure_named(loss)
                held_out = matrix.take_rows(test.indices).to_array()
                codes, weights = labels.codes[test.indices], test.weights(labels.weights)
                for done, (at, model) in enumerate(_fit_fold(matrix, labels, fold, grid, settings, failures)):
                    losses[number, at] = measure(model.class_scores(held_out), codes, weights)
                    sizes[number, at] = len(model.support)
                    bar.advance_to(number * len(grid) + done + 1)
        curve = LossCurve(
            alphas=grid,
            fold_losses=losses,
            fold_weights=np.array([fold.test.total(labels.weights) for fold in folds]),
            n_selected=sizes.mean(axis=0),
            loss=loss,
            rule=rule,
        )
        point = whole.solve(curve.alpha)
    warn_of(failure_of(whole, point, curve.alpha) + failures)
    _warn_at_edge(curve)
    return curve.with_model(model_at(whole, point, curve.alpha))


def _checked_grid(alphas: ArrayLike) -> Floats:
    grid = np.atleast_1d(as_numbers(alphas, "alphas", minimum=0))
    if grid.ndim != 1 or len(grid) == 0:
        raise ValueError(f"alphas must be a list of one or more numbers, but has shape {grid.shape}")
    return np.sort(grid)[::-1]


def _fit_fold(
    matrix: Matrix, labels: Labels, fold: Fold, grid: Floats, settings: Options, failures_out: list[str]
) -> Iterator[tuple[int, NCAModel]]:
    """Yield each position in the descending grid with its model, going outwards from the default alpha.

    A fit from the default start finds the features there. Above, it may collapse; below, it is slow to
    shed the noise.
    """
    rows = fold.train.indices
    settings = replace(settings, sample_weight=fold.train.weights(labels.weights))
    solver = new_solver(Problem(matrix.take_rows(rows), labels.codes[rows], settings))
    # Without a penalty, weights grow until the objective is too flat to start from.
    last_positive = max(int(np.count_nonzero(grid)) - 1, 0)
    first = min(int(np.count_nonzero(grid > solver.problem.default_alpha)), last_positive)
    found: dict[int, Floats] = {}
    for at in *range(first, -1, -1), *range(first + 1, len(grid)):
        if at <= first:
            start = found.get(at + 1)
        else:
            is_near = found[at - 1].any() and LONGEST_STEP_DOWN * grid[at] > grid[at - 1]
            start = found[at - 1] if is_near else None
        point = solver.solve(grid[at], start, Aim.SCORE)
        failures_out += failure_of(solver, point, grid[at])
        found[at] = point.factors
        yield at, model_at(solver, point, grid[at])


def _warn_at_edge(curve: LossCurve) -> None:
    """Nothing lies below 0, and nothing new beyond an alpha that already selects no feature."""
    best, largest, smallest = curve.alpha_min, curve.alphas[0], curve.alphas[-1]
    if largest == smallest:
        return
    if best == smallest > 0:
        edge, further = "smallest", "smaller"
    elif best == largest and curve.n_selected[0] > 0:
        edge, further = "largest", "larger"
    else:
        return
    message = f"the best alpha, {best:.6g}, is the {edge} of the grid; a {further} one may be better"
    warnings.warn(message, stacklevel=3)
