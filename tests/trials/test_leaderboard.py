import importlib.util
from pathlib import Path

import pytest
from specs import small_spec, write_spec

_found = importlib.util.spec_from_file_location(
    "leaderboard", Path(__file__).parents[2] / "benchmarks/leaderboard.py"
)
leaderboard = importlib.util.module_from_spec(_found)
_found.loader.exec_module(leaderboard)


def universe(coverage, **crps):
    return {
        method: leaderboard.Result([coverage] * len(each), each, "undecided", 0)
        for method, each in crps.items()
    }


def test_the_page_compares_methods_on_the_trials_that_both_have(tmp_path):
    board = {
        "a": universe(0.9, gp=[1.0, 9.0], sepia=[4.0], RobustCalibration=[8.0]),
        "a_blunders": universe(0.8, gp=[2.0, 10.0], sepia=[float("nan"), 5.0]),
        "b": universe(1.0, gp=[1.0], sepia=[float("nan")], RobustCalibration=[1.0]),
    }
    for name, results in board.items():
        for method, result in results.items():
            leaderboard.save(result, tmp_path / name / f"{method}.json")
    figures = list(leaderboard.headline(leaderboard.load(tmp_path)).values())
    assert figures == [
        "90%",
        "80% (a_blunders)",
        "0.50",
        "2.00",
        "2.00 (a_blunders)",
        "1.20; at worst 1.20 (a_blunders)",
        "–",
    ]
    page = leaderboard.page({name: board[name] for name in ("a", "a_blunders")}, {}, {})
    assert "| a_blunders | 6 | 1, 80% (2) | 0.5, 80% (2), 1 failed | – |" in page


def test_a_missing_r_is_said_and_leaves_its_column_out(capsys):
    assert leaderboard.method_entries(["gp", "RobustCalibration"], "no-such-r") == {"gp": "gp"}
    assert "No RobustCalibration" in capsys.readouterr().err


@pytest.mark.study
def test_every_preset_is_scored(tmp_path):
    spec = write_spec(small_spec(), tmp_path / "small.yaml")
    results = leaderboard.scored(spec, {name: name for name in leaderboard.PRESETS}, trials=2)
    assert list(results) == list(leaderboard.PRESETS)
    assert all(len(each.crps) == 2 and 0 < max(each.crps) < 0.1 for each in results.values())
