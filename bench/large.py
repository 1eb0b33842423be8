"""Data larger than memory: `python -m bench.large {memory,entries,mapped,costs}`. Linux only, on one core.

`memory` and `entries` pipe an SVMlight text into `l1logreg convert`, then fit the data set. The text is
one block of rows many times over. Nothing in the library gains from that, and it gives an exact check:
the optimum is the block's own, which is fitted in memory.
"""

import argparse
import io
import json
import math
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

import l1logreg
from bench.files import best_times
from l1logreg.cli.main import main as command
from l1logreg.matrix.in_memory import InMemoryMatrix

MEMORY_LIMIT = 2 * 10**9
# Under `entries`, the last 2% of the columns lie beyond entry 2^31.
ENTRIES = {"memory": math.ceil(8e9 / 12), "entries": int(1.02 * 2**31)}
BLOCK_ROWS, COLUMNS, ROW_ENTRIES = 10_000, 50_000, 500
ALPHA = 0.3  # of alpha_max
DISK_BYTES_PER_ENTRY = 17
BYTES_PER_ROW, BYTES_PER_COLUMN, BYTES_PER_PACKED_ENTRY = 120, 100, 10

FIT = """
import json, sys, time, numpy as np, l1logreg
folder, alpha, model_file, block_rows = sys.argv[1], float(sys.argv[2]), sys.argv[3], int(sys.argv[4])
seconds = {}
def timed(name, job):
    start = time.perf_counter()
    result = job()
    seconds[name] = round(time.perf_counter() - start, 2)
    return result
X, y = timed("open", lambda: l1logreg.open_dataset(folder))
model = timed("fit", lambda: l1logreg.fit(X, y, alpha))
relative = float(sys.argv[5])
scaled = timed("standardized fit", lambda: l1logreg.fit(X, y, relative, relative=True, standardize=True))
scores = timed("predict", lambda: model.decision_function(X)).reshape(-1, block_rows)
model.save(model_file)
scaled.save(model_file + "_standardized")
print(json.dumps({
    "seconds": seconds, "shape": X.shape, "entries": X.nnz, "checks": len(model.history),
    "support's entries": int(np.diff(X.indptr)[model.support].sum()),
    "selected beyond 2^31": int((X.indptr[model.support].astype(np.int64) >= 2**31).sum()),
    "score spread": float(np.ptp(scores, axis=0).max()), "scores": scores[-1].tolist(),
}))
"""


def sparse_problem(m: int, n: int, row_entries: int) -> tuple[Any, np.ndarray]:
    """Return digits in random columns, and labels that 100 columns explain, the last column among them."""
    rng = np.random.default_rng(0)
    stride = n // row_entries
    columns = np.arange(row_entries) * stride + rng.integers(stride, size=(m, row_entries))
    values = rng.integers(1, 10, columns.size).astype(float)
    X = sparse.csr_array((values, columns.ravel(), np.arange(m + 1) * row_entries), shape=(m, n))
    return X, labels_for(X, rng)


def labels_for(X: Any, rng: np.random.Generator) -> np.ndarray:
    truth = np.zeros(X.shape[1])
    truth[np.linspace(0, X.shape[1] - 1, 100).astype(int)] = rng.choice([-1, 1], 100)
    scores = X @ truth
    return np.where(rng.random(len(scores)) < expit(3 * (scores - scores.mean()) / scores.std()), 1, -1)


def run_limited(arguments: list[Any], text: Iterable[bytes] = ()) -> tuple[str, float, int]:
    """Run Python under the memory limit; return its output, its seconds and its peak anonymous bytes.

    RLIMIT_DATA covers every private writable mapping, so it also catches a peak between two samples.
    """
    start, peak = time.perf_counter(), 0
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    line = [sys.executable, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as output:
        with subprocess.Popen(
            line, bufsize=0, stdin=subprocess.PIPE, stdout=output, env=environment
        ) as child:
            resource.prlimit(child.pid, resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))

            def feed() -> None:
                with suppress(BrokenPipeError), open(os.dup(child.stdin.fileno()), "wb") as pipe:
                    child.stdin.close()
                    pipe.writelines(text)

            threading.Thread(target=feed, daemon=True).start()
            try:
                while child.poll() is None:
                    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
                    peak = max(peak, 1024 * int(found[1]) if found else 0)
                    time.sleep(0.02)
            finally:
                child.terminate()
        if child.returncode:
            raise SystemExit(f"a step failed with status {child.returncode}")
        output.seek(0)
        return output.read(), time.perf_counter() - start, peak


def convert_and_fit(scratch: Path, n_entries: int) -> None:
    X, y = sparse_problem(BLOCK_ROWS, COLUMNS, ROW_ENTRIES)
    repeats = math.ceil(n_entries / X.nnz)
    needed, free = DISK_BYTES_PER_ENTRY * repeats * X.nnz, shutil.disk_usage(scratch).free
    if free < 1.2 * needed:
        raise SystemExit(f"this needs {needed / 1e9:.0f} GB in {scratch}, which has {free / 1e9:.0f} GB free")
    l1logreg.write_svmlight(text := io.BytesIO(), X, y)
    block, folder, model_file = text.getvalue(), scratch / "data", scratch / "model"

    _, seconds, peak = run_limited(["-m", "l1logreg", "convert", "-", f"{folder}/"], [block] * repeats)
    size = sum(file.stat().st_size for file in folder.iterdir())
    print(f"converted {repeats * len(block) / 1e9:.2f} GB of text into {size / 1e9:.2f} GB", end=" ")
    print(f"in {seconds:.1f} s, with {peak / 1e9:.2f} GB of anonymous memory", flush=True)

    exact = l1logreg.fit(X, y, ALPHA, relative=True, tol=1e-10)
    output, _, peak = run_limited(["-c", FIT, folder, repr(exact.alpha), model_file, BLOCK_ROWS, ALPHA])
    report, model = json.loads(output), l1logreg.load_model(model_file)
    scores = np.array(report.pop("scores"))
    print(f"fitted {len(model.support)} features with {peak / 1e9:.2f} GB of anonymous memory: {report}")

    scaled = l1logreg.load_model(f"{model_file}_standardized")
    exact_scaled = l1logreg.fit(X, y, ALPHA, relative=True, standardize=True, tol=1e-10)
    expected_scores = X @ model.coef + model.intercept
    objective = np.logaddexp(0, -y * expected_scores).mean() + model.alpha * np.abs(model.coef).sum()
    errors = {
        "objective, recomputed by NumPy": abs(objective / exact.objective - 1),
        "objective, as reported": abs(model.objective / exact.objective - 1),
        "standardized objective": abs(scaled.objective / exact_scaled.objective - 1),
        "scores": np.abs(scores - expected_scores).max() + report["score spread"],
    }
    print("errors against the block's optimum:", ", ".join(f"{name} {e:.1e}" for name, e in errors.items()))
    is_whole = report["entries"] == repeats * X.nnz and model.converged and scaled.converged
    reaches_the_end = report["entries"] <= 2**31 or report["selected beyond 2^31"]
    if not (is_whole and reaches_the_end and all(error <= 1e-6 for error in errors.values())):
        raise SystemExit("the check failed")


def compare_mapped(scratch: Path, scale: float) -> None:
    """Time opening and fitting cached files, mapped afresh each time, against fitting arrays in memory."""

    def fit(X: Any, y: Any) -> None:
        l1logreg.fit(X, y, 0.1, relative=True, n_threads=1)

    def compare(name: str, X: Any, y: Any, open_features: Any) -> None:
        mapped_once = open_features()
        jobs = partial(fit, X, y), partial(fit, mapped_once, y), lambda: fit(open_features(), y)
        loaded, mapped, opened = best_times(5, *jobs)
        print(f"{name:<34}{loaded:>10.4f}{mapped / loaded:>10.2f}{opened / loaded:>14.2f}", flush=True)

    def convert(X: Any, y: Any) -> Any:
        l1logreg.write_matrix_market(scratch / "X", X)
        if command(["convert", str(scratch / "X"), f"{scratch}/data/"]):
            raise SystemExit("the conversion failed")
        return lambda: l1logreg.open_dataset(scratch / "data")[0]

    print(f"{'':<34}{'memory, s':>10}{'mapped':>10}{'with opening':>14}")
    X, y = sparse_problem(int(100_000 * scale), COLUMNS, 100)
    open_features = convert(X, y)
    compare(f"sparse data set, {X.nnz:,} entries", open_features().copy(), y, open_features)
    rng = np.random.default_rng(0)
    X = np.asfortranarray(rng.integers(-9, 10, (int(20_000 * scale), 1000)), dtype=float)
    y = labels_for(X, rng)
    compare(f"dense data set, {X.shape[0]:,} x 1,000", X, y, convert(X, y))
    for dtype, order in (("f8", "C"), ("f4", "F"), ("i1", "F"), ("i1", "C"), (">f8", "F")):
        array = X.astype(dtype, order=order)
        np.save(file := scratch / f"{order}{dtype[-2:]}.npy", array)
        compare(f"memmap of {dtype}, order {order}", array, y, partial(np.load, file, "r"))


class MeteredMatrix(InMemoryMatrix):
    """A CSC matrix that counts the entries which a fit's checks read, and those which it packs."""

    checked = packed = 0

    def correlate(self, vectors: Any, columns: Any) -> Any:
        self.checked += self._entries_in(columns)
        return super().correlate(vectors, columns)

    def take_columns(self, columns: Any, rows: Any = None) -> Any:
        self.packed += self._entries_in(columns)
        return super().take_columns(columns, rows)

    def _entries_in(self, columns: Any) -> int:
        return int((self._array.indptr[columns + 1] - self._array.indptr[columns]).sum())


def check_costs(scale: float) -> None:
    """Compare what fits read and allocate with the cost model of docs/large-data.md."""
    heads = "rows", "columns", "entries", "alpha", "rounds", "passes", "packed", "model MB", "peak MB"
    print(*(f"{head:>10}" for head in heads))
    l1logreg.fit([[-1], [1]], [0, 1], 0.05)  # imports
    for m, n, row_entries in ((1_000_000, 1000, 10), (100_000, 50_000, 100), (20_000, 2_000_000, 400)):
        X, y = sparse_problem(m := int(m * scale), n, row_entries)
        X = X.tocsc()
        X.indices = X.indices.astype(np.int32)
        for alpha in (0.1, 0.01):
            matrix = MeteredMatrix(X, None, 1)
            tracemalloc.start()
            model = l1logreg.fit(matrix, y, alpha, relative=True)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            expected = BYTES_PER_ROW * m + BYTES_PER_COLUMN * n + BYTES_PER_PACKED_ENTRY * matrix.packed
            cells = (
                m,
                n,
                X.nnz,
                alpha,
                len(model.history),
                round(1 + matrix.checked / X.nnz, 1),
                matrix.packed,
            )
            print(*(f"{cell:>10}" for cell in (*cells, expected // 10**6, peak // 10**6)), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "benchmark",
        choices=[*ENTRIES, "mapped", "costs"],
        help="8 GB in 2 GB of memory; over 2^31 entries; maps against arrays in memory; the cost model",
    )
    parser.add_argument("--scale", type=float, default=1, help="a factor on the size, for a trial")
    parser.add_argument("--scratch", help="a folder on a disk, not in memory (default: the temporary one)")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory(prefix="l1logreg-large-", dir=arguments.scratch) as scratch:
        if arguments.benchmark == "mapped":
            compare_mapped(Path(scratch), arguments.scale)
        elif arguments.benchmark == "costs":
            check_costs(arguments.scale)
        else:
            convert_and_fit(Path(scratch), int(arguments.scale * ENTRIES[arguments.benchmark]))


if __name__ == "__main__":
    main()
