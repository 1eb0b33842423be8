"""An input file as header lines, then as bounded chunks of whole lines that threads tokenize."""

import codecs
import io
import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import cycle
from typing import Any, TypeVar

from ..errors import FormatError
from . import limits
from ._tokenizer import Tokenizer
from .faults import Fault
from .files import File, is_path, name_of, through_compression
from .pipeline import jobs_in_flight, run_in_order, worker_count

Block = TypeVar("Block")

# A chunk and the arrays made from it stay in cache, and take a millisecond: far more than a hand-over.
CHUNK_BYTES = 2**20

_PEEK_BYTES = 4096
_LINE_END = re.compile(rb"\r\n?|\n")
_OTHER_CONTENT = {
    rb"\xff\xfe|\xfe\xff|\x00\x00\xfe\xff|([^\x00]\x00){2}|(\x00[^\x00]){2}": (
        "UTF-16 or UTF-32 text; save it as UTF-8"
    ),
    rb"\x1f\x8b": "gzip data; give it the suffix .gz, or decompress it",
    rb"BZh\d1AY": "bzip2 data; give it the suffix .bz2, or decompress it",
    rb"\xfd7zXZ": "xz data; give it the suffix .xz, or decompress it",
    rb"PK\x03\x04": "a zip archive (such as .npz or .xlsx), not text",
    rb"[^\r\n%#]*\x00": "binary data, not text",
}


@contextmanager
def open_source(file: "File | Source") -> Iterator["Source"]:
    """Open a path or wrap an open binary file, which stays open. A `Source` is passed through."""
    if isinstance(file, Source):
        yield file
        return
    with ExitStack() as cleanup:
        stream: Any = file
        path = None
        if is_path(file):
            path = os.fsdecode(stream)
            stream = cleanup.enter_context(open(path, "rb"))
            stream = cleanup.enter_context(through_compression(stream, path, "rb"))
        yield Source(stream, name_of(file), path, cleanup)


class Source:
    """A text file that is read once from start to end, so that it may be a pipe.

    Attributes
    ----------
    name : str
        The file's name in messages.
    path : str or None
        Its path, unless it came as an open file.
    size : int or None
        Its length in bytes, where that is known beforehand.
    position, line : int
        The bytes and the lines handed out so far. While a block is out, `line` stands just before it.
    on_progress : callable or None
        Called with this source after each block.
    """

    def __init__(self, stream: Any, name: str, path: str | None, cleanup: ExitStack) -> None:
        self.name, self.path = name, path
        self.size = _bytes_left(stream)
        self.position = self.line = 0
        self.on_progress: Callable[[Source], object] | None = None
        self._stream, self._cleanup = stream, cleanup
        self._unread = bytearray()
        self._ended = False
        self._read_ahead(_PEEK_BYTES)
        self._unread = self._unread.removeprefix(codecs.BOM_UTF8)

    def error(self, cause: str, line: int | None = None) -> FormatError:
        """Return the error to raise for `cause`, at a line counted from 1."""
        return FormatError(f"{self.name}, line {line}: {cause}" if line else f"{self.name}: {cause}")

    def peek(self) -> bytes:
        """Return the next few thousand bytes without consuming them."""
        return bytes(self._unread[:_PEEK_BYTES])

    def require_text(self) -> None:
        """Refuse an unread file that is empty or not text, saying what it is instead."""
        if self.position:
            return
        if not self._unread:
            raise self.error("the file is empty")
        for signature, content in _OTHER_CONTENT.items():
            if re.match(signature, self._unread):
                raise self.error(f"the file is {content}")

    def read_line(self) -> bytes | None:
        """Return the next line without its end, or None after the last."""
        self.require_text()
        while True:
            end = _LINE_END.search(self._unread)
            length, consumed = end.span() if end else (len(self._unread),) * 2
            if length > limits.MAX_LINE_BYTES:
                raise self.error(str(_long_line()), self.line + 1)
            if self._ended or consumed < len(self._unread):  # a last CR may be half of a CRLF
                break
            self._read_ahead(min(len(self._unread), limits.MAX_LINE_BYTES // 4) + _PEEK_BYTES)
        if not consumed:
            return None
        text = bytes(self._unread[:length])
        del self._unread[:consumed]
        self.position += consumed
        self.line += 1
        return text

    def read_rest(self) -> io.BytesIO:
        """Return all that is unread, for a binary format that must seek."""
        content, space = io.BytesIO(), memoryview(bytearray(CHUNK_BYTES))
        content.write(self._unread)
        self._unread.clear()
        while count := self._fill(space):
            content.write(space[:count])
        content.seek(0)
        return content

    def blocks(
        self, tokenize: Callable[[Tokenizer, memoryview], Block], n_threads: int | None
    ) -> Iterator[Block]:
        """Yield what `tokenize` makes of each chunk of the remaining lines, valid until the next is taken."""

        def job(tokenizer: Tokenizer, text: memoryview | None) -> tuple[Block, int, int]:
            if text is None:
                raise _long_line()
            return tokenize(tokenizer, text), tokenizer.n_lines, len(text)

        self.require_text()
        n_workers = worker_count(n_threads)
        chunk_bytes = CHUNK_BYTES
        if self._ended or (self.size is not None and self.size < CHUNK_BYTES):
            n_workers, chunk_bytes = 1, min(CHUNK_BYTES, (self.size or 0) + _PEEK_BYTES)
        n_slots = jobs_in_flight(n_workers)
        tokenizers = cycle([Tokenizer() for _ in range(n_slots)])
        jobs = (partial(job, next(tokenizers), text) for text in self._chunks(chunk_bytes, n_slots))
        try:
            for block, n_lines, n_bytes in self._cleanup.enter_context(
                closing(run_in_order(jobs, n_workers))
            ):
                self.position += n_bytes
                yield block
                self.line += n_lines
                if self.on_progress:
                    self.on_progress(self)
        except Fault as fault:
            raise self.error(str(fault), self.line + fault.line + 1) from None

    def _chunks(self, chunk_bytes: int, n_buffers: int) -> Iterator[memoryview | None]:
        """Yield runs of whole lines from a ring of buffers; None stands for a line beyond the limit."""
        buffers = [bytearray() for _ in range(n_buffers)]
        for slot in cycle(range(n_buffers)):
            if self._ended and not self._unread:
                return
            held = len(self._unread)
            # Doubling for a long line keeps its cost linear. The spare byte takes a missing last line end.
            wanted = max(held + 1, min(max(chunk_bytes, 2 * held), limits.MAX_LINE_BYTES + 2))
            while True:
                if len(buffers[slot]) <= wanted:
                    buffers[slot] = bytearray(wanted + 1)
                buffer = buffers[slot]
                text = memoryview(buffer)
                text[:held] = self._unread
                filled = held + self._fill(text[held:wanted])
                if self._ended:
                    buffer[filled] = ord("\n")
                    cut = filled + 1
                else:
                    cut = buffer.rfind(b"\n", 0, filled) + 1
                    cut = buffer.rfind(b"\r", cut, filled - 1) + 1 or cut
                self._unread = buffer[cut:filled]
                if cut:
                    break
                if filled > limits.MAX_LINE_BYTES + 1:
                    yield None
                    return
                held, wanted = filled, min(2 * filled, limits.MAX_LINE_BYTES + 2)
            yield text[:cut]

    def _read_ahead(self, n_bytes: int) -> None:
        more = memoryview(bytearray(n_bytes))
        self._unread += more[: self._fill(more)]

    def _fill(self, space: memoryview) -> int:
        """Read until `space` is full or the file ends; return the count of bytes."""
        filled = 0
        while filled < len(space) and not self._ended:
            try:
                count = self._stream.readinto(space[filled:])
            except Exception as error:
                # Each decompressor has its own exceptions for bad data. None has an errno.
                if isinstance(error, MemoryError | ValueError) or getattr(error, "errno", None):
                    raise
                raise self.error(f"the data is damaged or cut short ({error})") from error
            if count is None:
                raise self.error("the stream is non-blocking and ran dry before its end")
            self._ended = count == 0
            filled += count
        return filled


def _long_line() -> Fault:
    return Fault("long line", 0, b"", 0, limits.MAX_LINE_BYTES)


def _bytes_left(stream: Any) -> int | None:
    # A decompressor's fileno() is the compressed file's, so only plain files are measured.
    if not isinstance(getattr(stream, "raw", stream), io.FileIO):
        return None
    status = os.fstat(stream.fileno())
    return status.st_size - stream.tell() if stat.S_ISREG(status.st_mode) and status.st_size else None
