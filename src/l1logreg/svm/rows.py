"""The training data as rows, which is how both solvers read it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from .._builds import load_kernels
from .._kernel_module import core
from ..matrix.in_memory import has_contiguous_rows
from ..matrix.interface import Floats, Indices

if TYPE_CHECKING:
    from . import _kernels as kernels
else:
    kernels = load_kernels("l1logreg.svm._kernels")


def inner(u: Floats, v: Floats) -> float:
    """A dot product that neither wakes BLAS's threads nor depends on their number."""
    return float(np.einsum("i,i", u, v))


def norm(v: Floats) -> float:
    return inner(v, v) ** 0.5


class Rows:
    """A checked dense or sparse matrix by rows. C-ordered and CSR data is used where it lies."""

    def __init__(self, array: Any, n_threads: int) -> None:
        self.is_sparse, self.n_threads = sp.issparse(array), n_threads
        self.shape: tuple[int, int] = array.shape
        by_rows = array.format == "csr" if self.is_sparse else has_contiguous_rows(array)
        self.array = array if by_rows else _copy_by_rows(array, n_threads)
        self._storage = _lines_of(self.array)
        self.n_entries = self._storage.n_entries
        self.pass_work = self.n_entries + kernels.ROW_OVERHEAD * self.shape[0]
        self.loops = kernels.RowLoops(self._storage.arrays, *self.shape)

    def scores(self, w: Floats, chosen: Indices | None = None) -> Floats:
        """Return `X[chosen] @ w`."""
        return self._storage.dot_lines(w[:, None], chosen, self.n_threads)[:, 0]

    def combine(self, factors: Floats, chosen: Indices | None = None) -> Floats:
        """Return `X[chosen]' factors`. One thread keeps the order of the sums, and so the bits, fixed."""
        if chosen is None:
            chosen = np.flatnonzero(factors)
            factors = factors[chosen]
        return self._storage.combine_lines(factors[:, None], chosen, 1)[:, 0]

    def without_empty_columns(self) -> tuple["Rows", Indices]:
        """Return sparse rows less the columns that store nothing, and the columns that are left."""
        used = slice(self.n_entries)
        columns, indices = np.unique(self.array.indices[used], return_inverse=True)
        columns = columns if len(columns) else np.zeros(1)
        parts = self.array.data[used], indices, self.array.indptr
        narrow = sp.csr_array(parts, shape=(self.shape[0], len(columns)))
        return Rows(narrow, self.n_threads), columns.astype(np.intp)


def _lines_of(array: Any) -> "core.Storage":
    if isinstance(array, np.ndarray):
        return core.Storage.dense(array)
    return core.Storage.sparse(array.data, array.indices, array.indptr, array.shape[1])


def _copy_by_rows(array: Any, n_threads: int) -> Any:
    """Turn CSC into CSR, or F order into C order. Unlike SciPy's conversion, this one heeds Ctrl-C."""
    parts = _lines_of(array.T).copy_columns(np.arange(array.shape[0]), None, False, n_threads).arrays
    if len(parts) == 1:
        return parts[0]
    values, indices, starts = parts
    narrow = len(values) <= np.iinfo(np.int32).max  # or SciPy would widen the indices to match the starts
    return sp.csr_array((values, indices, starts.astype(np.int32) if narrow else starts), shape=array.shape)
