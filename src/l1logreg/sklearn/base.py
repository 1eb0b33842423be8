"""What the estimators share: scikit-learn's conventions for attributes, threads and warnings."""

import warnings
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from .. import errors
from ..linear_model import LinearModel
from ..matrix import Coefficients
from ..threads import thread_count
from .inputs import InputChecks

Floats = NDArray[np.float64]
Linear = TypeVar("Linear", bound="LinearEstimator")

# Up to this size, the steps from the default tolerance down to rounding take a fraction of a millisecond.
TINY_ENTRIES = 2500
DEFAULT_TOLERANCE, TINY_TOLERANCE = 1e-6, 1e-13
# Looking up the coefficient of one entry costs about as much as scanning this many.
FEATURES_FOR_A_LOOKUP = 20


class ConvergenceWarning(exceptions.ConvergenceWarning, errors.ConvergenceWarning):
    """The estimators' warning, which a filter for either library's `ConvergenceWarning` catches."""


class Estimator(InputChecks, ClassifierMixin, BaseEstimator):
    """A classifier around one of the library's fitted models, `model_`.

    A subclass's `fit` calls `_training_data`, fits without warning, and calls `_adopt`; then, if the fit
    fell short, `warn_not_converged`. (Catching the library's own warning would not be thread-safe.)
    """

    model_: Any

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the predicted label of each row."""
        X = self._new_data(X)
        return self._predictor(X).predict(X)

    def decision_function(self, X: Any) -> Floats:
        """Return each row's score for each class; of two classes, one score, above 0 for the second.

        That is `X @ coef_.T + intercept_` for a linear model, and log-odds or log-probabilities for NCA.
        """
        X = self._new_data(X)
        return self._predictor(X).decision_function(X)

    def _adopt(self, model: Any) -> None:
        """Set the fitted attributes."""
        names = self._adopt_columns(model.n_features)
        self.model_ = model if names is None else replace(model, feature_names=names)
        self.classes_ = model.classes

    def _predictor(self, X: Any = None) -> Any:
        """Return a model that predicts as this estimator does, for X or else for any rows."""
        return self.model_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class ProbabilityMixin:
    """For an `Estimator` whose model gives probabilities."""

    def predict_proba(self: Any, X: Any) -> Floats:
        """Return each row's probability of each class, in the order of `classes_`."""
        X = self._new_data(X)
        return self._predictor(X).predict_proba(X)

    def predict_log_proba(self: Any, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`, accurate even where a probability rounds to 0 or 1."""
        X = self._new_data(X)
        return self._predictor(X).predict_log_proba(X)


class LinearEstimator(Estimator):
    """An estimator with `coef_` and `intercept_`. As in scikit-learn, predictions follow edits to them."""

    _model_class: type[LinearModel] = LinearModel

    @cached_property
    def coef_(self) -> Any:
        """Built when it is first read, since on wide data its zeros can cost a tenth of a fit."""
        model = self.model_
        coef = np.zeros((model.coefficients.values.shape[1], model.n_features))
        coef[:, model.support] = model.coefficients.values.T
        return coef

    def sparsify(self: Linear) -> Linear:
        """Store `coef_` as a CSR matrix."""
        check_is_fitted(self)
        self.coef_ = sp.csr_matrix(self.coef_)
        return self

    def densify(self: Linear) -> Linear:
        """Store `coef_` as an array again."""
        check_is_fitted(self)
        self.coef_ = self._dense_coef()
        return self

    def _adopt(self, model: Any) -> None:
        super()._adopt(model)
        self.__dict__.pop("coef_", None)
        self.intercept_ = np.array(model.intercept, ndmin=1)

    def _predictor(self, X: Any = None) -> Any:
        may_be_edited = "coef_" in vars(self)
        coefficients = _nonzero_part(self._dense_coef(), X) if may_be_edited else self.model_.coefficients
        classes = np.asarray(self.classes_)
        return self._model_class(coefficients=coefficients, intercept=self.intercept_, classes=classes)

    def _dense_coef(self) -> Floats:
        return self.coef_.toarray() if hasattr(self.coef_, "toarray") else self.coef_


def _nonzero_part(coef: ArrayLike, X: Any) -> Coefficients:
    """Return `coef` as coefficients; for a few sparse rows X, only those of the columns that they use."""
    rows = np.atleast_2d(np.asarray(coef, np.float64)).T
    if getattr(X, "format", None) != "csr" or len(X.indices) > len(rows) // FEATURES_FOR_A_LOOKUP:
        return Coefficients.from_dense(rows)
    used = np.unique(X.indices.clip(0, len(rows) - 1)).astype(np.intp)  # the product refuses bad indices
    return Coefficients(len(rows), used, np.ascontiguousarray(rows[used]))


def threads_for(n_jobs: int | None) -> int | None:
    """Return the `n_threads` for an `n_jobs`: None and -1 mean all cores, and -2 all but one."""
    if n_jobs is None:
        return None
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a nonzero integer or None, not {n_jobs!r}")
    return int(n_jobs) if n_jobs > 0 else max(1, thread_count(None) + 1 + int(n_jobs))


def tolerances(tol: float | None, X: Any) -> tuple[float, float]:
    """Return the relative gap to aim for, and the one that counts as converged.

    scikit-learn expects equivalent inputs, such as weights and repeated rows, to predict alike to seven
    digits. By default, data on which that costs next to nothing is solved that far.
    """
    if tol is not None:
        return tol, tol
    return TINY_TOLERANCE if X.shape[0] * X.shape[1] <= TINY_ENTRIES else DEFAULT_TOLERANCE, DEFAULT_TOLERANCE


def iteration_counts(steps: ArrayLike) -> NDArray[np.int32]:
    """Return an `n_iter_`. scikit-learn expects at least 1, so finding the start optimal counts as one."""
    return np.maximum(steps, 1).astype(np.int32)


def warn_not_converged(message: str, stacklevel: int = 2) -> None:
    """Warn that a fit fell short. The default `stacklevel` suits a call from `fit` itself."""
    warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel + 1)
