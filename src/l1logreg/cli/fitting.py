"""Fit examples with a log, and write the result."""

import argparse
import time
from collections.abc import Callable
from typing import IO, Any

import l1logreg

from ..io import logistic_file, model_file
from ..io.matrix_market_writer import write_matrix_market
from ..io.output import is_replaceable, open_outputs
from ..logistic.model import LogisticModel, LogisticPath
from . import data, files, options
from .data import Examples
from .reports import Log
from .running import NOT_CONVERGED, SUCCESS, UsageError


def read_problem(arguments: argparse.Namespace, outputs: list[str]) -> tuple[Examples, dict[str, Any]]:
    """Return the examples and the fit's keywords that `options.add_training_options` describes."""
    options.require_stdout_free(arguments, arguments.model)
    beside = [arguments.labels, arguments.weights, arguments.penalty_factors, arguments.offsets]
    files.check_files([arguments.data, *beside, arguments.warm_start], outputs)
    examples = read_trainable(arguments)
    keywords = options.fit_options(arguments)
    if arguments.penalty_factors:
        keywords["penalty_factor"] = data.read_one_each(arguments.penalty_factors, "factor", examples, axis=1)
    if arguments.offsets:
        keywords["offset"] = data.read_offsets(arguments.offsets)
    if (arguments.lower, arguments.upper) != (None, None):
        keywords["bounds"] = (arguments.lower, arguments.upper)
    if arguments.warm_start:
        keywords["warm_start"] = model_file.load_model(files.input_file(arguments.warm_start))
    return examples, keywords


def read_trainable(arguments: argparse.Namespace) -> Examples:
    """Read what `options.add_data_options` names, which must have labels."""
    examples = data.read_examples(arguments)
    if examples.y is None:
        raise UsageError(f"{examples.name} has no labels of its own, so --labels must name its class file")
    check_trainable(examples)
    return examples


def check_trainable(examples: Examples) -> None:
    """Refuse, by its file's name, data that no fit can use."""
    m, n = examples.X.shape
    if not (m and n):
        raise ValueError(f"{examples.name}: there are no {'features' if m else 'examples'}")
    if (examples.y == examples.y[0]).all():
        raise ValueError(f"{examples.labels_name}: there is only one class, {examples.y[0]}; a fit needs two")


def fit_model(examples: Examples, alpha: float, log: Log, **keywords: Any) -> LogisticModel:
    """Fit one model, logging as it goes."""
    log.problem(examples, keywords)
    log.iteration_heads()
    start = time.perf_counter()
    model = l1logreg.fit(
        examples.X,
        examples.y,
        alpha,
        sample_weight=examples.weights,
        callback=log.iteration if log.level >= 2 else None,
        verbose=log.level == 1,
        **keywords,
    )
    log.outcome(examples, model, time.perf_counter() - start)
    return model


def fit_path(examples: Examples, log: Log, each_point: bool, **keywords: Any) -> LogisticPath:
    """Fit a path. With `each_point`, log each model as `fit_model` does; else show a bar on a terminal."""
    log.problem(examples, keywords)
    times = [time.perf_counter()]

    def log_point(model: LogisticModel) -> None:
        times.append(time.perf_counter())
        log.iteration_heads()
        for record in model.history:
            log.iteration(record)
        log.outcome(examples, model, times[-1] - times[-2])

    return l1logreg.fit_path(
        examples.X,
        examples.y,
        sample_weight=examples.weights,
        callback=log_point if each_point and log.level else None,
        verbose=log.level > 0 and not each_point,
        **keywords,
    )


def save_model(model: Any, name: str) -> None:
    """Write a model file."""
    model_file.save_model(model, files.output_file(name))


def path_files(name: str) -> list[str]:
    """Return a path file's name and, unless it is a stream, the name of its list of alphas."""
    return [name, logistic_file.alphas_file(name)] if name != "-" and is_replaceable(name) else [name]


def save_path(
    path: LogisticPath, name: str, write: Callable[[IO[bytes], LogisticPath], None] = logistic_file.write
) -> None:
    """Write a path file and its list of alphas: both, or neither."""
    with open_outputs(*map(files.output_file, path_files(name))) as (stream, *beside):
        write(stream, path)
        for alphas in beside:
            write_matrix_market(alphas, path.alphas, comment="The absolute lambda of each point of a path.")


def status_of(result: Any) -> int:
    """Return the exit status for a fit, whose warning has already said what went wrong."""
    return SUCCESS if result.converged else NOT_CONVERGED
