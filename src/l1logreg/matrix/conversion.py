"""Turn whatever a caller passes as X into a `Matrix`, copying only what the kernels cannot read."""

import copy
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..memory import memory_shortage
from ..threads import thread_count
from .in_memory import InMemoryMatrix, has_contiguous_rows
from .interface import Matrix
from .lazy import is_dask_array
from .tiled import TiledMatrix, is_mapped

MAX_ROWS = 2**31 - 1  # packed columns hold int32 rows
NAMES_SHOWN = 5
FIT_BYTES_PER_ROW_OR_COLUMN = 80
_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_INDICES = (np.dtype(np.int32), np.dtype(np.int64))


def as_matrix(X: Any, n_threads: int | None = None) -> Matrix:
    """Wrap an array, sparse matrix, data frame or nested list. A `Matrix` is returned as it is."""
    if isinstance(X, Matrix):
        return X
    if is_dask_array(X):
        from .on_cluster import DaskMatrix  # imports Dask, which is optional

        return DaskMatrix(X, thread_count(n_threads))
    names = _column_names(X)
    if hasattr(X, "columns") and hasattr(X, "sparse"):  # pandas has this only if every column is sparse
        X = _sparse_frame(X)
    array = _sparse_array(X) if sp.issparse(X) else _dense_array(X)
    if array.shape[0] > MAX_ROWS:
        raise ValueError(f"X has {array.shape[0]} rows; the limit is {MAX_ROWS}")
    if isinstance(array, np.ndarray) and array.size and not _kernels_can_read(array):
        return TiledMatrix(array, names, thread_count(n_threads))
    return InMemoryMatrix(array, names, thread_count(n_threads))


def as_training_matrix(X: Any, n_threads: int | None = None, *, any_width: bool = False) -> Matrix:
    """Like `as_matrix`, for data that must be neither empty nor too large in shape for a fit.

    `any_width` is for a solver that keeps nothing for an empty column.
    """
    matrix = as_matrix(X, n_threads)
    if 0 in matrix.shape:
        raise ValueError(
            f"X has no {'rows' if matrix.shape[0] == 0 else 'columns'}: its shape is {matrix.shape}"
        )
    m, n = matrix.shape
    # One stray index makes a tiny sparse matrix this wide.
    if shortage := memory_shortage(FIT_BYTES_PER_ROW_OR_COLUMN * (m if any_width else m + n)):
        raise ValueError(f"a fit of {m} examples and {n} features {shortage}")
    return matrix


def as_matrix_like_training(X: Any, n_features: int, feature_names: tuple[str, ...] | None) -> Matrix:
    """Like `as_matrix`, for data whose columns must be those that a model was fitted on."""
    matrix = as_matrix(X)
    require_features(matrix, n_features, feature_names)
    return matrix


def require_features(matrix: Matrix, n_features: int, feature_names: tuple[str, ...] | None) -> None:
    """Refuse a matrix whose columns differ from a model's in number, or in name where both have names."""
    if feature_names and matrix.feature_names and matrix.feature_names != feature_names:
        raise ValueError(_name_mismatch(matrix.feature_names, feature_names))
    if matrix.shape[1] != n_features:
        raise ValueError(f"X has {matrix.shape[1]} features, but the model was fitted on {n_features}")


def _column_names(X: Any) -> tuple[str, ...] | None:
    """A data frame's column names as text; None for an array, or a frame numbered 0, 1, 2, ..."""
    columns = getattr(X, "column_names" if hasattr(type(X), "column_names") else "columns", None)
    if columns is None or list(columns) == list(range(len(columns))):
        return None
    return tuple(map(str, columns))


def _sparse_frame(frame: Any) -> Any:
    return frame.sparse.to_coo() if all(dtype.fill_value == 0 for dtype in frame.dtypes) else frame


def _dense_array(X: Any) -> np.ndarray:
    if np.ma.is_masked(X):
        raise ValueError(f"X has a masked (missing) value at {np.argwhere(X.mask)[0].tolist()}")
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError(f"X must have the same number of values in each row: {error}") from None
    _require_real_matrix(array)
    if array.dtype.kind in "biuf" and array.size and is_mapped(array):
        return array  # a copy might not fit in memory
    if array.dtype not in _FLOATS:
        try:
            array = array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"X must hold numbers, with no missing values: {error}") from None
    return array if _kernels_can_read(array) else np.array(array, order="F" if len(array) > 1 else "C")


def _kernels_can_read(array: np.ndarray) -> bool:
    has_lines = has_contiguous_rows(array) or (has_contiguous_rows(array.T) and len(array) > 1)
    return array.dtype in _FLOATS and array.flags.aligned and has_lines


def _sparse_array(X: Any) -> Any:
    _require_real_matrix(X)
    if X.format not in ("csc", "csr"):
        # SciPy's conversions trust the indices, so have it check them first.
        if X.format == "bsr":
            X = X.copy()
            X.check_format(full_check=True)
        X = X.tocoo()
        X = sp.coo_array((X.data.astype(np.float64, copy=False), (X.row, X.col)), shape=X.shape).tocsc()
    wanted = {"data": _FLOATS, "indices": _INDICES, "indptr": _INDICES}
    for name, dtypes in wanted.items():
        part = getattr(X, name)
        if not (part.dtype in dtypes and part.flags.c_contiguous and part.flags.aligned):
            X = copy.copy(X)
            setattr(X, name, np.array(part, dtype=np.float64 if name == "data" else np.int64))
    return X


def _require_real_matrix(array: Any) -> None:
    if array.ndim != 2:
        raise ValueError(
            f"X must have two dimensions, a row for each example, but its shape is {array.shape}"
        )
    if array.dtype.kind in "cmMV":
        raise ValueError(f"X must hold real numbers, not {array.dtype}")


def _name_mismatch(given: tuple[str, ...], fitted: tuple[str, ...]) -> str:
    def listed(names: list[str]) -> str:
        return ", ".join(map(repr, names[:NAMES_SHOWN])) + (", ..." if len(names) > NAMES_SHOWN else "")

    faults = []
    for fault, names, others in (("missing", fitted, set(given)), ("not in the model", given, set(fitted))):
        if absent := [name for name in names if name not in others]:
            faults.append(f"{fault}: {listed(absent)}")
    if not faults:
        moved = [(ours, theirs) for ours, theirs in zip(given, fitted, strict=False) if ours != theirs]
        faults.append(
            f"in another order: {listed([pair[0] for pair in moved])} "
            f"where the model has {listed([pair[1] for pair in moved])}"
            if moved
            else "repeated"
        )
    return f"X's columns differ from those the model was fitted on; {'; '.join(faults)}"
