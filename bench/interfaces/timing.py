"""One row of a table: a job and its baseline, timed in turns."""

from collections.abc import Callable
from typing import NamedTuple

from bench.files import best_times

Row = dict[str, str]
Job = Callable[[], object]

MOST_TURNS = 2000


class Plan(NamedTuple):
    """How much to measure."""

    scale: float
    """A factor on the sizes of the large inputs."""
    seconds: float
    """A row's jobs take turns for about this long, after a first turn."""

    def size(self, full: int) -> int:
        return max(60, round(self.scale * full))

    def times(self, *jobs: Job) -> list[float]:
        """Return each job's shortest time."""
        first = best_times(1, *jobs)
        turns = min(MOST_TURNS, max(self.seconds > 0, round(self.seconds / sum(first))))
        return list(map(min, first, best_times(turns, *jobs)))

    def compare(self, job: Job, name: str, baseline: Job, most: float | None = None) -> Row:
        """Time `job` against the baseline called `name`; `most` is the target for their ratio."""
        return cells(*self.times(job, baseline), name, most)


def cells(seconds: float, baseline: float, name: str, most: float | None = None) -> Row:
    ratio = seconds / baseline
    row = {"time": shown(seconds), "baseline": name, "its time": shown(baseline), "ratio": f"{ratio:.2f}"}
    return row if most is None else row | {"target": "met" if ratio <= most else "MISSED"}


def shown(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 0.9995 else ("ms", 1e-3) if seconds >= 0.9995e-3 else ("us", 1e-6)
    return f"{seconds / size:.3g} {unit}"
