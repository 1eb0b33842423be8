"""What a reader or writer may be given as a file, and compression by suffix."""

import io
import os
from typing import IO, Any

File = str | bytes | os.PathLike | IO[bytes]


def is_path(file: File) -> bool:
    """Tell a path from an open binary file, and refuse anything else."""
    if isinstance(file, str | bytes | os.PathLike):
        return True
    if isinstance(file, io.TextIOBase):
        raise TypeError(f"{name_of(file)} is open in text mode; open it in binary mode ('rb' or 'wb')")
    if not (hasattr(file, "readinto") or hasattr(file, "write")):
        raise TypeError(f"expected a path or an open binary file, not {type(file).__name__}")
    return False


def name_of(file: Any) -> str:
    """Return the file's name for a one-line message."""
    name = file if isinstance(file, str | bytes | os.PathLike) else getattr(file, "name", None)
    if not isinstance(name, str | bytes | os.PathLike):
        return "<stream>"
    text = os.fsdecode(name)
    return text if text.isprintable() else repr(text)


def through_compression(stream: IO[bytes], path: str, mode: str) -> Any:
    """Return `stream` behind the compression that the path's suffix names, or else as it is."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix == ".gz":
        import gzip

        # Without a name and a time stamp, the same content gives the same bytes.
        return gzip.GzipFile("", mode, compresslevel=6, fileobj=stream, mtime=0)
    if suffix == ".bz2":
        import bz2

        return bz2.open(stream, mode)
    if suffix == ".xz":
        import lzma

        return lzma.open(stream, mode)
    return stream
