"""`l1logreg convert`."""

import argparse
import os
from typing import IO, Any

from .. import options
from ..running import SUCCESS, UsageError

EXAMPLES = """--labels and --weights name the Matrix Market side's files: they are read with a Matrix Market
DATA, and written with an SVMlight one.

An OUTPUT that is a folder, or ends in /, gets a data set: arrays that the other commands map in place of
loading them. DATA may then be larger than memory, and its labels and weights go into the data set.

examples:
  l1logreg convert huge.svm.gz huge/
  l1logreg convert data.svm X.mtx --labels y.mtx
  l1logreg convert X.mtx data.svm.gz --labels y.mtx
  l1logreg convert from_sklearn.svm data.svm --zero-based --to svmlight
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_data_options(parser)
    parser.add_argument("output", metavar="OUTPUT", help="the file or folder to write; - is standard output")
    options.add_common_options(parser)
    parser.add_argument(
        "--to", choices=["matrix-market", "svmlight", "dataset"], help="default: the other text format"
    )
    parser.add_argument("--write-zero-based", action="store_true", help="write SVMlight indices from 0")


def run(arguments: argparse.Namespace) -> int:
    import l1logreg

    from ...io.files import name_of
    from ...io.matrix_market_header import is_matrix_market
    from ...io.output import open_outputs
    from .. import data, files

    if files.is_folder(arguments.data):
        raise ValueError(f"{name_of(arguments.data)} is a folder, and convert reads text files")
    names_folder = arguments.output.endswith(("/", os.sep)) or files.is_folder(arguments.output)
    if arguments.to == "dataset" or (names_folder and not arguments.to):
        _write_dataset(arguments)
        return SUCCESS

    beside = [arguments.labels, arguments.weights]
    with files.open_input(arguments.data, arguments.quiet) as source:
        source.require_text()
        from_svmlight = not is_matrix_market(source)
        to_svmlight = arguments.to == "svmlight" if arguments.to else not from_svmlight
        _check_options(arguments, from_svmlight, to_svmlight)
        read, written = ([], beside) if from_svmlight else (beside, [])
        files.check_files([arguments.data, *read], [arguments.output, *written])
        examples = data.read_features(source, arguments)
    examples = data.with_vectors(examples, *read)

    def write_svmlight(stream: IO[bytes], X: Any, n_threads: int | None) -> None:
        keywords = {"sample_weight": examples.weights, "zero_based": arguments.write_zero_based}
        l1logreg.write_svmlight(stream, X, examples.y, n_threads=n_threads, **keywords)

    contents = {arguments.output: examples.X}
    if from_svmlight and not to_svmlight:
        contents[arguments.labels] = examples.y
        if arguments.weights:
            contents[arguments.weights] = examples.weights_or_ones()
        elif examples.weights is not None:
            raise UsageError(f"{examples.name} has cost: weights; name a file for them with --weights")
    write: Any = write_svmlight if to_svmlight else l1logreg.write_matrix_market
    with open_outputs(*map(files.output_file, contents)) as streams:
        for stream, content in zip(streams, contents.values(), strict=True):
            with files.showing_writes(stream, arguments.quiet) as watched:
                write(watched, content, n_threads=arguments.threads)
    return SUCCESS


def _write_dataset(arguments: argparse.Namespace) -> None:
    import numpy as np

    from ...io.dataset_conversion import convert_matrix_market, convert_svmlight
    from ...io.dataset_folder import open_draft
    from ...io.limits import check_n_features
    from ...io.matrix_market_header import is_matrix_market, read_header
    from .. import data, files

    if arguments.output in ("", "-"):
        raise UsageError("a data set is a folder, and OUTPUT must name it")
    if arguments.write_zero_based:
        raise UsageError("--write-zero-based applies only to SVMlight output")
    check_n_features(arguments.n_features)
    files.check_files([arguments.data, arguments.labels, arguments.weights], [])
    with open_draft(arguments.output) as draft, files.open_input(arguments.data, arguments.quiet) as source:
        data.check_format_options(source, arguments)
        if not is_matrix_market(source):
            convert_svmlight(source, draft, arguments.n_features, arguments.zero_based, arguments.threads)
            return
        header = read_header(source)
        # A wrong class file is refused before the long work, for which the matrix's shape is enough.
        outline = data.Examples(np.broadcast_to(False, header.shape), source.name)
        examples = data.with_vectors(outline, arguments.labels, arguments.weights)
        convert_matrix_market(source, header, draft, examples.y, examples.weights, arguments.threads)


def _check_options(arguments: argparse.Namespace, from_svmlight: bool, to_svmlight: bool) -> None:
    if from_svmlight == to_svmlight:
        if arguments.labels or arguments.weights:
            raise UsageError("--labels and --weights apply only when the format changes")
    elif not arguments.labels:
        verb = "write" if from_svmlight else "read"
        raise UsageError(f"--labels must name the class file to {verb}; for a data set, end OUTPUT with /")
    if arguments.write_zero_based and not to_svmlight:
        raise UsageError("--write-zero-based applies only to SVMlight output")
