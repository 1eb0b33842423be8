"""Finding the entry to blame, once a pass has met one that it cannot use."""

from typing import Any

import numpy as np

from ..labels import describe_non_finite

# The solver sums squares of entries, which must neither overflow nor vanish.
LARGEST_ENTRY = 1e140
LARGEST_FLOAT = float(np.finfo(np.float64).max)
# A product reads only the columns that it needs. Up to this size, checking the others too costs little.
ENTRIES_ALWAYS_CHECKED = 1 << 17
SEARCH_ENTRIES = 1 << 22  # how many entries to look at together


def is_worth_checking(n_entries: int, scores: np.ndarray) -> bool:
    """Whether to look through all of X for NaN and infinity, after a product that gave `scores`."""
    return n_entries <= ENTRIES_ALWAYS_CHECKED or not np.isfinite(scores).all()


def refuse_entries_beyond(limit: float, array: Any, by_columns: bool) -> None:
    """Raise an error that locates the first entry that is NaN or beyond `limit` in size, if any is."""
    is_sparse = not isinstance(array, np.ndarray)
    lines = array.data[: array.indptr[-1], None] if is_sparse else array.T if by_columns else array
    step = max(1, SEARCH_ENTRIES // lines.shape[1])
    for first in range(0, len(lines), step):
        with np.errstate(over="ignore", invalid="ignore"):
            wrong = np.argwhere(~(np.abs(lines[first : first + step], dtype=np.float64) <= limit))
        if len(wrong) == 0:
            continue
        line, at = first + wrong[0, 0], wrong[0, 1]
        value = lines[line, at]
        if is_sparse:
            line, at = np.searchsorted(array.indptr, line, side="right") - 1, array.indices[line]
        row, column = (at, line) if by_columns else (line, at)
        where = f"at row {row}, column {column}"
        if np.isfinite(value):
            raise ValueError(
                f"X has {value:g} {where}, which is too large (over {limit:g}); rescale that column"
            )
        raise ValueError(f"X contains {describe_non_finite(value)} {where}")
