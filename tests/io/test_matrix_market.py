import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from l1logreg import FormatError, read_matrix_market
from l1logreg.io.matrix_market import read_vector

pytestmark = pytest.mark.usefixtures("any_block_size")

ARRAY = "%%MatrixMarket matrix array real general\n"
COORDINATE = "%%MatrixMarket matrix coordinate real general\n"
MATRIX = [[1.5, 0, -2], [0, 4, 0]]
CLEAN = {
    "array": ARRAY + "2 3\n1.5\n0\n0\n4\n-2\n0\n",
    "coordinate": COORDINATE + "2 3 3\n1 1 1.5\n2 2 4\n1 3 -2\n",
}


@pytest.fixture
def read(file_with):
    def read_dense(content):
        matrix = read_matrix_market(file_with(content))
        assert matrix.dtype == np.float64
        return matrix.toarray() if sp.issparse(matrix) else matrix

    return read_dense


@pytest.fixture
def refusal(read, tmp_path):
    def message(content):
        with pytest.raises(FormatError) as caught:
            read(content)
        text = str(caught.value)
        assert text.startswith(str(tmp_path / "data")) and text.isprintable()
        return text

    return message


@pytest.mark.parametrize(
    "token, value",
    {
        "+1": 1,
        ".45": 0.45,
        "12.": 12,
        "-2.8E2": -280,
        "1.5E+002": 150,
        "1.5D+02": 150,
        "-1.5d-1": -0.15,
        "007": 7,
        "1e-400": 0,
        "4.9e-324": 5e-324,
        "1.7976931348623157e308": np.finfo(float).max,
        "9007199254740993": 2.0**53,
        "9007199254740993.0000000000000000000000001": 2.0**53 + 2,
    }.items(),
)
def test_spellings_of_numbers(read, token, value):
    assert read(f"{ARRAY}1 1\n{token}\n") == value
    assert read(f"{COORDINATE}1 1 1\n1 1 {token}\n") == value


HARMLESS_CHANGES = {
    "upper case": str.upper,
    "lower case": str.lower,
    "one percent sign": lambda text: text[1:],
    "double": lambda text: text.replace("real", "double"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "indentation": lambda text: "  " + text.replace("\n", "\n \t"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n \n"),
    "comments": lambda text: "% first\n" + text.replace("\n", "\n% 1 2 3\n  %\n"),
    "non-ASCII comments": lambda text: text.replace("\n", "\n% größe 数据 \u2028 \x85 1\n"),
    "Latin-1 comments": lambda text: text.replace("\n", "\n% größe\n").encode("latin-1"),
    "ends in a space": lambda text: text[:-1] + " ",
    "ends in CR": lambda text: text[:-1] + "\r",
    "no last line end": lambda text: text[:-1],
}


@pytest.mark.parametrize("change", HARMLESS_CHANGES)
@pytest.mark.parametrize("layout", CLEAN)
def test_reads_as_the_clean_file(read, layout, change):
    assert_array_equal(read(HARMLESS_CHANGES[change](CLEAN[layout])), MATRIX)


def test_indices_and_sizes_written_as_floats(file_with):
    X = read_matrix_market(file_with(COORDINATE + "2.0 1e+05 1\n2.0 1e+05 7\n"))
    assert (X.shape, X.nnz, X[1, 99999]) == ((2, 100000), 1, 7)


def test_integer_banner_keeps_values_as_written(read):
    assert_array_equal(read(ARRAY.replace("real", "integer") + "2 1\n1.5\n1e+05\n"), [[1.5], [1e5]])


@pytest.mark.parametrize("body", ["1.5 0 0 4 -2 0\n", "1.5 0\n0 4\n-2 0\n", "1.5 0 0 4\n-2 0\n"])
def test_several_values_on_a_line_are_column_major(read, body):
    assert_array_equal(read(ARRAY + "2 3\n" + body), MATRIX)


def test_a_row_a_line_is_ambiguous(read, refusal):
    assert "ambiguous" in refusal(ARRAY + "2 3\n1.5 0 -2\n0 4 0\n")
    assert "ambiguous" in refusal(ARRAY + "2 2\n1 2\n3 4\n")
    assert "ambiguous" in refusal(ARRAY.replace("general", "symmetric") + "3 3\n1\n2 3\n4 5 6\n")
    assert_array_equal(read(ARRAY + "1 3\n1 2 3\n"), [[1, 2, 3]])


@pytest.mark.parametrize(
    "kind, body, expected",
    [
        ("coordinate pattern general", "2 2 2\n1 2\n2 1\n", [[0, 1], [1, 0]]),
        ("coordinate real general", "2 2 3\n1 2 1\n2 1 5\n1 2 2\n", [[0, 3], [5, 0]]),
        ("coordinate real general", "1 2 3\n1 2 1\n1 1 5\n1 2 2\n", [[5, 3]]),
        ("coordinate real general", "1 2 0\n", [[0, 0]]),
        ("coordinate real symmetric", "2 2 2\n1 1 7\n2 1 3\n", [[7, 3], [3, 0]]),
        ("coordinate real symmetric", "2 2 2\n1 1 7\n1 2 3\n", [[7, 3], [3, 0]]),
        ("coordinate real skew-symmetric", "2 2 1\n2 1 3\n", [[0, -3], [3, 0]]),
        ("array real symmetric", "3 3\n1 2 3\n4 5\n6\n", [[1, 2, 3], [2, 4, 5], [3, 5, 6]]),
        ("array real skew-symmetric", "3 3\n1\n2\n3\n", [[0, -1, -2], [1, 0, -3], [2, 3, 0]]),
    ],
)
def test_fields_symmetries_and_duplicates(read, kind, body, expected):
    assert_array_equal(read(f"%%MatrixMarket matrix {kind}\n{body}"), expected)


@pytest.mark.parametrize(
    "token, cause",
    {
        "1,5": "decimal comma; write 1.5",
        "1,234.5": "thousands",
        "1.5abc": "not a number",
        "1.5.2": "not a number",
        "1e": "not a number",
        "0x10": "not a number",
        "+-1": "not a number",
        "1_000": "not a number",
        "50%": "not a number",
        "NA": "missing value",
        "nan": "missing value",
        "inf": "not a finite",
        "-Infinity": "not a finite",
        "1e400": "not a finite",
    }.items(),
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_bad_numbers_name_line_and_token(refusal, token, cause, line_end):
    for text in (f"{ARRAY}2 1\n1\n% note\n\n{token}\n", f"{COORDINATE}2 1 2\n1 1 1\n%\n\n2 1 {token}"):
        message = refusal(text.replace("\n", line_end))
        assert f"line 6: '{token}'" in message and cause in message


@pytest.mark.parametrize(
    "content, cause",
    [
        (COORDINATE + "2 2 1\n1 1 1.5 9\n", "line 3: '9' is an extra token"),
        (COORDINATE.replace("real", "pattern") + "2 2 1\n1 1 5\n", "line 3: '5' is an extra token"),
        (COORDINATE + "2 2 2\n1 1\n2 2 1\n", "line 3: the entry '1 1' is incomplete"),
        (COORDINATE + "2 2 3\n1 1 1\n2 2 1\n", "promises 3 entries, but the file has 2"),
        (COORDINATE + "2 2 1\n1 1 1\n2 2 1\n1 2 1\n", "promises 1 entries, but the file has 3"),
        (ARRAY + "2 2\n1\n2\n3\n", "promises 4 values, but the file has 3"),
        (ARRAY + "2 1\n1\n2\n3\n", "promises 2 values, but the file has 3"),
        (COORDINATE + "2 2 1\n0 1 1\n", "line 3: index 0, but indices start at 1: the file looks zero-based"),
        (COORDINATE + "2 2 1\n1 0 1\n", "looks zero-based"),
        (COORDINATE + "2 5 1\n3 1 1\n", "line 3: row '3' is beyond the 2 rows"),
        (COORDINATE + "2 5 1\n1 4294967297 1\n", "line 3: column '4294967297' is beyond the 5 columns"),
        (COORDINATE + "2 2 1\n1.5 1 1\n", "line 3: index '1.5' is not a positive whole number"),
        (COORDINATE + "2 2 1\n-1 1 1\n", "line 3: index '-1' is not"),
        (COORDINATE + "1 1 2\n1 1 1e308\n1 1 1e308\n", "duplicate entries add up"),
        (COORDINATE.replace("general", "symmetric") + "2 2 2\n2 1 3\n1 2 3\n", "line 4: a symmetric file"),
        (COORDINATE.replace("general", "skew-symmetric") + "2 2 1\n1 1 3\n", "line 3: a skew-symmetric"),
        (COORDINATE.replace("general", "symmetric") + "2 3 0\n", "must be square"),
        (COORDINATE.replace("real", "complex") + "1 1 1\n1 1 1 1\n", "line 1: the field 'complex'"),
        (COORDINATE.replace(" general", "") + "1 1 0\n", "line 1: the banner must have five words"),
        (ARRAY.replace("real", "pattern") + "1 1\n", "must be in coordinate format"),
        (COORDINATE + "2 2\n", "line 2: the size line"),
        (ARRAY + "2 -2\n", "line 2: the size line"),
        (ARRAY + "% nothing more\n", "ends before its size line"),
        (COORDINATE + "2147483648 1 0\n", "2147483648 rows are beyond the limit"),
        (COORDINATE + "1 2147483648 0\n", "2147483648 columns are beyond the limit"),
        ("2 1\n1\n2\n", "line 1: no Matrix Market banner"),
        ("+1 1:0.5\n", "looks like an SVMlight file"),
        ("", "empty"),
        ("\n \n", "empty"),
        (CLEAN["array"].encode("utf-16"), "UTF-16"),
        (CLEAN["array"].encode("utf-16-le"), "UTF-16"),
        (CLEAN["array"].encode("utf-16-be"), "UTF-16"),
        (b"\x1f\x8b\x08\x00", "suffix .gz"),
    ],
)
def test_refusals(refusal, content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize(
    "content, cause",
    [
        (COORDINATE + "9 9 5000000000\n1 1 1\n", "promises 5000000000 entries, but the file has 1"),
        (COORDINATE + "9 9 500000000\n1 1 1\n", "promises 500000000 entries, but the file has 1"),
        (ARRAY + "2000000000 2000000000\n1\n", "promises 4000000000000000000 values, but the file has 1"),
    ],
)
def test_a_huge_promise_allocates_nothing(refusal, content, cause):
    tracemalloc.start()
    try:
        assert cause in refusal(content)
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()


def test_a_shape_beyond_memory_is_refused(refusal, monkeypatch):
    monkeypatch.setattr("os.sysconf", lambda name: 2**15)
    assert "GB of memory" in refusal(COORDINATE + "2000000000 2000000000 1\n1 1 1\n")


@pytest.mark.parametrize("body, layout", [("1 2 1\n2 1 1\n", "csr"), ("2 1 1\n1 2 1\n", "csc")])
def test_storage_follows_the_order_of_the_file(file_with, body, layout):
    X = read_matrix_market(file_with(COORDINATE + "2 2 2\n" + body))
    assert (X.format, X.indices.dtype) == (layout, np.int32)


@pytest.mark.parametrize(
    "content", [ARRAY + "3 1\n1\n0\n1\n", ARRAY + "1 3\n1 0 1\n", COORDINATE + "3 1 2\n1 1 1\n3 1 1\n"]
)
def test_class_files(file_with, content):
    assert read_vector(file_with(content)).tolist() == [1, 0, 1]


def test_a_feature_file_in_place_of_the_class_file(file_with):
    with pytest.raises(FormatError, match=r"2 x 3; are the feature and class files swapped"):
        read_vector(file_with(CLEAN["array"]))
