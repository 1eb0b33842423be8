"""SVMlight's two programs, `svm_learn` and `svm_classify`, for linear classification."""

import argparse
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from . import options
from .running import SUCCESS, Parser, run

if TYPE_CHECKING:
    from .data import Examples

_FILES = "Data files are in SVMlight's format; - is standard input or output.\n"

# Options that would pose another problem: the one value that does not, and what the others ask for.
_OTHER_PROBLEMS = {
    "-t": (
        "0",
        {"1": "a polynomial kernel", "2": "a radial basis kernel", "3": "a sigmoid kernel"},
        "a kernel",
    ),
    "-z": ("c", {"r": "regression", "p": "ranking"}, "a task other than classification"),
    "-i": ("0", {}, "retraining without the inconsistent examples"),
    "-x": ("0", {}, "leave-one-out estimates"),
}
# These tune SVMlight's own solver, or matter only to the problems above.
_WITHOUT_EFFECT = "-q -n -m -h -f -# -y -d -g -s -r -u -w -p -l -o -k"


def learn(argv: Sequence[str] | None = None) -> int:
    """Run `svm_learn` and return its exit status."""
    notes = f"{_FILES}These take a value and have no effect: {_WITHOUT_EFFECT}\n"
    parser = _parser("svm_learn", "Fit a linear support vector machine.", notes)
    parser.add_argument("train_file", help="two classes; the larger target is positive")
    parser.add_argument("model_file", nargs="?", default="svm_model", help="default: svm_model")
    add = parser.add_argument
    add(
        "-c",
        type=options.non_negative,
        default=0,
        help="the cost of errors (default: 0, for 1 / mean(|x|)^2)",
    )
    add("-j", type=options.positive, default=1, help="a factor on the cost of positive examples (default: 1)")
    add("-b", type=int, choices=[0, 1], default=1, help="0 fixes the threshold at 0 (default: 1)")
    add(
        "-e",
        type=options.positive,
        default=1e-3,
        help="the largest violation, in margin units (default: 0.001)",
    )
    add("-a", metavar="FILE", help="also write each example's signed multiplier")
    add(
        "-v", type=options.whole, default=1, metavar="N", help="0: silent, 1: a summary (default), 2, 3: more"
    )
    for flag, (supported, named, other) in _OTHER_PROBLEMS.items():
        add(
            flag,
            type=_only(supported, named, other),
            metavar=supported,
            help=f"any other value asks for {other}, and is refused",
        )
    add(*_WITHOUT_EFFECT.split(), dest="ignored", help=argparse.SUPPRESS)
    return run(parser, _learn, argv)


def classify(argv: Sequence[str] | None = None) -> int:
    """Run `svm_classify` and return its exit status."""
    parser = _parser("svm_classify", "Apply a linear SVM, or a logistic model of two classes.", _FILES)
    add = parser.add_argument
    add("test_file", help="a target of 0 means unknown")
    add("model_file")
    add("predictions_file", nargs="?", default="svm_predictions", help="default: svm_predictions")
    add("-f", type=int, choices=[0, 1], default=1, help="1: decision values (default); 0: as 0.5:-1 -0.5:+1")
    add("-v", type=options.whole, default=2, metavar="N", help="0: no report (default: 2)")
    return run(parser, _classify, argv)


def _parser(program: str, description: str, notes: str) -> Parser:
    parser = Parser(program, description, notes, short_help=program == "svm_classify")
    parser.add_argument("-?", action="help", help="the same")
    parser.add_argument("--zero-based", action="store_true", help="the data file's indices start at 0")
    options.add_threads_option(parser)
    return parser


def _only(supported: str, named: dict[str, str], other: str) -> Callable[[str], str]:
    def check(text: str) -> str:
        if text != supported:
            raise argparse.ArgumentTypeError(
                f"{text!r} asks for {named.get(text, other)}, which is not supported"
            )
        return text

    return check


def _read(name: str, arguments: argparse.Namespace, model_width: int | None = None) -> "Examples":
    from . import data, files

    with files.open_input(name, quiet=not arguments.v) as source:
        examples = data.read_features(source, arguments, model_width)
    if not examples.is_svmlight:
        raise ValueError(f"{examples.name} is a Matrix Market file; 'l1logreg convert' makes an SVMlight one")
    return examples


def _learn(arguments: argparse.Namespace) -> int:
    import numpy as np

    from ..io import svm_file
    from ..io.output import open_outputs
    from ..io.writing import write_table
    from ..svm.fitting import fit_svm
    from ..svm.problem import unweighted_default_cost
    from . import files, fitting, reports

    outputs = [arguments.model_file] + [arguments.a] * (arguments.a is not None)
    files.check_files([arguments.train_file], outputs)
    log = reports.Log(arguments.v)
    examples = _read(arguments.train_file, arguments)
    fitting.check_trainable(examples)
    _require_two_classes(examples)
    log.problem(examples, {})
    log.iteration_heads()
    start = time.perf_counter()
    # The default C of `fit_svm` weights its mean by the costs, and SVMlight's does not.
    C = arguments.c or (None if examples.weights is None else unweighted_default_cost(examples.X))
    model: Any = fit_svm(
        examples.X,
        np.asarray(examples.y),
        C,
        fit_intercept=bool(arguments.b),
        sample_weight=examples.weights,
        cost_factor=arguments.j,
        max_violation=arguments.e,
        tol=arguments.e,
        n_threads=arguments.threads,
        verbose=log.level == 1,
        callback=log.iteration,
    )
    log.say(
        f"{model.n_rows} examples, {model.n_features} features, C {model.C:.6g}, "
        f"{np.count_nonzero(model.multipliers)} support vectors, threshold {model.threshold:.6g}, "
        f"objective {model.objective:.7g}, duality gap {model.gap:.2g}, {time.perf_counter() - start:.3f} s"
    )
    with open_outputs(*map(files.output_file, outputs)) as (stream, *beside):
        svm_file.write(stream, model)
        for multipliers in beside:
            write_table(multipliers, model.multipliers[:, None] + 0.0)  # no -0
    return fitting.status_of(model)


def _require_two_classes(examples: "Examples") -> None:
    import numpy as np

    targets = np.unique(np.asarray(examples.y)).tolist()
    if targets == [-1, 0, 1]:
        raise ValueError(
            f"{examples.name}: the target 0 beside -1 and +1 asks for transduction, which is not supported; "
            "remove those examples"
        )
    if len(targets) > 2:
        raise ValueError(f"{examples.name}: there are {len(targets)} different targets, but an SVM takes two")


def _classify(arguments: argparse.Namespace) -> int:
    from ..io.output import open_output
    from ..io.writing import write_decisions
    from ..linear_model import LinearModel
    from ..measures import evaluate
    from . import files, predicting

    output, quiet = arguments.predictions_file, not arguments.v
    files.check_files([arguments.test_file, arguments.model_file], [output])
    model = predicting.read_model(arguments.model_file, quiet)
    if not (isinstance(model, LinearModel) and len(model.classes) == 2):
        raise ValueError(
            f"{arguments.model_file} is not one linear model of two classes; use 'l1logreg predict'"
        )
    examples = _read(arguments.test_file, arguments, model.n_features)
    scores = model.decision_function(examples.X)
    with open_output(files.output_file(output)) as stream:
        write_decisions(stream, scores, not arguments.f, arguments.threads)

    if not quiet and (actual := predicting.actual_labels(model, examples, quiet)) is not None:
        result = evaluate(actual, model.classes.take(scores > 0), classes=model.classes)
        right, total = result.confusion.trace(), len(scores)
        print(
            f"Accuracy on test set: {result.accuracy:.2%} "
            f"({right} correct, {total - right} incorrect, {total} total)\n"
            f"Precision/recall on test set: {result.precision:.2%}/{result.recall:.2%}",
            file=files.report_stream(output),
        )
    return SUCCESS
