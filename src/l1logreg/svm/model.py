"""A fitted linear support vector machine."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..linear_model import LinearModel


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SVMModel(LinearModel):
    """A fitted linear support vector machine for two classes.

    Attributes
    ----------
    C : float
        The cost of a unit of margin violation, before weights. NaN where a file did not say.
    n_rows : int
        The number of training rows; 0 where a file did not say.
    multipliers : ndarray of shape (n_rows,), or None
        Each training row's dual variable times its sign (+1 or -1), so that `coef` is close to
        `X.T @ multipliers`. The support vectors are the rows where it is not 0. Model files do not keep it.

    `LinearModel` lists the others.
    """

    C: float = np.nan
    n_rows: int = 0
    multipliers: NDArray[np.float64] | None = None

    @property
    def threshold(self) -> float:
        """SVMlight's name for minus the intercept."""
        return 0.0 - self.intercept

    def _settings(self) -> str:
        return f"C={self.C:.6g}, "
