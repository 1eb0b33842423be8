"""Memory maps that the kernels cannot read where they lie, converted a tile at a time in each pass."""

import mmap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .._kernel_module import core
from .coefficients import Coefficients
from .entries import LARGEST_ENTRY, LARGEST_FLOAT, is_worth_checking, refuse_entries_beyond
from .interface import Columns, Floats, Indices, Matrix

if TYPE_CHECKING:
    from .._core import Storage

TILE_ENTRIES = 1 << 17  # a tile stays in cache between its conversion and its use
SMALLEST_SPREAD = 1e-140  # as in the kernels: below it, squares come close to underflow


def is_mapped(array: np.ndarray) -> bool:
    """Whether the array's memory is a mapped file, through however many views."""
    owner: Any = array
    while owner is not None and not isinstance(owner, mmap.mmap):
        owner = owner.obj if isinstance(owner, memoryview) else getattr(owner, "base", None)
    return owner is not None


class TiledMatrix(Matrix):
    """A dense array of any real type, byte order, strides and alignment.

    A tile is a few whole columns, or a few whole rows, whichever lie together in the file. It is too
    small to share among threads.
    """

    is_sparse = False

    def __init__(self, array: np.ndarray, feature_names: tuple[str, ...] | None, n_threads: int) -> None:
        self.shape, self.feature_names, self.n_threads = array.shape, feature_names, n_threads
        self._array, self.n_entries = array, array.size
        self.reads_columns = abs(array.strides[0]) < abs(array.strides[1])
        self._exact_type = np.float32 if np.can_cast(array.dtype, np.float32) else np.float64

    def survey(self, vectors: Floats) -> tuple[Floats, Floats]:
        products, norms = np.zeros((self.shape[1], vectors.shape[1])), np.zeros(self.shape[1])
        with np.errstate(over="ignore", invalid="ignore"):
            for rows, columns, storage in self._storages():
                tile_products, tile_norms = storage.survey(vectors[rows], self.reads_columns, 1)
                products[columns] += tile_products
                norms[columns] += tile_norms**2
        np.sqrt(norms, out=norms)
        if not norms.max() <= LARGEST_ENTRY:
            refuse_entries_beyond(LARGEST_ENTRY, self._array, self.reads_columns)
        return products, norms

    def correlate(self, vectors: Floats, columns: Indices) -> Floats:
        # Converting whole rows is quicker than picking from them.
        chosen = columns if self.reads_columns else None
        products = np.zeros((self.shape[1] if chosen is None else len(chosen), vectors.shape[1]))
        for rows, places, storage in self._storages(chosen):
            product = storage.dot_lines if self.reads_columns else storage.combine_lines
            products[places] += product(vectors[rows], None, 1)
        return products[columns] if chosen is None else products

    def multiply(self, coefficients: Coefficients) -> Floats:
        scores = np.zeros((self.shape[0], coefficients.values.shape[1]))
        for rows, places, storage in self._storages(coefficients.support):
            product = storage.combine_lines if self.reads_columns else storage.dot_lines
            scores[rows] += product(coefficients.values[places], None, 1)
        if is_worth_checking(self.n_entries, scores):
            self._require_finite()
        return scores

    def take_columns(self, columns: Indices, rows: Indices | None = None) -> Columns:
        values = np.empty((len(columns), self.shape[0] if rows is None else len(rows)))
        for row_places, places, tile in self._tiles(np.float64, columns, rows):
            values[places, row_places] = tile.T
        return Columns(core.Storage.dense(values), np.arange(len(columns)))

    def column_moments(self, weights: Floats) -> tuple[Floats, Floats]:
        shifts, squares, sizes = np.zeros((3, self.shape[1]))
        with np.errstate(over="ignore", invalid="ignore"):
            # Sums about the heaviest row lose few digits, and are exactly 0 for a constant column.
            centres = self._array[weights.argmax()].astype(np.float64)
            for rows, columns, tile in self._tiles(np.float64):
                tile -= centres[columns]
                shifts[columns] += weights[rows] @ tile
                sizes[columns] += weights[rows] @ np.abs(tile, out=tile)
                squares[columns] += weights[rows] @ np.square(tile, out=tile)
            variances = squares - shifts**2
        if not variances.max() <= LARGEST_ENTRY**2:
            refuse_entries_beyond(LARGEST_ENTRY, self._array, self.reads_columns)
        if (vanishing := (sizes > 0) & (variances < SMALLEST_SPREAD**2)).any():
            raise core.too_small(int(vanishing.argmax()))
        return centres + shifts, np.sqrt(variances)

    def to_array(self) -> Any:
        self._require_finite()
        return np.array(self._array, np.float64, order="F" if self.reads_columns else "C")

    def _require_finite(self) -> None:
        if self._array.dtype.kind == "f" and not np.isfinite(
            sum(storage.absolute_sum(1) for _, _, storage in self._storages())
        ):
            refuse_entries_beyond(LARGEST_FLOAT, self._array, self.reads_columns)

    def _storages(self, columns: Indices | None = None) -> Iterator[tuple[slice, slice, "Storage"]]:
        for rows, places, tile in self._tiles(self._exact_type, columns):
            yield rows, places, core.Storage.dense(tile.T if self.reads_columns else tile)

    def _tiles(
        self, dtype: type, columns: Indices | None = None, rows: Indices | None = None
    ) -> Iterator[tuple[slice, slice, np.ndarray]]:
        """Yield where each tile lies among the chosen rows and columns, and its values until the next."""
        lines, chosen, within = (
            (self._array.T, columns, rows) if self.reads_columns else (self._array, rows, columns)
        )
        count = len(lines) if chosen is None else len(chosen)
        length = lines.shape[1] if within is None else len(within)
        step = max(1, TILE_ENTRIES // lines.shape[1])
        buffer: np.ndarray = np.empty((min(step, count), length), dtype)
        for first in range(0, count if length else 0, step):
            part, whole = slice(first, first + step), slice(None)
            stored = lines[part if chosen is None else chosen[part]]
            tile = buffer[: len(stored)]
            with np.errstate(over="ignore", invalid="ignore"):  # the caller finds what is not finite
                tile[...] = stored if within is None else stored[:, within]
            yield (whole, part, tile.T) if self.reads_columns else (part, whole, tile)
