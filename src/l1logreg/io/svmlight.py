"""Read SVMlight (LIBSVM) files: whole, or as a stream of bounded blocks."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from ..memory import memory_shortage
from . import limits
from ._tokenizer import Tokenizer
from .files import File
from .growing import GrowingArray, narrowed
from .source import Source, open_source


class Rows(NamedTuple):
    """A block of examples. `columns` and `values` hold `widths[i]` features of each row i in turn."""

    targets: NDArray
    costs: NDArray
    widths: NDArray
    lines: NDArray  # from 0 within the block
    columns: NDArray  # from 0, ascending within a row
    values: NDArray


def read_svmlight(
    path: File | Source,
    n_features: int | None = None,
    zero_based: bool = False,
    *,
    return_weights: bool = False,
    n_threads: int | None = None,
) -> tuple[Any, ...]:
    """Read examples from an SVMlight or LIBSVM file.

    Parameters
    ----------
    path : path or open binary file
        A path that ends in .gz, .bz2 or .xz is decompressed.
    n_features : int, optional
        The width of X; by default, up to the highest index in the file. Give a model's width to read
        its test file: features beyond it, which the model never saw, are left out.
    zero_based : bool
        Whether indices start at 0, as scikit-learn writes them. The base is never guessed.
    return_weights : bool
        Also return the rows' ``cost:`` values. Without this, a cost other than 1 is an error.
    n_threads : int, optional
        By default, the cores that this process may use.

    Returns
    -------
    X : csr_array of float64
    y : ndarray of float64
    weights : ndarray of float64
        Only with `return_weights`; 1 for a row without a cost.

    Raises
    ------
    FormatError
        If the file is not valid. The message names the file, line and cause.
    """
    limits.check_n_features(n_features)
    if zero_based not in (True, False):
        raise ValueError(f"zero_based must be True or False, not {zero_based!r}: the base is never guessed")
    with open_source(path) as source:
        X, y, weights = read_rows(source, n_features, zero_based, return_weights, n_threads)
        if not len(y):
            raise source.error("the file is empty, but for blank lines or comments")
    return (X, y, weights) if return_weights else (X, y)


def row_blocks(source: Source, zero_based: bool, n_threads: int | None) -> Iterator[Rows]:
    """Yield the source's remaining examples. A block is valid until the next is taken."""

    def tokenize(tokenizer: Tokenizer, text: memoryview) -> Rows:
        return Rows(*tokenizer.svmlight(text, zero_based, limits.MAX_COLUMNS))

    n_rows = 0
    for rows in source.blocks(tokenize, n_threads):
        n_rows += len(rows.targets)
        if n_rows > limits.MAX_ROWS:
            raise source.error(f"the file has more rows than the limit of {limits.MAX_ROWS:,}")
        yield rows


def read_rows(
    source: Source, n_features: int | None, zero_based: bool, allow_costs: bool, n_threads: int | None
) -> tuple[Any, NDArray, NDArray]:
    """Read the source's remaining lines, of which there may be none, as X, targets and costs."""
    targets, costs, values = (GrowingArray(np.float64) for _ in range(3))
    widths, columns = GrowingArray(np.int32), GrowingArray(np.int32)
    width = 0
    for rows in row_blocks(source, zero_based, n_threads):
        if not allow_costs and (weighted := rows.costs != 1).any():
            row = weighted.argmax()
            cause = f"the row has the weight cost:{rows.costs[row]:g}; pass return_weights=True to read it"
            raise source.error(cause, source.line + int(rows.lines[row]) + 1)
        n_entries = values.size + len(rows.values)
        if shortage := memory_shortage(12 * n_entries + 28 * targets.size):
            raise source.error(f"the data up to here {shortage}", source.line + 1)
        # The rest of the file is probably like its start.
        expected = int(1.25 * n_entries * (source.size or 0) / source.position)
        if memory_shortage(12 * expected):
            expected = 0
        columns.append(rows.columns, expected)
        values.append(rows.values, expected)
        targets.append(rows.targets)
        costs.append(rows.costs)
        widths.append(rows.widths)
        width = max(width, int(rows.columns.max(initial=-1)) + 1)

    starts = np.zeros(targets.size + 1, np.int64)
    np.cumsum(widths.finish(), dtype=np.int64, out=starts[1:])
    shape = (targets.size, max(width, n_features or 0))
    X = sp.csr_array((values.finish(), columns.finish(), narrowed(starts)), shape=shape)
    if n_features is not None and n_features < width:
        X = X[:, :n_features]
    X.has_canonical_format = True
    return X, targets.finish(), costs.finish()
