"""A race on one case: find every solver's best setting, then time those that might win."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bench.cache import Notes
from bench.cases import Case, Setting
from bench.search import Probe, loosest_tolerance
from bench.solvers import OURS
from bench.worker import Run, Worker

LOSING_FACTOR = 1.5  # a peer has clearly lost after this many times the fastest peer's time
HICCUP_SECONDS = 0.25  # what a first call or a garbage collection may add to a run
REPEAT_SECONDS = 2.0


@dataclass(frozen=True)
class Rules:
    """The limits that hold for every solver alike."""

    repeats: int = 9
    limit: float = 60.0  # seconds for one run of a peer

    def time(self, calls: list[tuple[Worker, dict[str, object]]]) -> list[Run]:
        """Return each call's fastest run: of `repeats`, or of fewer once it has had REPEAT_SECONDS.

        The calls take turns, so that a slow spell of the machine falls on all of them.
        """
        runs: list[list[Run]] = [[] for _ in calls]
        for _ in range(self.repeats):
            for own, (worker, request) in zip(runs, calls, strict=True):
                if sum(run.seconds for run in own) < REPEAT_SECONDS:
                    own.append(worker.run(request, None if worker.solver is OURS else self.limit))
        return [min(own, key=lambda run: run.seconds) for own in runs]


@dataclass
class Entry:
    """A solver in one setting: its search's runs, the one that counts, and whether that was timed now."""

    worker: Worker
    setting: Setting
    outcome: Probe
    probes: list[Probe] = field(default_factory=list)
    fresh: bool = False

    @property
    def name(self) -> str:
        return self.worker.solver.name

    def rank(self) -> tuple[bool, bool, float]:
        """Return a key that sorts the best entry first."""
        return not self.fresh, not self.outcome.reached, self.outcome.seconds


@dataclass
class Result:
    """Every solver's best entry on one case, and the cells that only this suite's table has."""

    data: str
    label: str
    ours: Entry
    peers: list[Entry]
    extras: dict[str, str]

    @property
    def fastest_peer(self) -> Entry | None:
        """The peer that a ratio is taken against. Only times of this run qualify."""
        return min((e for e in self.peers if e.fresh), key=lambda e: e.outcome.seconds, default=None)


class Race:
    """The searches and timings of one case. Only the peers' searches are remembered between runs."""

    def __init__(self, case: Case, ours: Worker, rules: Rules) -> None:
        self.case, self.ours, self.rules = case, ours, rules
        self._optimum = case.optimum(ours)
        self._notes = Notes("searches", case.key)

    def run(self, peers: list[Worker]) -> Result:
        """Search, then time our solver, with its default tolerance too, and every peer that is close."""
        ours = min(self.search([self.ours]), key=Entry.rank)
        entries = self.search(peers)
        (default,) = self._time(
            [ours, *contenders(entries)], (self.ours, self.case.request(ours.setting, None))
        )
        # No peer is written off on a cached time that is better than the winner's time today.
        fastest = best_time([entry for entry in entries if entry.fresh])
        for place, entry in enumerate(entries):
            if not entry.fresh and entry.outcome.seconds < fastest < math.inf:
                entries[place] = self._search_setting(entry.worker, entry.setting, fastest)
        self._time([e for e in entries if not e.fresh and e.outcome.reached and e.outcome.seconds < fastest])
        extras = {
            "default": f"{default.seconds:.3g}",
            "default / ours": f"{default.seconds / ours.outcome.seconds:.2f}",
            "converged": "yes" if default.result[-1] else "NO",
        }
        return Result(self.case.data.name, self.case.label, ours, best_of_each(entries), extras)

    def search(self, workers: list[Worker]) -> list[Entry]:
        """Find the loosest tolerance of each setting, stopping those that clearly lose to an earlier one."""
        pairs = {
            f"{worker.solver.name}; {setting}": (worker, setting)
            for worker in workers
            for setting in self.case.settings(worker.solver)
        }
        # The likely winner goes first, to set a short limit: this case's last winner, or else the data set's.
        memories = [self._notes, Notes("searches", self.case.data.key)]
        question = "winner among " + ", ".join(worker.solver.name for worker in workers)
        favourite = memories[0].get(question) or memories[1].get(question)
        entries: dict[str, Entry] = {}
        for name in sorted(pairs, key=lambda name: name != favourite):
            entries[name] = self._search_setting(*pairs[name], best_time([*entries.values()]))
        for notes in memories:
            notes.put(question, min(entries, key=lambda name: entries[name].rank(), default=None))
        return [entries[name] for name in pairs]

    def _time(self, entries: list[Entry], *others: tuple[Worker, dict[str, object]]) -> list[Run]:
        """Replace the entries' outcomes by fresh ones. Return the runs of `others`, timed among them."""
        calls = [(entry.worker, self.case.request(entry.setting, entry.outcome.tol)) for entry in entries]
        runs = self.rules.time([*calls, *others])
        for entry, run in zip(entries, runs, strict=False):
            error = self._error(self._objectives(entry.setting, run))
            entry.outcome, entry.fresh = Probe(entry.outcome.tol, run.seconds, error), True
        return runs[len(entries) :]

    def _search_setting(self, worker: Worker, setting: Setting, best: float) -> Entry:
        limit = min(
            LOSING_FACTOR * best + HICCUP_SECONDS, math.inf if worker is self.ours else self.rules.limit
        )
        probes = []

        def probe(tol: float) -> Probe:
            key = f"{worker.solver.name}; {setting}; {worker.threads} threads; {tol:g}"
            noted = self._notes.get(key)
            if noted is None or (noted["objectives"] is None and noted["seconds"] < limit):
                request = self.case.request(setting, tol)
                run = worker.run(request, limit if limit < math.inf else None)
                noted = {"seconds": run.seconds, "objectives": self._objectives(setting, run)}
                if worker is not self.ours:
                    # This time decides who is timed in later runs, so a short one is taken twice.
                    if run.seconds < 2 * HICCUP_SECONDS and self._judge(tol, noted).reached:
                        noted["seconds"] = min(run.seconds, worker.run(request).seconds)
                    self._notes.put(key, noted)
            probes.append(self._judge(tol, noted))
            return probes[-1]

        outcome = loosest_tolerance(worker.solver.tolerances, probe, best + HICCUP_SECONDS)
        return Entry(worker, setting, outcome, probes)

    def _judge(self, tol: float, noted: dict[str, Any]) -> Probe:
        return Probe(tol, noted["seconds"], self._error(noted["objectives"]))

    def _objectives(self, setting: Setting, run: Run) -> list[float] | None:
        return None if run.result is None else self.case.objectives(setting, run.result)

    def _error(self, objectives: list[float] | None) -> float | None:
        return None if objectives is None else float(np.max(objectives / self._optimum - 1))


def best_time(entries: list[Entry]) -> float:
    return min((entry.outcome.seconds for entry in entries if entry.outcome.reached), default=math.inf)


def contenders(entries: list[Entry]) -> list[Entry]:
    """Return the entries to time: those near the fastest or, if none got there, those that were stopped."""
    close = [
        e for e in entries if e.outcome.reached and e.outcome.seconds <= LOSING_FACTOR * best_time(entries)
    ]
    return close or best_of_each([entry for entry in entries if entry.outcome.error is None])


def best_of_each(entries: list[Entry]) -> list[Entry]:
    """Return one entry a solver."""
    names = dict.fromkeys(entry.name for entry in entries)
    return [min((entry for entry in entries if entry.name == name), key=Entry.rank) for name in names]
