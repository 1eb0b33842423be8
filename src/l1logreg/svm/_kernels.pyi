from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

ROW_OVERHEAD: int

class RowLoops:
    def __init__(self, arrays: tuple[Any, ...], n_rows: int, n_columns: int) -> None: ...
    def squared_norms(self) -> _Floats: ...

class Sweeper:
    intercept: float
    work: float
    total: float
    total_size: float
    gap: float
    violations: float
    n_movable: int
    def __init__(
        self,
        rows: RowLoops,
        signs: _Floats,
        costs: _Floats,
        squared_norms: _Floats,
        multipliers: _Floats,
        w: _Floats,
        coupling: float,
    ) -> None: ...
    def sweep(self, active: NDArray[np.intp], settled: float, negligible: float) -> int: ...
    def take_mean_w(self) -> _Floats | None: ...
    def cool(self, active: NDArray[np.intp], hot: float, cold: float, max_work: float) -> None: ...

def exact_step(
    unclipped: _Floats,
    change: _Floats,
    stiffness: _Floats,
    lower: _Floats,
    upper: _Floats,
    slope: float,
    curvature: float,
) -> float: ...
