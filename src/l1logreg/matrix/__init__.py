"""The only Python that knows how X is stored."""

from .coefficients import Coefficients
from .conversion import as_matrix, as_matrix_like_training, as_training_matrix, require_features
from .interface import Columns, ColumnsTooLarge, Matrix
from .lazy import lazy_on_dask

__all__ = [
    "Coefficients",
    "Columns",
    "ColumnsTooLarge",
    "Matrix",
    "as_matrix",
    "as_matrix_like_training",
    "as_training_matrix",
    "lazy_on_dask",
    "require_features",
]
