"""The programs of l1_logreg 0.8.2, mapped onto the same work as `l1logreg`."""

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from . import options
from .running import SUCCESS, Parser, UsageError, run

if TYPE_CHECKING:
    from .data import Examples

_FILES = "Files are Matrix Market; - is standard input or output.\n"


def train(argv: Sequence[str] | None = None) -> int:
    """Run `l1_logreg_train` and return its exit status."""
    parser = _training_parser("l1_logreg_train", "Fit l1-regularized logistic regression.", verbosity=2)
    parser.add_argument("alpha", metavar="lambda", type=options.non_negative, help="the penalty strength")
    parser.add_argument("model_file", help="the model to write")
    parser.add_argument(
        "-h",
        dest="histogram",
        action="store_true",
        help="show a histogram of the coefficients, and zero those below a threshold from standard input",
    )
    return run(parser, _train, argv)


def regpath(argv: Sequence[str] | None = None) -> int:
    """Run `l1_logreg_regpath` and return its exit status."""
    parser = _training_parser("l1_logreg_regpath", "Fit a model for each of a range of lambdas.", verbosity=1)
    parser.add_argument("lambda_min", type=options.positive, help="the last lambda; the first is lambda_max")
    parser.add_argument(
        "count", type=options.count, help="how many lambdas, evenly spaced in their logarithm"
    )
    parser.add_argument("model_file", help="the path to write; its lambdas go to model_file_lambda")
    parser.add_argument(
        "-c",
        dest="coefficients_only",
        action="store_true",
        help="write no intercepts, and with -s keep the coefficients on the standardized scale",
    )
    return run(parser, _regpath, argv)


def classify(argv: Sequence[str] | None = None) -> int:
    """Run `l1_logreg_classify` and return its exit status."""
    parser = Parser("l1_logreg_classify", "Classify examples with a model or a path of models.", _FILES)
    parser.add_argument("model_file")
    parser.add_argument("feature_file", help="an example in each row")
    parser.add_argument(
        "result_file", nargs="?", help="a line for each example (default: standard output, unless -t)"
    )
    options.add_common_options(parser)
    parser.add_argument("-p", dest="probabilities", action="store_true", help="write P(positive class)")
    parser.add_argument(
        "-t",
        dest="class_file",
        metavar="class_file",
        help="report right and wrong predictions; a path's result is then each lambda's count of errors",
    )
    parser.add_argument("--mm", action="store_true", help="write the result as a Matrix Market array")
    return run(parser, _classify, argv)


def _training_parser(program: str, description: str, verbosity: int) -> Parser:
    parser = Parser(program, description, _FILES, short_help=program != "l1_logreg_train")
    parser.add_argument("feature_file", help="an example in each row")
    parser.add_argument("class_file", help="one of two values for each example; the larger is positive")
    options.add_common_options(parser)
    options.add_fit_options(parser, "standardize", "solver", "max_iter")
    parser.add_argument("-r", dest="relative", action="store_true", help="lambda is a multiple of lambda_max")
    parser.add_argument(
        "-v",
        dest="verbosity",
        type=options.whole,
        default=verbosity,
        metavar="N",
        help=f"1: a line a fit, 2: a row an iteration, 3: in more detail (default: {verbosity})",
    )
    parser.add_argument(
        "-t",
        dest="atol",
        type=options.positive,
        default=1e-8,
        metavar="TOL",
        help="the absolute duality gap to reach (default: 1e-8)",
    )
    parser.add_argument("-k", type=options.finite, help="has no effect, since zeros are exact")
    parser.set_defaults(tol=0.0)
    return parser


def _read_training_data(arguments: argparse.Namespace, outputs: list[str]) -> "Examples":
    from . import data, files, fitting

    files.check_files([arguments.feature_file, arguments.class_file], outputs)
    examples = data.read_matrix_market_examples(arguments.feature_file, arguments.class_file, arguments)
    fitting.check_trainable(examples)
    y = examples.y
    if (third := y[(y != y.min()) & (y != y.max())]).size:
        raise ValueError(
            f"{examples.labels_name}: there are more than two classes ({y.min()}, {third[0]}, {y.max()}); "
            "'l1logreg train' and 'l1logreg path' take any number"
        )
    return examples


def _train(arguments: argparse.Namespace) -> int:
    from . import fitting, reports, thresholding

    if arguments.histogram and "-" in (arguments.feature_file, arguments.class_file):
        raise UsageError("-h reads its threshold from standard input, so no file can come from there")
    log = reports.Log(0 if arguments.quiet else arguments.verbosity)
    examples = _read_training_data(arguments, [arguments.model_file])
    keywords = options.fit_options(arguments)
    model = fitting.fit_model(examples, arguments.alpha, log, relative=arguments.relative, **keywords)
    if arguments.histogram:
        model = thresholding.ask_and_apply(model, arguments.quiet)
    fitting.save_model(model, arguments.model_file)
    return fitting.status_of(model)


def _regpath(arguments: argparse.Namespace) -> int:
    import numpy as np

    import l1logreg

    from ..io.logistic_file import write_coefficients
    from ..matrix import as_matrix
    from . import fitting, reports

    ratio = arguments.lambda_min
    if arguments.relative and ratio > 1:
        raise UsageError("with -r, lambda_min is a multiple of lambda_max and must be at most 1")
    log = reports.Log(0 if arguments.quiet else arguments.verbosity)
    examples = _read_training_data(arguments, fitting.path_files(arguments.model_file))
    keywords = options.fit_options(arguments)
    standardize = keywords.get("standardize", False)
    if not arguments.relative:
        largest = l1logreg.alpha_max(examples.X, examples.y, standardize=standardize)
        if 0 < largest < arguments.lambda_min:
            raise ValueError(f"lambda_min is above lambda_max, which is {largest:.7g} for {examples.name}")
        ratio = arguments.lambda_min / largest if largest else 1.0
    path = fitting.fit_path(examples, log, True, n_alphas=arguments.count, alpha_min_ratio=ratio, **keywords)

    if arguments.coefficients_only:
        m = examples.X.shape[0]
        scales = None
        if standardize:
            _, deviations = as_matrix(examples.X).column_moments(np.full(m, 1 / m))
            scales = deviations * np.sqrt(m / (m - 1))
        fitting.save_path(path, arguments.model_file, partial(write_coefficients, scales=scales))
    else:
        fitting.save_path(path, arguments.model_file)
    return fitting.status_of(path)


def _classify(arguments: argparse.Namespace) -> int:
    import numpy as np

    from ..logistic.model import LogisticPath
    from . import data, files, predicting

    output = arguments.result_file or (None if arguments.class_file else "-")
    files.check_files([arguments.model_file, arguments.feature_file, arguments.class_file], [output])
    model = predicting.read_model(arguments.model_file, arguments.quiet)
    examples = data.read_matrix_market_examples(arguments.feature_file, arguments.class_file, arguments)
    predictions = predicting.Predictions(model, examples, zero_is_positive=True)
    actual = predicting.actual_labels(model, examples, arguments.quiet)

    m, is_path = examples.X.shape[0], isinstance(model, LogisticPath)
    errors = (
        [] if actual is None else [m - each.confusion.trace() for each in predictions.evaluations(actual)]
    )
    if output and errors and is_path:
        predicting.write_numbers(output, np.array(errors)[:, None], arguments.mm)
    elif output:
        predictions.write(output, "probabilities" if arguments.probabilities else "labels", arguments.mm)
    for point, wrong in enumerate([] if arguments.quiet else errors):
        where = f"point {point + 1}, lambda {model[point].alpha:.7g}: " if is_path else ""
        print(
            f"{where}{m} examples, {m - wrong} right, {wrong} wrong, error rate {wrong / m:.2%}",
            file=sys.stderr,
        )
    return SUCCESS
