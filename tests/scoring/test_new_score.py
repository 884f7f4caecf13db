"""A score is one new file, and scores that were stored without it still open."""

import csv
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mmu_cli
from mmu_cli.scoring.metrics import METRICS, reordered

RELEASE = Path(__file__).parents[1] / "release"
OPTIONS = ["--run-dir=1.0.0", "--method=bmars-filter"]  # whose results are not outdated
# Its file sorts before the others, so it moves every metric that is there already.
TOY_SCORE = """
from mmu_cli.scoring.scores import Score

def squared_miss(forecast, targets):
    return ((forecast.draws * forecast.weight).sum(axis=1) - targets)[None] ** 2

SCORES = [Score(("mse",), squared_miss)]
"""


def test_a_toy_score_is_one_new_file(tmp_path):
    package = shutil.copytree(Path(mmu_cli.__file__).parent, tmp_path / "mmu_cli")
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)

    def mmu(command, *words):
        line = [sys.executable, "-m", "mmu_cli", command, "study.yaml", *words, *OPTIONS]
        return subprocess.run(line, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    def scores():
        rows = csv.DictReader(mmu("export", "scores").splitlines())
        return {
            (row["metric"], row["method"], row["output"], row["quantity"]): float(row["value"])
            for row in rows
        }

    before = scores()
    (package / "scoring" / "scores" / "a_toy.py").write_text(TOY_SCORE)
    assert scores() == before

    (tmp_path / "1.0.0" / "assessment.h5").unlink()
    mmu("assess")
    after = scores()
    squared = {
        (metric.replace("rmse", "mse"), *rest): value**2
        for (metric, *rest), value in before.items()
        if metric.endswith("rmse")
    }
    assert squared and {key: after[key] for key in before | squared} == pytest.approx(
        before | squared
    )


def test_stored_metrics_are_found_by_name():
    found = reordered(np.array([[1.0, 2.0, 3.0, 4.0]]), ["crps", "removed", "rmse"])
    named = dict(zip([*METRICS, "rank"], found[0], strict=True))
    assert {name: value for name, value in named.items() if not np.isnan(value)} == {
        "rmse": 3,
        "crps": 1,
        "rank": 4,
    }
