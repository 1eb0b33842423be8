"""How many threads the kernels use, and keeping BLAS's threads out of their way."""

import os
import threading
from functools import cache
from numbers import Integral
from typing import Any

_in_forked_child = False


def thread_count(n_threads: int | None) -> int:
    """Return the number of threads to use when the caller asks for `n_threads`.

    None means the cores that this process may run on, or OMP_NUM_THREADS where that is lower.
    """
    if n_threads is not None and (not isinstance(n_threads, Integral) or n_threads < 1):
        raise ValueError(f"n_threads must be a positive integer or None, not {n_threads!r}")
    if _in_forked_child:
        # OpenMP's threads do not survive a fork, and waiting for them would hang.
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if n_threads is not None:
        return min(int(n_threads), cores)
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) > 0 else cores


class _SerialBlas:
    """A context in which BLAS runs on its caller's thread alone.

    The kernels call BLAS from their own threads, and a second pool would fight them and change the
    rounding. The setting belongs to the process, so the last of several concurrent fits restores it.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._users = 0
        self._previous: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self.lock:
            if self._users == 0:
                counts = [(library, library.get_num_threads()) for library in _blas_libraries()]
                self._previous = [(library, count) for library, count in counts if count != 1]
                for library, _ in self._previous:
                    _set_threads(library, 1)
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self.lock:
            self._users -= 1
            if self._users == 0:
                for library, count in self._previous:
                    _set_threads(library, count)


def _set_threads(library: Any, count: int) -> None:
    # From version 3.8, threadpoolctl ignores every thread but the one that first set OpenBLAS's count.
    release = getattr(library, "clear_controlling_thread", lambda force: None)
    release(force=True)
    library.set_num_threads(count)
    release(force=True)


@cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg.cython_blas  # noqa: F401  (only a loaded library can be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


serial_blas = _SerialBlas()


def _after_fork() -> None:
    global _in_forked_child
    _in_forked_child = True
    serial_blas.lock = threading.Lock()  # another thread may have held it at the fork


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
