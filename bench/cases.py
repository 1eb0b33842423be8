"""The logistic problems that the solvers race on: what to ask of a solver, and how to judge its answer."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.cache import Notes
from bench.datasets import Dataset
from bench.objective import alpha_max, lower_bound, objective
from bench.search import TARGET
from bench.solvers import OURS, Solver
from bench.worker import Worker

PATH_RATIOS = tuple(np.geomspace(1, 0.01, 100))
REFERENCE_TOLERANCE = 3e-8
LARGEST_REFERENCE_GAP = TARGET / 10


@dataclass(frozen=True)
class Setting:
    """What a solver may choose besides its tolerance."""

    layout: str
    start: str = "cold"

    def __str__(self) -> str:
        return self.layout if self.start == "cold" else f"{self.layout}, {self.start}"


class Case:
    """A data set at one alpha or along a path, given as fractions of alpha_max."""

    def __init__(self, data: Dataset, ratios: tuple[float, ...]) -> None:
        self.data = data
        self.task = "fit" if len(ratios) == 1 else "path"
        self.label = f"{ratios[0]:g}" if len(ratios) == 1 else f"{len(ratios)} points to {ratios[-1]:g}"
        self.key = f"{data.key} {self.label}"
        self._ratios = np.array(ratios)

    @cached_property
    def _alpha_max(self) -> float:
        return alpha_max(self.data.X, self.data.y)

    def settings(self, solver: Solver) -> list[Setting]:
        layouts = dict.fromkeys(solver.layouts[storage] for storage in self.data.storages)
        starts = solver.starts if self.task == "fit" else ["cold"]
        return [Setting(layout, start) for layout in layouts for start in starts]

    def request(self, setting: Setting, tol: float | None) -> dict[str, object]:
        """Return what to send to a worker. No tolerance means the solver's default."""
        alphas = ",".join(map(str, self._alphas(setting).tolist()))
        request = {"task": self.task, "data": self.data.folder(setting.layout), "alphas": alphas}
        return request if tol is None else request | {"tol": tol}

    def objectives(self, setting: Setting, result: np.ndarray) -> list[float]:
        """Return the objective at each of the case's alphas, which is infinite where a solver gave up."""
        alphas = self._alphas(setting)
        values = np.full(len(alphas), math.inf)
        for point, (support, weights, intercepts) in enumerate(self._models(result)):
            if point >= len(alphas) - len(self._ratios) and np.isfinite([weights.sum(), *intercepts]).all():
                X = self.data.X
                if isinstance(X, np.ndarray) and len(support) > X.shape[1] / 8:  # cheaper than a copy
                    weights = self._widen(support, weights)
                else:
                    X = X[:, support]
                values[point] = objective(X, self.data.y, alphas[point], weights, intercepts)
        return values[-len(self._ratios) :].tolist()

    def optimum(self, ours: Worker) -> np.ndarray:
        """Return the optimal objectives: those of our tight fit, once an independent gap has certified it."""
        notes = Notes("optima", self.key)
        if notes.get("objectives") is None:
            setting = self.settings(OURS)[0]
            result = ours.run(self.request(setting, REFERENCE_TOLERANCE)).result
            values = self.objectives(setting, result)
            for alpha, value, model in zip(self._alphas(setting), values, self._models(result), strict=True):
                support, weights, intercepts = model
                bound = lower_bound(
                    self.data.X, self.data.y, alpha, self._widen(support, weights), intercepts
                )
                if not (gap := 1 - bound / value) <= LARGEST_REFERENCE_GAP:
                    raise RuntimeError(f"{self.key}: the reference at alpha {alpha:g} has a gap of {gap:.1e}")
            notes.put("objectives", values)
        return np.array(notes.get("objectives"))

    def _alphas(self, setting: Setting) -> np.ndarray:
        ratios = np.geomspace(1, self._ratios[0], 10) if setting.start == "path" else self._ratios
        return self._alpha_max * ratios

    def _models(self, result: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Undo the adapters' `pack_models`: yield each model's support, its weights there, and intercepts."""
        count = int(result[0])
        intercepts, entries = result[1 : 1 + count], result[1 + count :]
        rows, columns, values = entries[: len(entries) // 3 * 3].reshape(3, -1)  # ours appends a flag
        width = self.data.n_classes if self.data.n_classes > 2 else 1
        points, classes = np.divmod(rows.astype(int), width)
        for point in range(count // width):
            own = points == point
            support, places = np.unique(columns[own].astype(int), return_inverse=True)
            weights = np.zeros((len(support), width))
            weights[places, classes[own]] = values[own]
            yield support, weights, intercepts[point * width : (point + 1) * width]

    def _widen(self, support: np.ndarray, weights: np.ndarray) -> np.ndarray:
        wide = np.zeros((self.data.X.shape[1], weights.shape[1]))
        wide[support] = weights
        return wide
