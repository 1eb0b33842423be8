"""The benchmark's logic, with no peer and no clock."""

import math
import sys

import numpy as np
import pytest

from bench import report, synthetic
from bench.cases import Case, Setting
from bench.datasets import Dataset
from bench.objective import alpha_max, lower_bound, objective
from bench.race import Race, Rules
from bench.search import Probe, loosest_tolerance
from bench.solvers import OURS, Solver
from bench.suites import stratified_folds
from bench.worker import ADAPTERS, Run, Worker

X, Y, ALPHA = np.array([[-1.0], [1.0]]), np.array([0, 1]), 0.05
OPTIMUM = math.log(20 / 19) + ALPHA * math.log(19)
LADDER = tuple(10.0**-power for power in range(1, 13))


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("L1LOGREG_BENCH_CACHE", str(tmp_path))


@pytest.mark.parametrize("weights", [[math.log(19)], [-1.0, math.log(19) - 1]], ids=["logistic", "softmax"])
def test_the_gap_closes_at_the_optimum(weights):
    model = np.array([weights]), np.zeros(len(weights))
    assert objective(X, Y, ALPHA, *model) == pytest.approx(OPTIMUM, rel=1e-12)
    assert lower_bound(X, Y, ALPHA, *model) == pytest.approx(OPTIMUM, rel=1e-12)


def test_the_lower_bound_holds_for_any_model():
    for weight, intercept in np.random.default_rng(0).normal(0, 3, (50, 2)):
        assert 0 < lower_bound(X, Y, ALPHA, np.array([[weight]]), np.array([intercept])) < OPTIMUM + 1e-12


@pytest.mark.parametrize("classes", [2, 4])
def test_the_null_model_is_optimal_down_to_alpha_max(classes):
    X, y = synthetic.text(200, 300, classes)
    null = np.zeros((300, classes)), np.log(np.bincount(y))
    largest = alpha_max(X, y)
    assert lower_bound(X, y, largest, *null) == pytest.approx(objective(X, y, largest, *null), rel=1e-12)
    assert lower_bound(X, y, 0.9 * largest, *null) < objective(X, y, largest, *null) - 1e-4


@pytest.mark.parametrize("needed", LADDER)
@pytest.mark.parametrize("shortfall", [2e-6, 1e-2, math.inf])
def test_the_search_finds_the_loosest_tolerance(needed, shortfall):
    found = loosest_tolerance(LADDER, lambda tol: Probe(tol, 1, 0 if tol <= needed else shortfall))
    assert (found.tol, found.reached) == (needed, True)


def test_the_search_looks_behind_a_stopped_run():
    errors = dict(zip(LADDER, [0.5, 0.1, 1e-7], strict=False))
    assert loosest_tolerance(LADDER, lambda tol: Probe(tol, 1, errors.get(tol))).tol == LADDER[2]


def test_a_solver_that_never_gets_there_is_short():
    assert loosest_tolerance(LADDER, lambda tol: Probe(tol, 1, 1e-3)) == Probe(LADDER[-1], 1, 1e-3)


def test_the_search_gives_up_on_a_solver_that_is_slow_and_far_off():
    assert loosest_tolerance(LADDER, lambda tol: Probe(tol, 2, tol), to_beat=1).tol == LADDER[0]


class Scripted:
    """A worker that takes `seconds` for any run, and misses the optimal weight by its tolerance."""

    threads = 1

    def __init__(self, name, seconds, miss=0):
        self.solver = OURS if name == OURS.name else Solver(name, "", str, LADDER, OURS.layouts)
        self.seconds, self.miss, self.runs = seconds, miss, 0

    def run(self, request, limit=None):
        self.runs += 1
        if limit is not None and self.seconds > limit:
            return Run(limit, None)
        weight = math.log(19) + request.get("tol", 1e-6) + self.miss
        return Run(self.seconds, np.array([1, 0, 0, 0, weight, 1]))


def race(ours, *peers, limit=60):
    return Race(Case(Dataset("base", X, Y), (0.1,)), ours, Rules(limit=limit)).run(list(peers))


def test_the_ratio_is_against_the_fastest_peer_that_gets_there():
    peers = Scripted("wrong", 0.1, miss=1), Scripted("fair", 1.6), Scripted("good", 1), Scripted("slow", 50)
    row = report.race_row(race(Scripted("l1logreg", 0.25), *peers))
    assert (row["ratio"], row["against"]) == ("4.00", "good")
    assert [row[name].split()[0] for name in ("wrong", "fair", "slow")] == ["short", "lost", ">"]


def test_a_second_race_reuses_the_search_but_not_its_times():
    race(Scripted("l1logreg", 1), Scripted("slow", 50), Scripted("good", 4))
    slow, good = Scripted("slow", 50), Scripted("good", 3)
    assert report.ratio(race(Scripted("l1logreg", 0.5), slow, good)) == 6
    assert (slow.runs, good.runs) == (0, 1)


def test_a_loser_is_timed_again_when_the_winner_has_slowed():
    race(Scripted("l1logreg", 1), Scripted("second", 2), Scripted("first", 1))
    assert report.ratio(race(Scripted("l1logreg", 1), Scripted("second", 2), Scripted("first", 5))) == 2


def test_a_peer_that_runs_out_of_time_gives_a_lower_bound():
    result = race(Scripted("l1logreg", 1), Scripted("slow", 50), limit=10)
    assert report.race_row(result)["ratio"] == "> 10.00"
    assert "**> 10.00**" in report.race_summary([result])


def test_an_uncertified_reference_is_refused():
    with pytest.raises(RuntimeError, match="has a gap of"):
        race(Scripted("l1logreg", 1, miss=0.01))


def test_a_path_that_ends_early_has_not_got_there():
    case = Case(Dataset("base", X, Y), (1, 0.1))
    assert case.objectives(Setting("F"), np.array([1.0, 0.0])) == [pytest.approx(math.log(2)), math.inf]


@pytest.mark.skipif(sys.platform == "win32", reason="workers fork")
def test_a_worker_receives_every_layout_and_outlives_a_stop(tmp_path, monkeypatch):
    adapter = tmp_path / "adapter.py"
    adapter.write_text(
        "import time, serve\n"
        "def product(request):\n"
        "    with request.clock():\n"
        "        time.sleep(request.number('sleep'))\n"
        "    X, y = request.data()\n"
        "    return X.T @ y\n"
        "serve.serve(product=product)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(ADAPTERS))
    data = Dataset("text", *synthetic.text(30, 20))
    worker = Worker(Solver("echo", str(adapter), OURS.interpreter, LADDER, {}), 1)
    try:
        assert worker.run({"task": "product", "sleep": 1000}, limit=0.01) == Run(0.01, None)
        for layout in ("csc", "csr", "F", "C"):
            run = worker.run({"task": "product", "sleep": 0, "data": data.folder(layout)})
            np.testing.assert_allclose(run.result, data.X.T @ data.y)
        with pytest.raises(RuntimeError, match="KeyError: 'unknown'"):
            worker.run({"task": "unknown"})
    finally:
        worker.close()


def test_folds_share_out_each_class():
    y = np.repeat([0, 1], [45, 5])
    folds = stratified_folds(y, 5)
    assert np.bincount(folds[y == 0]).tolist() == [9] * 5
    assert np.bincount(folds[y == 1]).tolist() == [1] * 5
