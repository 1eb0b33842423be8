"""A model file's named JSON values, which text files hold in comments: `% l1logreg NAME: VALUE`."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from .source import Source

_LINE = re.compile(rb"\s*l1logreg\s+(\w+):\s*(.*)")
_PIECE_LENGTH = 900  # a longer value goes on in further lines of the same name


def as_comments(metadata: Mapping[str, Any]) -> Iterator[str]:
    """Yield short lines of printable ASCII, whatever text the values hold."""
    for name, value in metadata.items():
        text = json.dumps(value, separators=(",", ":"))
        for start in range(0, len(text), _PIECE_LENGTH):
            # A space can only be inside a string, and at a piece's edge it would be trimmed.
            piece = re.sub("^ | $", r"\\u0020", text[start : start + _PIECE_LENGTH])
            yield f"l1logreg {name}: {piece}"


def from_comments(source: Source, comments: list[bytes], newest_version: int) -> dict[str, Any]:
    """Return the metadata among a file's comments, which is empty if another program wrote the file."""
    pieces = defaultdict(list)
    for comment in comments:
        if line := _LINE.fullmatch(comment):
            pieces[line[1].decode()].append(line[2])
    if not pieces:
        return {}

    def value_of(name: str) -> Any:
        try:
            return json.loads(b"".join(pieces.get(name, [])))
        except (ValueError, RecursionError):
            raise source.error(f"the model's {name!r} comment is missing or damaged") from None

    # The version comes first, since a later release may spell the rest in another way.
    require_version(source, value_of("version"), newest_version)
    return {name: value_of(name) for name in pieces}


def require_version(source: Source, version: Any, newest_version: int) -> None:
    """Refuse a model file from a later release."""
    if version not in range(1, newest_version + 1):
        raise source.error(
            f"the model file has format version {version!r}, but this release of l1logreg reads up to "
            f"version {newest_version}; upgrade l1logreg"
        )


def require_kind(source: Source, kind: Any, *known: str) -> None:
    """Refuse a kind of model that the file's reader does not know."""
    if kind not in known:
        raise source.error(f"the kind of model, {kind!r}, is unknown to this release of l1logreg")
