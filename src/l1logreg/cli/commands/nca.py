"""`l1logreg nca`."""

import argparse
import sys
from typing import Any

from .. import options, plotting
from ..running import UsageError

EXAMPLES = """The selected features are listed on standard output, numbered as in DATA.
'l1logreg predict' applies the model.

examples:
  l1logreg nca train.svm model.npz
  l1logreg nca X.mtx model.npz --labels y.mtx --cv 5 --plot weights.png
"""

# The keywords of `fit_nca` that a command line gives. One that is not given keeps the library's default.
_FIT_OPTIONS: dict[str, dict[str, Any]] = {
    "length_scale": {"type": options.positive, "metavar": "L", "help": "the kernel's width (default: 1)"},
    "scaling": {"choices": ["range", "std", "none"], "help": "what divides each column (default: range)"},
    "solver": {"choices": ["auto", "lbfgs", "sgd"], "help": "auto samples rows (sgd) above 5,000"},
    "tol": {"type": options.non_negative, "help": "the gradient at which L-BFGS stops (default: 1e-6)"},
    "max_iter": {"type": options.count, "metavar": "N", "help": "give up after N iterations"},
    "seed": {"type": options.whole, "metavar": "N", "help": "decides folds and sampled rows (default: 0)"},
}
_SEARCH_OPTIONS: dict[str, dict[str, Any]] = {
    "loss": {"choices": ["quadratic", "classiferror", "logloss", "auc"], "help": "default: quadratic"},
    "rule": {"choices": ["1se", "min"], "help": "sparsest within one standard error (default), or best loss"},
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_data_options(parser)
    parser.add_argument("model", metavar="MODEL", help="the .npz model file to write; - is standard output")
    options.add_common_options(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="log each iteration, or each alpha")
    parser.add_argument("--json", action="store_true", help="print the report as JSON on standard output")
    plotting.add_plot_option(parser, "the feature weights, and the loss curve or convergence")
    problem = parser.add_argument_group("problem")
    problem.add_argument(
        "-a",
        "--alpha",
        "--lambda",
        type=options.non_negative,
        action="append",
        help="the penalty strength (default: 1/rows); repeat it to give --cv a grid",
    )
    problem.add_argument("--initial-weights", metavar="FILE", help="a Matrix Market vector, one a feature")
    for name, settings in _FIT_OPTIONS.items():
        problem.add_argument(f"--{name.replace('_', '-')}", default=argparse.SUPPRESS, **settings)
    search = parser.add_argument_group("cross-validation")
    search.add_argument("--cv", type=options.count, metavar="K", help="choose ALPHA by K folds")
    for name, settings in _SEARCH_OPTIONS.items():
        search.add_argument(f"--{name}", default=argparse.SUPPRESS, **settings)


def run(arguments: argparse.Namespace) -> int:
    import l1logreg

    from .. import data, files, fitting

    alphas = arguments.alpha
    if not arguments.cv and (len(alphas or ()) > 1 or vars(arguments).keys() & _SEARCH_OPTIONS):
        raise UsageError("--loss, --rule and several values of --alpha need --cv")
    options.require_stdout_free(arguments, arguments.model)
    inputs = [arguments.data, arguments.labels, arguments.weights, arguments.initial_weights]
    files.check_files(inputs, [arguments.model, arguments.plot])
    examples = fitting.read_trainable(arguments)

    keywords = {
        name: value for name, value in vars(arguments).items() if name in _FIT_OPTIONS | _SEARCH_OPTIONS
    }
    keywords |= {"sample_weight": examples.weights, "n_threads": arguments.threads}
    if keywords.get("scaling") == "none":
        keywords["scaling"] = None
    if arguments.initial_weights:
        keywords["initial_weights"] = data.read_one_each(
            arguments.initial_weights, "weight", examples, axis=1
        )
    verbose, X, y, search = arguments.verbose and not arguments.quiet, examples.X, examples.y, None
    if arguments.cv:
        search = l1logreg.cross_validate_nca(
            X, y, alphas, arguments.cv, verbose=not arguments.quiet, **keywords
        )
        model = search.model
        if verbose:
            print(search.summary(), file=sys.stderr)
    else:
        model = l1logreg.fit_nca(X, y, alphas[0] if alphas else None, verbose=verbose, **keywords)
    fitting.save_model(model, arguments.model)
    if arguments.plot:
        _draw(arguments, model, search)
    _report(arguments, model, search)
    return fitting.status_of(model)


def _draw(arguments: argparse.Namespace, model: Any, search: Any) -> None:
    from ... import plot

    names = plotting.feature_numbers(arguments, model.n_features)
    with plotting.picture(arguments.plot, n_panels=2 if search or model.history else 1) as panels:
        plot.feature_weights(model, panels[0], feature_names=names)
        if search:
            plot.cross_validation(search, panels[1])
        elif model.history:
            plot.convergence(model, panels[1])


def _report(arguments: argparse.Namespace, model: Any, search: Any) -> None:
    from ...tables import format_table
    from .. import files, reports

    ranked = sorted(model.support.tolist(), key=lambda at: -model.feature_weights[at])
    selected = [
        {"feature": at + (not arguments.zero_based), "weight": model.feature_weights[at]} for at in ranked
    ]
    m, n = model.training_rows.shape
    if arguments.json:
        report = {"rows": m, "features": n, "classes": model.classes.tolist(), "selected": selected}
        report |= {name: getattr(model, name) for name in ("alpha", "objective", "converged", "n_iter")}
        if search:
            report["cross_validation"] = reports.curve_figures(search)
        reports.print_json(report)
    if arguments.quiet:
        return
    chosen = f" (one of {len(search.alphas)} by {arguments.cv} folds)" if search else ""
    print(
        f"{m} examples, {n} features, lambda {model.alpha:.7g}{chosen}, {len(selected)} selected, "
        f"objective {model.objective:.7g}, {model.n_iter} iterations",
        file=sys.stderr,
    )
    if not arguments.json:
        rows = [
            ["feature", "weight"],
            *([str(each["feature"]), f"{each['weight']:.6g}"] for each in selected),
        ]
        print(format_table(rows), file=files.report_stream(arguments.model))
