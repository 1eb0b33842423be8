from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Indices = NDArray[np.intp]

class Storage:
    arrays: tuple[Any, ...]
    n_entries: int
    line_length: int
    is_packable: bool
    @staticmethod
    def dense(array: NDArray[Any]) -> Storage: ...
    @staticmethod
    def sparse(
        values: NDArray[Any],
        indices: NDArray[Any],
        starts: NDArray[Any],
        line_length: int,
        n_threads: int = 1,
    ) -> Storage: ...
    def dot_lines(self, vectors: _Floats, chosen: _Indices | None, n_threads: int) -> _Floats: ...
    def combine_lines(self, factors: _Floats, chosen: _Indices | None, n_threads: int) -> _Floats: ...
    def absolute_sum(self, n_threads: int) -> float: ...
    def survey(self, vectors: _Floats, column_major: bool, n_threads: int) -> tuple[_Floats, _Floats]: ...
    def column_moments(
        self, weights: _Floats, column_major: bool, n_threads: int
    ) -> tuple[_Floats, _Floats]: ...
    def is_ascending(self, chosen: _Indices) -> bool: ...
    def has_duplicates(self) -> bool: ...
    def copy_columns(
        self, columns: _Indices, rows: _Indices | None, column_major: bool, n_threads: int
    ) -> Storage: ...
