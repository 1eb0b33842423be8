"""A fitted linear classifier: sparse coefficients, an intercept, and the certificate of its fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._kernel_module import core
from .classifier import Classifier, Iteration
from .labels import as_numbers
from .matrix import Coefficients, as_matrix_like_training, lazy_on_dask
from .tables import format_table, printable

SUMMARY_FEATURES = 20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinearModel(Classifier):
    """An immutable linear classifier on the raw scale of the features.

    Attributes
    ----------
    coefficients : Coefficients
        The nonzero coefficients. `coef` and `support` are the usual views of them.
    intercept : float, or ndarray of shape (classes,) for three or more classes
    classes : ndarray
        The sorted labels. Of two, the second is the positive class.
    feature_names : tuple of str, or None
    objective, gap : float
        The optimum lies between `objective - gap` and `objective`. NaN where a file did not say.
    converged : bool
        Whether the gap met the tolerance.
    n_iter : int
    history : tuple of Iteration
    """

    coefficients: Coefficients
    intercept: Any
    classes: NDArray[Any]
    feature_names: tuple[str, ...] | None = None
    objective: float = np.nan
    gap: float = np.nan
    converged: bool = True
    n_iter: int = 0
    history: tuple[Iteration, ...] = ()

    @property
    def coef(self) -> NDArray[np.float64]:
        """All coefficients, read-only: shape (n,), or (classes, n) for three or more classes."""
        dense = self.coefficients.dense
        return dense[:, 0] if dense.shape[1] == 1 else dense.T

    @property
    def support(self) -> NDArray[np.intp]:
        """The ascending indices of the features with a nonzero coefficient."""
        return self.coefficients.support

    @property
    def n_features(self) -> int:
        return self.coefficients.n_features

    @lazy_on_dask
    def decision_function(self, X: Any, *, offset: ArrayLike | None = None) -> NDArray[np.float64]:
        """Return `X @ coef.T + intercept + offset`. For two classes, above 0 means the positive one."""
        scores = core.score_few_rows(X, self.coefficients, self.intercept) if offset is None else None
        if scores is not None:
            return scores
        scores = as_matrix_like_training(X, self.n_features, self.feature_names).multiply(self.coefficients)
        scores += self.intercept
        if offset is not None:
            scores += as_offsets(offset, *scores.shape)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @lazy_on_dask
    def class_scores(self, X: Any, *, offset: ArrayLike | None = None) -> NDArray[np.float64]:
        scores = self.decision_function(X, offset=offset)
        return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores

    @lazy_on_dask
    def predict(self, X: Any, *, offset: ArrayLike | None = None) -> NDArray[Any]:
        """Return the predicted label of each row."""
        scores = self.decision_function(X, offset=offset)
        return self.classes.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

    def summary(self, n_shown: int = SUMMARY_FEATURES) -> str:
        """Describe the fit, and list the `n_shown` features with the largest coefficients."""
        values = self.coefficients.values
        largest = np.argsort(-np.abs(values).max(axis=1), kind="stable")[:n_shown]
        heads = (
            ["coefficient"] if values.shape[1] == 1 else [printable(label) for label in self.classes.tolist()]
        )
        rows = [["feature", *heads], ["(intercept)", *(f"{v:.6g}" for v in np.atleast_1d(self.intercept))]]
        for at in largest:
            feature = self.support[at]
            name = self.feature_names[feature] if self.feature_names else feature
            rows.append([printable(name), *(f"{v:.6g}" for v in values[at])])
        more = [f"... and {len(values) - len(largest)} more"] if len(values) > len(largest) else []
        fit = f"objective {self.objective:.10g}, duality gap {self.gap:.3g}, {self.n_iter} iterations"
        return "\n".join([repr(self), fit, "", format_table(rows), *more])

    def _settings(self) -> str:
        """The kind's own settings, as they open the repr."""
        return ""

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {self._settings()}{len(self.support)} of {self.n_features} features, "
            f"{len(self.classes)} classes{'' if self.converged else ', NOT converged'}>"
        )


def as_offsets(offset: ArrayLike, n_rows: int, n_scores: int) -> NDArray[np.float64]:
    """Return checked offsets, of shape (n_rows, n_scores)."""
    offsets = as_numbers(offset, "offset")
    expected = (n_rows,) if n_scores == 1 else (n_rows, n_scores)
    if offsets.shape not in (expected, (n_rows, n_scores)):
        raise ValueError(f"offset must have shape {expected}, not {offsets.shape}")
    return offsets.reshape(n_rows, n_scores)
