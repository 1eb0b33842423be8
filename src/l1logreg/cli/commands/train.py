"""`l1logreg train`."""

import argparse

from .. import options

EXAMPLES = """examples:
  l1logreg train reviews.svm model.mtx --alpha 0.01 --relative
  l1logreg train X.mtx model.mtx --labels y.mtx --standardize --alpha 0.02
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    problem = options.add_training_options(parser)
    problem.add_argument(
        "-a", "--alpha", "--lambda", type=options.non_negative, required=True, help="the penalty strength"
    )
    problem.add_argument(
        "-r", "--relative", action="store_true", help="ALPHA is a multiple of the least that selects nothing"
    )


def run(arguments: argparse.Namespace) -> int:
    from .. import fitting, reports

    log = reports.Log(0 if arguments.quiet else 1 + arguments.verbose)
    examples, keywords = fitting.read_problem(arguments, [arguments.model])
    model = fitting.fit_model(examples, arguments.alpha, log, relative=arguments.relative, **keywords)
    fitting.save_model(model, arguments.model)
    if arguments.json:
        reports.print_json(reports.problem_figures(examples, model) | reports.fit_figures(model))
    return fitting.status_of(model)
