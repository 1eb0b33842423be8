"""Pictures of paths, models and their quality. They need the extra: `pip install "l1logreg[plot]"`.

Each function draws on the Axes that it is given, or else on a new figure, and returns the Axes.
"""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ModuleNotFoundError('plots need matplotlib: pip install "l1logreg[plot]"', name="matplotlib")

from .quality import confusion, convergence, cross_validation
from .weights import coefficient_path, feature_weights

__all__ = ["coefficient_path", "confusion", "convergence", "cross_validation", "feature_weights"]
