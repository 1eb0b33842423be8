"""Sort any number of matrix entries by column and row, in bounded memory.

Entries are sorted a run at a time into scratch files. A sample of each run then cuts all runs into
pieces of about a run's size, which are merged one after another. An entry's key is its column and row
in one integer.
"""

import mmap
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

RUN_ENTRIES = 2**23
SAMPLE_STEP = 2**12  # a piece exceeds RUN_ENTRIES by at most this many entries of each run
_ROW_BITS = 31
_ITEM_BYTES = 8


class ColumnSort:
    """Takes entries in any order through `add`, then gives them back once through `pieces`."""

    def __init__(self, scratch_folder: str, cleanup: ExitStack) -> None:
        self._key_file, self._value_file = (
            cleanup.enter_context(tempfile.TemporaryFile(dir=scratch_folder))  # noqa: SIM115
            for _ in range(2)
        )
        self._run_starts = [0]
        self._samples: list[NDArray] = []
        self._held = 0
        self._make_room(RUN_ENTRIES)

    def add(self, rows: NDArray, columns: NDArray, values: NDArray) -> None:
        """Take a block of entries, whose arrays the caller may then reuse."""
        while len(values):
            count = min(len(values), RUN_ENTRIES - self._held)
            room = slice(self._held, self._held + count)
            self._rows[room], self._columns[room] = rows[:count], columns[:count]
            self._values[room] = values[:count]
            rows, columns, values = rows[count:], columns[count:], values[count:]
            self._held += count
            if self._held == RUN_ENTRIES:
                self._spill()

    def pieces(self) -> Iterator[tuple[int, Any]]:
        """Yield a first column and a CSC array of the entries from it on, with duplicates added up.

        The pieces ascend. One may end in the middle of a column, which the next then continues.
        """
        self._spill()
        if not self._samples:
            return
        maps = []
        for file in (self._key_file, self._value_file):
            file.flush()
            maps.append(mmap.mmap(file.fileno(), 0))
        keys, values = np.frombuffer(maps[0], np.int64), np.frombuffer(maps[1], np.float64)
        cuts = self._cuts(keys)
        self._make_room(int(np.diff(cuts.sum(axis=1, dtype=np.int64)).max()))
        for starts, ends in pairwise(cuts):
            for run in np.flatnonzero(ends > starts):
                run_start = self._run_starts[run]
                part = slice(run_start + int(starts[run]), run_start + int(ends[run]))
                room = slice(self._held, self._held + part.stop - part.start)
                np.right_shift(keys[part], _ROW_BITS, out=self._columns[room], casting="unsafe")
                np.bitwise_and(keys[part], 2**_ROW_BITS - 1, out=self._rows[room], casting="unsafe")
                self._values[room] = values[part]
                self._held = room.stop
                for scratch in maps:
                    _release(scratch, run_start, part)
            if self._held:
                yield self._sort_held()

    def _cuts(self, keys: NDArray) -> NDArray:
        """Return where each piece starts within each run, and in a last row the runs' lengths."""
        step = RUN_ENTRIES // SAMPLE_STEP
        splitters = np.sort(np.concatenate(self._samples))[step::step]
        cuts = np.zeros((len(splitters) + 2, len(self._samples)), np.int32)
        for run, (start, end) in enumerate(pairwise(self._run_starts)):
            cuts[1:-1, run], cuts[-1, run] = keys[start:end].searchsorted(splitters), end - start
        return cuts

    def _make_room(self, size: int) -> None:
        self._rows, self._columns = np.empty(size, np.int32), np.empty(size, np.int32)
        self._values = np.empty(size)

    def _sort_held(self) -> tuple[int, Any]:
        rows, columns, values = (part[: self._held] for part in (self._rows, self._columns, self._values))
        self._held = 0
        first = int(columns.min())
        columns -= first
        shape = (int(rows.max()) + 1, int(columns.max()) + 1)
        return first, sp.coo_array((values, (rows, columns)), shape=shape).tocsc()

    def _spill(self) -> None:
        if not self._held:
            return
        first, run = self._sort_held()
        used = np.flatnonzero(run.indptr[1:] > run.indptr[:-1])
        keys = np.repeat(
            (used.astype(np.int64) + first) << _ROW_BITS, run.indptr[used + 1] - run.indptr[used]
        )
        keys |= run.indices
        self._key_file.write(keys.data)
        self._value_file.write(run.data)
        self._samples.append(keys[::SAMPLE_STEP].copy())
        self._run_starts.append(self._run_starts[-1] + len(keys))


def _release(scratch: mmap.mmap, run_start: int, part: slice) -> None:
    """Give back the disk space of a run's merged part, where the system can, for the output to use."""
    page = mmap.PAGESIZE // _ITEM_BYTES
    first, end = max(part.start // page, -(-run_start // page)), part.stop // page
    if end > first and hasattr(mmap, "MADV_REMOVE"):
        with suppress(OSError):
            scratch.madvise(mmap.MADV_REMOVE, first * mmap.PAGESIZE, (end - first) * mmap.PAGESIZE)
