"""The banner, comments and size line of a Matrix Market file."""

import re
from dataclasses import dataclass

from . import limits
from .faults import quoted
from .source import Source

_BANNER = re.compile(rb"\s*%+\s*matrixmarket", re.IGNORECASE)
_BANNER_WORDS = {
    "object": ("matrix",),
    "format": ("coordinate", "array"),
    "field": ("real", "double", "integer", "pattern"),
    "symmetry": ("general", "symmetric", "skew-symmetric"),
}
_EXAMPLE = "'%%MatrixMarket matrix coordinate real general'"


@dataclass(frozen=True)
class Header:
    """What a file says of itself. `n_entries` counts what its body lists; `line` is the size line."""

    sparse: bool
    pattern: bool
    symmetry: str
    shape: tuple[int, int]
    n_entries: int
    comments: list[bytes]
    line: int


def is_matrix_market(source: Source) -> bool:
    """Return whether the unread source starts with a comment or a banner of this format."""
    return source.peek().lstrip().startswith(b"%")


def read_header(source: Source) -> Header:
    """Read up to and including the size line."""
    words, comments = None, []
    while (line := source.read_line()) is not None:
        line = line.strip()
        if words is None and (banner := _BANNER.match(line)):
            words = _banner_words(source, line[banner.end() :])
        elif line.startswith(b"%"):
            comments.append(line[1:])
        elif line:
            break
    if words is None:
        if line is None:
            raise source.error("the file is empty, but for blank lines or comments")
        cause = f"no Matrix Market banner, such as {_EXAMPLE}, before {quoted(line)}"
        if re.match(rb"\S+\s+\w+:", line) or line.startswith(b"#"):
            cause += "; this looks like an SVMlight file"
        raise source.error(cause, source.line)
    if line is None:
        raise source.error("the file ends before its size line", source.line)

    _, layout, field, symmetry = words
    sparse = layout == "coordinate"
    m, n, *listed = _sizes(source, line, ["rows", "columns", "entries"][: 2 + sparse], layout)
    for size, most, what in ((m, limits.MAX_ROWS, "rows"), (n, limits.MAX_COLUMNS, "columns")):
        if size > most:
            raise source.error(f"{size} {what} are beyond the limit of {most:,}", source.line)
    if symmetry != "general" and m != n:
        raise source.error(f"a {symmetry} matrix must be square, not {m} x {n}", source.line)
    stored = {"general": m * n, "symmetric": n * (n + 1) // 2, "skew-symmetric": n * (n - 1) // 2}
    n_entries = listed[0] if sparse else stored[symmetry]
    return Header(sparse, field == "pattern", symmetry, (m, n), n_entries, comments, source.line)


def _banner_words(source: Source, text: bytes) -> list[str]:
    words = text.lower().split()
    if len(words) != len(_BANNER_WORDS):
        cause = f"the banner must have five words, as in {_EXAMPLE}, but it goes on {quoted(text.strip())}"
        raise source.error(cause, source.line)
    for word, (role, known) in zip(words, _BANNER_WORDS.items(), strict=True):
        if word.decode("latin-1") not in known:
            cause = f"the {role} {quoted(word)} is not supported; it must be {' or '.join(known)}"
            raise source.error(cause, source.line)
    if words[1:3] == [b"array", b"pattern"]:
        raise source.error("a pattern matrix must be in coordinate format, not array", source.line)
    return [word.decode() for word in words]


def _sizes(source: Source, line: bytes, names: list[str], layout: str) -> list[int]:
    # R writes 100000 as 1e+05, here as anywhere.
    tokens = line.split(maxsplit=len(names))
    if len(tokens) == len(names) and all(
        re.fullmatch(rb"\+?\d{1,30}(\.\d{0,30})?([eE]\+?0*\d{1,2})?", token) and float(token).is_integer()
        for token in tokens
    ):
        return [int(token) if token.isdigit() else int(float(token)) for token in tokens]
    expected = " ".join(names)
    cause = f"the size line of this {layout} file must be the whole numbers '{expected}', not {quoted(line)}"
    raise source.error(cause, source.line)
