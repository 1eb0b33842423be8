"""The right-hand side of `X W`, for a W whose rows are mostly zero."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

LARGEST_DENSE_MODEL = 1 << 22  # entries; beyond that, coefficients get their zeros only where X is larger yet


@dataclass(frozen=True, eq=False)
class Coefficients:
    """A read-only matrix with a row for each feature and a column for each score, less its zero rows."""

    n_features: int
    support: NDArray[np.intp]
    """The ascending indices of the rows that are kept."""
    values: NDArray[np.float64]
    """Those rows, C-ordered, of shape (len(support), scores)."""

    def __post_init__(self) -> None:
        self.support.flags.writeable = self.values.flags.writeable = False

    @classmethod
    def from_dense(cls, dense: ArrayLike) -> "Coefficients":
        """Keep the nonzero rows of an array of shape (n,) or (n, scores)."""
        rows = np.asarray(dense, dtype=np.float64)
        rows = rows[:, None] if rows.ndim == 1 else rows
        support = np.flatnonzero(rows.any(axis=1))
        return cls(len(rows), support, np.ascontiguousarray(rows[support]))

    @classmethod
    def side_by_side(cls, parts: Sequence["Coefficients"]) -> "Coefficients":
        """Join the columns of equally shaped matrices."""
        support = np.unique(np.concatenate([part.support for part in parts]))
        values = np.zeros((len(support), len(parts), parts[0].values.shape[1]))
        for position, part in enumerate(parts):
            values[np.searchsorted(support, part.support), position] = part.values
        return cls(parts[0].n_features, support, values.reshape(len(support), len(parts) * values.shape[2]))

    @cached_property
    def dense(self) -> NDArray[np.float64]:
        """The whole matrix, of shape (n_features, scores)."""
        dense = np.zeros((self.n_features, self.values.shape[1]))
        dense[self.support] = self.values
        dense.flags.writeable = False
        return dense

    @cached_property
    def is_wide(self) -> bool:
        """Whether `dense` is dear."""
        return self.n_features * self.values.shape[1] > LARGEST_DENSE_MODEL

    def __reduce__(self) -> tuple[Any, ...]:
        return Coefficients, (self.n_features, self.support, self.values)  # without the cached zeros
