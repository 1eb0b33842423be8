"""Save and load models of every kind. A new kind of file adds one entry to `_layouts`."""

from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from .faults import quoted
from .files import File
from .matrix_market_header import is_matrix_market
from .output import open_output
from .source import Source, open_source


class Layout(NamedTuple):
    """A family of model files: the classes that it stores, and how to tell, read and write it."""

    types: tuple[type, ...]
    recognizes: Callable[[Source], bool]  # by `Source.peek` alone
    read: Callable[[Source], Any]
    write: Callable[[IO[bytes], Any], None]


def _layouts() -> Iterator[Layout]:
    """Import each family only when it is reached, which a short command notices."""
    from ..logistic.model import LogisticModel, LogisticPath
    from . import logistic_file

    yield Layout((LogisticModel, LogisticPath), is_matrix_market, logistic_file.read, logistic_file.write)

    from ..svm.model import SVMModel
    from . import svm_file

    yield Layout((SVMModel,), svm_file.is_svm_model, svm_file.read, svm_file.write)

    from ..nca.model import NCAModel
    from . import nca_file

    yield Layout((NCAModel,), nca_file.is_archive, nca_file.read, nca_file.write)


def save_model(model: Any, path: File) -> None:
    """Write a model or a path of models to a file that `load_model` opens, whole or not at all."""
    for layout in _layouts():
        if isinstance(model, layout.types):
            with open_output(path) as stream:
                return layout.write(stream, model)
    raise TypeError(f"a {type(model).__name__} is not a model that can be saved")


def load_model(path: File) -> Any:
    """Read a model file written by this library, l1_logreg 0.8.2 or SVMlight. No code in the file is run.

    Parameters
    ----------
    path : path or open binary file

    Returns
    -------
    LogisticModel, LogisticPath, SVMModel or NCAModel
        As it was saved, but without its `history`. Another program's file has the classes -1 and 1.

    Raises
    ------
    FormatError
        If the file is not a model file, is damaged, or comes from a later release.
    """
    with open_source(path) as source:
        for layout in _layouts():
            if layout.recognizes(source):
                return layout.read(source)
        source.require_text()
        start = quoted(source.peek().lstrip().split(b"\n")[0])
        raise source.error(
            f"not a model file: it starts with {start}, not with a Matrix Market banner or SVMlight's"
        )
