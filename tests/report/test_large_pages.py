"""What a real problem's page holds and in what order, at sizes large and small."""

from dataclasses import replace

import pytest
from report.made_up import PROVENANCE, answer, study
from report.reader import Page

from mmu_cli.problem.warnings import StudyWarning
from mmu_cli.report.figures.marks import BLUNDER_NAME
from mmu_cli.report.study_page import write_study_report


@pytest.fixture
def page_of(tmp_path):
    def written(data, jobs=1):
        write_study_report(tmp_path / "report.html", data, PROVENANCE, jobs)
        return Page(tmp_path / "report.html")

    return written


def test_it_gives_the_answers_then_the_warnings_then_the_evidence(page_of):
    doubt = StudyWarning("narrow-runs", "the runs cover <b>10%</b> of k")
    data = study(groups=6, blunder=3, answers=[answer(limit=0.01, question="<i>hot</i>")])
    page = page_of(replace(data, warnings=(doubt,)), jobs=2)
    assert page.sections[:4] == ["answers", "warnings", "can-it-be-trusted", "predictions"]
    assert page.text.index("Read the warning") < page.text.index("Answers")
    assert doubt.message in page.text and "<i>hot</i>" in page.text
    assert "field.csv, line 5" in page.text
    assert {BLUNDER_NAME, "beyond the measurements"} <= {found.get("alt") for _, found in page.tags}
    assert "The parameters of each group" in page.figures
    assert "The calibrated parameters" not in page.figures


@pytest.mark.parametrize("size", [{"outputs": 50, "inputs": 30}, {"points": 5000}])
def test_a_large_study_has_a_small_page(page_of, tmp_path, size):
    page = page_of(study(**size))
    assert page.sections[0] == "predictions"
    assert ("Measured and calibrated curves of y0" in page.figures) == ("points" in size)
    assert sum(tag == "img" for tag, _ in page.tags) < 80
    assert (tmp_path / "report.html").stat().st_size < 3e6
    assert f"y{size.get('outputs', 1) - 1} (K)" in page.text
