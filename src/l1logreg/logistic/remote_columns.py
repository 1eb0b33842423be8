"""A working set that is too large for this process, and so stays where the data is."""

import numpy as np
from numpy.typing import NDArray

from ..matrix import Coefficients
from ..matrix.gram import Variables
from ..memory import memory_shortage
from .problem import Floats, Problem

GRAM_COPIES = 5  # the sum, the parts that arrive, the solver's own and its factor


class RemoteColumns:
    """Does by passes what the core otherwise does on packed columns; see `_kernels/remote.pxi`.

    Arrays have a row for each of the block's slots. Slot 0 is the intercept's column of ones.
    """

    def __init__(self, problem: Problem, features: NDArray[np.intp], shifts: Floats) -> None:
        self._matrix, self._features, self._shifts = problem.matrix, features, shifts
        means, deviations = self._matrix.column_moments(problem.weights)
        self._centres = means if problem.options.fit_intercept else np.zeros_like(means)
        self._norms = np.hypot(deviations, means - self._centres) * np.sqrt(len(problem.weights))

    def add(self, features: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """Give each feature a new slot; return their shifts, and their norms after shifting."""
        self._features = np.concatenate([self._features, features])
        self._shifts = np.concatenate([self._shifts, self._centres[features]])
        return self._centres[features], self._norms[features]

    def correlate(self, dual: Floats, first_slot: int) -> Floats:
        """Return the products of the columns from `first_slot` on with `dual`."""
        features, places = np.unique(self._features[first_slot:], return_inverse=True)
        products = self._matrix.correlate(dual, features)[places]
        return products - np.outer(self._shifts[first_slot:], dual.sum(axis=0))

    def multiply(self, factors: Floats) -> Floats:
        """Return the columns' combinations, of shape (m, scores)."""
        slots = np.flatnonzero(factors.any(axis=1))
        slots = slots[self._features[slots].argsort()]
        coefficients = Coefficients(self._matrix.shape[1], self._features[slots], factors[slots])
        return self._matrix.multiply(coefficients) - self._shifts @ factors

    def gram(self, slots: NDArray[np.intp], scores: NDArray[np.intp], roots: Floats) -> Floats:
        if shortage := memory_shortage(GRAM_COPIES * 8 * len(slots) ** 2):
            raise MemoryError(f"a Gram matrix of {len(slots):,} coefficients {shortage}; use a larger alpha")
        return self._matrix.gram(Variables(self._features[slots], self._shifts[slots], scores), roots)
