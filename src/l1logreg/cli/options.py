"""Options that several programs take, each declared once."""

import argparse
import math
from collections.abc import Callable
from typing import Any

from .running import UsageError

STANDARD_OUTPUT = ("-", "/dev/stdout")


def _number(convert: type, expected: str, allowed: Callable[[float], bool]) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            if math.isfinite(value := convert(text)) and allowed(value):
                return value
        except (ValueError, OverflowError):
            pass
        raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}")

    return parse


finite = _number(float, "a number", lambda value: True)
non_negative = _number(float, "a number of at least 0", lambda value: value >= 0)
positive = _number(float, "a number above 0", lambda value: value > 0)
share = _number(float, "a number from 0 to 1", lambda value: 0 <= value <= 1)
count = _number(int, "a whole number of at least 1", lambda value: value >= 1)
whole = _number(int, "a whole number of at least 0", lambda value: value >= 0)


def _class_weight(text: str) -> str | dict[float, float]:
    if text == "balanced":
        return text
    pairs = [item.split("=") for item in text.split(",")]
    if any(len(pair) != 2 for pair in pairs):
        raise argparse.ArgumentTypeError(f"expected 'balanced' or pairs such as 1=5,0=1, not {text!r}")
    return {finite(label): positive(weight) for label, weight in pairs}


# Each keyword of `fit` and `fit_path` that a command line gives as it is, with its flags and settings.
# An option that is not given is not passed on, so that the defaults are the library's.
FIT_OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "standardize": ("-s --standardize", {"action": "store_true", "help": "scale features to variance 1"}),
    "fit_intercept": ("--no-intercept", {"action": "store_false", "help": "fit no intercept"}),
    "l1_ratio": (
        "--l1-ratio",
        {"type": share, "metavar": "A", "help": "elastic net: 1 is lasso (the default), 0 is ridge"},
    ),
    "class_weight": (
        "--class-weight",
        {"type": _class_weight, "metavar": "SPEC", "help": "'balanced', or pairs such as 1=5,0=1"},
    ),
    "solver": ("--solver", {"choices": ["newton", "interior-point"], "help": "default: newton"}),
    "tol": ("--tol", {"type": non_negative, "help": "duality gap relative to the objective (default: 1e-6)"}),
    "atol": (
        "--atol",
        {"type": non_negative, "help": "absolute duality gap that also suffices (default: 0)"},
    ),
    "max_iter": ("--max-iter", {"type": count, "metavar": "N", "help": "give up after N steps"}),
    "max_features": (
        "--max-features",
        {"type": count, "metavar": "N", "help": "end the path once N features are selected"},
    ),
}


def add_fit_options(parser: Any, *names: str) -> None:
    """Add the named entries of `FIT_OPTIONS`."""
    for name in names:
        flags, settings = FIT_OPTIONS[name]
        parser.add_argument(*flags.split(), dest=name, default=argparse.SUPPRESS, **settings)


def fit_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the entries of `FIT_OPTIONS` that were given, and the thread count, as keywords."""
    given = {name: value for name, value in vars(arguments).items() if name in FIT_OPTIONS}
    return given | {"n_threads": arguments.threads}


def add_common_options(parser: argparse.ArgumentParser) -> None:
    """Add -q and --threads."""
    parser.add_argument("-q", "--quiet", action="store_true", help="print nothing but errors")
    add_threads_option(parser)


def add_threads_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=count, metavar="N", help="default: all available cores")


def add_data_options(parser: argparse.ArgumentParser, weights: bool = True) -> None:
    """Add the DATA positional, and the options that `data.read_examples` takes for it."""
    parser.add_argument(
        "data", metavar="DATA", help="an SVMlight or Matrix Market file (- is standard input), or a data set"
    )
    group = parser.add_argument_group("data")
    group.add_argument("--labels", metavar="FILE", help="the class file of a Matrix Market file")
    if weights:
        group.add_argument("--weights", metavar="FILE", help="its rows' weights, like SVMlight's cost:")
        group.add_argument("--n-features", type=count, metavar="N", help="pad an SVMlight file to N features")
    group.add_argument("--zero-based", action="store_true", help="SVMlight indices start at 0")


def add_training_options(parser: argparse.ArgumentParser) -> Any:
    """Add what `train` and `path` share; return the group of options that set the problem."""
    add_data_options(parser)
    parser.add_argument("model", metavar="MODEL", help="the model file to write; - is standard output")
    add_common_options(parser)
    parser.add_argument(
        "-v", "--verbose", action="count", default=0, help="log each iteration; -vv in detail"
    )
    parser.add_argument("--json", action="store_true", help="print a report as JSON on standard output")
    problem = parser.add_argument_group("problem")
    add_fit_options(problem, "standardize", "fit_intercept", "l1_ratio", "class_weight")
    problem.add_argument("--penalty-factors", metavar="FILE", help="a Matrix Market vector, one a feature")
    add_offsets_option(problem)
    problem.add_argument("--lower", type=finite, metavar="W", help="a lower bound on every coefficient")
    problem.add_argument("--upper", type=finite, metavar="W", help="an upper bound on every coefficient")
    solver = parser.add_argument_group("solver")
    add_fit_options(solver, "solver", "tol", "atol", "max_iter")
    solver.add_argument("--warm-start", metavar="FILE", help="a model to start from")
    return problem


def add_offsets_option(parser: Any) -> None:
    """Add --offsets, for fitting and for predicting."""
    parser.add_argument("--offsets", metavar="FILE", help="Matrix Market values to add to each row's score")


def require_stdout_free(arguments: argparse.Namespace, output: str | None) -> None:
    """Refuse to mix an output file with the JSON report."""
    if arguments.json and output in STANDARD_OUTPUT:
        raise UsageError("--json takes standard output, so the output file needs a name")
