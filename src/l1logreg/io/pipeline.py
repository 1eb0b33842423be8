"""Work on a stream of blocks in several threads, in bounded memory and in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from ..threads import thread_count

Result = TypeVar("Result")

# One thread moves all bytes to or from the file, and it cannot keep more workers than this busy.
_MOST_WORKERS = 8


def worker_count(n_threads: int | None) -> int:
    """Return how many threads convert text when the caller asks for `n_threads`."""
    return min(thread_count(n_threads), _MOST_WORKERS)


def jobs_in_flight(n_workers: int) -> int:
    """Return how many jobs `run_in_order` holds at once: scratch space may be reused after that many."""
    return 1 if n_workers == 1 else 2 * n_workers + 1


def run_in_order(jobs: Iterable[Callable[[], Result]], n_workers: int) -> Generator[Result, None, None]:
    """Yield the jobs' results in order. The calling thread makes the jobs, so Ctrl-C stops it at once."""
    if n_workers == 1:
        yield from (job() for job in jobs)
        return
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(n_workers) as pool:
        for job in jobs:
            pending.append(pool.submit(job))
            if len(pending) == jobs_in_flight(n_workers):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
