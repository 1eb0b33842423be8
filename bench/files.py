"""Time reading, writing and the whole training process: `python -m bench.files [--data FOLDER]`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from threadpoolctl import threadpool_limits

import l1logreg
from bench import synthetic
from bench.datasets import load_dataset
from l1logreg.threads import thread_count

# Run in a fresh process, whose high-water mark is the reader's alone. Linux keeps that mark in /proc.
READ_ALONE = """
import json, re, sys, time, l1logreg
def peak(): return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
read = getattr(l1logreg, sys.argv[1])
before, start = peak(), time.perf_counter()
X = read(sys.argv[2])
seconds, used = time.perf_counter() - start, peak() - before
X = X[0] if isinstance(X, tuple) else X
print(json.dumps([seconds, used, X.data.nbytes + X.indices.nbytes + X.indptr.nbytes]))
"""
IMPORT_ALONE = "import l1logreg; l1logreg.fit, l1logreg.read_matrix_market"
TRAIN = "import sys; from l1logreg.cli.classic import train; sys.exit(train())"


def best_times(repeats: int, *jobs: Callable[[], object]) -> list[float]:
    """Return each job's shortest time. The jobs take turns, so that a slow spell falls on all."""
    best = [np.inf] * len(jobs)
    for _ in range(repeats):
        for k, job in enumerate(jobs):
            start = time.perf_counter()
            result = job()
            best[k] = min(best[k], time.perf_counter() - start)
            del result
    return best


def python(code: str, *arguments: object) -> str:
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def race(what: str, ours: Callable, peer: Callable, peer_name: str, target: float, repeats: int) -> None:
    for n_threads in sorted({1, thread_count(None)}):
        with threadpool_limits(n_threads):  # which SciPy's Matrix Market code obeys
            own, other = best_times(repeats, partial(ours, n_threads=n_threads), peer)
        times = f"{own:.3f} s against {peer_name}'s {other:.3f} s"
        print(f"{what}, {n_threads} thread(s): {times}: {other / own:.2f} times as fast (target {target:g})")


def reading(X: Any, y: np.ndarray, folder: Path, repeats: int) -> None:
    mtx, svm = str(folder / "X.mtx"), str(folder / "X.svm")
    scipy.io.mmwrite(mtx, X)
    l1logreg.write_svmlight(svm, X, y)
    ours, peer = partial(l1logreg.read_matrix_market, mtx), partial(scipy.io.mmread, mtx)
    race("read Matrix Market", ours, peer, "mmread", 1, 3 * repeats)
    ours, peer = partial(l1logreg.read_svmlight, svm), partial(load_svmlight_file, svm, zero_based=False)
    race("read SVMlight", ours, peer, "load_svmlight_file", 10, repeats)


def writing(X: Any, y: np.ndarray, folder: Path, repeats: int) -> None:
    def into_new_file(write: Callable[..., None]) -> Callable[..., None]:
        def job(**options: int) -> None:
            write(str(folder / "out.mtx"), **options)
            os.unlink(folder / "out.mtx")

        return job

    ours = into_new_file(partial(l1logreg.write_matrix_market, X=X))
    race("write Matrix Market", ours, into_new_file(partial(scipy.io.mmwrite, a=X)), "mmwrite", 1, repeats)
    ours = into_new_file(partial(l1logreg.write_svmlight, X=X, y=y))
    peer = into_new_file(partial(dump_svmlight_file, X, y))
    race("write SVMlight", ours, peer, "dump_svmlight_file", 5, repeats)


def read_alone(reader: str, path: Path, repeats: int) -> np.ndarray:
    """Return the seconds, the peak bytes and the matrix's bytes."""
    with open(path, "rb") as file:
        os.fsync(file.fileno())  # or the system would still be writing it out while it is read
    return np.min([json.loads(python(READ_ALONE, reader, path)) for _ in range(repeats)], axis=0)


def memory(X: Any, y: np.ndarray, folder: Path, repeats: int) -> None:
    path = folder / "X"
    # Rows in falling order are in no order that the reader can use, so it must sort the entries.
    l1logreg.write_matrix_market(path, X)
    banner, sizes, *entries = path.read_bytes().splitlines(keepends=True)
    cases = {
        "Matrix Market by rows": lambda: None,
        "Matrix Market by columns": lambda: l1logreg.write_matrix_market(path, X.tocsc()),
        "Matrix Market in no order": lambda: path.write_bytes(b"".join([banner, sizes, *entries[::-1]])),
        "SVMlight": lambda: l1logreg.write_svmlight(path, X, y),
    }
    for name, write in cases.items():
        write()
        reader = "read_svmlight" if name == "SVMlight" else "read_matrix_market"
        seconds, peak, size = read_alone(reader, path, repeats)
        print(f"peak memory, {name}: {peak / size:.2f} times the matrix (at most 2.5), in {seconds:.3f} s")


def linearity(X: Any, y: np.ndarray, folder: Path, repeats: int) -> None:
    path = folder / "X"
    writers = {
        "read_matrix_market": lambda X, y: l1logreg.write_matrix_market(path, X),
        "read_svmlight": partial(l1logreg.write_svmlight, path),
    }
    for reader, write in writers.items():
        figures = []
        for copies in (1, 10):
            write(sparse.vstack([X] * copies, format="csr"), np.tile(y, copies))
            figures.append(read_alone(reader, path, repeats))
            path.unlink()
        slower, larger, _ = figures[1] / figures[0]
        print(f"{reader} at 10 times the size: {slower:.1f} times the time, {larger:.1f} times the memory")


def process(X: Any, y: np.ndarray, folder: Path, repeats: int) -> None:
    features, classes = folder / "X", folder / "b"
    l1logreg.write_matrix_market(features, X)
    l1logreg.write_matrix_market(classes, y)
    whole, *parts = best_times(
        3 * repeats,
        lambda: python(TRAIN, "-q", "-r", features, classes, 0.01, folder / "model"),
        lambda: python(IMPORT_ALONE),
        lambda: [l1logreg.read_matrix_market(path) for path in (features, classes)],
        lambda: l1logreg.fit(X, y, 0.01, relative=True, tol=0, atol=1e-8),
    )
    sums = "import {:.3f} + read {:.3f} + fit {:.3f}".format(*parts)
    print(f"l1_logreg_train -r at 0.01: {whole:.3f} s, {whole / sum(parts):.2f} times {sums} (at most 1.2)")


def main() -> None:
    sections = {section.__name__: section for section in (reading, writing, memory, linearity, process)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of real data sets (default: synthetic text)")
    parser.add_argument("--set", default="imdb", help="the set in that folder (default: imdb)")
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    if options.data:
        dataset = load_dataset(options.set, options.data)
        X, y = dataset.X, dataset.y
    else:
        X, y = synthetic.text(60_000, 400_000)
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)  # for scikit-learn
    print(
        f"{options.set if options.data else 'synthetic text'}: {X.shape[0]} x {X.shape[1]}, {X.nnz} entries"
    )
    for name in options.only:
        if name in ("memory", "linearity") and sys.platform != "linux":
            print(f"{name}: skipped, as it needs Linux")
            continue
        with tempfile.TemporaryDirectory() as folder:
            sections[name](X, 2 * y - 1, Path(folder), options.repeats)


if __name__ == "__main__":
    main()
