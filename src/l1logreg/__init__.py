"""Fast, certified sparse classifiers: l1-regularized logistic regression and its relatives."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import threads as _threads  # noqa: F401  (must see every fork, even one before the first fit)

if TYPE_CHECKING:
    from .cross_validation import CrossValidation as CrossValidation
    from .errors import ConvergenceWarning as ConvergenceWarning
    from .errors import FormatError as FormatError
    from .io.dataset import open_dataset as open_dataset
    from .io.matrix_market import read_matrix_market as read_matrix_market
    from .io.matrix_market_writer import write_matrix_market as write_matrix_market
    from .io.model_file import load_model as load_model
    from .io.svmlight import read_svmlight as read_svmlight
    from .io.svmlight_writer import write_svmlight as write_svmlight
    from .logistic.cross_validation import cross_validate as cross_validate
    from .logistic.fitting import alpha_max as alpha_max
    from .logistic.fitting import fit as fit
    from .logistic.fitting import fit_path as fit_path
    from .logistic.model import LogisticModel as LogisticModel
    from .logistic.model import LogisticPath as LogisticPath
    from .measures import Evaluation as Evaluation
    from .measures import evaluate as evaluate
    from .nca.cross_validation import cross_validate_nca as cross_validate_nca
    from .nca.fitting import fit_nca as fit_nca
    from .nca.model import NCAModel as NCAModel
    from .svm.fitting import fit_svm as fit_svm
    from .svm.model import SVMModel as SVMModel

# Names load on first use, so that a command's --help does not wait for NumPy and SciPy.
_HOMES = {
    "ConvergenceWarning": "errors",
    "CrossValidation": "cross_validation",
    "Evaluation": "measures",
    "FormatError": "errors",
    "LogisticModel": "logistic.model",
    "LogisticPath": "logistic.model",
    "SVMModel": "svm.model",
    "NCAModel": "nca.model",
    "alpha_max": "logistic.fitting",
    "cross_validate": "logistic.cross_validation",
    "cross_validate_nca": "nca.cross_validation",
    "evaluate": "measures",
    "fit": "logistic.fitting",
    "fit_nca": "nca.fitting",
    "fit_path": "logistic.fitting",
    "fit_svm": "svm.fitting",
    "load_model": "io.model_file",
    "open_dataset": "io.dataset",
    "read_matrix_market": "io.matrix_market",
    "read_svmlight": "io.svmlight",
    "write_matrix_market": "io.matrix_market_writer",
    "write_svmlight": "io.svmlight_writer",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("dask", "plot", "sklearn"):  # the extras, which `import *` must not need
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return __all__
