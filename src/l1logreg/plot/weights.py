"""Plots of which features a model uses, and how much."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from numpy.typing import NDArray

from ..arguments import as_count
from ..logistic.model import LogisticPath
from .axes import PLAIN, alpha_axis, axes_or_new, require, short_name

# More lines than these cannot be told apart, and would only make the picture slow and its file large.
MOST_PATH_LINES = 1000
STEM_BINS = 1000


def coefficient_path(
    path: LogisticPath, ax: Axes | None = None, *, feature_names: Any = None, n_named: int = 10
) -> Axes:
    """Draw each coefficient against alpha.

    Parameters
    ----------
    path : LogisticPath
    ax : Axes, optional
    feature_names : sequence of length n, optional
        By default the path's own, or else the column numbers from 0.
    n_named : int
        So many of the largest coefficients get a colour and a place in the legend.
    """
    path = require(path, "coefs", "the result of fit_path")
    names, n_named = _Names(path, feature_names), as_count(n_named, "n_named", least=0)
    ax, alphas, coefs = axes_or_new(ax), path.alphas, path.coefs
    sizes = np.zeros(coefs.shape[1])
    np.maximum.at(sizes, coefs.indices, np.abs(coefs.data))
    entries = _largest(sizes, max(MOST_PATH_LINES, n_named))
    curves = coefs[:, entries].toarray().T

    if np.isnan(alphas).any():
        raise ValueError("the path's alphas are unknown, because its file did not list them")
    others = [np.column_stack([alphas, curve]) for curve in curves[n_named:]]
    ax.add_collection(LineCollection(others, colors="0.7", linewidths=0.5, zorder=1))
    ax.plot(alphas, np.zeros(len(alphas)), color="black", linewidth=0.6, zorder=3)
    lines = [ax.plot(alphas, curve, marker="o" if len(alphas) == 1 else "")[0] for curve in curves[:n_named]]
    if lines:
        # The names go in afterwards, because a legend drops labels that start with an underscore.
        legend = ax.legend(lines, ["?"] * len(lines), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        for text, entry in zip(legend.get_texts(), entries, strict=False):
            text.set(text=names.of(entry), fontsize="small", **PLAIN)
    n_used = np.count_nonzero(sizes)
    left_out = f" (the {len(entries):,} largest of {n_used:,})" if n_used > len(entries) else ""
    ax.set_ylabel(f"coefficient{left_out}")
    alpha_axis(ax, alphas, np.array([len(model.support) for model in path]))
    return ax


def feature_weights(
    model: Any,
    ax: Axes | None = None,
    *,
    feature_names: Any = None,
    n_named: int = 20,
    by_index: bool = False,
) -> Axes:
    """Draw a linear model's largest coefficients, or an NCA model's largest weights, as named bars.

    Parameters
    ----------
    model : a fitted model or estimator
    ax : Axes, optional
    feature_names : sequence of length n, optional
        By default the model's own, or else the column numbers from 0.
    n_named : int
        The most bars.
    by_index : bool
        Instead draw all weights, as stems over their column numbers.
    """
    model = require(model, "support", "a fitted model")
    names, n_named = _Names(model, feature_names), as_count(n_named, "n_named", least=0)
    is_linear = hasattr(model, "coef")
    weights = np.atleast_2d(model.coef if is_linear else model.feature_weights)
    quantity = "coefficient" if is_linear else "feature weight"
    title = f"{len(model.support):,} of {model.n_features:,} features selected"
    ax = axes_or_new(ax)
    if by_index:
        _draw_stems(ax, weights)
        ax.set(xlabel="feature", ylabel=quantity, title=title)
        return ax
    weights = weights.ravel()
    entries = _largest(np.abs(weights), n_named)
    ax.barh(range(len(entries)), weights[entries], color=np.where(weights[entries] > 0, "C0", "C1").tolist())
    ax.set_yticks(range(len(entries)), [names.of(entry) for entry in entries], **PLAIN)
    ax.set_ylim(max(len(entries), 5) - 0.4, -0.6)
    ax.axvline(0, color="black", linewidth=0.6)
    left_out = f" (the {len(entries)} largest)" if np.count_nonzero(weights) > len(entries) else ""
    ax.set(xlabel=quantity + left_out, ylabel="feature", title=title)
    return ax


class _Names:
    """Names for the entries of `coef.ravel()`: a feature's and, for three or more classes, the class's."""

    def __init__(self, model: Any, given: Any) -> None:
        own = model.feature_names or range(model.n_features)
        self._names: Sequence[Any] = (
            own if given is None else given if isinstance(given, range) else list(given)
        )
        if len(self._names) != model.n_features:
            raise ValueError(
                f"the model has {model.n_features} features, but {len(self._names)} names were given"
            )
        has_class_rows = len(model.classes) > 2 and not hasattr(model, "feature_weights")
        self._classes = model.classes.tolist() if has_class_rows else None

    def of(self, entry: int) -> str:
        row, feature = divmod(int(entry), len(self._names))
        name = short_name(self._names[feature])
        return name if self._classes is None else f"{name} (class {short_name(self._classes[row])})"


def _largest(sizes: NDArray[np.float64], count: int) -> NDArray[np.intp]:
    """Return the positions of up to `count` nonzero sizes, the largest first."""
    nonzero = np.flatnonzero(sizes)
    return nonzero[np.argsort(-sizes[nonzero], kind="stable")[:count]]


def _draw_stems(ax: Axes, weights: NDArray[np.float64]) -> None:
    """Draw each column's extremes; where columns share a pixel or so, only the extremes among them."""
    n_features = weights.shape[1]
    width = -(-n_features // STEM_BINS)
    for sign, colour in ((1, "C0"), (-1, "C1")):
        sizes = np.pad(np.maximum(sign * weights, 0).max(axis=0), (0, -n_features % width))
        columns = sizes.reshape(-1, width).argmax(axis=1) + np.arange(0, n_features, width)
        columns = columns[sizes[columns] > 0]
        ax.vlines(columns, 0, sign * sizes[columns], color=colour, linewidth=1)
        ax.plot(columns, sign * sizes[columns], "o", color=colour, markersize=5 if len(columns) < 100 else 2)
    ax.plot([0, n_features - 1], [0, 0], color="black", linewidth=0.6)
    ax.xaxis.set(major_locator=MaxNLocator(6, integer=True), major_formatter=StrMethodFormatter("{x:,.0f}"))
