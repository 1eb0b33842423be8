"""Ways to put a dense X on disk in a folder, and map it."""

import numpy as np
import scipy.sparse as sp

import l1logreg
from l1logreg.cli.main import main


def _dataset(layout):
    def store(X, folder):
        l1logreg.write_matrix_market(folder / "X", layout(X))
        assert main(["convert", str(folder / "X"), f"{folder}/data/"]) == 0
        return l1logreg.open_dataset(folder / "data")[0]

    return store


def memmap(X, folder, dtype="f8", order="C", offset=0):
    np.memmap(folder / "X", dtype, "w+", offset, X.shape, order)[:] = X
    return np.memmap(folder / "X", dtype, "r", offset, X.shape, order)


MAPPED = {
    "dense data set": _dataset(np.asarray),
    "sparse data set": _dataset(sp.csr_array),
    "memmap-C": memmap,
    "memmap-C-swapped": lambda X, folder: memmap(X, folder, ">f8"),
    "memmap-F-float32-swapped": lambda X, folder: memmap(X, folder, ">f4", "F"),
    "memmap-F-unaligned": lambda X, folder: memmap(X, folder, order="F", offset=3),
    "memmap-C-strided": lambda X, folder: memmap(np.repeat(X, 2, axis=1), folder)[:, ::2],
    "memmap-F-reversed": lambda X, folder: memmap(X[::-1], folder, order="F")[::-1],
}
