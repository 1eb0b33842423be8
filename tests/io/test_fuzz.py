import runpy
from pathlib import Path


def test_a_short_seeded_run():
    counts = runpy.run_path(str(Path(__file__).with_name("fuzz.py")))["fuzz"](seed=0, n_cases=1500)
    assert counts["read"] > 100 and counts["refused"] > 100
