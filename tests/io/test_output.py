import errno
import os
import stat
import subprocess
import sys
import threading

import pytest

from l1logreg import write_matrix_market
from l1logreg.io.output import check_writable, open_output, open_outputs

TEXT = b"%%MatrixMarket matrix array real general\n1 1\n7\n"
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["data", "data.gz"])
def test_ctrl_c_keeps_the_previous_file(tmp_path, file_with, name):
    with pytest.raises(KeyboardInterrupt), open_output(file_with("old", name)) as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {name: b"old"}


@posix
@pytest.mark.parametrize("size", [2000, 10**5], ids=["at closing", "while writing"])
def test_a_full_disk_keeps_all_previous_files(tmp_path, file_with, size):
    import resource

    paths = file_with("old", "first"), file_with("old", "second")
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limit[1]))
    try:
        with pytest.raises(OSError, match="second") as caught, open_outputs(*paths) as (first, second):
            first.write(b"fits")
            second.write(bytes(size))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert caught.value.errno == errno.EFBIG
    assert contents(tmp_path) == {"first": b"old", "second": b"old"}


@pytest.mark.parametrize("attempt", [check_writable, lambda path: write_matrix_market(path, [7])])
def test_errors_name_the_path_given(tmp_path, attempt):
    with pytest.raises(FileNotFoundError) as caught:
        attempt(tmp_path / "missing" / "X")
    assert caught.value.filename == str(tmp_path / "missing" / "X")
    with pytest.raises(IsADirectoryError):
        attempt(tmp_path)
    assert not contents(tmp_path)


@posix
def test_links_and_permissions_survive(tmp_path, file_with):
    target = file_with("old")
    target.chmod(0o640)
    (tmp_path / "link").symlink_to(target)
    write_matrix_market(tmp_path / "link", [7])
    assert (tmp_path / "link").is_symlink() and target.read_bytes() == TEXT
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    write_matrix_market(tmp_path / "new", [7])
    assert (tmp_path / "new").stat().st_mode == file_with("", "plain").stat().st_mode


@pytest.mark.skipif(os.name == "posix" and os.geteuid() == 0, reason="root may write to any file")
def test_a_read_only_file_is_not_replaced(file_with):
    path = file_with("old")
    path.chmod(0o444)
    with pytest.raises(PermissionError):
        write_matrix_market(path, [7])
    assert path.read_bytes() == b"old"


@posix
def test_a_named_pipe_is_written_through(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=write_matrix_market, args=(pipe, [7]))
    writer.start()
    assert pipe.read_bytes() == TEXT and pipe.is_fifo()
    writer.join()


@posix
def test_dev_stdout_appends_where_the_shell_does(file_with):
    with open(log := file_with("old\n"), "ab") as stdout:
        code = "import l1logreg; l1logreg.write_matrix_market('/dev/stdout', [7])"
        subprocess.run([sys.executable, "-c", code], stdout=stdout, check=True)
    assert log.read_bytes() == b"old\n" + TEXT
