"""The suites: which sets, alphas and peers each has, and what it measures on one case."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bench.cache import cache_folder, write_whole
from bench.cases import PATH_RATIOS, Case, Setting
from bench.datasets import DERIVED
from bench.race import Entry, Race, Result, Rules, best_of_each, contenders
from bench.search import TARGET
from bench.solvers import OURS, PEERS
from bench.worker import Worker

Row = dict[str, str]
FOLDS = 5


def race(case: Case, ours: Worker, peers: list[Worker], rules: Rules) -> Result:
    return Race(case, ours, rules).run(peers)


def cross_validation(case: Case, ours: Worker, peers: list[Worker], rules: Rules) -> Result:
    """Time cross-validation on the same folds, each solver at the tolerance that its whole-data path needs.

    The folds' models are not returned, so the check on them is that the held-out losses agree.
    """
    folds = cache_folder("data", case.data.key) / "folds"
    write_whole(folds, stratified_folds(case.data.y, FOLDS).astype("i4").tobytes())
    path_race = Race(case, ours, rules)
    own, entries = min(path_race.search([ours]), key=Entry.rank), path_race.search(peers)
    timed = [own, *best_of_each(contenders(entries))]
    task = {"task": "cv", "folds": folds}
    runs = rules.time(
        [(entry.worker, case.request(entry.setting, entry.outcome.tol) | task) for entry in timed]
    )
    extras = {}
    for entry, run in zip(timed, runs, strict=True):
        error = None if run.result is None else entry.outcome.error
        entry.outcome, entry.fresh = replace(entry.outcome, seconds=run.seconds, error=error), True
        if entry is not own and run.result is not None:
            difference = np.abs(run.result / runs[0].result[: len(run.result)] - 1).max()
            extras["losses differ by"] = f"{difference:.0e}"
    for entry in (own, *entries):
        entry.probes = []  # they were paths
    return Result(case.data.name, case.label, own, best_of_each(entries), extras)


def stratified_folds(y: np.ndarray, count: int) -> np.ndarray:
    """Return each row's fold, dealing the shuffled rows of one class after another."""
    folds = np.empty(len(y), int)
    folds[np.lexsort([np.random.default_rng(0).random(len(y)), y])] = np.arange(len(y)) % count
    return folds


def estimator_overhead(case: Case, ours: Worker, peers: list[Worker], rules: Rules) -> Row:
    """Time the scikit-learn estimator against the function that it wraps."""
    request = case.request(case.settings(OURS)[-1], TARGET)
    function, estimator = rules.time([(ours, request), (ours, request | {"task": "estimator"})])
    return {
        "set": case.data.name,
        "alpha": case.label,
        "fit, ms": f"{1000 * function.seconds:.2f}",
        "estimator, ms": f"{1000 * estimator.seconds:.2f}",
        "within 10% + 1 ms": "yes" if estimator.seconds <= 1.1 * function.seconds + 0.001 else "NO",
    }


def peak_memory(case: Case, ours: Worker, peers: list[Worker], rules: Rules) -> Row:
    """Measure how far a fit raises the resident size of a process that holds only its input."""
    row = {
        "set": case.data.name,
        "alpha": case.label,
        "8 (m + n), MB": f"{8e-6 * sum(case.data.X.shape):.1f}",
    }
    for layout in ("csc", "csr") if "sparse" in case.data.storages else ("F", "C"):
        ours.close()  # a process's peak never comes down
        size, growth = ours.run(case.request(Setting(layout), None) | {"task": "memory"}).result
        row[f"{layout} input, MB"] = f"{size / 1e6:.1f}"
        row[f"beyond {layout}, MB"] = f"{growth / 1e6:.1f} ({growth / size:.2f} of it)"
    return row


@dataclass(frozen=True)
class Suite:
    description: str
    measure: Callable[[Case, Worker, list[Worker], Rules], Result | Row]
    cases: tuple[tuple[float, ...], ...]  # each case's alphas, as fractions of alpha_max
    peers: tuple[str, ...] = ()
    synthetic_sets: tuple[str, ...] = ("text", "genotypes", "clicks", "tall", "wide")
    real_sets: tuple[str, ...] = (
        *("imdb", "news20", "a9a", "w8a"),
        *("leukemia", "arcene", "spambase", "adult", "fashion_shirt"),
    )


THREE_ALPHAS = ((0.1,), (0.01,), (0.001,))
NEW_SYNTHETIC_SETS = ("text", "genotypes", "tall", "wide", "clicks_5m")
UNSEEN_SETS = ("embeddings", "measurements", "hashed", "fingerprints", "expression", "spectra")
SUITES = {
    "fit": Suite("single fits", race, THREE_ALPHAS, tuple(PEERS)),
    "new": Suite(
        "single fits outside the standard suite",
        race,
        THREE_ALPHAS,
        tuple(PEERS),
        synthetic_sets=NEW_SYNTHETIC_SETS,
        real_sets=(*DERIVED, "madelon", "colon", "internetad", *NEW_SYNTHETIC_SETS),
    ),
    "unseen": Suite(
        "single fits on families that were kept out of tuning",
        race,
        THREE_ALPHAS,
        tuple(PEERS),
        synthetic_sets=UNSEEN_SETS,
        real_sets=UNSEEN_SETS,
    ),
    "path": Suite("paths, to the same accuracy at every point", race, (PATH_RATIOS,), ("glmnet", "adelie")),
    "cv": Suite("five-fold cross-validation", cross_validation, (PATH_RATIOS,), ("glmnet",)),
    "multinomial": Suite(
        "single fits with many classes",
        race,
        ((0.1,), (0.01,)),
        ("glmnet", "saga"),
        synthetic_sets=("text_multi", "tall_multi"),
        real_sets=("usps", "news20_multi"),
    ),
    "estimator": Suite("what the scikit-learn estimator adds to fit", estimator_overhead, ((0.1,), (0.01,))),
    "memory": Suite(
        "peak memory of a fit beyond its input",
        peak_memory,
        ((0.01,),),
        synthetic_sets=("text", "clicks"),
        real_sets=("imdb", "news20"),
    ),
}
