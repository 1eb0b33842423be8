"""Progress bars, shown only when asked for and only on a terminal."""

from typing import Any


class ProgressBar:
    """A context that shows a tqdm bar on standard error if `verbose` is true and that is a terminal."""

    def __init__(self, verbose: bool, title: str, *, unit: str, total: int | None = None) -> None:
        self._bar: Any = None
        if verbose:
            from tqdm import tqdm  # slow to import, and most calls are quiet

            self._bar = tqdm(desc=title, unit=unit, total=total, disable=None, leave=False)

    def advance_to(self, count: int, note: str = "") -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(note, refresh=False)
            self._bar.update(count - self._bar.n)

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()
