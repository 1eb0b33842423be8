"""The files that a command line names: checking them before the work, and opening them with progress bars."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, TextIO

from ..io.dataset import FILES
from ..io.files import File, name_of
from ..io.output import check_writable, is_replaceable
from ..io.source import Source, open_source
from .options import STANDARD_OUTPUT
from .running import UsageError

_PROGRESS = {"unit": "B", "unit_scale": True, "delay": 0.5, "leave": False}


def input_file(name: str) -> File:
    """Return the file that a name on the command line stands for."""
    return sys.stdin.buffer if name == "-" else name


def output_file(name: str) -> File:
    """Return the file that a name on the command line stands for."""
    return sys.stdout.buffer if name == "-" else name


def report_stream(output: str | None) -> TextIO:
    """Return where a report goes: to standard output, unless the output file has taken that."""
    return sys.stderr if output in STANDARD_OUTPUT else sys.stdout


def is_folder(name: str) -> bool:
    """Return whether a name on the command line stands for a folder, as a data set's does."""
    return name != "-" and os.path.isdir(name)


def check_files(inputs: Iterable[str | None], outputs: Iterable[str | None]) -> None:
    """Before any work: refuse outputs that cannot be written, or would destroy an input or each other."""
    read, written = ([name for name in names if name is not None] for names in (inputs, outputs))
    if "" in read + written:
        raise UsageError("a file name is empty")
    for names, stream in ((read, "input"), (written, "output")):
        if names.count("-") > 1:
            raise UsageError(f"only one file can be standard {stream} (-)")
    taken = {os.path.realpath(name) for name in read if name != "-"}
    taken |= {
        os.path.realpath(os.path.join(name, file)) for name in read if is_folder(name) for file in FILES
    }
    for name in written:
        if name != "-" and is_replaceable(name):
            if os.path.realpath(name) in taken:
                raise UsageError(f"{name_of(name)} is named twice, and writing it would destroy its content")
            taken.add(os.path.realpath(name))
            check_writable(name)


def shows_progress(quiet: bool) -> bool:
    """Return whether someone is watching."""
    return not quiet and sys.stderr.isatty()


@contextmanager
def open_input(name: str, quiet: bool) -> Iterator[Source]:
    """Open a data file, with a progress bar on a terminal if reading takes a while."""
    with open_source(input_file(name)) as source:
        if not shows_progress(quiet):
            yield source
            return
        from tqdm import tqdm

        with tqdm(desc=f"reading {source.name}", total=source.size, **_PROGRESS) as bar:  # type: ignore[call-overload]
            source.on_progress = lambda source: bar.update(source.position - bar.n)
            yield source


@contextmanager
def showing_writes(stream: IO[bytes], quiet: bool) -> Iterator[Any]:
    """Count what is written to `stream` on a terminal, if that takes a while."""
    if not shows_progress(quiet):
        yield stream
        return
    from tqdm import tqdm

    with tqdm.wrapattr(stream, "write", desc="writing", **_PROGRESS) as watched:  # type: ignore[call-overload]
        yield watched
