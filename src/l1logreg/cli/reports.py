"""What the programs print: logs on standard error, and reports as tables or JSON."""

import json
import math
import sys
import time
from collections.abc import Sequence
from typing import Any

from ..classifier import Iteration
from ..cross_validation import CrossValidation
from ..logistic.model import LogisticModel, LogisticPath
from ..measures import Evaluation
from ..tables import format_table
from .data import Examples

_MEASURES = ("accuracy", "precision", "recall", "f1")


class Log:
    """Level 0 is silent, 1 gives a line for each fit, 2 a row for each iteration, and 3 more columns.

    Make it before reading the data, which it times.
    """

    def __init__(self, level: int) -> None:
        self.level = level
        self._start = time.perf_counter()

    def say(self, text: str, level: int = 1) -> None:
        if self.level >= level:
            print(text, file=sys.stderr)

    def problem(self, examples: Examples, keywords: dict[str, Any]) -> None:
        m, n = examples.X.shape
        storage = f"sparse, {examples.X.nnz} entries" if hasattr(examples.X, "nnz") else "dense"
        scale = "standardized" if keywords.get("standardize") else "not standardized"
        self.say(f"{examples.name}: {m} examples, {n} features, {storage}, {scale}", 2)
        self.say(f"read in {time.perf_counter() - self._start:.3f} s", 2)

    def iteration_heads(self) -> None:
        self._row(["iteration", "gap", "objective", "nonzeros"], ["dual objective", "step", "sweeps", "PCG"])

    def iteration(self, record: Iteration) -> None:
        self._row(
            [record.iteration, f"{record.gap:.3e}", f"{record.objective:.9e}", record.n_nonzero],
            [
                f"{record.objective - record.gap:.9e}",
                f"{record.step:.3g}",
                record.sweeps,
                record.cg_iterations,
            ],
        )

    def _row(self, brief: list[Any], detail: list[Any]) -> None:
        cells = brief + detail * (self.level >= 3)
        self.say("".join(map(str.rjust, map(str, cells), (9, 12, 18, 10, 18, 10, 8, 8))), 2)

    def outcome(self, examples: Examples, model: LogisticModel, seconds: float) -> None:
        status = "converged" if model.converged else "NOT converged"
        self.say(f"{status}: objective {model.objective:.10g}, duality gap {model.gap:.3g}", 2)
        m, n = examples.X.shape
        classes = f"{len(model.classes)} classes, " * (len(model.classes) > 2)
        self.say(
            f"{m} examples, {n} features, {classes}lambda {model.alpha:.7g}, "
            f"lambda_max {model.alpha_max:.7g}, {len(model.support)} nonzeros, "
            f"{model.n_iter} iterations, {seconds:.3f} s"
        )


def problem_figures(examples: Examples, model: LogisticModel) -> dict[str, Any]:
    """Return the sizes of a training problem, for JSON."""
    m, n = examples.X.shape
    return {"rows": m, "features": n, "classes": model.classes.tolist(), "alpha_max": model.alpha_max}


def fit_figures(model: LogisticModel) -> dict[str, Any]:
    """Return the outcome of a fit, for JSON."""
    figures = {name: getattr(model, name) for name in ("alpha", "objective", "gap", "converged", "n_iter")}
    return figures | {"nonzeros": len(model.support)}


def evaluation_figures(model: Any, evaluations: Sequence[Evaluation]) -> dict[str, Any]:
    """Return a model's evaluation, or a path's under "points", for JSON."""
    if not evaluations:
        return {}
    points = [
        {"confusion": each.confusion.tolist()} | {name: getattr(each, name) for name in _MEASURES}
        for each in evaluations
    ]
    classes = {"classes": evaluations[0].classes.tolist()}
    if isinstance(model, LogisticPath):
        return classes | {"points": [{"alpha": a} | p for a, p in zip(model.alphas, points, strict=True)]}
    return classes | points[0]


def evaluation_table(model: Any, evaluations: Sequence[Evaluation]) -> str:
    """Return a model's confusion matrix and measures, or a row of measures for each point of a path."""
    if not isinstance(model, LogisticPath):
        return str(evaluations[0])
    rows = [["alpha", "features", *_MEASURES]]
    for point, each in zip(model, evaluations, strict=True):
        measures = [f"{getattr(each, name):.2%}" for name in _MEASURES]
        rows.append([f"{point.alpha:.6g}", str(len(point.support)), *measures])
    return format_table(rows)


def print_json(report: dict[str, Any]) -> None:
    """Print a report as one line of strict JSON, in which an unknown figure is null."""
    print(json.dumps(_strict(report), default=str))


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _strict(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_strict, value))
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def curve_figures(choice: CrossValidation[Any]) -> dict[str, Any]:
    figures = {name: getattr(choice, name).tolist() for name in ("alphas", "losses", "standard_errors")}
    return {"folds": len(choice.fold_losses), "loss": choice.loss, "rule": choice.rule} | figures
