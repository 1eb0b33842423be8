"""The --plot option of the commands."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .running import UsageError

FORMATS = (".png", ".svg", ".pdf")
DOTS_PER_INCH = 150


def add_plot_option(parser: Any, subject: str) -> None:
    """Add --plot, which is refused at once if the picture could not be made after the work."""
    parser.add_argument(
        "--plot", type=_picture_name, metavar="FILE", help=f"draw {subject}: .png, .svg or .pdf"
    )


def _picture_name(name: str) -> str:
    if Path(name).suffix.lower() not in FORMATS:
        raise argparse.ArgumentTypeError(f"expected a name that ends in .png, .svg or .pdf, not {name!r}")
    if find_spec("matplotlib") is None:
        raise UsageError('--plot needs matplotlib: pip install "l1logreg[plot]"')
    return name


@contextmanager
def picture(name: str, n_panels: int = 1) -> Iterator[list[Any]]:
    """Yield Axes side by side, with no window; then write their figure, whole or not at all."""
    from matplotlib.figure import Figure

    from ..io.output import open_output

    figure = Figure(figsize=(6.4 * n_panels, 4.8), layout="constrained")
    yield list(figure.subplots(ncols=n_panels, squeeze=False)[0])
    with open_output(name) as stream:
        figure.savefig(stream, format=Path(name).suffix[1:].lower(), dpi=DOTS_PER_INCH)


def feature_numbers(arguments: argparse.Namespace, n_features: int) -> range:
    """Return the features' numbers as the data file writes them."""
    first = 0 if arguments.zero_based else 1
    return range(first, first + n_features)
