import signal
import threading
import time

import pytest

from l1logreg.parallel import map_in_threads, raise_if_cancelled


def run_until_cancelled(outcomes):
    for _ in range(1000):
        raise_if_cancelled()
        time.sleep(0.01)
    outcomes.append("ran to its end")


def test_results_keep_their_order():
    assert map_in_threads(lambda delay: time.sleep(delay) or delay, [0.15, 0, 0.01], 2) == [0.15, 0, 0.01]


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_an_error_or_ctrl_c_stops_every_job(error):
    outcomes, threads = [], threading.active_count()

    def job(number):
        if number == 1 and error is ZeroDivisionError:
            raise ZeroDivisionError
        if number == 1:
            time.sleep(0.05)
            signal.raise_signal(signal.SIGINT)
        run_until_cancelled(outcomes)

    with pytest.raises(error):
        map_in_threads(job, range(5), 2)
    assert outcomes == []
    assert threading.active_count() == threads
