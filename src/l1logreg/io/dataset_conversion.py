"""Stream a Matrix Market or SVMlight file into a data set, which holds it column by column."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from .column_sort import ColumnSort
from .dataset import Description, width_shortage
from .dataset_folder import Draft
from .matrix_market import entry_blocks, value_blocks
from .matrix_market_header import Header
from .source import Source
from .svmlight import row_blocks


def convert_matrix_market(
    source: Source,
    header: Header,
    draft: Draft,
    labels: NDArray | None = None,
    weights: NDArray | None = None,
    n_threads: int | None = None,
) -> None:
    """Write all that follows the header, with any labels and weights: one for each row."""
    m, n = header.shape
    for name, vector in (("labels", labels), ("weights", weights)):
        if vector is not None:
            draft.append(name, vector)
            draft.finish(name, m)
    if not header.sparse and header.symmetry == "general":
        for values in value_blocks(source, header, n_threads):
            draft.append("data", values)
    else:
        _require_room(source, n)
        entries = ColumnSort(draft.folder, draft.cleanup)
        for block in (entry_blocks if header.sparse else _mirrored_blocks)(source, header, n_threads):
            entries.add(*block)
        if not header.sparse:
            for _, piece in entries.pieces():
                draft.append("data", piece.data)
    if header.sparse:
        n_entries = _write_columns(source, entries, n, draft)
    else:
        n_entries = m * n
        draft.finish("data", m, n)
    draft.describe(
        Description(m, n, n_entries, header.sparse, labels is not None, weights is not None, False)
    )


def convert_svmlight(
    source: Source,
    draft: Draft,
    padded_width: int | None = None,
    zero_based: bool = False,
    n_threads: int | None = None,
) -> None:
    """Write the source's examples, with their costs as weights unless all are 1."""
    entries = ColumnSort(draft.folder, draft.cleanup)
    m, n, has_weights = 0, padded_width or 0, False
    for rows in row_blocks(source, zero_based, n_threads):
        n = max(n, int(rows.columns.max(initial=-1)) + 1)
        if padded_width and n > padded_width:
            raise source.error(f"it has at least {n} features, more than --n-features {padded_width}")
        _require_room(source, n)
        numbers = np.arange(m, m + len(rows.targets), dtype=np.int32)
        entries.add(np.repeat(numbers, rows.widths), rows.columns, rows.values)
        draft.append("labels", rows.targets)
        if not has_weights and (rows.costs != 1).any():
            has_weights = True
            for first in range(0, m, 2**20):
                draft.append("weights", np.ones(min(m - first, 2**20)))
        if has_weights:
            draft.append("weights", rows.costs)
        m += len(numbers)
    if not m:
        raise source.error("the file is empty, but for blank lines or comments")
    draft.finish("labels", m)
    if has_weights:
        draft.finish("weights", m)
    n_entries = _write_columns(source, entries, n, draft)
    draft.describe(Description(m, n, n_entries, True, True, has_weights, True))


def _write_columns(source: Source, entries: ColumnSort, n: int, draft: Draft) -> int:
    """Write the three arrays of a CSC matrix; return its number of entries."""
    starts = np.zeros(n + 1, np.int64)
    for first, piece in entries.pieces():
        if not np.isfinite(piece.data).all():
            raise source.error("duplicate entries add up to more than double precision can hold")
        draft.append("data", piece.data)
        draft.append("indices", piece.indices)
        starts[first + 1 : first + 1 + piece.shape[1]] += np.diff(piece.indptr)
    draft.append("indptr", np.cumsum(starts, out=starts))
    n_entries = int(starts[-1])
    for name, length in (("data", n_entries), ("indices", n_entries), ("indptr", n + 1)):
        draft.finish(name, length)
    return n_entries


def _mirrored_blocks(
    source: Source, header: Header, n_threads: int | None
) -> Iterator[tuple[NDArray, NDArray, NDArray]]:
    """Yield every entry of an ``array`` file that lists its lower triangle, each exactly once."""
    n, skew = header.shape[0], header.symmetry == "skew-symmetric"
    side = n - skew
    count = column = 0
    for values in value_blocks(source, header, n_threads):
        places = np.arange(count, count + len(values), dtype=np.int64)
        near = np.arange(column, min(column + len(values) + 1, side), dtype=np.int64)
        starts = near * side - near * (near - 1) // 2
        among_near = starts.searchsorted(places, side="right") - 1
        columns = near[among_near]
        rows = places - starts[among_near] + columns + skew
        yield rows, columns, values
        mirrored = rows != columns
        yield columns[mirrored], rows[mirrored], -values[mirrored] if skew else values[mirrored]
        count, column = count + len(values), int(columns[-1])
    if skew:
        yield np.arange(n), np.arange(n), np.zeros(n)


def _require_room(source: Source, n: int) -> None:
    if shortage := width_shortage(n):
        raise source.error(shortage)
