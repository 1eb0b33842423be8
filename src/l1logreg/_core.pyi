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

class Loss:
    m: int
    n_scores: int

class BinaryLoss(Loss):
    def __init__(self, codes: _Indices, weights: _Floats, fit_intercept: bool, n_threads: int) -> None: ...

class MultinomialLoss(Loss):
    def __init__(
        self, codes: _Indices, weights: _Floats, n_classes: int, fit_intercept: bool, n_threads: int
    ) -> None: ...

class Penalty:
    def __init__(
        self,
        l1_ratio: float,
        factors: _Floats | None,
        scales: _Floats | None,
        lower: _Floats | None,
        upper: _Floats | None,
    ) -> None: ...
    def largest_pull(self, gradient: _Floats, norms: _Floats, noise: float) -> float: ...

class Screen:
    n_unpacked: int
    def __init__(
        self,
        penalty: Penalty,
        dual: _Floats,
        gradient: _Floats,
        norms: _Floats,
        one_norms: bool,
        reach: float,
        least_alpha: float,
        packed: _Indices,
    ) -> None: ...
    def suspects(self, duals: _Floats, alpha: float) -> _Indices: ...
    def update(self, products: _Floats) -> _Floats: ...
    def list_violators(self, alpha: float) -> int: ...
    def take_worst(self, limit: int) -> _Indices: ...

class Point:
    features: _Indices
    packed_cost: float
    objective: float
    distance: float
    n_nonzero: int
    step_length: float
    def __init__(self, loss: Loss, penalty: Penalty, offsets: _Floats | None, n_threads: int) -> None: ...
    def add_columns(self, storage: Storage, lines: _Indices, features: _Indices) -> None: ...
    def set_alpha(self, alpha: float) -> None: ...
    def export(self) -> tuple[_Indices, _Floats, _Floats]: ...
    def start_from(self, support: _Indices, values: _Floats, intercepts: _Floats) -> None: ...
    def dual_point(self) -> _Floats: ...

class NewtonSolver(Point):
    n_steps: int
    n_sweeps: int
    n_cg_iterations: int
    stalled: bool
    separable: bool
    spent: float
    def reset_counts(self) -> None: ...
    def follow_path(self, ratio: float) -> None: ...
    def minimize(self, tol: float, atol: float, max_steps: int, budget: float) -> None: ...
    def certify(self, screen: Screen | None) -> float: ...
