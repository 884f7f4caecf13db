"""A run directory from any release still opens, is still current, and can be worked on."""

import csv
import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SPEC = HERE / "study.yaml"
RELEASES = sorted(path.parent.name for path in HERE.glob("*/experiments.h5"))


@pytest.fixture(params=RELEASES)
def release(request, mmu):
    shutil.copytree(HERE / request.param, "runs/study")
    return request.param


def test_there_is_a_release_to_open():
    assert RELEASES


def test_its_predictions_are_as_they_were(mmu, release):
    then = list(csv.DictReader((HERE / f"{release}.csv").read_text().splitlines()))
    now = mmu("export", SPEC, "predictions").ok().rows
    for name in ("mean", "sd", "q05", "q95"):
        assert [float(row[name]) for row in now] == pytest.approx(
            [float(row[name]) for row in then]
        )


def test_its_other_tables_export_and_its_posteriors_predict(mmu, release):
    for table in ("experiments", "simulations", "posterior", "scores"):
        assert mmu("export", SPEC, table).ok().rows
    Path("at.csv").write_text("load\n3\n")
    rows = mmu("predict", SPEC, "--at", "at.csv").ok().rows
    means = [float(row["mean"]) for row in rows if row["quantity"] == "reality"]
    assert means == pytest.approx([1.8, 1.8], abs=0.3)
