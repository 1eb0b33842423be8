"""Fitted logistic models, one at a time and along a path."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, overload

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from ..classifier import ProbabilisticClassifier, Saveable, log_probabilities, probabilities
from ..linear_model import LinearModel, as_offsets
from ..matrix import Coefficients, as_matrix_like_training, lazy_on_dask
from ..tables import format_table

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LogisticModel(LinearModel, ProbabilisticClassifier):
    """A fitted logistic (or, for three or more classes, multinomial) regression.

    Attributes
    ----------
    alpha : float
        The absolute penalty strength. NaN where a file did not say.
    alpha_max : float
        The smallest alpha that selects no feature of the training data.

    `LinearModel` lists the others.
    """

    alpha: float = np.nan
    alpha_max: float = np.nan

    @lazy_on_dask
    def class_scores(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        return log_probabilities(self.decision_function(X, offset=offset))

    @lazy_on_dask
    def predict_proba(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:  # type: ignore[override]
        """Return each row's probability of each class, in the order of `classes`."""
        return probabilities(self.decision_function(X, offset=offset))

    def _settings(self) -> str:
        return f"alpha={self.alpha:.6g}, "


@dataclass(frozen=True, eq=False, repr=False)
class LogisticPath(Saveable, Sequence[LogisticModel]):
    """Models for a descending sequence of alphas. `path[i]` is a model, and a slice is a path."""

    models: tuple[LogisticModel, ...]

    def __len__(self) -> int:
        return len(self.models)

    @overload
    def __getitem__(self, index: int) -> LogisticModel: ...
    @overload
    def __getitem__(self, index: slice) -> "LogisticPath": ...
    def __getitem__(self, index: int | slice) -> "LogisticModel | LogisticPath":
        return LogisticPath(self.models[index]) if isinstance(index, slice) else self.models[index]

    @property
    def alphas(self) -> Floats:
        return np.array([model.alpha for model in self.models])

    @property
    def intercepts(self) -> Floats:
        """Shape (alphas,), or (alphas, classes) for three or more classes."""
        return np.array([model.intercept for model in self.models])

    @cached_property
    def coefs(self) -> sp.csr_array:
        """A sparse row for each alpha, holding that model's `coef.ravel()`.

        The shape is (alphas, n), or (alphas, classes * n) for three or more classes.
        """
        side_by_side = self._coefficients
        rows, columns = np.nonzero(side_by_side.values)
        point, score = np.divmod(columns, self._n_scores)
        return sp.csr_array(
            (
                side_by_side.values[rows, columns],
                (point, score * self.n_features + side_by_side.support[rows]),
            ),
            shape=(len(self), self._n_scores * self.n_features),
        )

    @property
    def classes(self) -> NDArray[Any]:
        return self.models[0].classes

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return self.models[0].feature_names

    @property
    def n_features(self) -> int:
        return self.models[0].n_features

    @property
    def converged(self) -> bool:
        """Whether every point met the tolerance."""
        return all(model.converged for model in self.models)

    @lazy_on_dask
    def decision_function(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Return every model's decision values from one pass over X: (m, alphas) or (m, alphas, classes)."""
        matrix = as_matrix_like_training(X, self.n_features, self.feature_names)
        scores = matrix.multiply(self._coefficients).reshape(matrix.shape[0], len(self), self._n_scores)
        scores += self.intercepts.reshape(len(self), self._n_scores)
        if offset is not None:
            scores += as_offsets(offset, len(scores), self._n_scores)[:, None, :]
        return scores[:, :, 0] if self._n_scores == 1 else scores

    @lazy_on_dask
    def predict(self, X: Any, *, offset: ArrayLike | None = None) -> NDArray[Any]:
        """Return every model's predicted labels, of shape (m, alphas)."""
        scores = self.decision_function(X, offset=offset)
        return self.classes.take(scores > 0 if scores.ndim == 2 else scores.argmax(axis=2))

    @lazy_on_dask
    def predict_log_proba(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Return every model's log-probabilities, of shape (m, alphas, classes)."""
        return self._for_each_class(log_probabilities, self.decision_function(X, offset=offset))

    @lazy_on_dask
    def predict_proba(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Return every model's probabilities, of shape (m, alphas, classes)."""
        return self._for_each_class(probabilities, self.decision_function(X, offset=offset))

    def _for_each_class(self, link: Callable[[Floats], Floats], scores: Floats) -> Floats:
        return link(scores.reshape(-1, *scores.shape[2:])).reshape(*scores.shape[:2], len(self.classes))

    def summary(self) -> str:
        """Tabulate each point's alpha, number of features, objective and duality gap."""
        rows = [["point", "alpha", "features", "objective", "gap"]]
        for point, model in enumerate(self.models):
            figures = f"{model.alpha:.6g} {len(model.support)} {model.objective:.8g} {model.gap:.2g}"
            rows.append([str(point), *figures.split()])
        return f"{self!r}\n\n{format_table(rows)}"

    def __repr__(self) -> str:
        if not self.models:
            return "<LogisticPath: no alphas>"
        first, last = self.models[0], self.models[-1]
        return (
            f"<LogisticPath: {len(self)} alphas from {first.alpha:.6g} to {last.alpha:.6g}, "
            f"{len(first.support)} to {len(last.support)} of {self.n_features} features"
            f"{'' if self.converged else ', NOT converged'}>"
        )

    @property
    def _n_scores(self) -> int:
        return self.models[0].coefficients.values.shape[1]

    @cached_property
    def _coefficients(self) -> Coefficients:
        return Coefficients.side_by_side([model.coefficients for model in self.models])
