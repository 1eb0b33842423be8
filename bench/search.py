"""Finding the loosest tolerance at which a solver reaches the target, in few runs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

TARGET = 1e-6  # the objective's relative distance from the optimum


@dataclass(frozen=True)
class Probe:
    """A run at one tolerance. One that was stopped has no error, and its limit for a time."""

    tol: float
    seconds: float
    error: float | None

    @property
    def reached(self) -> bool:
        return self.error is not None and self.error <= TARGET


def loosest_tolerance(
    tolerances: Sequence[float], probe: Callable[[float], Probe], to_beat: float = math.inf
) -> Probe:
    """Return the run at the loosest tolerance that is not known to fall short, or else at the tightest.

    A tighter tolerance is taken to be slower and more accurate. So the search comes from the loose end,
    where runs are cheap, and never goes past a run that reached the target or had to be stopped.
    It also ends at a run that took longer than `to_beat` and is still more than a digit short.
    """
    short, enough = -1, len(tolerances)
    stride = 1
    runs = {}
    while short + 1 < enough:
        step = min(short + stride, enough - 1)
        run = runs[step] = probe(tolerances[step])
        if run.error is None or run.reached:
            enough = step
        elif run.seconds > to_beat and run.error > 10 * TARGET:
            return run
        else:
            # A step gains about a digit. Aim a little short, since overshooting is the dearer mistake.
            short, stride = step, max(1, int(min(4, math.log10(run.error / TARGET))))
    return runs[min(enough, len(tolerances) - 1)]
