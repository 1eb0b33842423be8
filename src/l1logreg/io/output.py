"""Output files that are written whole or not at all."""

import errno
import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

from .files import File, is_path, through_compression


@contextmanager
def open_output(file: File) -> Iterator[IO[bytes]]:
    """Yield a binary stream whose content replaces `file` once the block has ended without an error.

    A link's target is replaced, and keeps its permissions. Pipes, devices and open files cannot be
    replaced, and are written directly.
    """
    with open_outputs(file) as (stream,):
        yield stream


@contextmanager
def open_outputs(*files: File) -> Iterator[list[IO[bytes]]]:
    """As `open_output`, for files that belong together: none is replaced until all are complete."""
    with ExitStack() as cleanup:
        outputs = [_Output(file, cleanup) for file in files]
        try:
            yield [output.stream for output in outputs]
        except OSError as error:
            if error.errno and error.filename is None:
                error.filename = " or ".join(output.path for output in outputs if output.path) or None
            raise
        for output in outputs:
            output.complete()
        for output in outputs:
            output.publish()


def check_writable(file: File) -> None:
    """Raise the error that opening `file` for output would, so that it comes before long work."""
    if is_path(file) and is_replaceable(os.fsdecode(file)):  # type: ignore[arg-type]
        with ExitStack() as cleanup:
            _Output(file, cleanup)


def is_replaceable(path: str) -> bool:
    """Return whether `path` is written by renaming a finished file: it is no pipe, device or descriptor."""
    if _descriptor_named(path) is not None:
        return False
    return not os.path.exists(path) or os.path.isfile(path) or os.path.isdir(path)


def draft_beside(path: str) -> str:
    """Return a new hidden name in the folder of `path`."""
    return os.path.join(os.path.dirname(path), f".l1logreg-{os.urandom(8).hex()}.part")


def _descriptor_named(path: str) -> int | None:
    # Opening /dev/stdout anew would truncate a file that the shell opened with >>.
    path = os.path.abspath(path)
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d{1,9})", path)
    return int(numbered[1]) if numbered else {"/dev/stdout": 1, "/dev/stderr": 2}.get(path)


class _Output:
    """One file on its way to its place. `cleanup` removes whatever has not been published."""

    def __init__(self, file: Any, cleanup: ExitStack) -> None:
        self.stream: IO[bytes] = file
        self.path = ""
        self._draft = ""
        self._layers: list[IO[bytes]] = []
        if not is_path(file):
            return
        self.path = os.fsdecode(file)
        cleanup.callback(self._discard)
        with self._errors_named():
            self._layers.append(self._open())
            self.stream = through_compression(self._layers[0], self.path, "wb")
            self._layers.insert(0, self.stream)

    def _open(self) -> IO[bytes]:
        if not is_replaceable(self.path):
            descriptor = _descriptor_named(self.path)
            return open(self.path if descriptor is None else os.dup(descriptor), "wb")
        if os.path.isdir(self.path) or not os.path.basename(self.path):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        self._target = os.path.realpath(self.path)
        try:
            previous = os.stat(self._target)
        except FileNotFoundError:
            previous = None
        if previous and not os.access(self._target, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        self._draft = draft_beside(self._target)
        mode = 0o600 if previous else 0o666  # a private file's new content is never open to others
        stream = open(self._draft, "xb", opener=lambda path, flags: os.open(path, flags, mode))  # noqa: SIM115
        if previous:
            # Only root can give a file away, and some file systems have neither owners nor modes.
            for owner in (previous.st_uid, -1):
                with suppress(OSError, AttributeError):
                    os.chown(self._draft, owner, previous.st_gid)
            with suppress(OSError):
                os.chmod(self._draft, stat.S_IMODE(previous.st_mode))
        return stream

    def complete(self) -> None:
        with self._errors_named():
            for layer in self._layers:
                layer.close()
            if not self._layers and hasattr(self.stream, "flush"):
                self.stream.flush()

    def publish(self) -> None:
        if self._draft:
            with self._errors_named():
                os.replace(self._draft, self._target)
            self._draft = ""

    def _discard(self) -> None:
        if self._draft:
            with suppress(OSError):
                os.unlink(self._draft)
        for layer in self._layers:
            with suppress(OSError):
                layer.close()

    @contextmanager
    def _errors_named(self) -> Iterator[None]:
        """Have errors name the user's path and not the draft."""
        try:
            yield
        except OSError as error:
            if not (error.errno and self.path):
                raise
            raise OSError(error.errno, error.strerror, self.path) from None
