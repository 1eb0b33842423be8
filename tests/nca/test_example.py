import runpy
import sys
from pathlib import Path

from matplotlib.image import imread

SCRIPT = Path(__file__).parents[2] / "examples" / "nca_feature_selection.py"


def test_the_example_selects_two_features_and_draws_its_pictures(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(SCRIPT), str(tmp_path)])
    runpy.run_path(str(SCRIPT), run_name="__main__")
    assert "2 of 102 features" in capsys.readouterr().out
    for name in "scatter", "weights", "loss", "confusion":
        assert imread(tmp_path / f"nca_{name}.png").std() > 0.05
