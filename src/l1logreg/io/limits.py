"""The largest input that the readers take. docs/formats.md states these."""

from numbers import Integral

MAX_ROWS = MAX_COLUMNS = 2**31 - 1  # so that an index fits 32 bits; the count of entries has no limit
MAX_LINE_BYTES = 2**28


def check_n_features(n_features: int | None) -> None:
    """Refuse a width that no reader can give."""
    if n_features is not None and not (isinstance(n_features, Integral) and 0 <= n_features <= MAX_COLUMNS):
        raise ValueError(f"n_features must be an integer from 0 to {MAX_COLUMNS}, not {n_features!r}")
