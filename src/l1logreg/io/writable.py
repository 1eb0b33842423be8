"""Checking that numbers will read back the same from a text file."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray


def writable_array(values: Any, name: str) -> NDArray:
    """Return `values` as an array, having checked that it will read back the same from text."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values, which the file cannot hold")
    array = np.asarray(values)
    if array.dtype == object and not any(isinstance(value, str | bytes) for value in array.flat):
        try:
            array = array.astype(np.float64)  # a data frame whose columns differ in type
        except TypeError as error:
            raise ValueError(f"{name} must hold real numbers: {error}") from None
    _check_values(array, name, lambda k: np.unravel_index(k, array.shape))
    return array


def writable_sparse(X: Any) -> Any:
    """Return a checked CSR or CSC array of the sparse `X`, on the same buffers where it can be."""
    if X.ndim == 1:
        X = X.reshape((X.shape[0], 1))
    if X.format not in ("csr", "csc"):
        X = X.tocsr()
    # SciPy's check may replace a matrix's attributes, so it gets a matrix of its own.
    X = (sp.csr_array if X.format == "csr" else sp.csc_array)((X.data, X.indices, X.indptr), shape=X.shape)
    X.check_format(full_check=True)
    _check_values(X.data, "X", lambda k: (X.tocoo().row[k], X.tocoo().col[k]))
    return X


def _check_values(values: NDArray, name: str, locate: Callable[[int], Iterable]) -> None:
    if values.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {values.dtype} values")
    if not values.size or values.dtype.kind == "b":
        return
    if values.dtype.kind == "f":
        largest: Any = np.finfo(np.float64).max
        cause = "the file can hold only finite double-precision numbers"
    else:
        largest, cause = 2**53, "a whole number beyond 2^53 would not read back the same"
    if not -largest <= values.min().item() <= values.max().item() <= largest:
        first = int(np.argmin((values >= -np.array(largest)) & (values <= np.array(largest))))
        where = ", ".join(str(index) for index in locate(first))
        raise ValueError(f"{name}[{where}] is {values.flat[first]}: {cause}")
