"""What the benchmarks keep between runs, in a folder outside the checkout."""

import json
import os
from pathlib import Path
from typing import Any


def cache_folder(*parts: str) -> Path:
    """Return a folder of the cache, which exists afterwards. L1LOGREG_BENCH_CACHE moves the whole cache."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "l1logreg-bench"
    folder = Path(os.environ.get("L1LOGREG_BENCH_CACHE") or default).absolute().joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_whole(path: Path, content: bytes) -> None:
    """Write a file so that an interrupted run leaves either all of it or none."""
    partial = path.with_name(f"{path.name}.{os.getpid()}")
    partial.write_bytes(content)
    partial.replace(path)


class Notes:
    """JSON values by name, saved at every change so that an interrupted search resumes."""

    def __init__(self, kind: str, name: str) -> None:
        self._path = cache_folder(kind) / f"{name}.json"
        self._values = json.loads(self._path.read_text()) if self._path.exists() else {}

    def get(self, key: str) -> Any:
        return self._values.get(key)

    def put(self, key: str, value: Any) -> None:
        self._values[key] = value
        write_whole(self._path, json.dumps(self._values).encode())
