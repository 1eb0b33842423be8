"""Keep heavy columns from holding coordinate descent back.

A step on a row is as short as the row is long. So columns that make up much of many rows' norms, such as
common words in raw counts or an unscaled number beside text, leave the other weights almost standing still.
A proximal term ties each such weight to a centre, which follows it after every sweep:

    w_j = mobility_j x_j.beta + (1 - mobility_j) centre_j

To the sweeps, the column's squares then count only `mobility_j` times. At the optimum, w_j is its centre.
"""

import numpy as np

from ..matrix.interface import Floats, Indices
from .problem import Problem
from .rows import inner

# A column's load is the sum of its shares of the rows' squared norms, and may be this power of its number of
# entries. More would slow the sweeps, and less the centres.
LOAD_EXPONENT = 0.25
# Damping pays if the loads exceed their limits by this share of all.
LEAST_EXCESS = 0.3
# Damping some columns raises the loads of all, so it is repeated until no mobility changes by this factor.
SETTLED_RATIO, MAX_ROUNDS = 2.5, 20


class Damping:
    """The columns' mobilities, suited to some of the rows, and the centres."""

    def __init__(self, problem: Problem) -> None:
        self._loops, self._costs = problem.rows.loops, problem.costs
        self.mobility = np.ones(problem.rows.shape[1])
        self.squared_norms = np.empty(0)
        """Those of the rows last given to `suit`, under the mobilities."""
        self.rows_read = 0
        self._heavy, self._centres = np.empty(0, np.intp), np.empty(0)

    def suit(self, chosen: Indices, least_excess: float = 0.0) -> bool:
        """Choose the mobilities for the rows `chosen`; or return False if their excess load is too small."""
        limits = np.maximum(self._loops.column_counts(chosen), 1) ** LOAD_EXPONENT
        self.rows_read += len(chosen)
        for count in range(1, MAX_ROUNDS + 1):
            self.squared_norms, loads = self._loops.loads(chosen, self.mobility, self._costs)
            self.rows_read += 2 * len(chosen)
            if count == 1 and np.maximum(loads - limits, 0).sum() < least_excess * len(chosen):
                return False
            wanted = limits / np.maximum(loads, limits)
            ratios = wanted / self.mobility
            if count == MAX_ROUNDS or 1 / SETTLED_RATIO <= ratios.min() <= ratios.max() <= SETTLED_RATIO:
                break
            self.mobility = wanted
        return True

    def restart(self, w: Floats, pull: Floats) -> None:
        """Put the centres at `w`, and move `w` to where they and `pull`, which is X' beta, hold it."""
        self._heavy = np.flatnonzero(self.mobility < 1)
        self._centres = w[self._heavy]
        w += self.mobility * (pull - w)

    def recentre(self, w: Floats) -> float:
        """Move the centres to `w`, and `w` after them; return its new ||w - X' beta||^2."""
        centres, mobility = w[self._heavy], self.mobility[self._heavy]
        move = (1 - mobility) * (centres - self._centres)
        w[self._heavy], self._centres = centres + move, centres
        mismatch = move * (1 - mobility) / mobility
        return inner(mismatch, mismatch)
