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
    crps = dict.fromkeys(leaderboard.PRESETS, 8.0) | crps
    return {
        preset: leaderboard.Result(coverage, 0.01, each, "undecided", 5, 0, 0)
        for preset, each in crps.items()
    }


def test_the_page_has_the_headline_figures_and_the_losses():
    board = {
        "won": universe(0.96, gp=1.0, sepia=float("nan")),
        "lost": universe(0.8, gp=1.0, gpmsa=2.0, bmars=0.8),
    }
    figures = [value for _, value in leaderboard.headline(board)]
    assert figures == ["88.0%", "80.0% (lost)", "0.25", "1.25 (lost)", "lost (1.25)"]
    assert "| lost | 1.25, 80% | 2.5, 80% | 10, 80% | 10, 80% | **1, 80%** |" in leaderboard.page(
        board
    )


@pytest.mark.study
def test_every_preset_is_tried_through_the_command(tmp_path):
    spec = write_spec(small_spec(), tmp_path / "small.yaml")
    results = leaderboard.tried(spec, tmp_path / "run", trials=2)
    assert list(results) == list(leaderboard.PRESETS)
    assert all(each.trials == 2 and 0 < each.crps < 0.1 for each in results.values())
