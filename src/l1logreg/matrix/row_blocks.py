"""A Dask array as blocks of whole rows, and running a function on each block where it lies."""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from itertools import accumulate
from typing import Any

import dask
import dask.array as da
import distributed
import numpy as np
import scipy.sparse as sp

from .conversion import MAX_ROWS, as_matrix

FAN_IN = 8  # how many blocks' results are merged by one task
_ROW_IN_MESSAGE = re.compile(r"(?:(?<= at row )|(?<= at index ))\d+")
_config_lock = threading.Lock()


class RowBlocks:
    """The blocks that have rows. On a cluster they stay in the workers' memory while this object lives."""

    def __init__(self, array: Any) -> None:
        array = with_whole_rows(array)
        if array.shape[0] > MAX_ROWS:
            raise ValueError(f"X has {array.shape[0]} rows; the limit is {MAX_ROWS}")
        (array,) = keep_on_workers(array)
        self._array, self.shape = array, array.shape  # its delayed blocks alone would not keep the data
        blocks = array.to_delayed().ravel().tolist()
        facts = compute([dask.delayed(_describe)(block) for block in blocks])
        self._blocks, self.spans = [], []
        for block, span, (shape, _, _) in zip(blocks, row_spans(array), facts, strict=True):
            if shape != (declared := (span.stop - span.start, self.shape[1])):
                raise ValueError(
                    f"the block of X that starts at row {span.start} has shape {shape}, "
                    f"but the Dask array's chunks say {declared}"
                )
            if shape[0]:
                self._blocks.append(block)
                self.spans.append(span)
        self.is_sparse = any(is_sparse for _, is_sparse, _ in facts)
        self.n_entries = sum(n_entries for _, _, n_entries in facts)

    def map(self, function: Callable[..., Any], *by_row: Any, **shared: Any) -> list[Any]:
        """Return `function(matrix, *its rows of by_row, **shared)` for each block as a `Matrix`."""
        return compute(self._tasks(function, by_row, shared))

    def reduce(
        self, merge: Callable[[Any, Any], Any], function: Callable[..., Any], *by_row: Any, **shared: Any
    ) -> Any:
        """Merge the results of `map` on the workers, in a fixed order, so that every run rounds alike."""
        tasks = self._tasks(function, by_row, shared)
        while len(tasks) > FAN_IN:
            groups = [tasks[first : first + FAN_IN] for first in range(0, len(tasks), FAN_IN)]
            tasks = [dask.delayed(reduce)(merge, group) for group in groups]
        return reduce(merge, compute(tasks))

    def _tasks(self, function: Callable[..., Any], by_row: Sequence[Any], shared: Any) -> list[Any]:
        # Vectors travel inside the tasks. Scattered data would be lost with a worker; a task is run again.
        run = dask.delayed(partial(_run, partial(function, **shared), self.is_sparse), pure=False)
        return [
            run(block, span.start, *(values[span] for values in by_row))
            for block, span in zip(self._blocks, self.spans, strict=True)
        ]


def map_rows(function: Callable[..., Any], array: Any, offset: Any) -> Any:
    """Return `function(array, offset=offset)` as a lazy array, for a function that treats each row alone."""
    array = with_whole_rows(array)
    n_rows, n_columns = array.shape
    sample = function(sp.csr_array((1, n_columns)))  # refuses a wrong width now, and shows the result's form
    inputs = [array]
    if offset is not None:
        offset = _with_known_chunks(da.asarray(offset))
        if offset.ndim not in (1, 2) or len(offset) != n_rows:
            raise ValueError(f"X has {n_rows} rows, but offset has shape {offset.shape}")
        inputs.append((offset[:, None] if offset.ndim == 1 else offset).rechunk((array.chunks[0], -1)))
    row_shape = sample.shape[1:] or (1,)
    result = da.map_blocks(
        partial(_predict, function, [span.start for span in row_spans(array)], row_shape),
        *inputs,
        chunks=(array.chunks[0], *((size,) for size in row_shape)),
        new_axis=list(range(2, sample.ndim)) or None,
        meta=np.empty((0, *row_shape), sample.dtype),
        dtype=sample.dtype,
    )
    return result[:, 0] if sample.ndim == 1 else result


def with_whole_rows(array: Any) -> Any:
    """Return the array with one block across its width, and chunks of known size."""
    if array.ndim != 2:
        raise ValueError(
            f"X must have two dimensions, a row for each example, but its shape is {array.shape}"
        )
    array = _with_known_chunks(array)
    return array if array.numblocks[1] == 1 else array.rechunk({1: -1})


def row_spans(array: Any) -> list[slice]:
    """Return the rows of each block."""
    heights = array.chunks[0]
    return [slice(end - height, end) for height, end in zip(heights, accumulate(heights), strict=True)]


def keep_on_workers(*collections: Any) -> tuple[Any, ...]:
    """Persist on a cluster, whose workers can spill to disk. Without one, memory might not hold the data."""
    return collections if (client := _client()) is None else tuple(client.persist(list(collections)))


def compute(tasks: list[Any]) -> list[Any]:
    """Return the values of delayed tasks."""
    if (client := _client()) is None:
        return list(dask.compute(*tasks))
    # Dask's warning is about data sent by mistake. A pass must send its vectors.
    with _config_lock, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        futures = client.compute(tasks, optimize_graph=False)
    return client.gather(futures)


def _client() -> Any:
    try:
        return distributed.default_client()
    except ValueError:
        return None


def _with_known_chunks(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def _describe(block: Any) -> tuple[tuple[int, ...], bool, int]:
    return block.shape, sp.issparse(block), int(block.size)  # a sparse matrix's size is what it stores


def _run(function: Callable[..., Any], as_sparse: bool, block: Any, first_row: int, *by_row: Any) -> Any:
    with _rows_counted_from(first_row):
        # One thread each, since Dask runs as many blocks at once as the worker has threads.
        matrix = as_matrix(block, n_threads=1)
        if as_sparse and not matrix.is_sparse:  # all blocks must measure their columns in the same norm
            matrix = as_matrix(sp.csr_array(matrix.to_array()), n_threads=1)
        return function(matrix, *by_row)


def _predict(
    function: Callable[..., Any],
    first_rows: list[int],
    row_shape: tuple[int, ...],
    block: Any,
    offset: Any = None,
    block_id: Any = None,
) -> Any:
    with _rows_counted_from(first_rows[block_id[0]]):
        return function(as_matrix(block, n_threads=1), offset=offset).reshape(block.shape[0], *row_shape)


@contextmanager
def _rows_counted_from(first_row: int) -> Iterator[None]:
    """Make an error about a block speak of the whole array."""
    try:
        yield
    except ValueError as error:
        message, found = _ROW_IN_MESSAGE.subn(lambda row: str(first_row + int(row[0])), str(error), count=1)
        where = "" if found else f" (in the block that starts at row {first_row})"
        raise ValueError(message + where) from None
