"""Find and centre the columns that lie far from 0, which slow the solvers and cancel digits."""

import numpy as np
import scipy.sparse as sp

from ..matrix.interface import Floats, Indices
from .rows import Rows, inner

SAMPLED_ROWS = 12


def large_offsets(rows: Rows, squared_norms: Floats) -> tuple[Indices, Floats]:
    """Return the columns that lie so far from 0 that they should be moved, and where they lie.

    The intercept makes up for any shift, so a few rows are evidence enough.
    """
    picks = slice(None, None, 1 + (rows.shape[0] - 1) // SAMPLED_ROWS)
    columns, sample = _columns_stored_throughout(rows, picks)
    low, high = sample.min(axis=0).astype(np.float64), sample.max(axis=0).astype(np.float64)
    far = np.flatnonzero(np.abs(low + high) > 2 * (high - low))
    centres, spreads = (low[far] + high[far]) / 2, high[far] - low[far]
    # Moving costs a copy of X. It pays if the offsets outweigh the rest, or would cancel many digits.
    dominates = inner(centres, centres) > 0.8 * squared_norms[picks].mean()
    if dominates or ((np.abs(centres) > 100 * spreads) & (spreads > 0)).any():
        return columns[far], centres
    return far[:0], centres[:0]


def shifted(rows: Rows, columns: Indices, offsets: Floats) -> Rows:
    """Return a copy with `offsets` subtracted from `columns`."""
    shift = np.zeros(rows.shape[1])
    shift[columns] = offsets
    if not rows.is_sparse:
        return Rows(rows.array - shift, rows.n_threads)
    everywhere = sp.csr_array(np.ones((rows.shape[0], 1))) @ sp.csr_array(shift[None])
    return Rows(rows.array - everywhere, rows.n_threads)


def _columns_stored_throughout(rows: Rows, picks: slice) -> tuple[Indices, Floats]:
    """Return the columns that every picked row stores, and those rows' values in them."""
    array = rows.array
    if not rows.is_sparse:
        return np.arange(rows.shape[1]), array[picks]
    # SciPy's indexing would take as long as a small fit.
    spans = list(map(slice, array.indptr[:-1][picks], array.indptr[1:][picks]))
    indices, values = (np.concatenate([part[span] for span in spans]) for part in (array.indices, array.data))
    order = indices.argsort()
    ordered = indices[order]
    firsts = np.flatnonzero(ordered[len(spans) - 1 :] == ordered[: max(len(ordered) - len(spans) + 1, 0)])
    return ordered[firsts].astype(np.intp), values[order[firsts + np.arange(len(spans))[:, None]]]
