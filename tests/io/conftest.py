import pytest

from l1logreg.io import source, writing


@pytest.fixture(params=[None, 7], ids=["whole", "tiny blocks"])
def any_block_size(request, monkeypatch):
    """Run a test as it is, and again with block boundaries all through its small files."""
    if request.param:
        monkeypatch.setattr(source, "CHUNK_BYTES", request.param)
        monkeypatch.setattr(source, "_PEEK_BYTES", 8)
        monkeypatch.setattr(writing, "BLOCK_VALUES", request.param)


@pytest.fixture
def file_with(tmp_path):
    """Return a function that saves text or bytes as a file named data."""

    def save(content, name="data"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save
