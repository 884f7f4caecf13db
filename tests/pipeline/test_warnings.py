"""A warning is stored with its artifact, and is shown once by every command that rests on it."""

from pathlib import Path

import pytest

from mmu_cli.methods import fitting
from mmu_cli.problem.warnings import warn

FILTER = ("--method", "filter", "--quiet")


@pytest.fixture
def doubted(mmu, finished, monkeypatch):
    """The result of fitting the filter's emulator again, with two doubts."""
    fit = fitting.fit

    def doubtful_fit(*arguments):
        for _ in range(2):
            warn("rough", "=the runs are <rough>")
            warn("machine", "this machine is slow", stored=False)
        return fit(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(fitting, "fit", doubtful_fit)
        return mmu("fit-bmars", "spec.yaml", "--force", *FILTER).ok()


def test_a_warning_is_shown_once_with_its_method_even_when_quiet(doubted):
    shown = doubted.err.splitlines()
    assert shown.count("warning: filter: =the runs are <rough>") == 1
    assert shown.count("warning: this machine is slow") == 1


@pytest.mark.parametrize("command", ["fit-bmars", "calibrate", "export predictions"])
def test_a_later_command_shows_the_stored_ones_again(mmu, doubted, command):
    name, *rest = command.split()
    shown = mmu(name, "spec.yaml", *rest, *FILTER).ok().err
    assert (shown.count("the runs are <rough>"), "machine" in shown) == (1, False)


def test_they_are_a_table_and_reach_the_report(mmu, doubted, monkeypatch):
    row = {"method": "filter", "kind": "rough", "message": "'=the runs are <rough>"}
    assert mmu("export", "spec.yaml", "warnings").ok().rows.count(row) == 1
    assert row not in mmu("export", "spec.yaml", "warnings", "--method", "gp").ok().rows
    drawn = []
    monkeypatch.setattr(
        "mmu_cli.report.study_page.write_study_report", lambda path, data, *_: drawn.append(data)
    )
    assert mmu("run", "spec.yaml", "--quiet").ok().err.count("<rough>") == 1
    assert ("filter", "rough") in [(each.method, each.kind) for each in drawn[0].warnings]


def test_a_warning_goes_when_its_artifact_is_made_without_it(mmu, doubted):
    assert "rough" not in mmu("fit-bmars", "spec.yaml", "--force", *FILTER).ok().err
    assert "rough" not in mmu("export", "spec.yaml", "warnings").ok().out


def test_a_stale_or_unrun_study_is_not_said_to_have_no_warnings(mmu, finished):
    assert mmu("export", "spec.yaml", "warnings", "--set", "seed=5").code == 3
    assert mmu("export", "spec.yaml", "warnings", "--run-dir", "new").code == 3
    assert not Path("new").exists()
    partly = mmu("export", "spec.yaml", "warnings", "--set", "methods.gp.ess=60").ok()
    assert "not listed: gp/posterior.h5" in partly.err
