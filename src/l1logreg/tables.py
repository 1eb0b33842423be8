"""Plain-text tables for summaries."""

from collections.abc import Sequence


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Align cells in columns: the first to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )


def printable(name: object) -> str:
    """Return a label or feature name as one line of text, with control characters spelled out."""
    text = str(name)
    return text if text.isprintable() else repr(text)
