from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

class Pairs:
    def __init__(
        self, columns: Any, rows: Any, codes: NDArray[np.intp], n_threads: int, kept_bytes: int
    ) -> None: ...
    def agreement(
        self,
        factors: _Floats,
        weights: _Floats,
        is_wanted: NDArray[np.bool_],
        sample: NDArray[np.intp] | None = None,
    ) -> tuple[float, _Floats]: ...
    def class_scores(self, source: Any, factors: _Floats, is_wanted: NDArray[np.bool_]) -> _Floats: ...
