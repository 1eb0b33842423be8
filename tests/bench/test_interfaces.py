import pytest

from bench.interfaces import __main__ as interfaces
from bench.interfaces import start_up
from bench.interfaces.timing import Plan, cells


def test_a_row_meets_its_target_up_to_the_ratio():
    assert cells(0.002, 0.002, "X @ w", most=1)["target"] == "met"
    assert cells(2, 5e-4, "X @ w", most=1) == {
        "time": "2 s",
        "baseline": "X @ w",
        "its time": "500 us",
        "ratio": "4000.00",
        "target": "MISSED",
    }


@pytest.mark.parametrize("section", ["fitting", "products", "predicting", "storing"])
def test_a_section_runs(section, capsys, monkeypatch):
    # A process for each of the many commands would take most of a minute, so they run in this one.
    def run_here(code, *arguments):
        monkeypatch.setattr("sys.argv", ["program", *map(str, arguments)])
        with pytest.raises(SystemExit, match=r"^0$"):
            exec(code, {})

    monkeypatch.setattr(start_up, "python", run_here)
    for module in "training", "applying":
        monkeypatch.setattr(f"bench.interfaces.{module}.python", lambda code: None)
    interfaces.main(["--only", section, "--scale", "0.001", "--seconds", "0"])
    assert capsys.readouterr().out.count("\n| ") > 15


def test_start_up_loads_no_extra_and_every_command_has_help():
    plan = Plan(scale=1, seconds=0)
    assert {row["extras loaded"] for row in start_up.importing(plan)} == {"none"}
    assert "svm_learn --help" in [row["command"] for row in start_up.helping(plan)]
