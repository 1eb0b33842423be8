"""Independent jobs, such as folds, in threads that all stop on Ctrl-C or when one fails."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

WAKE_SECONDS = 0.1  # on some systems a signal does not end a wait

_worker = threading.local()


def raise_if_cancelled() -> None:
    """End the calling job if its `map_in_threads` has been abandoned.

    Only the main thread sees signals, so long loops call this wherever they would look for Ctrl-C.
    """
    cancelled = getattr(_worker, "cancelled", None)
    if cancelled is not None and cancelled.is_set():
        raise CancelledError


def share_threads(n_threads: int, n_jobs: int) -> tuple[int, int]:
    """Return how many jobs to run at once, and how many threads each may use.

    The share is fixed beforehand, so that no job's rounding depends on when the others finish.
    """
    n_workers = min(n_threads, n_jobs)
    return n_workers, n_threads // n_workers


def map_in_threads(job: Callable[[Item], Result], items: Sequence[Item], n_workers: int) -> list[Result]:
    """Return `[job(item) for item in items]`. No thread outlives the call."""
    if n_workers == 1:
        return [job(item) for item in items]
    cancelled = threading.Event()
    pool = ThreadPoolExecutor(n_workers, "l1logreg", lambda: setattr(_worker, "cancelled", cancelled))
    try:
        futures = [pool.submit(job, item) for item in items]
        while True:
            done, running = wait(futures, WAKE_SECONDS, FIRST_EXCEPTION)
            if not running or any(future.exception() for future in done):
                return [future.result() for future in futures if future in done]
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)
