"""Time NCA and check what it finds: `python -m bench.nca [--data FOLDER]`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

import l1logreg
from bench.environments import Unavailable, python_with
from bench.report import machine, markdown_table
from bench.worker import ADAPTERS, THREAD_VARIABLES
from examples.nca_feature_selection import draw, select_features
from l1logreg.nca.options import SOLVERS, Options
from l1logreg.nca.problem import Problem

# Run in a fresh process, whose high-water mark is the fit's alone. Linux keeps that mark in /proc.
FIT_ALONE = """
import json, sys, time, numpy, l1logreg
case, fit = numpy.load(sys.argv[1]), l1logreg.fit_nca
X, y, start = case["X"], case["y"], time.perf_counter()
model = fit(X, y, solver=sys.argv[2], n_threads=int(sys.argv[3]))
seconds = time.perf_counter() - start
peak = 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
print(json.dumps([seconds, peak, model.n_iter, numpy.argsort(-model.feature_weights)[:2].tolist()]))
"""


def run_on(arrays: dict[str, object], command: list[str], *arguments: object, **environment: str):
    """Run a program on a file of arrays, and return the JSON that it prints."""
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, **arrays)
        command = [*command, file.name, *map(str, arguments)]
        return json.loads(subprocess.check_output(command, env=os.environ | environment))


def evaluation(options: argparse.Namespace) -> list[dict[str, str]]:
    """One objective and gradient on one thread, with every feature live, against ncafs"""
    peer = [python_with("ncafs", "ncafs==0.2.1"), str(ADAPTERS / "run_ncafs.py")]
    rows = []
    for m, n in (200, 100), (1000, 100), (1000, 10), (200, 2000):
        random = np.random.default_rng(0)
        X, y, w, alpha = random.random((m, n)), random.integers(2, size=m), 0.5 + random.random(n), 1 / m
        case = {"X": X, "y": y, "w": w, "alpha": alpha}
        theirs = run_on(case, peer, 3, **dict.fromkeys(THREAD_VARIABLES, "1"))
        problem = Problem(X, y, Options(scaling=None, initial_weights=w, n_threads=1))
        evaluate = partial(problem.evaluate, costs=problem.costs(alpha), is_wanted=np.ones(n, bool))
        # A problem remembers its last point, so each repeat takes another.
        points = np.outer(np.linspace(0.999, 1.001, 30), problem.start)
        seconds = min(timeit.timeit(partial(evaluate, point), number=1) for point in points)
        objective, by_factor = evaluate(problem.start)
        gradient = 2 * by_factor * problem.start / w
        difference = max(abs(objective - theirs["objective"]), np.abs(gradient - theirs["gradient"]).max())
        rows.append(
            {
                "shape": f"{m} x {n}",
                "l1logreg": f"{1e3 * seconds:.3g} ms",
                "ncafs": f"{1e3 * theirs['seconds']:.4g} ms",
                "ratio": f"{theirs['seconds'] / seconds:.0f}",
                "largest difference": f"{difference:.0e}",
            }
        )
    return rows


def fits(options: argparse.Namespace) -> list[dict[str, str]]:
    """Fits to the worked example at 100 columns, each in a process of its own"""
    if sys.platform != "linux":
        raise Unavailable("it needs Linux")
    rows = []
    for m in options.rows:
        X, y = draw(np.random.default_rng(0), m // 2)
        case, command = {"X": X[:, :100], "y": y}, [sys.executable, "-c", FIT_ALONE]
        seconds, peak, n_iter, heaviest = run_on(case, command, options.solver, options.threads)
        rows.append(
            {
                "rows": str(m),
                "time": f"{seconds:.3g} s",
                "whole process's peak": f"{peak / 1e6:.0f} MB",
                "iterations": str(n_iter),
                "heaviest features": str(sorted(heaviest)),
            }
        )
    return rows


def example(options: argparse.Namespace) -> list[dict[str, str]]:
    """The worked example over 20 seeds"""
    models = {"default alpha": [], "cross-validated, rule 1se": [], "cross-validated, rule min": []}
    for seed in range(20):
        X, y = draw(np.random.default_rng(seed))
        search = select_features(X, y)
        found = l1logreg.fit_nca(X, y), search.model, search.model.refit(search.alpha_min)
        for each, model in zip(models.values(), found, strict=True):
            each.append(model)
    X_new, y_new = draw(np.random.default_rng(20), 1000)
    return [
        {
            "fit": name,
            "median alpha": f"{np.median([model.alpha for model in each]):.2g}",
            "exactly the two": str(sum(model.support.tolist() == [0, 1] for model in each)),
            "collapsed": str(sum(len(model.support) == 0 for model in each)),
            "accuracy on new rows": f"{1 - np.mean([model.loss(X_new, y_new) for model in each]):.1%}",
        }
        for name, each in models.items()
    ]


def madelon(options: argparse.Namespace) -> list[dict[str, str]]:
    """madelon: fitted and tuned on 2,000 random rows, and judged on the other 600"""
    if options.data is None:
        raise Unavailable("it needs --data")
    data = np.load(options.data / "madelon.npz")
    X, y = data["X"], data["y"]
    train, test = np.split(np.random.default_rng(0).permutation(len(y)), [2000])
    rows = []
    for function in l1logreg.fit_nca, l1logreg.cross_validate_nca:
        start = time.perf_counter()
        result = function(X[train], y[train], n_threads=options.threads)
        seconds, model = time.perf_counter() - start, getattr(result, "model", result)
        rows.append(
            {
                "function": function.__name__,
                "time": f"{seconds:.3g} s",
                "alpha": f"{model.alpha:.2g}",
                "features": str(len(model.support)),
                "held-out accuracy": f"{1 - model.loss(X[test], y[test]):.1%}",
            }
        )
    return rows


def main() -> None:
    sections = {section.__name__: section for section in (evaluation, fits, example, madelon)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder that holds madelon.npz")
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    parser.add_argument("--rows", nargs="+", type=int, default=[200, 1000, 10_000, 50_000], help="for fits")
    parser.add_argument("--solver", choices=SOLVERS, default="auto", help="for fits")
    parser.add_argument("--threads", type=int, default=1, help="for fits and madelon (default: 1)")
    options = parser.parse_args()
    print(machine(options.threads))
    for name in options.only:
        try:
            print(f"\n{sections[name].__doc__}\n\n{markdown_table(sections[name](options))}", flush=True)
        except Unavailable as reason:
            print(f"\n{name}: skipped, as {reason}")


if __name__ == "__main__":
    main()
