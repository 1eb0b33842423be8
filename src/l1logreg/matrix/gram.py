"""The Hessian of a linear model's loss as a sum over rows, which can be taken wherever the rows are."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

TILE_ENTRIES = 1 << 20


class Variables(NamedTuple):
    """Coefficients, each of one column and one score."""

    columns: NDArray[np.intp]
    """Each one's column of X, or -1 for a column of ones."""
    shifts: NDArray[np.float64]
    """What to subtract from that column."""
    scores: NDArray[np.intp]


def sum_gram(array: Any, variables: Variables, roots: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return A'A between variables of one score, and -C'C between those of different scores.

    A variable's column of A is its shifted column of `array` times `roots[:, 0, score]`, and that of C
    takes `roots[:, 1, score]`. With one score there is no C.
    """
    columns, shifts, scores = variables
    gram, is_ones = np.zeros((len(columns), len(columns))), columns < 0
    is_dense = isinstance(array, np.ndarray)
    lines = array if is_dense else array.tocsr()
    step = max(64, TILE_ENTRIES // len(columns))
    for first in range(0, array.shape[0], step):
        chosen = lines[first : first + step][:, np.where(is_ones, 0, columns)]
        tile = (chosen if is_dense else chosen.toarray()) - shifts
        tile[:, is_ones] = 1
        factors = [tile * root[:, scores] for root in roots[first : first + step].swapaxes(0, 1)]
        within, *between = (factor.T @ factor for factor in factors)
        gram += np.where(scores[:, None] == scores, within, -between[0]) if between else within
    return gram
