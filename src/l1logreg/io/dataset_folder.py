"""Write a data set's folder, whole or not at all."""

import errno
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

import numpy as np
from numpy.typing import NDArray

from .dataset import ARRAY_TYPES, DESCRIPTION, FILES, FORMAT, VERSION, Description
from .files import name_of
from .output import draft_beside


class Draft:
    """A hidden folder that is being filled. Nothing opens it before `describe` has ended."""

    def __init__(self, folder: str, cleanup: ExitStack) -> None:
        self.folder, self.cleanup = folder, cleanup
        self._files: dict[str, IO[bytes]] = {}

    def append(self, name: str, values: NDArray) -> None:
        """Add a vector to the end of the named array."""
        if name not in self._files:
            path = os.path.join(self.folder, f"{name}.npy")
            self._files[name] = self.cleanup.enter_context(open(path, "xb"))  # noqa: SIM115
            self._write_header(name, (0,))
        self._files[name].write(np.ascontiguousarray(values, ARRAY_TYPES[name]).data)

    def finish(self, name: str, *shape: int) -> None:
        """Give the named array its shape, in column order."""
        self.append(name, np.empty(0))
        self._write_header(name, shape)
        _close_durably(self._files[name])

    def describe(self, description: Description) -> None:
        with open(os.path.join(self.folder, DESCRIPTION), "xb") as file:
            fields = {"format": FORMAT, "version": VERSION} | description._asdict()
            file.write(f"{json.dumps(fields, indent=2)}\n".encode())
            _close_durably(file)

    def _write_header(self, name: str, shape: tuple[int, ...]) -> None:
        # Headers are padded to a multiple of 64 bytes, which is 128 for every shape within the limits.
        header = {"descr": ARRAY_TYPES[name], "fortran_order": len(shape) > 1, "shape": shape}
        self._files[name].seek(0)
        np.lib.format.write_array_header_1_0(self._files[name], header)


def _close_durably(file: IO[bytes]) -> None:
    """After a power cut, a file that had not reached the disk could hold zeros, which look like data."""
    file.flush()
    os.fsync(file.fileno())
    file.close()


@contextmanager
def open_draft(path: str) -> Iterator[Draft]:
    """Yield a draft that takes the place of `path` once the block has ended without an error."""
    target = os.path.realpath(path)
    _require_replaceable(path, target)
    folder = draft_beside(target)
    try:
        with ExitStack() as cleanup:
            cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
            os.mkdir(folder)
            if os.path.exists(target):
                with suppress(OSError):  # some file systems have no modes
                    shutil.copymode(target, folder)
            yield Draft(folder, cleanup)
            _require_replaceable(path, target)  # hours may have passed
            _replace(folder, target)
    except OSError as error:
        if error.errno and str(error.filename or folder).startswith(folder):
            raise OSError(error.errno, error.strerror, path) from None
        raise


def _require_replaceable(path: str, target: str) -> None:
    """Replacing deletes what is there, so it must be an empty folder or a data set and nothing more."""
    if not os.path.exists(target):
        return
    name = name_of(path)
    if not os.path.isdir(target):
        raise ValueError(f"{name} is a file, and a data set is a folder")
    if os.path.ismount(target) or os.path.samefile(target, os.curdir):
        raise ValueError(f"{name} cannot be replaced; name a new folder inside it")
    if not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), path)
    content = os.listdir(target)
    if strangers := sorted(set(content).difference(FILES if _is_described(target) else ())):
        raise ValueError(f"{name} holds {name_of(strangers[0])}, which would be lost; name a new folder")


def _is_described(folder: str) -> bool:
    """Whether the folder's description is ours, however damaged: others may use the same file names."""
    path = os.path.join(folder, DESCRIPTION)
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return FORMAT.encode() in file.read(1024)


def _replace(folder: str, target: str) -> None:
    # A folder cannot be renamed over one that has files. Whoever has mapped those keeps their content.
    previous = draft_beside(target)
    try:
        with suppress(FileNotFoundError):
            os.rename(target, previous)
        os.rename(folder, target)
    finally:
        if os.path.exists(previous) and not os.path.exists(target):
            os.rename(previous, target)
        shutil.rmtree(previous, ignore_errors=True)
