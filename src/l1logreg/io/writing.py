"""What the writers share: formatting blocks of numbers in threads."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import partial
from itertools import cycle
from typing import IO, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._formatter import Formatter
from .pipeline import jobs_in_flight, run_in_order, worker_count

Part = TypeVar("Part")

BLOCK_VALUES = 2**15  # about a megabyte of text


def write_parts(
    stream: IO[bytes],
    format_part: Callable[[Formatter, Part], memoryview],
    parts: Sequence[Part],
    n_threads: int | None,
) -> None:
    """Write the text of each part, in order."""
    n_workers = min(worker_count(n_threads), max(len(parts), 1))
    formatters = cycle([Formatter() for _ in range(jobs_in_flight(n_workers))])
    jobs: Iterable = (partial(format_part, next(formatters), part) for part in parts)
    with closing(run_in_order(jobs, n_workers)) as texts:
        for text in texts:
            while len(text):  # an unbuffered stream may take only a part
                text = text[stream.write(text) or len(text) :]


def write_table(stream: IO[bytes], table: NDArray, n_threads: int | None = None) -> None:
    """Write a line for each row of a two-dimensional array."""
    step = max(1, BLOCK_VALUES // max(1, table.shape[1]))

    def format_rows(formatter: Formatter, start: int) -> memoryview:
        return formatter.table(np.ascontiguousarray(table[start : start + step], np.float64))

    write_parts(stream, format_rows, range(0, len(table), step), n_threads)


def write_decisions(stream: IO[bytes], scores: NDArray, with_labels: bool, n_threads: int | None) -> None:
    """Write decision values as SVMlight's predictions file."""

    def format_scores(formatter: Formatter, start: int) -> memoryview:
        return formatter.decisions(np.ascontiguousarray(scores[start : start + BLOCK_VALUES]), with_labels)

    write_parts(stream, format_scores, range(0, len(scores), BLOCK_VALUES), n_threads)
