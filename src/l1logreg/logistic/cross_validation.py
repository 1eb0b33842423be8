"""Choosing a logistic model's alpha by cross-validation."""

import math
import threading
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..cross_validation import CrossValidation, LossCurve, check_criterion
from ..folds import Floats, Fold, make_folds
from ..progress import ProgressBar
from ..threads import serial_blas
from .fitting import alpha_grid, warn_unless_converged
from .fold_paths import FoldPaths
from .model import LogisticModel
from .options import Options, takes_options

# The default grid grows downwards by this factor at a time, and stops at this multiple of alpha_max.
EXTENSION = 0.5
LEAST_ALPHA_RATIO = 1e-10
# A best alpha in this last share of the grid counts as its end, since losses that count rows are ragged.
END_SHARE = 0.03


@takes_options
def cross_validate(
    X: Any,
    y: ArrayLike,
    cv: Any = 5,
    loss: str = "logloss",
    rule: str = "min",
    *,
    alphas: ArrayLike | None = None,
    n_alphas: int = 100,
    alpha_min_ratio: float = 0.01,
    groups: ArrayLike | None = None,
    seed: int | None = 0,
    **options: Any,
) -> CrossValidation[LogisticModel]:
    """Choose alpha by the loss on held-out rows, and fit all rows at that alpha.

    Each fold learns its standardization and "balanced" class weights from its own training rows.
    Held-out rows count with their sample and class weights.

    Parameters
    ----------
    X, y : as for `fit`
    cv : int, splitter or iterable
        A number of stratified, shuffled folds; a scikit-learn splitter; or pairs (training rows,
        held-out rows), each as indices or as a mask.
    loss : "logloss", "classiferror", "quadratic" or "auc"
    rule : "min" or "1se"
        Choose the best loss, or the largest alpha within one standard error of it.
    alphas, n_alphas, alpha_min_ratio : as for `fit_path`
        Unless `alphas` is given, the grid goes on downwards while its best alpha is at its end.
    groups : array-like of shape (m,), optional
        Rows of one group are held out together.
    seed : int or None
        Decides the shuffle. None gives another each time.
    **options

    Returns
    -------
    CrossValidation
        With the chosen `alpha`, its `model`, and the `losses` at all `alphas`.
    """
    settings = Options(**options)
    check_criterion(loss, rule)
    with serial_blas:
        paths = FoldPaths(X, y, settings)
        search = _Search(
            paths, make_folds(cv, X, paths.labels, groups=groups, seed=seed, loss=loss), loss, rule
        )
        more = alpha_grid(paths.solver, alphas, n_alphas, alpha_min_ratio)
        while more:
            curve = search.measure(more)
            more = _extension(curve, paths.solver.alpha_max) if alphas is None else []
        model = paths.solver.solve(curve.alpha)
    warn_unless_converged([model, *paths.unconverged], paths.solver)
    return curve.with_model(model)


class _Search:
    """Every fold's losses, down to the smallest alpha so far."""

    def __init__(self, paths: FoldPaths, folds: list[Fold], loss: str, rule: str) -> None:
        self._paths, self._folds, self._loss, self._rule = paths, folds, loss, rule
        self._alphas: list[float] = []
        self._losses, self._sizes = np.empty((len(folds), 0)), np.empty((len(folds), 0))
        self._last_models: list[LogisticModel | None] = [None] * len(folds)

    def measure(self, alphas: list[float]) -> LossCurve:
        """Go on down through `alphas`, and return the whole curve."""
        paths, folds, weights = self._paths, self._folds, self._paths.labels.weights
        title = "smaller alphas" if self._alphas else "cross-validation"
        bar = ProgressBar(paths.solver.options.verbose, title, unit="fit", total=len(folds) * len(alphas))
        bar_lock, n_fits = threading.Lock(), 0

        def measure_fold(number: int) -> tuple[Floats, list[int]]:
            nonlocal n_fits
            models = []
            for model in paths.fit(folds[number], alphas, self._last_models[number]):
                models.append(model)
                with bar_lock:
                    n_fits += 1
                    bar.advance_to(n_fits)
            self._last_models[number] = models[-1]
            losses = paths.losses(models, folds[number].test, weights, self._loss)
            return losses, [len(model.support) for model in models]

        with bar:
            losses, sizes = zip(*paths.for_each(measure_fold, len(folds)), strict=True)
        self._alphas += alphas
        self._losses, self._sizes = np.hstack([self._losses, losses]), np.hstack([self._sizes, sizes])
        return LossCurve(
            alphas=np.array(self._alphas),
            fold_losses=self._losses,
            fold_weights=np.array([fold.test.total(weights) for fold in folds]),
            n_selected=self._sizes.mean(axis=0),
            loss=self._loss,
            rule=self._rule,
        )


def _extension(curve: LossCurve, alpha_max: float) -> list[float]:
    """Return the next alphas at the grid's own spacing, or none if its best alpha is not at its end."""
    alphas = curve.alphas
    if (
        curve.best_index < max(1, len(alphas) - max(1, int(END_SHARE * len(alphas))))
        or alphas[1] == alphas[0]
    ):
        return []
    spacing = alphas[1] / alphas[0]
    count = min(math.ceil(math.log(EXTENSION) / math.log(spacing)), len(alphas))
    more = alphas[-1] * spacing ** np.arange(1, count + 1)
    return more[more >= LEAST_ALPHA_RATIO * alpha_max].tolist()
