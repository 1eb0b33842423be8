from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Indices = NDArray[np.intp]

ROW_OVERHEAD: int

class RowLoops:
    def __init__(self, arrays: tuple[Any, ...], n_rows: int, n_columns: int) -> None: ...
    def squared_norms(self) -> _Floats: ...
    def column_counts(self, chosen: _Indices) -> _Floats: ...
    def loads(self, chosen: _Indices, mobility: _Floats, costs: _Floats) -> tuple[_Floats, _Floats]: ...

class Sweeper:
    coupling: float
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
    def damp(self, active: _Indices, mobility: _Floats, squared_norms: _Floats, coupling: float) -> None: ...
    def sweep(self, active: _Indices, settled: float, negligible: float) -> int: ...
    def take_mean_w(self) -> _Floats | None: ...
    def cool(self, active: _Indices, hot: float, cold: float, max_work: float) -> None: ...

def exact_step(
    unclipped: _Floats,
    change: _Floats,
    stiffness: _Floats,
    lower: _Floats,
    upper: _Floats,
    slope: float,
    curvature: float,
) -> float: ...
