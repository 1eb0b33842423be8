"""`l1logreg train`."""

import argparse
import time
from typing import TYPE_CHECKING, Any

from .. import options, plotting
from ..running import UsageError

if TYPE_CHECKING:
    from ...cross_validation import CrossValidation
    from ...logistic.model import LogisticModel
    from ..data import Examples
    from ..reports import Log

EXAMPLES = """Without --alpha, cross-validation chooses it.

examples:
  l1logreg train reviews.svm model.mtx --plot model.png
  l1logreg train reviews.svm model.mtx --alpha 0.01 --relative
  l1logreg train X.mtx model.mtx --labels y.mtx --standardize --rule 1se
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    problem = options.add_training_options(parser)
    problem.add_argument(
        "-a", "--alpha", "--lambda", type=options.non_negative, help="the penalty strength (default: chosen)"
    )
    problem.add_argument(
        "-r", "--relative", action="store_true", help="ALPHA is a multiple of the least that selects nothing"
    )
    plotting.add_plot_option(parser, "the largest coefficients, and the loss curve or convergence")
    search = parser.add_argument_group("cross-validation")
    search.add_argument("--cv", type=options.count, metavar="K", help="the number of folds (default: 5)")
    search.add_argument(
        "--loss", choices=["logloss", "classiferror", "quadratic", "auc"], help="default: logloss"
    )
    search.add_argument(
        "--rule", choices=["min", "1se"], help="the best loss (default), or sparser within one standard error"
    )
    search.add_argument("--seed", type=options.whole, metavar="N", help="decides the folds (default: 0)")


def run(arguments: argparse.Namespace) -> int:
    from .. import fitting, reports

    names = ("cv", "loss", "rule", "seed")
    search = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    if arguments.alpha is not None and search:
        raise UsageError(f"--{next(iter(search))} is for choosing alpha, so it cannot go with --alpha")
    if arguments.alpha is None and arguments.relative:
        raise UsageError("--relative needs --alpha")
    log = reports.Log(0 if arguments.quiet else 1 + arguments.verbose)
    examples, keywords = fitting.read_problem(arguments, [arguments.model, arguments.plot])
    if arguments.alpha is None:
        choice = _cross_validate(examples, log, search | keywords)
        model = choice.model
    else:
        choice = None
        model = fitting.fit_model(examples, arguments.alpha, log, relative=arguments.relative, **keywords)
    fitting.save_model(model, arguments.model)
    if arguments.plot:
        _draw(arguments, model, choice)
    if arguments.json:
        figures = reports.problem_figures(examples, model) | reports.fit_figures(model)
        reports.print_json(figures | ({"cross_validation": reports.curve_figures(choice)} if choice else {}))
    return fitting.status_of(model)


def _cross_validate(
    examples: "Examples", log: "Log", keywords: dict[str, Any]
) -> "CrossValidation[LogisticModel]":
    from ...logistic.cross_validation import cross_validate

    log.problem(examples, keywords)
    start = time.perf_counter()
    choice = cross_validate(
        examples.X, examples.y, sample_weight=examples.weights, verbose=log.level > 0, **keywords
    )
    log.say(choice.summary(), 2)
    log.say(
        f"{len(choice.fold_losses)}-fold cross-validation chose lambda {choice.alpha:.7g} of "
        f"{len(choice.alphas)} by rule {choice.rule}: held-out {choice.loss} "
        f"{choice.losses[choice.index]:.4g} +/- {choice.standard_errors[choice.index]:.2g}"
    )
    log.outcome(examples, choice.model, time.perf_counter() - start)
    return choice


def _draw(
    arguments: argparse.Namespace, model: "LogisticModel", choice: "CrossValidation[LogisticModel] | None"
) -> None:
    from ... import plot

    with plotting.picture(arguments.plot, n_panels=2) as (left, right):
        plot.feature_weights(model, left, feature_names=plotting.feature_numbers(arguments, model.n_features))
        if choice:
            plot.cross_validation(choice, right)
        else:
            plot.convergence(model, right)
