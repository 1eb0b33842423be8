import numpy as np
import pytest
from numpy.testing import assert_array_equal

from l1logreg import FormatError, read_svmlight

pytestmark = pytest.mark.usefixtures("any_block_size")

CLEAN = "1 1:0.5 3:2\n-1\n1 2:-4\n"
MATRIX = [[0.5, 0, 2], [0, 0, 0], [0, -4, 0]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN[:-1],
        CLEAN[:-1] + " ",
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(":", ": "),
        CLEAN.replace("\n", " # größe 9:9\n"),
        CLEAN.replace("\n", "#\n"),
        "# title\n\n  " + CLEAN.replace("\n", "\n\n # 1 1:1\n\t"),
        "+1 3:2 1:.5\n-1.0\n1e0 2:-4.\n",
        "1 qid:72048431380967004 1:5D-1 3.0:+2\n-1 sid:3 cost:1\n1 2:-4 qid:1\n",
    ],
)
def test_reads_as_the_clean_file(file_with, content):
    X, y = read_svmlight(file_with(content))
    assert_array_equal(X.toarray(), MATRIX)
    assert (X.format, X.indices.tolist(), y.tolist()) == ("csr", [0, 2, 1], [1, -1, 1])


def test_costs_are_returned_or_refused(file_with):
    path = file_with("1 1:1\n# note\n-1 2:1 cost:2\n1 cost:0 1:3\n")
    X, _, weights = read_svmlight(path, return_weights=True)
    assert weights.tolist() == [1, 2, 0] and X.data.tolist() == [1, 1, 3]
    with pytest.raises(FormatError, match=r"line 3: .*cost:2.*return_weights=True"):
        read_svmlight(path)


def test_the_base_is_never_guessed(file_with):
    assert_array_equal(read_svmlight(file_with("1 1:5\n"), zero_based=True)[0].toarray(), [[0, 5]])
    assert_array_equal(read_svmlight(file_with("1 0:5\n"), zero_based=True)[0].toarray(), [[5]])
    with pytest.raises(ValueError, match="never guessed"):
        read_svmlight(file_with(CLEAN), zero_based="auto")


@pytest.mark.parametrize("width", [0, 2, 3, 5])
def test_n_features_sets_the_width(file_with, width):
    X, _ = read_svmlight(file_with(CLEAN), n_features=width)
    assert_array_equal(X.toarray(), np.pad(MATRIX, [(0, 0), (0, 2)])[:, :width])


def test_the_highest_index(file_with):
    X, _ = read_svmlight(file_with("1 2147483647:2\n"))
    assert X.shape == (1, 2**31 - 1) and X.indices.tolist() == [2**31 - 2]


@pytest.mark.parametrize(
    "line, cause",
    {
        "1 0:1": "zero_based=True (--zero-based)",
        "1 2147483648:1": "index '2147483648' is beyond the limit of 2,147,483,647",
        "1 99999999999999999999999:1": "beyond the limit",
        "1 -3:1": "index '-3' is not a positive whole number",
        "1 1.5:1": "index '1.5' is not",
        "1 2:1 2:1": "index 2 comes twice",
        "1 2:1 5:1 2:3": "index 2 comes twice",
        "1 2:1,5": "'1,5' in '2:1,5' has a decimal comma",
        "1 2:1.5abc": "'1.5abc' in '2:1.5abc' is not a number",
        "1 2:nan": "missing value",
        "1 2:1e400": "not a finite",
        "1 2:": "a value is missing in '2:'",
        "1 2: 3:4": "'3:4' is not a number",
        "1 2:3:4": "not a number",
        "1 0.5 0.7": "'0.5' is not an index:value pair",
        "1 2 :3": "'2' is not an index:value pair",
        "1 age:3": "'age:3' is not an index:value pair",
        "1 cost:-1": "'cost:-1' is negative",
        "1 cost:1 cost:1": "cost: comes twice",
        "2:1 3:1": "without a target",
        "1,2 3:1": "several labels",
        "spam 3:1": "the target 'spam' is not a number",
        "%%MatrixMarket matrix": "Matrix Market",
    }.items(),
)
def test_refusals(file_with, line, cause):
    path = file_with(f"{CLEAN}# note\r\n{line}\n{CLEAN}")
    with pytest.raises(FormatError) as caught:
        read_svmlight(path, return_weights=True)
    assert str(caught.value).startswith(f"{path}, line 5: ") and cause in str(caught.value)


@pytest.mark.parametrize(
    "content, cause", [("", "empty"), ("# a\n", "empty"), (CLEAN.encode("utf-16"), "UTF-16")]
)
def test_files_without_examples(file_with, content, cause):
    with pytest.raises(FormatError, match=cause):
        read_svmlight(file_with(content))
