"""A Dask array of dense or sparse blocks. Each block is an in-memory matrix on the worker that holds it."""

from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
import psutil
import scipy.sparse as sp
from distributed.system import MEMORY_LIMIT

from .coefficients import Coefficients
from .conversion import as_matrix
from .gram import Variables
from .interface import Columns, ColumnsTooLarge, Floats, Indices, Matrix
from .meeting import Meeting
from .row_blocks import RowBlocks

# Rough nanoseconds. They are fixed, not measured, so that a fit takes the same steps on any cluster.
LATENCY, TASK_COST, BYTE_COST = 30e6, 2e6, 2.0
# Violators are much longer than the average sparse column, so that average cannot be trusted further.
MOST_CHEAP_COLUMNS = 2048
LEAST_CHEAP_COLUMNS = 16
DENSE_ENTRY_BYTES, SPARSE_ENTRY_BYTES = 8, 12

Moments = tuple[float, Floats, Floats]  # some rows' total weight, and each column's mean and variance


class DaskMatrix(Matrix):
    """Every method is one round of tasks, which the jobs of its `meeting` share."""

    reads_columns = False
    meeting: Meeting

    def __init__(self, array: Any, n_threads: int) -> None:
        blocks = self._blocks = RowBlocks(array)
        self.shape, self.n_entries, self.is_sparse = blocks.shape, blocks.n_entries, blocks.is_sparse
        self.n_threads = n_threads
        self._entry_bytes = SPARSE_ENTRY_BYTES if self.is_sparse else DENSE_ENTRY_BYTES
        self._passes = _SharedPasses(blocks, self._entry_bytes)
        self.meeting = Meeting(self._passes.in_order())

    @property
    def pass_cost(self) -> float:
        n_blocks, (m, n) = len(self._blocks.spans), self.shape
        return LATENCY + n_blocks * TASK_COST + 8 * (m + n) * BYTE_COST + super().pass_cost

    @property
    def cheap_columns(self) -> int:
        column_cost = BYTE_COST * self._entry_bytes * max(self.n_entries / self.shape[1], 1)
        return int(np.clip(self.pass_cost / column_cost, LEAST_CHEAP_COLUMNS, MOST_CHEAP_COLUMNS))

    def survey(self, vectors: Floats) -> tuple[Floats, Floats]:
        return self.meeting.ask(self._passes.survey, vectors)

    def correlate(self, vectors: Floats, columns: Indices) -> Floats:
        return self.meeting.ask(self._passes.correlate, (vectors, columns))

    def multiply(self, coefficients: Coefficients) -> Floats:
        no_rows = np.empty((0, coefficients.values.shape[1]))
        return np.concatenate([no_rows, *self._blocks.map(_multiply, coefficients=coefficients)])

    def take_columns(self, columns: Indices, rows: Indices | None = None) -> Columns:
        fetched, places = self.meeting.ask(self._passes.fetch, columns)
        return as_matrix(fetched, self.n_threads).take_columns(places, rows)

    def column_moments(self, weights: Floats) -> tuple[Floats, Floats]:
        return self.meeting.ask(self._passes.moments, weights)

    def gram(self, variables: Variables, roots: Floats) -> Floats:
        return self._blocks.reduce(np.add, _gram, roots, variables=variables)

    def to_array(self) -> Any:
        _require_room(2 * self._entry_bytes * self.n_entries, "all of X, as this model must,", "fewer rows")
        parts = self._blocks.map(_to_array) or [np.empty(self.shape)]
        return sp.vstack(parts, format="csr") if sp.issparse(parts[0]) else np.concatenate(parts)


class _SharedPasses:
    """Each pass answers several requests, such as one from every fold."""

    def __init__(self, blocks: RowBlocks, entry_bytes: int) -> None:
        self._blocks, self._entry_bytes = blocks, entry_bytes

    def in_order(self) -> list[Any]:
        """As a fit needs them: a job that is served early catches up with those that wait."""
        return [self.moments, self.survey, self.fetch, self.correlate]

    def moments(self, requests: list[Floats]) -> list[tuple[Floats, Floats]]:
        merged = self._blocks.reduce(_merge_moments, _moments, *requests)
        return [(means, np.sqrt(variances)) for _, means, variances in merged]

    def survey(self, requests: list[Floats]) -> list[tuple[Floats, Floats]]:
        merge = partial(_merge_surveys, np.add if self._blocks.is_sparse else np.hypot)
        products, norms = self._blocks.reduce(merge, _survey, np.hstack(requests))
        return [(np.array(part, order="C"), norms) for part in _split_like(products, requests)]

    def correlate(self, requests: list[tuple[Floats, Indices]]) -> list[Floats]:
        vectors, wanted = zip(*requests, strict=True)
        columns = reduce(np.union1d, wanted)
        products = self._blocks.reduce(np.add, _correlate, np.hstack(vectors), columns=columns)
        return [
            part.take(np.searchsorted(columns, own), axis=0)
            for part, own in zip(_split_like(products, vectors), wanted, strict=True)
        ]

    def fetch(self, requests: list[Indices]) -> list[tuple[Any, Indices]]:
        """Bring each wanted column once; answer with them all, and the places of the request's own."""
        columns = reduce(np.union1d, requests)
        if len(columns) == 0:
            return [(sp.csc_array((self._blocks.shape[0], 0)), columns)] * len(requests)
        self._require_room_for(columns, n_copies=1 + len(requests))
        parts = self._blocks.map(_take_columns, columns=columns)
        fetched = sp.vstack(parts, format="csc") if self._blocks.is_sparse else np.hstack(parts).T
        return [(fetched, np.searchsorted(columns, own)) for own in requests]

    def _require_room_for(self, columns: Indices, n_copies: int) -> None:
        blocks, entry_bytes = self._blocks, n_copies * self._entry_bytes
        n_entries = min(blocks.shape[0] * len(columns), blocks.n_entries)
        if blocks.is_sparse and n_entries * entry_bytes > free_memory():  # only then is counting worth a pass
            n_entries = int(self._column_lengths[columns].sum())
        what = f"{len(columns):,} columns of X for the working set"
        _require_room(n_entries * entry_bytes, what, "a larger alpha, fewer rows or folds")

    @cached_property
    def _column_lengths(self) -> Indices:
        return self._blocks.reduce(np.add, _column_lengths)


def free_memory() -> int:
    """Return how many more bytes this process can use, within any limit that its container sets."""
    return min(psutil.virtual_memory().available, MEMORY_LIMIT - psutil.Process().memory_info().rss)


def _require_room(n_bytes: int, what: str, remedy: str) -> None:
    if n_bytes > (free := free_memory()):
        raise ColumnsTooLarge(
            f"fetching {what} takes {n_bytes / 1e9:,.3g} GB on the driver, which has {free / 1e9:,.3g} GB "
            f"free; use {remedy}, or a driver with more memory"
        )


def _split_like(products: Floats, vectors: Any) -> list[Floats]:
    return np.hsplit(products, np.cumsum([part.shape[1] for part in vectors[:-1]], dtype=np.intp))


# What follows runs on the workers.


def _survey(block: Matrix, vectors: Floats) -> tuple[Floats, Floats]:
    return block.survey(vectors)


def _correlate(block: Matrix, vectors: Floats, columns: Indices) -> Floats:
    return block.correlate(vectors, columns)


def _multiply(block: Matrix, coefficients: Coefficients) -> Floats:
    return block.multiply(coefficients)


def _gram(block: Matrix, roots: Floats, variables: Variables) -> Floats:
    return block.gram(variables, roots)


def _to_array(block: Matrix) -> Any:
    return block.to_array()


def _column_lengths(block: Matrix) -> Indices:
    return np.diff(block.to_array().tocsc().indptr).astype(np.intp)


def _take_columns(block: Matrix, columns: Indices) -> Any:
    """Return a CSC matrix, or a dense array with a row for each column."""
    storage, lines = block.take_columns(columns)
    if block.reads_columns:  # the storage may then be the whole block
        storage = storage.copy_columns(lines, None, True, 1)
    if block.is_sparse:
        return sp.csc_array(storage.arrays, shape=(block.shape[0], len(columns)))
    return storage.arrays[0]


def _moments(block: Matrix, *weightings: Floats) -> list[Moments | None]:
    def of(weights: Floats) -> Moments | None:
        if (total := weights.sum()) == 0:
            return None
        means, deviations = block.column_moments(weights / total)
        return total, means, deviations**2

    return [of(weights) for weights in weightings]


def _merge_surveys(merge_norms: Any, ours: Any, theirs: Any) -> tuple[Floats, Floats]:
    return ours[0] + theirs[0], merge_norms(ours[1], theirs[1])


def _merge_moments(ours: list[Moments | None], theirs: list[Moments | None]) -> list[Moments | None]:
    def merged(a: Moments, b: Moments) -> Moments:
        # Working from the means' difference keeps a constant column's variance at exactly 0.
        total, apart = a[0] + b[0], b[1] - a[1]
        share_a, share_b = a[0] / total, b[0] / total
        return total, a[1] + share_b * apart, share_a * a[2] + share_b * b[2] + share_a * share_b * apart**2

    return [merged(a, b) if a and b else a or b for a, b in zip(ours, theirs, strict=True)]
