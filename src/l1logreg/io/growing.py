"""Build the arrays of a matrix block by block."""

import numpy as np
from numpy.typing import DTypeLike, NDArray


class GrowingArray:
    """A vector to append to. Room that is never filled is never touched, and so costs no memory."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._array = np.empty(0, dtype)
        self.size = 0

    def append(self, block: NDArray, expected_size: int = 0) -> None:
        """Add `block` at the end. A good guess at the final size saves moving what is there."""
        end = self.size + len(block)
        if end > len(self._array):
            larger = np.empty(expected_size if expected_size >= end else 2 * end, self._array.dtype)
            larger[: self.size] = self._array[: self.size]
            self._array = larger
        self._array[self.size : end] = block
        self.size = end

    def finish(self) -> NDArray:
        """Hand over the values, and give back the spare room."""
        array, self._array = self._array, np.empty(0, self._array.dtype)
        array.resize(self.size, refcheck=False)
        return array


def narrowed(starts: NDArray) -> NDArray:
    """Return an index pointer as int32 if it fits, since SciPy widens the indices to match it."""
    return starts.astype(np.int32) if starts[-1] < 2**31 else starts
