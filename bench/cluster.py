"""Fits on a local Dask cluster of two worker processes: `python -m bench.cluster [--data FOLDER]`.

The dense case races dask-glm's l1 solvers (`pip install dask-glm`) to an objective within 1e-6 of the
certified optimum. It has no intercept, since dask-glm would penalize one. Each peer runs once, and its
iterates are judged afterwards, so it pays for no stopping rule. Its `lbfgs` is left out, since it raises
an error on an l1 penalty. With `--data`, imdb's passes are counted.
"""

import argparse
import logging
import resource
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest import mock

import dask
import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster, wait
from distributed.sizeof import safe_sizeof
from scipy import sparse

import l1logreg
from bench import synthetic
from bench.datasets import load_dataset
from l1logreg.matrix import row_blocks

ACCURACY = 1e-6
N_BLOCKS = 8
ADMM_RHO_A_ROW = 0.03
COLUMNS, RELEVANT_COLUMNS = 200, 20


@contextmanager
def traffic() -> Iterator[dict[str, Counter]]:
    """Count the passes of each kind, the bytes of row vectors sent out, and the bytes that come back."""
    counts: dict[str, Counter] = {"passes": Counter(), "bytes": Counter()}
    tasks, compute = row_blocks.RowBlocks._tasks, row_blocks.compute

    def counted_tasks(blocks: Any, function: Any, by_row: Any, shared: Any) -> Any:
        counts["passes"][function.__name__.lstrip("_")] += 1
        counts["bytes"]["out"] += sum(values.nbytes for values in by_row)
        counts["bytes"]["out"] += len(blocks.spans) * sum(values.nbytes for values in shared.values())
        counts["passes"]["(columns fetched)"] += len(shared["columns"]) if not by_row else 0
        return tasks(blocks, function, by_row, shared)

    def counted_compute(delayed: Any) -> Any:
        results = compute(delayed)
        counts["bytes"]["back"] += sum(map(safe_sizeof, results))
        return results

    with (
        mock.patch.object(row_blocks.RowBlocks, "_tasks", counted_tasks),
        mock.patch.object(row_blocks, "compute", counted_compute),
    ):
        yield counts


def measure(title: str, function: Any, *arguments: Any, **options: Any) -> tuple[Any, float]:
    """Run one of our functions, print what it cost, and return its result and seconds."""
    with traffic() as counts:
        start = time.perf_counter()
        result = function(*arguments, **options)
        seconds = time.perf_counter() - start
    columns, moved = counts["passes"].pop("(columns fetched)"), counts["bytes"]
    print(
        f"{title}: {seconds:.2f} s, {counts['passes'].total()} passes {dict(counts['passes'])}, "
        f"{columns} columns fetched, {moved['out'] / 1e6:.0f} MB out, {moved['back'] / 1e6:.0f} MB back\n"
        f"    {result!r}",
        flush=True,
    )
    return result, seconds


def dense_block(seed: int, rows: int) -> np.ndarray:
    """Return columns that correlate with their neighbours and a common factor, as in `synthetic`."""
    rng = np.random.default_rng(seed)
    return synthetic._chain(rng, rows, COLUMNS, 0.8) + 0.5 * rng.standard_normal((rows, 1))


def dense_data(rows: int) -> tuple[Any, Any]:
    """Return X and labels of 0 and 1, made and kept on the workers."""
    height, rng = rows // N_BLOCKS, np.random.default_rng(0)
    blocks = [dask.delayed(dense_block)(seed + 1, height) for seed in range(N_BLOCKS)]
    X = da.concatenate([da.from_delayed(block, (height, COLUMNS), float) for block in blocks])
    truth = np.zeros(COLUMNS)
    truth[rng.choice(COLUMNS, RELEVANT_COLUMNS, replace=False)] = rng.normal(0, 0.5, RELEVANT_COLUMNS)
    noise = da.random.default_rng(0).logistic(size=len(X), chunks=height)
    X, y = dask.persist(X, (X @ truth + noise > 0).astype(float))
    wait([X, y])
    return X, y


def objectives(X: Any, y: Any, alpha: float, weights: np.ndarray) -> np.ndarray:
    """Return the objective of each column of `weights`, with no code from any solver."""
    margins = (2 * y - 1)[:, None] * X.map_blocks(np.dot, weights, chunks=(X.chunks[0], weights.shape[1:]))
    return da.logaddexp(0, -margins).mean(axis=0).compute() + alpha * np.abs(weights).sum(axis=0)


def peer_iterates(solver: str, X: Any, y: Any, alpha: float, cap: float) -> tuple[Any, np.ndarray, float]:
    """Run a dask-glm solver for about `cap` seconds; return its iterates' times, them, and its own time."""
    from dask_glm import algorithms, regularizers

    times, iterates = [0.0], [np.zeros(COLUMNS)]

    def record(weights: Any) -> Any:
        times.append(time.perf_counter() - start)
        iterates.append(weights.copy())
        if times[-1] > cap:
            raise TimeoutError
        return weights

    class RecordedL1(regularizers.L1):
        def proximal_operator(self, beta: Any, t: float) -> Any:
            return record(super().proximal_operator(beta, t))

    # Its loss is a sum. ADMM's default rho of 1 suits a few rows, so it grows with a block's.
    admm = {"abstol": 0, "reltol": 0, "rho": ADMM_RHO_A_ROW * len(X) / N_BLOCKS}
    options = {"normalize": False, "max_iter": 10**6} | (admm if solver == "admm" else {"tol": 0})
    start = time.perf_counter()
    with suppress(TimeoutError):
        getattr(algorithms, solver)(X, y, regularizer=RecordedL1(), lamduh=alpha * len(X), **options)
    seconds = time.perf_counter() - start
    return np.array(times), np.column_stack(dask.compute(*iterates)), seconds


def race(rows: int, ratio: float, solvers: list[str], cap: float) -> None:
    X, y = dense_data(rows)
    alpha = ratio * l1logreg.alpha_max(X, y, fit_intercept=False)
    resident = psutil.Process().memory_info().rss
    runs = [measure(f"dense {X.shape}", l1logreg.fit, X, y, alpha, fit_intercept=False) for _ in range(2)]
    model, ours = min(runs, key=lambda run: run[1])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"    the driver's memory rose by at most {(peak - resident) / 1e6:.0f} MB")
    reached = objectives(X, y, alpha, model.coef[:, None])[0]
    print(f"    objective {reached:.10f}, certified within {model.gap / reached:.1e}")
    for solver in solvers:
        times, iterates, seconds = peer_iterates(solver, X, y, alpha, cap)
        # Our objective is no lower than the optimum, so this favours the peer.
        excess = objectives(X, y, alpha, iterates) / reached - 1
        if (close := excess <= ACCURACY).any():
            outcome = f"{times[close][0]:.1f} s, {times[close][0] / ours:.1f} times ours"
        else:
            outcome = f"still {excess.min():.1e} away after {seconds:.1f} s, {seconds / ours:.1f} times ours"
        print(f"dask-glm {solver}: {outcome} ({len(times) - 1} iterates)", flush=True)


def count_passes(folder: Path) -> None:
    imdb = load_dataset("imdb", folder)
    rows, height = sparse.csr_array(imdb.X), -(-len(imdb.y) // N_BLOCKS)
    parts = [rows[first : first + height] for first in range(0, len(imdb.y), height)]
    blocks = [da.from_delayed(dask.delayed(part), part.shape, meta=rows[:0, :0]) for part in parts]
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 GB"}):
        X = da.concatenate(blocks).persist()
    wait(X)
    model, _ = measure("imdb at 0.01", l1logreg.fit, X, imdb.y, 0.01, relative=True)
    in_memory = l1logreg.fit(imdb.X, imdb.y, 0.01, relative=True)
    print(f"    objective {model.objective:.10f}; in memory {in_memory.objective:.10f}")
    measure("imdb, path of 100", l1logreg.fit_path, X, imdb.y)
    measure("imdb, 5 folds at 0.01", l1logreg.cross_validate, X, imdb.y, alphas=[0.01], relative=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds imdb.npz")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the dense case; 0 skips it")
    parser.add_argument("--ratio", type=float, default=0.01, help="alpha, as a multiple of alpha_max")
    parser.add_argument("--peers", nargs="*", default=["proximal_grad", "admm"])
    parser.add_argument("--cap", type=float, default=35, help="seconds for each peer")
    arguments = parser.parse_args()
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.ERROR,
    )
    with cluster, Client(cluster, direct_to_workers=True):
        l1logreg.fit(da.eye(N_BLOCKS, chunks=1), np.arange(N_BLOCKS) % 2, 0.01)  # the workers' imports
        if arguments.data:
            count_passes(arguments.data)
        if arguments.rows:
            race(arguments.rows, arguments.ratio, arguments.peers, arguments.cap)


if __name__ == "__main__":
    main()
