"""`l1logreg predict`."""

import argparse

from .. import options, plotting
from ..running import SUCCESS, UsageError

EXAMPLES = """The report goes to standard output, or to standard error if the predictions go there.

examples:
  l1logreg predict model.mtx test.svm predictions
  l1logreg predict model.mtx X.mtx --probabilities
  l1logreg predict model.mtx X.mtx --labels y.mtx --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model or path file")
    options.add_data_options(parser, weights=False)
    parser.add_argument(
        "output",
        metavar="OUTPUT",
        nargs="?",
        help="a line for each row (default: standard output, unless --json)",
    )
    options.add_common_options(parser)
    options.add_offsets_option(parser)
    for flags, values, text in [
        ("-p --probabilities", "probabilities", "write the positive class's probability, or each class's"),
        ("-d --decision-values", "decision values", "write the scores x.w + intercept"),
    ]:
        parser.add_argument(*flags.split(), dest="values", action="append_const", const=values, help=text)
    parser.add_argument("--mm", action="store_true", help="write a Matrix Market array")
    parser.add_argument("--json", action="store_true", help="print the report as JSON on standard output")
    plotting.add_plot_option(parser, "the confusion matrix")


def run(arguments: argparse.Namespace) -> int:
    from ...nca.model import NCAModel
    from .. import data, files, predicting, reports

    values, *others = set(arguments.values or ["labels"])
    if others:
        raise UsageError("choose either --probabilities or --decision-values")
    options.require_stdout_free(arguments, arguments.output)
    output = arguments.output or (None if arguments.json else "-")
    files.check_files(
        [arguments.model, arguments.data, arguments.labels, arguments.offsets], [output, arguments.plot]
    )
    model = predicting.read_model(arguments.model, arguments.quiet)
    if arguments.offsets and isinstance(model, NCAModel):
        raise ValueError("--offsets adds to a linear model's scores, and an NCA model has none")
    examples = data.read_examples(arguments, model.n_features)
    actual = predicting.actual_labels(model, examples, arguments.quiet)
    offsets = data.read_offsets(arguments.offsets)
    predictions = predicting.Predictions(model, examples, offset=offsets)
    evaluations = [] if actual is None else predictions.evaluations(actual)
    if arguments.plot and len(evaluations) != 1:
        needed = "one model, not a path" if evaluations else "the examples' labels"
        raise UsageError(f"--plot draws a confusion matrix, which needs {needed}")
    if output:
        predictions.write(output, values, arguments.mm)
    if arguments.plot:
        from ... import plot

        with plotting.picture(arguments.plot) as (ax,):
            plot.confusion(evaluations[0], ax)

    if arguments.json:
        reports.print_json({"rows": examples.X.shape[0]} | reports.evaluation_figures(model, evaluations))
    elif evaluations and not arguments.quiet:
        print(reports.evaluation_table(model, evaluations), file=files.report_stream(output))
    return SUCCESS
