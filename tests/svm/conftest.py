import pytest


@pytest.fixture(scope="session")
def example1(reference_folder):
    """The folder of SVMlight's first example, with train.dat and test.dat."""
    return reference_folder / "data" / "svmlight-example1"
