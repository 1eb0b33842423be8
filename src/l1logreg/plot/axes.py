"""What the plots share: new figures, the alpha axis, and users' names as plain text."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ..tables import printable

# A name is never read as mathtext or TeX, whatever it holds.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
LONGEST_NAME = 32
COUNT_TICKS = 7
WIDE_RANGE = 50


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # loads a window system, which a caller with an Axes may not want

    return pyplot.subplots(layout="constrained")[1]


def short_name(name: object) -> str:
    """Return one line of text. A long name keeps both ends, since either may be what sets it apart."""
    text, half = printable(name), LONGEST_NAME // 2
    return text if len(text) <= LONGEST_NAME else f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[1 - half :]}"


def require(thing: Any, attribute: str, expected: str) -> Any:
    """Return `thing`, or an estimator's model, if it is of the kind that has `attribute`."""
    thing = getattr(thing, "model_", thing)
    if not hasattr(thing, attribute):
        raise TypeError(f"this plot needs {expected}, not a {type(thing).__name__}")
    return thing


def alpha_axis(ax: Axes, alphas: NDArray[np.float64], n_selected: NDArray[Any]) -> None:
    """Put alpha below, in logarithm if its range is wide, and the number of selected features above."""
    positive = alphas[alphas > 0]
    if len(positive) == 0 or positive.max() < WIDE_RANGE * positive.min():
        ax.locator_params(axis="x", nbins=5)
    elif len(positive) == len(alphas):
        ax.set_xscale("log")
        ax.tick_params(axis="x", which="minor", labelbottom=False)
    else:
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())))
    ax.set_xlabel("alpha")
    ax.autoscale_view()
    # Take the alphas nearest to evenly spaced places, and only those near enough not to collide.
    places = ax.xaxis.get_transform().transform(alphas)
    distances = np.abs(np.linspace(places.min(), places.max(), COUNT_TICKS)[:, None] - places)
    ticks = np.unique(distances.argmin(axis=1)[distances.min(axis=1) <= np.ptp(places) / (4 * COUNT_TICKS)])
    top = ax.secondary_xaxis("top")
    top.set_xticks(alphas[ticks], [f"{count:,.0f}" for count in n_selected[ticks]])
    top.set_xticks([], minor=True)
    top.set_xlabel("features selected")
