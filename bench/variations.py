"""Time the same fit with other storage, options, threads and sizes: `python -m bench.variations`.

Every fit is at the default tolerance, and each ratio is of calls that take turns.
"""

import argparse
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import l1logreg
from bench import synthetic
from bench.datasets import Dataset, load_dataset
from bench.interfaces.timing import Job, Plan, Row
from bench.report import machine, markdown_table
from bench.suites import SUITES

SECONDS_A_CALL = 0.5

# Each family at about a tenth of its large size. Ten times the rows are ten times the entries.
GROWING: dict[str, Callable[[int], synthetic.Sample]] = {
    "text": lambda times: synthetic.text(20_000 * times, 200_000),
    "clicks": lambda times: synthetic.clicks(500_000 * times),
    "tall": lambda times: synthetic.correlated(20_000 * times, 200),
    "wide": lambda times: synthetic.correlated(200, 20_000 * times),
}


def in_turns(calls: dict[str, Job]) -> dict[str, float]:
    """Return each call's least time, over at least two turns."""
    times = Plan(scale=1, seconds=SECONDS_A_CALL * len(calls)).times(*calls.values())
    return dict(zip(calls, times, strict=True))


def fit_call(X: Any, y: np.ndarray, ratio: float, n_threads: int = 1, **options: Any) -> Job:
    alpha = ratio * l1logreg.alpha_max(X, y, **options)
    return partial(l1logreg.fit, X, y, alpha, n_threads=n_threads, **options)


def scaled(X: Any) -> Any:
    """Return the columns divided by their standard deviations, and not centred."""
    squares = X.multiply(X) if sparse.issparse(X) else X * X
    variances = (squares.mean(axis=0) - X.mean(axis=0) ** 2) * X.shape[0] / (X.shape[0] - 1)
    factors = 1 / np.sqrt(np.where(variances > 0, variances, 1))
    return (X @ sparse.diags_array(factors)).tocsc().sorted_indices() if sparse.issparse(X) else X * factors


def variations(data: Dataset, ratios: list[float]) -> Iterator[Row]:
    X, y = data.X, data.y
    by_rows = X.tocsr() if sparse.issparse(X) else np.ascontiguousarray(X)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    single, prescaled = X.astype(np.float32), scaled(X)
    for ratio in ratios:
        seconds = in_turns(
            {
                "plain": fit_call(X, y, ratio),
                "by rows": fit_call(by_rows, y, ratio),
                "float32": fit_call(single, y, ratio),
                "weights": fit_call(X, y, ratio, sample_weight=weights),
                "l1_ratio 0.5": fit_call(X, y, ratio, l1_ratio=0.5),
                "two threads": fit_call(X, y, ratio, n_threads=2),
                "prescaled": fit_call(prescaled, y, ratio),
                "standardize": fit_call(X, y, ratio, standardize=True),
            }
        )
        plain = seconds["plain"]
        yield (
            {"set": data.name, "alpha": f"{ratio:g}", "ms": f"{1000 * plain:.3g}"}
            | {
                name: f"{seconds[name] / plain:.2f}"
                for name in ("by rows", "float32", "weights", "l1_ratio 0.5")
            }
            | {"standardize / prescaled": f"{seconds['standardize'] / seconds['prescaled']:.2f}"}
            | {"speed on two threads": f"{plain / seconds['two threads']:.2f}"}
        )


def peak_bytes(call: Job) -> int:
    """The kernels' memory belongs to NumPy, so tracemalloc sees all of it."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth(family: str, ratios: list[float]) -> Iterator[Row]:
    sets = {size: Dataset(family, *GROWING[family](times)) for size, times in (("small", 1), ("large", 10))}
    for ratio in ratios:
        calls = {size: fit_call(data.X, data.y, ratio) for size, data in sets.items()}
        seconds = in_turns(calls)
        yield {
            "family": family,
            "alpha": f"{ratio:g}",
            "entries": f"{sets['large'].X.size:.2g}",
            "ms": f"{1000 * seconds['large']:.0f}",
            "time / a tenth's": f"{seconds['large'] / seconds['small']:.1f}",
            "memory / a tenth's": f"{peak_bytes(calls['large']) / peak_bytes(calls['small']):.1f}",
        }


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.variations", description=__doc__)
    parser.add_argument("table", choices=["options", "growth"])
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="use the real data sets in this folder")
    parser.add_argument("--sets", nargs="+", metavar="NAME", help="these data sets or families only")
    parser.add_argument("--alphas", nargs="+", type=float, default=[0.1, 0.01], metavar="R")
    arguments, standard = parser.parse_args(), SUITES["fit"]
    if arguments.table == "growth":
        tables = (growth(family, arguments.alphas) for family in arguments.sets or GROWING)
    else:
        names = arguments.sets or (standard.real_sets if arguments.data else standard.synthetic_sets)
        tables = (variations(load_dataset(name, arguments.data), arguments.alphas) for name in names)
    rows = []
    for table in tables:
        for row in table:
            rows.append(row)
            print(*row.values(), file=sys.stderr)
    print(machine(1), markdown_table(rows), sep="\n\n")


if __name__ == "__main__":
    main()
