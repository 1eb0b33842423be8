import os
import signal
from pathlib import Path

import pytest

# A job started in the background ignores Ctrl-C, and so would the processes that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def reference_folder():
    """The folder of real data sets and sample files, which are not distributed with the project."""
    folder = Path(os.environ.get("L1LOGREG_REFERENCE", Path(__file__).parents[2] / "shared"))
    if not folder.is_dir():
        pytest.skip("no reference data: set L1LOGREG_REFERENCE to its folder")
    return folder
