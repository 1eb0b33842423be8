"""What the estimators share: scikit-learn's conventions for input, attributes, threads and warnings."""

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
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y, validate_data

from .. import errors
from ..linear_model import LinearModel
from ..matrix import Coefficients
from ..threads import thread_count

Floats = NDArray[np.float64]
Linear = TypeVar("Linear", bound="LinearEstimator")

# Our layouts pass through uncopied, and the kernels find NaN and infinity on passes that they make anyway.
_AS_IT_LIES = {"accept_sparse": ["csc", "csr"], "dtype": [np.float64, np.float32], "ensure_all_finite": False}
_PLAIN_TYPES = (np.ndarray, sp.csr_array, sp.csr_matrix, sp.csc_array, sp.csc_matrix)

# Up to this size, the steps from the default tolerance down to rounding take a fraction of a millisecond.
TINY_ENTRIES = 2500
DEFAULT_TOLERANCE, TINY_TOLERANCE = 1e-6, 1e-13
# Looking up the coefficient of one entry costs about as much as scanning this many.
FEATURES_FOR_A_LOOKUP = 20


class ConvergenceWarning(exceptions.ConvergenceWarning, errors.ConvergenceWarning):
    """The estimators' warning, which a filter for either library's `ConvergenceWarning` catches."""


class Estimator(ClassifierMixin, BaseEstimator):
    """A classifier around one of the library's fitted models, `model_`.

    A subclass's `fit` calls `_training_data`, fits without warning, and calls `_adopt`; then, if the fit
    fell short, `warn_not_converged`. (Catching the library's own warning would not be thread-safe.)
    """

    model_: Any

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the predicted label of each row."""
        X = self._new_data(X)
        return self._predictor(X).predict(X)

    def _training_data(self, X: Any, y: ArrayLike) -> tuple[Any, NDArray[Any]]:
        """Check X and y, and set `n_features_in_` and `feature_names_in_`."""
        if _is_plain(X) and type(y) is np.ndarray and y.shape == X.shape[:1] and y.dtype.kind in "biuU":
            return validate_data(self, X, y, skip_check_array=True)
        values = _frame_values(X)
        if values is None:
            return validate_data(self, X, y, **_AS_IT_LIES)
        validate_data(self, X, y, skip_check_array=True)
        return check_X_y(values, y, estimator=self, **_AS_IT_LIES)

    def _new_data(self, X: Any) -> Any:
        """Check that the estimator is fitted, and that X has its features."""
        if self._is_like_training_data(X):
            return X
        check_is_fitted(self)
        values = _frame_values(X)
        if values is None:
            return validate_data(self, X, reset=False, **_AS_IT_LIES)
        validate_data(self, X, reset=False, skip_check_array=True)
        return check_array(values, estimator=self, **_AS_IT_LIES)

    def _is_like_training_data(self, X: Any) -> bool:
        """Whether `validate_data` would return X as it is, and say nothing."""
        return (
            _is_plain(X)
            and self.__sklearn_is_fitted__()
            and X.shape[1] == getattr(self, "n_features_in_", None)
            and not hasattr(self, "feature_names_in_")
        )

    def _adopt(self, model: Any) -> None:
        """Set the fitted attributes."""
        names = getattr(self, "feature_names_in_", None)
        self.model_ = model if names is None else replace(model, feature_names=tuple(names))
        self.classes_ = model.classes

    def _predictor(self, X: Any = None) -> Any:
        """Return a model that predicts as this estimator does, for X or else for any rows."""
        return self.model_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")  # a fit that failed has already set n_features_in_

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

    def decision_function(self, X: Any) -> Floats:
        """Return `X @ coef_.T + intercept_`: shape (m,) for two classes, where above 0 means the second."""
        X = self._new_data(X)
        return self._predictor(X).decision_function(X)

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


def _is_plain(X: Any) -> bool:
    """Whether `check_array` would return X as it is. It takes longer than a small fit to find that out."""
    return (
        type(X) in _PLAIN_TYPES and X.dtype in (np.float64, np.float32) and X.ndim == 2 and 0 not in X.shape
    )


def _nonzero_part(coef: ArrayLike, X: Any) -> Coefficients:
    """Return `coef` as coefficients; for a few sparse rows X, only those of the columns that they use."""
    rows = np.atleast_2d(np.asarray(coef, np.float64)).T
    if getattr(X, "format", None) != "csr" or len(X.indices) > len(rows) // FEATURES_FOR_A_LOOKUP:
        return Coefficients.from_dense(rows)
    used = np.unique(X.indices.clip(0, len(rows) - 1)).astype(np.intp)  # the product refuses bad indices
    return Coefficients(len(rows), used, np.ascontiguousarray(rows[used]))


def _frame_values(X: Any) -> NDArray[Any] | None:
    """Return a dense, numeric pandas frame's array. Checking its columns one by one can outlast a fit."""
    if not (hasattr(X, "iloc") and X.ndim == 2):
        return None
    is_plain = all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in set(X.dtypes.to_numpy()))
    return X.to_numpy() if is_plain else None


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
