"""How good predictions are: losses for choosing a model, and the confusion matrix for reporting it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .labels import as_labels, codes_among, encode
from .tables import format_table, printable

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Measure = Callable[[Floats, Codes, Floats | None], float]


def measure_named(name: str) -> Measure:
    """Return a measure as a function of class scores, true class codes and row weights.

    The scores have a column a class. They are log-probabilities, except that `classiferror` and
    `auc` take any scores in which larger means likelier.
    """
    if name not in _MEASURES:
        raise ValueError(f"loss must be one of {', '.join(map(repr, _MEASURES))}, not {name!r}")
    return _MEASURES[name]


def _classification_error(scores: Floats, codes: Codes, weights: Floats | None) -> float:
    return float(np.average(scores.argmax(axis=1) != codes, weights=weights))


def _quadratic_loss(log_proba: Floats, codes: Codes, weights: Floats | None) -> float:
    errors = np.exp(log_proba)
    errors[np.arange(len(codes)), codes] -= 1
    return float(np.average(np.einsum("ik,ik->i", errors, errors), weights=weights))


def _log_loss(log_proba: Floats, codes: Codes, weights: Floats | None) -> float:
    return float(-np.average(log_proba[np.arange(len(codes)), codes], weights=weights))


def _auc(scores: Floats, codes: Codes, weights: Floats | None) -> float:
    """The area under the ROC curve; for many classes, the mean of each one's against the rest."""
    weights = np.ones(len(codes)) if weights is None else weights
    present = np.flatnonzero(np.bincount(codes, weights))
    if len(present) < 2:
        raise ValueError("AUC needs rows of at least two classes")
    if scores.shape[1] == 2:
        return _binary_auc(scores[:, 1] - scores[:, 0], codes == 1, weights)
    return float(np.mean([_binary_auc(scores[:, k], codes == k, weights) for k in present]))


def _binary_auc(scores: Floats, is_positive: NDArray[np.bool_], weights: Floats) -> float:
    _, level = np.unique(scores, return_inverse=True)
    positive, negative = np.bincount(level, weights * is_positive), np.bincount(level, weights * ~is_positive)
    negative_below = np.cumsum(negative) - negative / 2  # ties count half
    return float(positive @ negative_below / (positive.sum() * negative.sum()))


_MEASURES: dict[str, Measure] = {
    "classiferror": _classification_error,
    "quadratic": _quadratic_loss,
    "logloss": _log_loss,
    "auc": _auc,
}


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Predicted against actual labels. It prints as a table.

    With two classes, precision, recall and F1 are those of the second (positive) class; with more,
    the mean over the classes. A ratio with nothing to count is 0.
    """

    classes: NDArray[Any]
    confusion: NDArray[np.intp]
    """Counts, with a row for each actual class and a column for each predicted one."""

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / self.confusion.sum())

    @property
    def precision(self) -> float:
        return self._share_right(self.confusion.sum(axis=0))

    @property
    def recall(self) -> float:
        return self._share_right(self.confusion.sum(axis=1))

    @property
    def f1(self) -> float:
        return self._share_right((self.confusion.sum(axis=0) + self.confusion.sum(axis=1)) / 2)

    def _share_right(self, totals: NDArray[Any]) -> float:
        shares = np.divide(np.diag(self.confusion), totals, out=np.zeros(len(totals)), where=totals > 0)
        return float(shares[1] if len(shares) == 2 else shares.mean())

    def __repr__(self) -> str:
        names = [printable(label) for label in self.classes.tolist()]
        rows = [["actual \\ predicted", *names]]
        rows += [[name, *map(str, counts)] for name, counts in zip(names, self.confusion, strict=True)]
        figures = {
            "accuracy": self.accuracy,
            "precision": self.precision,
            "recall": self.recall,
            "F1": self.f1,
        }
        return "\n".join(
            [format_table(rows), "", *(f"{name:<10}{value:8.2%}" for name, value in figures.items())]
        )


def evaluate(y_true: ArrayLike, y_predicted: ArrayLike, *, classes: ArrayLike | None = None) -> Evaluation:
    """Compare predicted labels with the actual ones.

    Parameters
    ----------
    y_true, y_predicted : array-like of shape (m,)
    classes : array-like, optional
        The classes to tabulate, such as `model.classes`. By default, those that occur.
    """
    actual, predicted = as_labels(y_true, name="y_true"), as_labels(y_predicted, name="y_predicted")
    if len(actual) != len(predicted) or len(actual) == 0:
        raise ValueError(f"y_true has {len(actual)} labels and y_predicted has {len(predicted)}")
    if classes is None:
        found = [encode(actual)[0], encode(predicted)[0]]
        alike = len({labels.dtype.kind in "biuf" for labels in found}) == 1
        classes = encode(np.concatenate(found, dtype=None if alike else object))[0]
    classes = np.asarray(classes)
    cells = codes_among(classes, actual) * len(classes) + codes_among(classes, predicted)
    return Evaluation(classes, np.bincount(cells, minlength=len(classes) ** 2).reshape(len(classes), -1))
