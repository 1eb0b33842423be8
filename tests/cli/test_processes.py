"""What only a real process shows: entry points, imports, signals and closed pipes."""

import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from l1logreg import write_svmlight

L1LOGREG = [sys.executable, "-m", "l1logreg"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and devices")


@pytest.mark.parametrize(
    "command",
    [
        *(f"l1_logreg_{name}" for name in ("train", "regpath", "classify")),
        *(f"l1logreg {name}" for name in ("", "train", "predict", "path", "convert")),
    ],
)
def test_help_imports_nothing_heavy(command):
    program, *arguments = command.split()
    done = subprocess.run(
        [Path(sysconfig.get_path("scripts"), program), *arguments, "--help"],
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.startswith(f"usage: {command}") and "exit status" in done.stdout
    assert "argparse" in done.stderr and "numpy" not in done.stderr and "scipy" not in done.stderr


@posix
@pytest.mark.parametrize("signal_name, status", [("SIGINT", 130), ("SIGTERM", 143)])
def test_a_signal_while_writing_leaves_the_files_as_they_were(signal_name, status):
    write_svmlight("long.svm", [[1]] * 100_000, [1] * 100_000)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    # The features go to a pipe that nobody drains, while the new class file waits to replace b.
    command = [*L1LOGREG, "convert", "long.svm", "-", "--labels", "b"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(1)
        assert len(list(Path().iterdir())) == len(before) + 1
        process.send_signal(getattr(signal, signal_name))
        assert b"Traceback" not in process.communicate()[1] and process.returncode == status
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


@posix
def test_a_closed_pipe_ends_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*L1LOGREG, "convert", "X", "-", "--labels", "b"], stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_under_standard_output():
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            [*L1LOGREG, "convert", "X", "-", "--labels", "b"], stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 1 and done.stderr.count(b"\n") == 1 and b"No space" in done.stderr
