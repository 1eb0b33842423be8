"""`l1logreg path`."""

import argparse

from .. import options, plotting
from ..running import UsageError

EXAMPLES = """The alphas are also written to MODEL_lambda.

examples:
  l1logreg path reviews.svm path.mtx --max-features 500
  l1logreg predict path.mtx held_out.svm predictions
"""


def _alphas(text: str) -> list[float]:
    return sorted(map(options.non_negative, text.split(",")), reverse=True)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_training_options(parser)
    plotting.add_plot_option(parser, "the coefficients against alpha")
    grid = parser.add_argument_group("grid")
    grid.add_argument("--n-alphas", type=options.count, metavar="K", help="how many alphas (default: 100)")
    grid.add_argument(
        "--alpha-min-ratio", type=options.share, metavar="R", help="last alpha over the first (default: 0.01)"
    )
    grid.add_argument("--alphas", type=_alphas, metavar="A,B,...", help="your own alphas instead")
    options.add_fit_options(grid, "max_features")


def run(arguments: argparse.Namespace) -> int:
    from .. import fitting, reports

    names = ("alphas", "n_alphas", "alpha_min_ratio")
    grid = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    if "alphas" in grid and len(grid) > 1:
        raise UsageError("--alphas replaces --n-alphas and --alpha-min-ratio")
    log = reports.Log(0 if arguments.quiet else 1 + arguments.verbose)
    examples, keywords = fitting.read_problem(
        arguments, [*fitting.path_files(arguments.model), arguments.plot]
    )
    path = fitting.fit_path(examples, log, each_point=arguments.verbose > 0, **grid, **keywords)
    fitting.save_path(path, arguments.model)
    if arguments.plot:
        from ... import plot

        with plotting.picture(arguments.plot) as (ax,):
            plot.coefficient_path(
                path, ax, feature_names=plotting.feature_numbers(arguments, path.n_features)
            )
    if arguments.json:
        points = [reports.fit_figures(model) for model in path]
        reports.print_json(reports.problem_figures(examples, path[0]) | {"points": points})
    elif not arguments.verbose:
        log.say(path.summary())
    return fitting.status_of(path)
