"""`l1_logreg_train -h`: zero the coefficients below a threshold that the user picks from a histogram."""

import dataclasses
import math
import sys

import numpy as np
from numpy.typing import NDArray

from ..logistic.model import LogisticModel
from ..matrix import Coefficients

_BAR_WIDTH = 50


def ask_and_apply(model: LogisticModel, quiet: bool) -> LogisticModel:
    """Show the histogram, read a threshold from standard input, and zero the coefficients below it."""
    sizes = np.abs(model.coefficients.values[:, 0])
    if not quiet:
        print(_histogram(sizes), file=sys.stderr)
    kept = sizes >= _read_threshold(quiet)
    if not quiet:
        print(f"kept {kept.sum()} of {len(kept)} nonzero coefficients", file=sys.stderr)
    if kept.all():
        return model
    coefficients = Coefficients(model.n_features, model.support[kept], model.coefficients.values[kept])
    # The fit's certificate does not hold for what is left.
    return dataclasses.replace(model, coefficients=coefficients, objective=math.nan, gap=math.nan)


def _histogram(sizes: NDArray) -> str:
    if not len(sizes):
        return "all coefficients are 0"
    halves = np.floor(2 * np.log10(sizes)).astype(int)
    counts = np.bincount(halves - halves.min())
    lines = ["   log10 |coefficient|    count"]
    for half, count in enumerate(counts, halves.min()):
        bar = "#" * math.ceil(_BAR_WIDTH * count / counts.max())
        lines.append(f"{half / 2:12.1f} to {(half + 1) / 2:6.1f} {count:8} {bar}".rstrip())
    return "\n".join(lines)


def _read_threshold(quiet: bool) -> float:
    while True:
        if not quiet:
            print("threshold (a negative x means 10^x): ", end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline()
        if not (quiet or sys.stdin.isatty()):
            print(file=sys.stderr)
        try:
            if math.isfinite(threshold := float(answer)):
                return 10**threshold if threshold < 0 else threshold
        except ValueError:
            pass
        if not (answer and sys.stdin.isatty()):  # a person may try again, and keep the fit
            raise ValueError(f"-h needs a number on standard input, not {answer.strip()!r}")
