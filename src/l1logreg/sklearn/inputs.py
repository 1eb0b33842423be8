"""scikit-learn's checks of X and y, with short cuts for data that they would pass unchanged."""

import copy
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y, validate_data

# Our layouts pass through uncopied, and the kernels find NaN and infinity on passes that they make anyway.
_AS_IT_LIES = {"accept_sparse": ["csc", "csr"], "dtype": [np.float64, np.float32], "ensure_all_finite": False}
_PLAIN_TYPES = (np.ndarray, sp.csr_array, sp.csr_matrix, sp.csc_array, sp.csc_matrix)


class InputChecks:
    """The part of an estimator that takes in data."""

    def _training_data(self, X: Any, y: ArrayLike) -> tuple[Any, NDArray[Any]]:
        """Check X and y, and note the columns' names for `_adopt_columns`.

        The checks run on a copy, so that a fit that fails leaves the last model with its own columns.
        """
        checker = copy.copy(self)
        is_plain = (
            _is_plain(X) and type(y) is np.ndarray and y.shape == X.shape[:1] and y.dtype.kind in "biuU"
        )
        values = _frame_values(X)
        checked = validate_data(checker, X, y, skip_check_array=is_plain or values is not None, **_AS_IT_LIES)
        self._new_names = getattr(checker, "feature_names_in_", None)
        return checked if values is None else check_X_y(values, y, estimator=self, **_AS_IT_LIES)

    def _adopt_columns(self, n_features: int) -> tuple[str, ...] | None:
        """Set `n_features_in_` and `feature_names_in_` once a fit has succeeded, and return the names."""
        self.n_features_in_, names = n_features, vars(self).pop("_new_names", None)
        if names is None:
            vars(self).pop("feature_names_in_", None)
            return None
        self.feature_names_in_ = names
        return tuple(names)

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

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")


def _is_plain(X: Any) -> bool:
    """Whether `check_array` would return X as it is. It takes longer than a small fit to find that out."""
    return (
        type(X) in _PLAIN_TYPES and X.dtype in (np.float64, np.float32) and X.ndim == 2 and 0 not in X.shape
    )


def _frame_values(X: Any) -> NDArray[Any] | None:
    """Return a dense, numeric pandas frame's array. Checking its columns one by one can outlast a fit."""
    if not (hasattr(X, "iloc") and X.ndim == 2):
        return None
    is_plain = all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in set(X.dtypes.to_numpy()))
    return X.to_numpy() if is_plain else None
