"""The simple machine of Brynjarsdóttir and O'Hagan (2014), with a program as its simulator."""

from pathlib import Path

import numpy as np
import pytest

SPEC = Path(__file__).parent / "machine" / "machine.yaml"


def test_without_a_discrepancy_the_answer_is_sure_and_wrong_and_the_scores_show_it(mmu):
    naive = ["--method", "naive"]
    mmu("run", SPEC, *naive).ok()
    draws = [float(row["efficiency"]) for row in mmu("export", SPEC, "posterior", *naive).ok().rows]
    scores = mmu("export", SPEC, "scores", *naive).ok().rows
    found = {row["metric"]: float(row["value"]) for row in scores if row["quantity"] == "reality"}
    assert np.mean(draws) == pytest.approx(0.563, abs=0.005)
    assert 0.65 - np.mean(draws) > 10 * np.std(draws)  # even with the misfit taken for noise
    assert found["coverage90"] <= 0.5
    assert "stated-sd" in mmu("export", SPEC, "warnings", *naive).ok().out
