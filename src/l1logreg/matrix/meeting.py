"""Letting jobs in threads, such as folds, share their passes over the data."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from ..parallel import WAKE_SECONDS, map_in_threads, raise_if_cancelled

Result = TypeVar("Result")
Pass = Callable[[list[Any]], Sequence[Any]]
"""Answers a list of requests, in order, from one reading of the data."""

SEATS = 10  # every job that runs holds its own working set


class Meeting:
    """A job that needs a pass waits until all the others need one too, or have ended.

    Who shares a pass thus never depends on timing, and so neither does any rounding.
    """

    def __init__(self, passes: Sequence[Pass]) -> None:
        """Of the kinds of pass that are asked for, the earliest in `passes` is made; the others wait."""
        self._passes = list(passes)
        self._changed, self._own = threading.Condition(), threading.local()
        self._waiting: dict[int, tuple[Pass, Any, Future[Any]]] = {}
        self._n_seated = 0

    def map(self, job: Callable[[int], Result], n_jobs: int) -> list[Result]:
        """Return `job(number)` for each number, running up to `SEATS` at once."""

        def seated(number: int) -> Result:
            self._own.seat = number
            try:
                return job(number)
            finally:
                self._own.seat = None
                with self._changed:
                    self._n_seated -= 1
                    self._changed.notify_all()

        results = []
        for first in range(0, n_jobs, SEATS):
            numbers = range(first, min(first + SEATS, n_jobs))
            self._n_seated, self._waiting = len(numbers), {}
            results += map_in_threads(seated, numbers, len(numbers))
        return results

    def ask(self, kind: Pass, request: Any) -> Any:
        """Return the answer to one request. Outside `map`, the pass is made at once."""
        seat = getattr(self._own, "seat", None)
        if seat is None:
            return kind([request])[0]
        answer: Future[Any] = Future()
        with self._changed:
            self._waiting[seat] = (kind, request, answer)
            while not answer.done():
                raise_if_cancelled()
                if len(self._waiting) == self._n_seated:
                    self._make_a_pass()
                else:
                    self._changed.wait(WAKE_SECONDS)
        return answer.result()

    def _make_a_pass(self) -> None:
        kind = min((kind for kind, _, _ in self._waiting.values()), key=self._passes.index)
        served = [self._waiting.pop(seat) for seat in sorted(self._waiting) if self._waiting[seat][0] == kind]
        try:
            results = kind([request for _, request, _ in served])
        except Exception as error:
            for _, _, answer in served:
                answer.set_exception(error)
        else:
            for (_, _, answer), result in zip(served, results, strict=True):
                answer.set_result(result)
        self._changed.notify_all()
