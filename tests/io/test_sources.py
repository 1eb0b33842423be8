"""Where text may come from: compressed files, open files and pipes, of any line length up to the limit."""

import gzip
import io
import os
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from l1logreg import FormatError, read_matrix_market, read_svmlight, write_matrix_market
from l1logreg.io import limits, source

X = np.random.default_rng(0).normal(size=(300, 20))


@pytest.mark.parametrize("suffix, magic", [(".gz", b"\x1f\x8b"), (".bz2", b"BZh"), (".xz", b"\xfd7zXZ")])
def test_compression_goes_by_suffix(tmp_path, suffix, magic):
    path = tmp_path / f"X{suffix}"
    write_matrix_market(path, X)
    content = path.read_bytes()
    assert content.startswith(magic)
    assert_array_equal(read_matrix_market(path), X)
    for damaged in (content[:-30], b"plain text, and long enough", content[:99] + bytes(99) + content[198:]):
        path.write_bytes(damaged)
        with pytest.raises(FormatError, match=f"X{suffix}"):
            read_matrix_market(path)


def test_open_files_are_read_from_where_they_stand_and_stay_open(tmp_path):
    with open(tmp_path / "X", "w+b") as file:
        file.write(b"skipped")
        write_matrix_market(file, X)
        file.seek(7)
        assert_array_equal(read_matrix_market(file), X)
        assert not file.closed
    write_matrix_market(tmp_path / "X.gz", X)
    with gzip.open(tmp_path / "X.gz") as file:
        assert_array_equal(read_matrix_market(file), X)


def test_through_a_pipe():
    reading, writing = os.pipe()

    def write():
        with open(writing, "wb", buffering=0) as file:
            write_matrix_market(file, X)

    writer = threading.Thread(target=write)
    writer.start()
    with open(reading, "rb", buffering=0) as file:
        assert_array_equal(read_matrix_market(file), X)
    writer.join()


def test_a_huge_promise_in_a_stream():
    text = b"%%MatrixMarket matrix coordinate real general\n9 9 5000000000000\n1 1 1\n"
    with pytest.raises(FormatError, match="promises 5000000000000 entries, but the file has 1"):
        read_matrix_market(io.BytesIO(text))
    with pytest.raises(FormatError, match="GB of memory"):
        read_matrix_market(io.BytesIO(text + b"1 1 1\n" * 10**6))


@pytest.mark.parametrize(
    "file, cause", [(io.StringIO("1 1:1"), "binary mode"), (None, "NoneType"), (0, "int")]
)
def test_what_is_not_a_file(file, cause):
    with pytest.raises(TypeError, match=cause):
        read_svmlight(file)


@pytest.mark.parametrize("n_threads", [1, 2])
def test_line_length_limit(monkeypatch, n_threads):
    monkeypatch.setattr(source, "CHUNK_BYTES", 100)
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 20000)
    longest = b"1 1:1".ljust(20000)
    X, _ = read_svmlight(io.BytesIO(b"\r\n".join([b"1", longest, longest, b"1"])), n_threads=n_threads)
    assert X.shape == (4, 1)
    with pytest.raises(FormatError, match="line 3: the line is longer than the limit of 20,000 bytes"):
        read_svmlight(io.BytesIO(b"1\n1\n" + longest + b"   \n"), n_threads=n_threads)
    with pytest.raises(FormatError, match="line 1: the line is longer than the limit"):
        read_matrix_market(io.BytesIO(b"%" * 10**5))


def test_ctrl_c_leaves_no_thread_behind(monkeypatch):
    class Interrupted(io.BytesIO):
        def readinto(self, space):
            if self.tell() > 10**4:
                raise KeyboardInterrupt
            return super().readinto(space)

    monkeypatch.setattr(source, "CHUNK_BYTES", 100)
    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        read_svmlight(Interrupted(b"1 1:1\n" * 10**4), n_threads=2)
    assert threading.active_count() == before
