"""Time `fit_svm` and `svm_learn` against LIBLINEAR: `python -m bench.svm [--data FOLDER]`.

LIBLINEAR's `-s 3 -B 1` penalizes its bias, so each solver is measured against the certified optimum of
its own problem. For each accuracy, each gets the fastest of its tolerances that reaches it.
"""

import argparse
import shutil
import subprocess
import tempfile
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import l1logreg
from bench.datasets import Dataset, load_dataset
from bench.files import best_times, python
from bench.report import machine, markdown_table
from bench.search import Probe
from bench.solvers import OURS, PEERS
from bench.worker import Worker

ACCURACIES = (1e-2, 1e-3, 1e-4, 1e-6)  # the objective's relative distance from the optimum
TOLERANCES = tuple(float(f"{digit}e{power}") for power in range(0, -8, -1) for digit in (5, 2, 1))
LEARN = "import sys; from l1logreg.cli.svm_programs import learn; sys.exit(learn())"


class Contender:
    """A solver on its own problem, with every run that it has made."""

    def __init__(self, worker: Worker, data: Dataset, C: float, limit: float) -> None:
        self.worker, self.X, self.signs, self.C, self.limit = worker, data.X, 2.0 * data.y - 1, C, limit
        self.name = worker.solver.name
        self.penalizes_bias = self.name != OURS.name
        layout = "csr" if self.penalizes_bias or sparse.issparse(data.X) else "C"
        self.request = {"task": self.name, "data": data.folder(layout), "C": C}
        self.optimum = self._certified_optimum()
        self.probes: list[Probe] = []

    def _objective(self, w: np.ndarray, bias: float) -> float:
        loss = np.maximum(0, 1 - self.signs * (self.X @ w + bias)).sum()
        return (w @ w + self.penalizes_bias * bias**2) / 2 + self.C * loss

    def _certified_optimum(self) -> float:
        """Return a dual objective, recomputed here, that lies within 1e-8 of a primal one."""
        X = self.X
        if self.penalizes_bias:
            X = (sparse.hstack if sparse.issparse(X) else np.hstack)([X, np.ones((X.shape[0], 1))])
        model = l1logreg.fit_svm(X, self.signs, self.C, fit_intercept=not self.penalizes_bias, tol=1e-9)
        pull = X.T @ model.multipliers
        dual = self.signs @ model.multipliers - pull @ pull / 2
        w, bias = (model.coef[:-1], model.coef[-1]) if self.penalizes_bias else (model.coef, model.intercept)
        if abs(self._objective(w, bias) - dual) > 1e-8 * dual:
            raise RuntimeError("the reference fit is not accurate enough")
        return dual

    def probe(self, tol: float) -> Probe:
        run = self.worker.run(self.request | {"tol": tol}, self.limit)
        error = (
            None
            if run.result is None
            else self._objective(run.result[:-1], run.result[-1]) / self.optimum - 1
        )
        self.probes.append(Probe(tol, run.seconds, error))
        return self.probes[-1]

    def search(self, accuracy: float) -> None:
        """Tighten the tolerance until a run is that accurate or too slow, or three in a row gain nothing."""
        for tol in TOLERANCES:
            if self.probe(tol).error is None or self.fastest(accuracy):
                return
            errors = [probe.error for probe in self.probes]
            if tol < 1e-3 and min(errors[-3:]) > 0.9 * min(errors[:-3]):
                return

    def fastest(self, accuracy: float) -> Probe | None:
        reached = [probe for probe in self.probes if probe.error is not None and probe.error <= accuracy]
        return min(reached, key=lambda probe: probe.seconds, default=None)

    def cell(self, accuracy: float) -> str:
        if best := self.fastest(accuracy):
            return f"{best.seconds:.3g} s"
        finished = [probe for probe in self.probes if probe.error is not None]
        closest = min(finished, key=lambda probe: probe.error, default=None)
        return f"short ({closest.error:.0e} at {closest.seconds:.3g} s)" if closest else f"> {self.limit:g} s"


def fit_rows(data: Dataset, arguments: argparse.Namespace) -> list[dict[str, str]]:
    C = arguments.C or np.sqrt((data.X * data.X).sum(axis=1)).mean() ** -2
    workers = [Worker(replace(solver, adapter="run_svm.py"), 1) for solver in (OURS, PEERS["LIBLINEAR"])]
    with closing(workers[0]), closing(workers[1]):
        contenders = [Contender(worker, data, C, arguments.limit) for worker in workers]
        for contender in contenders:
            contender.search(min(arguments.accuracies))
        for _ in range(arguments.repeats - 1):
            for contender in contenders:
                for tol in {best.tol for best in map(contender.fastest, arguments.accuracies) if best}:
                    contender.probe(tol)
    rows = []
    for accuracy in arguments.accuracies:
        own, other = (contender.fastest(accuracy) for contender in contenders)
        rows.append(
            {"set": data.name, "C": f"{C:.3g}", "accuracy": f"{accuracy:.0e}"}
            | {contender.name: contender.cell(accuracy) for contender in contenders}
            | {"ratio": f"{other.seconds / own.seconds:.1f}" if own and other else ""}
        )
    return rows


def process_rows(data: Dataset, arguments: argparse.Namespace) -> list[dict[str, str]]:
    """Time both whole programs at their default tolerances, from a text file to a model file."""
    with tempfile.TemporaryDirectory() as folder:
        train, model = Path(folder, "train"), Path(folder, "model")
        l1logreg.write_svmlight(train, data.X, 2 * data.y - 1)
        ours: Any = partial(python, LEARN, "-v", 0, "-c", arguments.C or 0, train, model)
        ours()
        C = str(l1logreg.load_model(model).C)
        peer = partial(
            subprocess.run, [arguments.train, "-q", "-s", "3", "-B", "1", "-c", C, train, model], check=True
        )
        one, every, other = best_times(arguments.repeats, partial(ours, "--threads", 1), ours, peer)
    times = {"svm_learn, 1 thread": one, "svm_learn": every, "liblinear-train": other}
    cells = {name: f"{seconds:.3g} s" for name, seconds in times.items()}
    return [{"set": data.name} | cells | {"ratio, 1 thread": f"{other / one:.1f}"}]


def unevenly_scaled(data: Dataset, spread: float) -> Dataset:
    if not spread:
        return data
    scales = np.random.default_rng(0).lognormal(0, spread, data.X.shape[1])
    return Dataset(f"{data.name}_uneven", data.X * scales, data.y)


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.svm", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, metavar="FOLDER", help="use imdb and news20 from this folder")
    add("--sets", nargs="+", metavar="NAME", help="these data sets instead")
    add("--only", choices=["fit", "process"], help="one of the two tables")
    add("-C", type=float, help="default: SVMlight's rule")
    add("--uneven", type=float, default=0, metavar="S", help="scale each column by exp(S * a random normal)")
    add("--accuracies", nargs="+", type=float, default=ACCURACIES, metavar="R")
    add("--repeats", type=int, default=3)
    add("--limit", type=float, default=20, metavar="SECONDS", help="for one fit (default: 20)")
    add("--train", default=shutil.which("liblinear-train"), metavar="PROGRAM", help="LIBLINEAR's trainer")
    arguments = parser.parse_args()
    names = arguments.sets or (["imdb", "news20"] if arguments.data else ["text", "clicks", "tall", "wide"])
    print(machine(1))
    for table, measure in {"fit": fit_rows, "process": process_rows}.items():
        if arguments.only not in (None, table):
            continue
        if table == "process" and not arguments.train:
            print("\nSkipped the programs: found no liblinear-train (Debian's liblinear-tools).")
            continue
        sets = (unevenly_scaled(load_dataset(name, arguments.data), arguments.uneven) for name in names)
        rows = [row for data in sets for row in measure(data, arguments)]
        print(f"\n{markdown_table(rows)}", flush=True)


if __name__ == "__main__":
    main()
