"""Which rows each fold of a cross-validation trains on and holds out, for any kind of model."""

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .labels import Labels, as_labels, encode

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


class Rows(NamedTuple):
    """One side of a fold. Rows of weight 0 are on neither."""

    indices: Indices
    """Strictly ascending, as `Matrix.take_rows` needs them."""
    counts: Floats | None
    """How often the caller's split names each row; None if once."""

    def weights(self, of_all_rows: Floats | None) -> Floats | None:
        """Return these rows' weights times their counts; None where every row counts 1."""
        if of_all_rows is None:
            return self.counts
        return of_all_rows[self.indices] * (1.0 if self.counts is None else self.counts)

    def total(self, of_all_rows: Floats | None) -> float:
        """Return the sum of `weights`."""
        weights = self.weights(of_all_rows)
        return float(len(self.indices) if weights is None else weights.sum())


class Fold(NamedTuple):
    train: Rows
    test: Rows


def make_folds(
    cv: Any, X: Any, labels: Labels, *, groups: ArrayLike | None, seed: int | None, loss: str
) -> list[Fold]:
    """Return the folds that `cv` describes, each fit to train on and to measure `loss` on.

    Parameters
    ----------
    cv : int, splitter or iterable
        A number of stratified, shuffled folds; an object with `split(X, y, groups)`; or pairs
        (training rows, held-out rows), each as indices or as a mask.
    X : as the user gave it
        Only a splitter sees it.
    labels : Labels
        From `training_labels`.
    groups : array-like of shape (m,), optional
        Rows of one group stay in one fold.
    seed : int, or None for a fresh shuffle
    loss : str
    """
    n_rows = len(labels.codes)
    counted = np.ones(n_rows, bool) if labels.weights is None else labels.weights > 0
    if groups is not None:
        groups = as_labels(groups, n_rows, "groups")
    splits: Iterable[Any]
    if isinstance(cv, Integral):
        splits = _dealt_splits(int(cv), labels, counted, groups, seed)
    elif isinstance(cv, str | bytes) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(f"cv must be a number of folds, a splitter or (train, test) pairs, not {cv!r}")
    elif hasattr(cv, "split"):
        splits = cv.split(X, labels.classes[labels.codes], groups)
    elif groups is not None:
        raise ValueError("groups cannot apply to splits that are already made; give one or the other")
    else:
        splits = cv
    folds = [_as_fold(split, number, counted) for number, split in enumerate(splits)]
    if not folds:
        raise ValueError("cv has no splits (a generator can be used only once)")
    for number, fold in enumerate(folds):
        _require_classes(fold, number, labels, loss)
    return folds


def _dealt_splits(
    n_folds: int, labels: Labels, counted: NDArray[np.bool_], groups: NDArray[Any] | None, seed: int | None
) -> Iterator[tuple[Any, Any]]:
    if not (seed is None or (isinstance(seed, Integral) and seed >= 0)):
        raise ValueError(f"seed must be a whole number, not negative, or None, but is {seed!r}")
    codes = labels.codes[counted]
    units = None if groups is None else encode(groups[counted])[1]
    n_units, unit = (len(codes), "rows") if units is None else (units.max() + 1, "groups")
    if not 2 <= n_folds <= n_units:
        raise ValueError(f"cv must be from 2 to the number of {unit} ({n_units}), but is {n_folds}")
    for label, size in zip(labels.classes.tolist(), np.bincount(codes), strict=True):
        if size == 1:
            raise ValueError(f"class {label!r} has only 1 row; cross-validation needs 2 or more of each")
    random = np.random.default_rng(seed)
    fold_of = np.full(len(counted), -1)
    fold_of[counted] = (
        _deal_rows(codes, n_folds, random) if units is None else _deal_groups(codes, units, n_folds, random)
    )
    return ((fold_of != fold, fold_of == fold) for fold in range(n_folds))


def _deal_rows(codes: Indices, n_folds: int, random: np.random.Generator) -> Indices:
    """Deal the shuffled rows round the folds, one class after another."""
    shuffled = random.permutation(len(codes))
    by_class = shuffled[np.argsort(codes[shuffled].astype(np.min_scalar_type(codes.max())), kind="stable")]
    fold_of = np.empty(len(codes), np.intp)
    fold_of[by_class] = np.arange(len(codes)) % n_folds
    return fold_of


def _deal_groups(codes: Indices, groups: Indices, n_folds: int, random: np.random.Generator) -> Indices:
    """Give each group, the weightiest first, to the fold that has least of that group's classes."""
    n_groups, n_classes = groups.max() + 1, codes.max() + 1
    counts = np.bincount(groups * n_classes + codes, minlength=n_groups * n_classes).reshape(n_groups, -1)
    shares = counts / counts.sum(axis=0)
    shuffled = random.permutation(n_groups)
    held, fold_of = np.zeros((n_folds, n_classes)), np.empty(n_groups, np.intp)
    for dealt, group in enumerate(shuffled[np.argsort(-shares[shuffled].max(axis=1), kind="stable")]):
        fold = dealt if dealt < n_folds else (held @ shares[group]).argmin()  # no fold stays empty
        fold_of[group] = fold
        held[fold] += shares[group]
    return fold_of[groups]


def _as_fold(split: Any, number: int, counted: NDArray[np.bool_]) -> Fold:
    try:
        train, test = split
    except (TypeError, ValueError):
        raise ValueError(
            f"each split of cv must be a pair (training rows, held-out rows), but split {number} is not; "
            "pass a fold number for each row as groups"
        ) from None
    return Fold(
        _as_rows(train, counted, f"the training rows of fold {number}"),
        _as_rows(test, counted, f"the held-out rows of fold {number}"),
    )


def _as_rows(given: ArrayLike, counted: NDArray[np.bool_], name: str) -> Rows:
    rows, n_rows = np.asarray(given), len(counted)
    if rows.dtype == bool and rows.shape == (n_rows,):
        counts = rows
    elif rows.ndim != 1 or (rows.dtype.kind not in "iu" and rows.size):
        raise ValueError(f"{name} must be a list of integers or a mask of length {n_rows}")
    elif (outside := (rows < 0) | (rows >= n_rows)).any():
        raise ValueError(f"{name} include {rows[outside][0]}, but X has rows 0 to {n_rows - 1}")
    else:
        counts = np.bincount(rows.astype(np.intp, copy=False), minlength=n_rows)
    indices = np.flatnonzero((counts > 0) & counted)
    if len(indices) == 0:
        raise ValueError(f"{name} {'all have weight 0' if counts.any() else 'are empty'}")
    return Rows(indices, counts[indices].astype(np.float64) if counts.max() > 1 else None)


def _require_classes(fold: Fold, number: int, labels: Labels, loss: str) -> None:
    classes = labels.classes.tolist()
    trained = np.bincount(labels.codes[fold.train.indices], minlength=len(classes))
    if not trained.all():
        raise ValueError(f"fold {number} leaves no row of class {classes[trained.argmin()]!r} to train on")
    if loss == "auc" and np.ptp(held_out := labels.codes[fold.test.indices]) == 0:
        raise ValueError(
            f"AUC needs two classes, but fold {number} holds out only class {classes[held_out[0]]!r}; "
            "use fewer folds or another loss"
        )
