"""What a solver may ask of the data, however it is stored."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .coefficients import Coefficients
from .gram import Variables, sum_gram

if TYPE_CHECKING:
    from .._core import Storage
    from .meeting import Meeting

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# Rough nanoseconds, on the scale of the kernels' own estimates.
SPARSE_ENTRY_COST, DENSE_ENTRY_COST = 0.6, 0.2
CHEAP_COLUMNS_FROM_ROWS = 256


class ColumnsTooLarge(MemoryError):
    """Columns that are held elsewhere would not fit in this process."""


class Columns(NamedTuple):
    """Chosen columns in the form that the solver packs: `lines` of a column-major `storage`.

    The storage holds float64 values and, if it is sparse, strictly ascending int32 rows.
    """

    storage: "Storage"
    lines: Indices


class Matrix(ABC):
    """An m x n data matrix. Each method makes at most a pass or two over it, and none changes it."""

    shape: tuple[int, int]
    n_entries: int
    """How many values are stored."""
    is_sparse: bool
    reads_columns: bool
    """Whether a few columns can be read for less than the price of a whole pass."""
    feature_names: tuple[str, ...] | None = None
    n_threads: int = 1
    meeting: "Meeting | None" = None
    """Where passes are dear, what runs jobs such as folds so that they share them."""

    @property
    def pass_cost(self) -> float:
        """Rough nanoseconds for one pass."""
        return self.n_entries * (SPARSE_ENTRY_COST if self.is_sparse else DENSE_ENTRY_COST)

    @property
    def cheap_columns(self) -> int:
        """How many columns cost about as much to take as the pass that finds them; 0 if none is needed."""
        return 0 if self.reads_columns else CHEAP_COLUMNS_FROM_ROWS

    @abstractmethod
    def survey(self, vectors: Floats) -> tuple[Floats, Floats]:
        """Return `X' vectors` and a bound on each column's norm, refusing entries that are not finite.

        The norm is the 1-norm of a sparse matrix's columns and the 2-norm of a dense one's.
        """

    @abstractmethod
    def correlate(self, vectors: Floats, columns: Indices) -> Floats:
        """Return `X[:, columns]' vectors`, for ascending `columns` and C-ordered (m, k) `vectors`."""

    @abstractmethod
    def multiply(self, coefficients: Coefficients) -> Floats:
        """Return `X @ coefficients`, of shape (m, scores), refusing entries that would spoil it."""

    @abstractmethod
    def take_columns(self, columns: Indices, rows: Indices | None = None) -> Columns:
        """Return ascending `columns`, restricted to the ascending `rows` if they are given."""

    @abstractmethod
    def column_moments(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return each column's mean and population standard deviation, for row weights that sum to 1.

        The deviation is exactly 0 where all rows of positive weight agree.
        """

    @abstractmethod
    def to_array(self) -> Any:
        """Return the data, checked, as a NumPy array or a SciPy CSR or CSC matrix; it may be shared."""

    def gram(self, variables: Variables, roots: Floats) -> Floats:
        """Return `sum_gram` over all rows."""
        return sum_gram(self.to_array(), variables, roots)

    def take_rows(self, rows: Indices) -> "Matrix":
        """Return a view of strictly ascending `rows`, without copying them."""
        return RowSubset(self, rows)


class RowSubset(Matrix):
    """Some rows of another matrix, such as a fold or the rows of positive weight."""

    def __init__(self, whole: Matrix, rows: Indices) -> None:
        self._whole, self._rows = whole, rows
        self.shape = (len(rows), whole.shape[1])
        self.n_entries, self.is_sparse, self.reads_columns = (
            whole.n_entries,
            whole.is_sparse,
            whole.reads_columns,
        )
        self.feature_names, self.n_threads = whole.feature_names, whole.n_threads

    @property
    def pass_cost(self) -> float:
        return self._whole.pass_cost

    @property
    def cheap_columns(self) -> int:
        return self._whole.cheap_columns

    def survey(self, vectors: Floats) -> tuple[Floats, Floats]:
        return self._whole.survey(self._padded(vectors))

    def correlate(self, vectors: Floats, columns: Indices) -> Floats:
        return self._whole.correlate(self._padded(vectors), columns)

    def multiply(self, coefficients: Coefficients) -> Floats:
        if self._whole.meeting:  # scores are less to move than columns
            return self._whole.multiply(coefficients)[self._rows]
        storage, lines = self.take_columns(coefficients.support)
        scores = storage.combine_lines(coefficients.values, lines, self.n_threads)
        return scores if np.isfinite(scores).all() else self._whole.multiply(coefficients)[self._rows]

    def take_columns(self, columns: Indices, rows: Indices | None = None) -> Columns:
        return self._whole.take_columns(columns, self._rows if rows is None else self._rows[rows])

    def column_moments(self, weights: Floats) -> tuple[Floats, Floats]:
        return self._whole.column_moments(self._padded(weights))

    def to_array(self) -> Any:
        return self._whole.to_array()[self._rows]

    def gram(self, variables: Variables, roots: Floats) -> Floats:
        return self._whole.gram(variables, self._padded(roots))

    def take_rows(self, rows: Indices) -> Matrix:
        return RowSubset(self._whole, self._rows[rows])

    def _padded(self, values: Floats) -> Floats:
        padded = np.zeros((self._whole.shape[0], *values.shape[1:]))
        padded[self._rows] = values
        return padded
