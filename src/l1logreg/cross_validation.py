"""Held-out losses over a grid of alphas, and the choice among them, for any kind of model."""

from dataclasses import dataclass, fields
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from .classifier import Classifier
from .measures import measure_named
from .tables import format_table

Floats = NDArray[np.float64]
Model = TypeVar("Model", bound=Classifier)

RULES = ("min", "1se")
SUMMARY_ALPHAS = 20
# Losses that agree this closely differ by rounding alone, and the simpler model wins.
TIE = 1e-12


def check_criterion(loss: str, rule: str) -> None:
    """Refuse an unknown loss or rule, before any fold is fitted."""
    measure_named(loss)
    if rule not in RULES:
        raise ValueError(f"rule must be {' or '.join(map(repr, RULES))}, not {rule!r}")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LossCurve:
    """What the folds measured. `CrossValidation` describes the attributes."""

    alphas: Floats
    fold_losses: Floats
    fold_weights: Floats
    n_selected: Floats
    loss: str
    rule: str

    @property
    def losses(self) -> Floats:
        """Each alpha's held-out loss: the mean over the folds, weighted by their sizes."""
        return np.average(self.fold_losses, axis=0, weights=self.fold_weights)

    @property
    def standard_errors(self) -> Floats:
        """The standard error of each of `losses`, from the spread of the folds; 0 for a single split."""
        variances = np.average((self.fold_losses - self.losses) ** 2, axis=0, weights=self.fold_weights)
        return np.sqrt(variances / max(len(self.fold_losses) - 1, 1))

    @property
    def best_index(self) -> int:
        """The position of the best loss; of equals, the one with the largest alpha."""
        return self._largest_alpha_within(0.0)

    @property
    def index(self) -> int:
        """The position of the alpha that `rule` chooses."""
        return self.best_index if self.rule == "min" else self._one_error_index

    @property
    def alpha(self) -> float:
        """The alpha that `rule` chooses."""
        return float(self.alphas[self.index])

    @property
    def alpha_min(self) -> float:
        """The alpha with the best loss."""
        return float(self.alphas[self.best_index])

    @property
    def alpha_1se(self) -> float:
        """The largest alpha whose loss is within one standard error of the best."""
        return float(self.alphas[self._one_error_index])

    def with_model(self, model: Model) -> "CrossValidation[Model]":
        """Return the finished result, given the fit to all rows at `alpha`."""
        measured = {field.name: getattr(self, field.name) for field in fields(LossCurve)}
        return CrossValidation(model=model, **measured)

    @property
    def _one_error_index(self) -> int:
        return self._largest_alpha_within(self.standard_errors[self.best_index])

    def _largest_alpha_within(self, allowance: float) -> int:
        costs = -self.losses if self.loss == "auc" else self.losses
        close = np.flatnonzero(costs <= costs.min() + allowance + TIE * np.abs(costs.min()))
        return int(close[self.alphas[close].argmax()])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CrossValidation(LossCurve, Generic[Model]):
    """The result of a cross-validation.

    Attributes
    ----------
    model : a fitted model
        Fitted to all rows at `alpha`.
    alpha, alpha_min, alpha_1se : float
        The choice of `rule`, and that of each rule.
    index, best_index : int
        The positions of `alpha` and `alpha_min` in `alphas`.
    alphas, losses, standard_errors : ndarray of shape (alphas,)
        Under `loss="auc"`, `losses` holds the AUC itself, and the largest is the best.
    n_selected : ndarray of shape (alphas,)
        How many features the folds selected, on average.
    fold_losses : ndarray of shape (folds, alphas)
    fold_weights : ndarray of shape (folds,)
        The number, or total weight, of each fold's held-out rows.
    loss, rule : str
    """

    model: Model

    def summary(self, n_shown: int = SUMMARY_ALPHAS) -> str:
        """Tabulate the loss at each rule's choice and at `n_shown` alphas spread over the grid."""
        choices = {"min": self.best_index, "1se": self._one_error_index}
        spread = np.linspace(0, len(self.alphas) - 1, min(n_shown, len(self.alphas))).round().astype(int)
        losses, errors = self.losses, self.standard_errors
        rows = [["alpha", "features", self.loss, "std. error", "rule"]]
        for at in sorted({*spread.tolist(), *choices.values()}):
            figures = f"{self.alphas[at]:.6g} {self.n_selected[at]:.1f} {losses[at]:.5f} {errors[at]:.5f}"
            rows.append([*figures.split(), ", ".join(rule for rule in choices if choices[rule] == at)])
        table = [line.rstrip() for line in format_table(rows).splitlines()]
        return "\n".join([repr(self), repr(self.model), "", *table])

    def __repr__(self) -> str:
        return (
            f"<CrossValidation: alpha={self.alpha:.6g} by rule {self.rule!r}, {self.loss} "
            f"{self.losses[self.index]:.4g} +/- {self.standard_errors[self.index]:.2g}, "
            f"{len(self.fold_losses)} folds, {len(self.alphas)} alphas>"
        )
