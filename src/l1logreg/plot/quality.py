"""Plots of how well a model predicts, and how its fit went."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..cross_validation import LossCurve
from ..measures import Evaluation
from .axes import PLAIN, alpha_axis, axes_or_new, require, short_name

LOSS_NAMES = {
    "logloss": "log loss",
    "classiferror": "misclassification rate",
    "quadratic": "quadratic loss",
    "auc": "AUC",
}
MOST_CLASSES_WITH_COUNTS, MOST_CLASS_NAMES = 20, 30


def cross_validation(result: LossCurve, ax: Axes | None = None) -> Axes:
    """Draw the held-out loss against alpha, with bars of one standard error and each rule's choice.

    Parameters
    ----------
    result : CrossValidation
        From `cross_validate` or `cross_validate_nca`.
    ax : Axes, optional
    """
    result = require(result, "fold_losses", "the result of a cross-validation")
    ax = axes_or_new(ax)
    ax.errorbar(
        result.alphas,
        result.losses,
        result.standard_errors,
        fmt="o",
        markersize=3,
        ecolor="0.7",
        elinewidth=1,
    )
    for rule, alpha, colour in (("min", result.alpha_min, "C1"), ("1se", result.alpha_1se, "C2")):
        is_chosen = rule == result.rule
        label = f"{rule}: alpha = {alpha:.3g}{' (chosen)' if is_chosen else ''}"
        ax.axvline(alpha, color=colour, linestyle="-" if is_chosen else "--", linewidth=1.2, label=label)
    ax.legend()
    ax.set_ylabel(f"held-out {LOSS_NAMES[result.loss]}")
    alpha_axis(ax, result.alphas, result.n_selected)
    return ax


def confusion(evaluation: Evaluation, ax: Axes | None = None) -> Axes:
    """Draw the confusion matrix. A cell's shade is its share of its row, so that rare classes show too.

    Parameters
    ----------
    evaluation : Evaluation
        From `l1logreg.evaluate`.
    ax : Axes, optional
    """
    evaluation = require(evaluation, "confusion", "the result of evaluate(y_true, y_predicted)")
    ax, counts = axes_or_new(ax), evaluation.confusion
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if len(counts) <= MOST_CLASSES_WITH_COUNTS:
        size = min(12, 380 / len(counts) / max(3, len(f"{counts.max():,}")))  # points, for a cell's width
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.55 else "black" if count else "0.7"
            ax.text(column, row, f"{count:,}", ha="center", va="center", color=colour, fontsize=size)
    ticks = np.arange(0, len(counts), -(-len(counts) // MOST_CLASS_NAMES))
    names = [short_name(label) for label in evaluation.classes[ticks].tolist()]
    text: dict[str, Any] = PLAIN | ({"fontsize": "x-small"} if len(names) > 12 else {})
    is_crowded = len(names) * max(map(len, names)) > 40
    ax.set_xticks(ticks, names, rotation=90 if is_crowded else 0, **text)
    ax.set_yticks(ticks, names, **text)
    ax.grid(False)
    title = f"accuracy {evaluation.accuracy:.1%} of {counts.sum():,} rows"
    ax.set(xlabel="predicted", ylabel="actual", title=title)
    return ax


def convergence(model: Any, ax: Axes | None = None, *, against: str = "iteration") -> Axes:
    """Draw the duality gap as the fit went on; for NCA, the largest violation of optimality.

    Parameters
    ----------
    model : a fitted model or estimator
        Not one loaded from a file, which keeps no history.
    ax : Axes, optional
    against : "iteration" or "seconds"
    """
    history = require(model, "history", "a fitted model").history
    if against not in ("iteration", "seconds"):
        raise ValueError(f"against must be 'iteration' or 'seconds', not {against!r}")
    if not history:
        raise ValueError("the model has no history: it took no step, or comes from a file")
    field, name = ("gap", "duality gap") if hasattr(history[0], "gap") else ("violation", "largest violation")
    rounding = np.finfo(np.float64).eps * (abs(history[-1].objective) or 1)  # stands in for an exact 0
    distances = np.maximum([getattr(entry, field) for entry in history], rounding)
    ax = axes_or_new(ax)
    ax.plot([getattr(entry, against) for entry in history], distances, marker="o", markersize=3)
    ax.set(xlabel=against, ylabel=name, yscale="log")
    if against == "iteration":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return ax
