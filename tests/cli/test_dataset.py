"""Converting to a data set, opening it, and the commands on it."""

import errno
import json
import os
import shutil
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import l1logreg
from l1logreg import FormatError, open_dataset
from l1logreg.io import column_sort, dataset_folder, source
from l1logreg.io.dataset import FILES

VERSION_1 = Path(__file__).parents[1] / "io" / "version_1"


@pytest.fixture
def short_runs(monkeypatch):
    monkeypatch.setattr(column_sort, "RUN_ENTRIES", 1500)
    monkeypatch.setattr(column_sort, "SAMPLE_STEP", 8)
    monkeypatch.setattr(source, "CHUNK_BYTES", 5000)


def dense(X):
    return X.toarray() if sp.issparse(X) else X


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize("order", ["random", "rows", "columns"])
@pytest.mark.parametrize(
    "symmetry, shape",
    [
        ("general", (5000, 2)),
        ("general", (3, 40_000)),
        ("general", (2, 2)),
        ("symmetric", (90, 90)),
        ("skew-symmetric", (90, 90)),
    ],
)
def test_coordinates_in_any_order_with_duplicates(shell, short_runs, symmetry, shape, order):
    rng = np.random.default_rng(0)
    entries = rng.integers([1, 1, -9], [shape[0] + 1, shape[1] + 1, 9], (12_000, 3))
    entries = entries if symmetry == "general" else entries[entries[:, 0] > entries[:, 1]]
    entries = entries if order == "random" else entries[entries[:, int(order == "columns")].argsort()]
    header = f"%%MatrixMarket matrix coordinate real {symmetry}\n{shape[0]} {shape[1]} {len(entries)}"
    np.savetxt("M", entries, "%d", header=header, comments="")
    shell("l1logreg convert M data/")
    (X, y), expected = open_dataset("data"), l1logreg.read_matrix_market("M")
    assert y is None and X.format == "csc" and X.has_canonical_format
    assert np.array_equal(X.toarray(), expected.toarray())


@pytest.mark.parametrize("n", [1, 2, 90])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
def test_arrays(shell, short_runs, symmetry, n):
    count = {"general": n * n, "symmetric": n * (n + 1) // 2, "skew-symmetric": n * (n - 1) // 2}[symmetry]
    header = f"%%MatrixMarket matrix array real {symmetry}\n{n} {n}"
    np.savetxt("M", np.arange(count) + 0.5, header=header, comments="")
    shell("l1logreg convert M data --to dataset")
    X, _ = open_dataset("data")
    assert isinstance(X, np.memmap) and X.flags.f_contiguous and not X.flags.writeable
    assert np.array_equal(X, l1logreg.read_matrix_market("M"))


@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (0, 3), (3, 2)])
@pytest.mark.parametrize("layout", [np.zeros, sp.csr_array])
def test_no_entries(shell, layout, shape):
    l1logreg.write_matrix_market("M", layout(shape))
    shell("l1logreg convert M data/")
    assert np.array_equal(dense(open_dataset("data")[0]), np.zeros(shape))


def test_svmlight_with_a_late_cost(shell, short_runs):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (900, 30)) * np.append(np.ones(29), 0)
    y, weights = rng.integers(0, 3, 900), np.where(np.arange(900) == 700, 2.5, 1)
    l1logreg.write_svmlight("w.gz", X, y, sample_weight=weights, zero_based=True)
    shell("l1logreg convert w.gz data/ --zero-based --n-features 30")
    for actual, expected in zip(open_dataset("data", return_weights=True), (X, y, weights), strict=True):
        assert np.array_equal(dense(actual), expected)
    with pytest.raises(FormatError, match="return_weights=True"):
        open_dataset("data")
    for width in (0, 7, 35):
        padded = np.pad(X, [(0, 0), (0, 5)])
        assert np.array_equal(dense(open_dataset("data", width, return_weights=True)[0]), padded[:, :width])


def test_conversion_holds_only_a_run(shell, monkeypatch):
    monkeypatch.setattr(column_sort, "RUN_ENTRIES", 2**14)
    monkeypatch.setattr(column_sort, "SAMPLE_STEP", 2**7)
    monkeypatch.setattr(source, "CHUNK_BYTES", 2**14)
    l1logreg.write_svmlight("big", np.ones((2000, 1000)), np.arange(2000))
    shell("l1logreg convert train.svm data/")  # imports
    tracemalloc.start()
    try:
        shell("l1logreg convert big data/ --threads 1")
        assert tracemalloc.get_traced_memory()[1] < 2 * 2000 * 1000  # 2 bytes an entry
    finally:
        tracemalloc.stop()
    assert open_dataset("data")[0].sum() == 2000 * 1000


def test_version_1_opens():
    for name in ("sparse_dataset", "dense_dataset"):
        X, y, weights = open_dataset(VERSION_1 / name, return_weights=True)
        assert dense(X).tolist() == [[3, 0, 1, -2], [0, 0, 2, 5], [7, 1, -4, 0]]
        assert y.tolist() == [1, -1, 1]
        assert weights.tolist() == ([1, 2.5, 1] if sp.issparse(X) else [1, 1, 1])


@pytest.mark.parametrize("text", ["X --labels b --weights w", "weighted"])
def test_commands_give_what_the_text_gives(shell, text):
    l1logreg.write_matrix_market("w", [1, 2.5, 1])
    Path("weighted").write_text(Path("train.svm").read_text().replace("\n-1 ", "\n-1 cost:2.5 "))
    shell(f"l1logreg convert {text} data/")
    for line in ("train {} m -a 0.01 --standardize", "path {} m --n-alphas 3", "nca {} m --alpha 0.1"):
        shell(f"l1logreg {line.format(text)}")
        expected = shell("l1logreg predict m Xt -p").out
        shell(f"l1logreg {line.format('data')}")
        actual = shell("l1logreg predict m Xt -p").out
        assert np.array(actual.split(), float) == pytest.approx(np.array(expected.split(), float), abs=1e-4)


def test_prediction_pads_and_cuts_as_for_svmlight(shell):
    shell("l1logreg convert X data/")
    shell("l1_logreg_train -s data b 0.01 m")
    for text in ("1 1:2\n-1 2:1\n", "1 1:2 9:4\n-1 4:1\n"):
        Path("test").write_text(text)
        shell("l1logreg convert test data")
        assert shell("l1logreg predict m data -p") == shell("l1logreg predict m test -p")


@pytest.mark.parametrize(
    "line, status, cause",
    [
        ("convert bad data", 1, "bad, line 2"),
        ("convert empty data", 1, "is empty"),
        ("convert short data", 1, "promises 5000000050000000 values"),
        ("convert overflow data", 1, "duplicate entries add up"),
        ("convert X data --labels bt", 1, "bt has 2 values, but X is 3 x 4"),
        ("convert X data --zero-based", 2, "for SVMlight files"),
        ("convert train.svm data --labels b", 1, "has its own"),
        ("convert train.svm data --n-features 2", 1, "more than --n-features 2"),
        ("convert train.svm - --to dataset", 2, "is a folder"),
        ("convert train.svm X --to dataset", 1, "X is a file"),
        ("convert train.svm ./", 1, "cannot be replaced"),
        ("convert train.svm mine", 1, "holds data.npy, which would be lost"),
        ("convert train.svm missing/data/", 1, "missing/data/: No such file"),
        ("convert data out", 1, "convert reads text files"),
        ("train data data/data.npy -a 1 --labels b", 2, "named twice"),
        ("train data m -a 1", 2, "--labels must name"),
        ("train data m -a 1 --labels b --n-features 9", 1, "has 4 features, not 9"),
        ("train mine m -a 1", 1, "has no dataset.json"),
    ],
)
def test_mistakes_change_nothing(shell, line, status, cause):
    Path("bad").write_text("1 1:1\n1 1:x\n")
    Path("empty").write_text("# nothing\n")
    Path("short").write_text("%%MatrixMarket matrix array real symmetric\n100000000 100000000\n1\n")
    Path("overflow").write_text("%%MatrixMarket matrix coordinate real general\n1 1 2\n" + "1 1 1e308\n" * 2)
    Path("mine").mkdir()
    np.save("mine/data.npy", [1])
    shell("l1logreg convert X data/")
    before = contents()
    assert cause in shell(f"l1logreg {line}", status).err
    assert contents() == before


def test_a_width_beyond_memory_is_refused(shell, monkeypatch):
    monkeypatch.setattr("os.sysconf", lambda name: 2**17)  # 17 GB, on any machine
    assert "GB of memory" in shell("l1logreg convert - data/", 1, stdin=b"1 2147483647:1").err
    shell("l1logreg convert train.svm data/")
    with pytest.raises(ValueError, match="2147483647 features needs"):
        open_dataset("data", 2**31 - 1)


@pytest.mark.parametrize(
    "error, status, cause",
    [(KeyboardInterrupt, 130, "interrupted"), (OSError(errno.ENOSPC, "No space"), 1, "data: No space")],
)
@pytest.mark.parametrize("step", ["fsync", "rename"])
def test_an_interruption_keeps_the_previous_data_set(shell, monkeypatch, step, error, status, cause):
    shell("l1logreg convert X data/")
    before, real, calls = contents(), getattr(os, step), []

    def fail_the_second(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise error
        real(*arguments)

    monkeypatch.setattr(dataset_folder.os, step, fail_the_second)
    assert cause in shell("l1logreg convert train.svm data", status).err
    assert contents() == before


def test_a_killed_conversion_leaves_nothing_that_opens():
    line = [sys.executable, "-m", "l1logreg", "convert", "-", "data/"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, bufsize=0) as child:
        while not list(Path().glob(".*.part/labels.npy")):
            child.stdin.write(b"1 1:1\n" * 10_000)
            time.sleep(0.001)
        child.kill()
    assert not Path("data").exists()
    with pytest.raises(FormatError, match="unfinished"):
        open_dataset(next(Path().glob(".*.part")))


def test_replacing_leaves_open_maps_and_permissions_alone(shell):
    shell("l1logreg convert train.svm data/")
    os.chmod("data", 0o700)
    X, _ = open_dataset("data")
    shell("l1logreg convert Xt data")
    assert X.sum() == 13 and open_dataset("data")[0].shape == (2, 4)
    assert sorted(os.listdir("data")) == ["data.npy", "dataset.json"] and not list(Path().glob(".*"))
    assert os.stat("data").st_mode & 0o777 == 0o700


@pytest.mark.parametrize("name", FILES)
def test_a_missing_or_cut_file_is_refused_and_no_changed_byte_crashes(name):
    file = shutil.copytree(VERSION_1 / "sparse_dataset", Path("data")) / name
    whole = file.read_bytes()
    for content in [whole[:length] for length in range(0, len(whole) - 1, 3)] + [whole + bytes(8)]:
        file.write_bytes(content)
        with pytest.raises(FormatError, match=f"data: the data set is damaged: {name}"):
            open_dataset("data", return_weights=True)
    for at in range(len(whole)):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ (0x80 if at % 2 else 0x08)]) + whole[at + 1 :])
        try:
            X, _, _ = open_dataset("data", return_weights=True)
        except FormatError:
            continue
        X.check_format(full_check=True)
    file.unlink()
    with pytest.raises(FormatError, match=name):
        open_dataset("data", return_weights=True)


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"version": 2}, "format version 2, but this release"),
        ({"format": "other"}, "does not describe"),
        ({"rows": "3"}, "no valid 'rows'"),
        ({"rows": 2}, "row outside 0 to 1"),
        ({"entries": 7}, r"holds float64 \(8,\)"),
    ],
)
def test_a_wrong_description(change, cause):
    file = shutil.copytree(VERSION_1 / "sparse_dataset", Path("data")) / "dataset.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(FormatError, match=cause):
        open_dataset("data", return_weights=True)
