"""The solver's side of the protocol in bench/worker.py. It needs only NumPy and SciPy, of any version."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

# Whatever a solver prints goes to the log, and cannot be taken for an answer.
_answers = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)


class Request:
    """The fields of one request, and the clock that times it."""

    def __init__(self, line: str) -> None:
        self.fields = dict(field.split("=", 1) for field in line.rstrip("\n").split("\t"))
        self.threads = int(self.fields["threads"])
        self.seconds = float("nan")

    def numbers(self, name: str) -> np.ndarray:
        return np.array(self.fields[name].split(","), dtype=float)

    def number(self, name: str) -> float:
        return float(self.fields[name])

    def data(self) -> tuple[Any, np.ndarray]:
        return read_data(self.fields["data"])

    @contextmanager
    def clock(self) -> Iterator[None]:
        print("started", os.getpid(), file=_answers)
        start = time.perf_counter()
        yield
        self.seconds = time.perf_counter() - start


@lru_cache(maxsize=2)
def read_data(name: str) -> tuple[Any, np.ndarray]:
    """Return X and y from a folder that `Dataset.folder` wrote."""
    folder = Path(name)
    shape = tuple(np.fromfile(folder / "shape", "i4").tolist())
    values, y = np.fromfile(folder / "values"), np.fromfile(folder / "labels", "i4")
    if folder.name in ("C", "F"):
        return values.reshape(shape, order=folder.name), y
    parts = values, np.fromfile(folder / "indices", "i4"), np.fromfile(folder / "starts", "i4")
    return (sparse.csc_matrix if folder.name == "csc" else sparse.csr_matrix)(parts, shape=shape), y


def pack_models(weights: Any, intercepts: Any) -> np.ndarray:
    """Flatten models, a row of `weights` to an intercept: count, intercepts, rows, columns, values."""
    entries = sparse.coo_matrix(weights)
    return np.concatenate([[entries.shape[0]], np.ravel(intercepts), entries.row, entries.col, entries.data])


def serve(**tasks: Callable[[Request], Any]) -> None:
    """Answer requests until the input ends.

    A forked child does the work, so that stopping a run loses nothing that was imported or compiled.
    """
    while child := os.fork():
        if os.waitpid(child, 0)[1] == 0:
            return
        print("ended", file=_answers)
    for line in sys.stdin:
        request = Request(line)
        result = tasks[request.fields["task"]](request)
        np.asarray(result, dtype=float).tofile(request.fields["output"])
        print("done", request.seconds, file=_answers)
