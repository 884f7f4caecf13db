import shutil
from pathlib import Path

import known_universe
import numpy as np
import pytest
from known_universe import figure, known_spec, lines_in, method
from specs import small_spec, write_spec

from mmu_cli.workflow import trials as running

COLUMNS = ["method", "output", "quantity", "metric", "value", "standard_error"]


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    """Drawing is most of what these cost, and is tested with the reports."""
    monkeypatch.setattr("mmu_cli.report.trials_page.write_trials_report", lambda *_: None)


def exported(mmu, spec, *options):
    mmu("trials", spec, *options).ok()
    return mmu("export", spec, "trials", *options).ok()


def test_methods_of_known_coverage_get_the_right_verdicts_and_exit_codes(mmu):
    methods = method("narrow", spread=0.3), method("wide", spread=4), method("exact")
    spec = write_spec(known_spec(*methods, trials={"count": 45}))
    out = mmu("trials", spec).ok().out
    assert "narrow: overconfident" in out
    assert "wide: too cautious" in out
    assert "exact: undecided" in out
    assert "trials would decide it" in out
    assert "Nothing varies" not in out

    rows = mmu("export", spec, "trials").rows
    assert list(rows[0]) == COLUMNS
    coverage = figure(rows, "narrow", "coverage90")
    # The three test points miss together, so the error is that of 45 values and not of 135.
    error = figure(rows, "narrow", "coverage90", column="standard_error")
    assert error == pytest.approx(np.sqrt(coverage * (1 - coverage) / 44))
    assert figure(rows, "narrow", "coverage90", "parameter") == pytest.approx(coverage)
    assert figure(rows, "exact", "width90") == pytest.approx(2 * 1.645 * 0.05, rel=0.01)
    assert sum(
        figure(rows, "exact", f"rank_tenth{n}", "parameter") for n in range(1, 11)
    ) == pytest.approx(1)
    # All three have one mean in each trial, which only paired differences can show.
    assert figure(rows, "wide", "rmse", column="standard_error") > 1e-3
    assert figure(rows, "wide", "rmse_minus_narrow", column="standard_error") < 1e-12

    failing = mmu("trials", spec, "--require-pass")
    assert (failing.code, "narrow" in failing.err, "wide" in failing.err) == (6, True, False)
    mmu("trials", spec, "--require-pass", "--method", "wide", "--method", "exact").ok()


@pytest.mark.study
def test_an_exact_method_passes_and_one_slightly_off_does_not(mmu):
    spec = write_spec(known_spec(method(), method("off", spread=0.8), trials={"count": 1000}))
    out = mmu("trials", spec).ok().out
    assert "exact: calibrated" in out
    assert "off: overconfident" in out


def test_a_sweep_has_a_column_for_each_key_and_repeats_no_shared_work(mmu, tmp_path):
    sweep = {"experiments.noise.sd": [0.1, 0.2], "simulator.design": [{"grid": 2}, {"lhs": 5}]}
    simulator = {
        "python": f"{known_universe.__file__}:counted_line",
        "constants": {"calls": str(tmp_path / "runs.txt")},
        "design": {"grid": 2},
    }
    spec = known_spec(method("a"), method("b", spread=2), simulator=simulator)
    rows = exported(mmu, write_spec(spec | {"trials": {"count": 3, "sweep": sweep}})).rows
    assert list(rows[0]) == [COLUMNS[0], *sweep, *COLUMNS[1:]]
    assert lines_in("runs.txt") == 4 + 3 * 5
    gridded = [row for row in rows if row["simulator.design"] == '{"grid": 2}']
    quiet, noisy = (
        [r for r in gridded if r["experiments.noise.sd"] == sd] for sd in ("0.1", "0.2")
    )
    assert figure(noisy, "a", "rmse") == pytest.approx(2 * figure(quiet, "a", "rmse"))


def test_only_new_trials_and_new_methods_are_run(mmu, tmp_path):
    counted = method(calls=str(tmp_path / "calls.txt"))
    spec, more = write_spec(known_spec(counted)), ("--set", "trials.count=6")
    first = exported(mmu, spec).out
    assert mmu("export", spec, "trials", *more).code == 3
    grown = exported(mmu, spec, *more).out
    assert exported(mmu, spec).out == first
    write_spec(known_spec(method("new"), counted))
    mmu("trials", spec).ok()
    assert lines_in("calls.txt") == 6
    assert exported(mmu, spec, *more, "--method", "exact", "--force").out == grown
    assert lines_in("calls.txt") == 12


def test_shards_in_any_order_and_any_jobs_give_the_undivided_result(mmu, tmp_path):
    spec = write_spec(known_spec(method(calls=str(tmp_path / "calls.txt")), trials={"count": 7}))
    for shard in ("3/3", "1/3", "3/3"):
        assert mmu("trials", spec, "--shard", shard).ok().out == ""
    assert lines_in("calls.txt") == 5
    assert mmu("export", spec, "trials").code == 3
    gathered = exported(mmu, spec, "--jobs", 2).out
    assert lines_in("calls.txt") == 7
    assert exported(mmu, spec, "--jobs", 1, "--run-dir", "whole").out == gathered


def test_an_interrupt_or_a_damaged_file_costs_only_what_was_not_saved(mmu, tmp_path, monkeypatch):
    spec = write_spec(known_spec(method(calls=str(tmp_path / "calls.txt"))))
    in_parallel = running.in_parallel

    def interrupted(work, items, jobs):
        yield from in_parallel(work, items[:2], jobs)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(running, "in_parallel", interrupted)
        assert mmu("trials", spec).code == 130
    resumed = exported(mmu, spec).out
    assert lines_in("calls.txt") == 4
    for path in Path("runs/known/trials").rglob("*.h5"):
        path.write_bytes(path.read_bytes()[:3000])
    assert "damaged" in mmu("trials", spec).ok().err
    assert mmu("export", spec, "trials").out == resumed
    shutil.move("runs/known", "moved")
    assert exported(mmu, spec, "--run-dir", "moved").out == resumed
    assert lines_in("calls.txt") == 8


def test_failed_trials_are_counted_shown_and_tried_again(mmu, tmp_path):
    flaky = method("flaky", fails_above=0.5, unless=str(tmp_path / "mended"))
    spec = write_spec(known_spec(flaky, method(), trials={"count": 8}))
    result = mmu("trials", spec)
    rows = mmu("export", spec, "trials").ok().rows
    failed = figure(rows, "flaky", "failed", "")
    assert (result.code, figure(rows, "exact", "failed", "")) == (4, 0)
    assert 0 < failed < figure(rows, "flaky", "trials", "") == 8
    assert f"{failed:.0f} of 8 trials failed" in result.out
    assert "too high for me" in result.err
    Path("mended").touch()
    assert f"{failed:.0f} of 8 trials to run" in mmu("trials", spec).ok().err


def test_unconverged_trials_are_counted_and_scored(mmu):
    hurried = {"name": "gp", "preset": "gp", "ess": 100_000, "max_iterations": 100, "draws": 50}
    spec = write_spec(small_spec(methods=[hurried], trials={"count": 2}))
    result = mmu("trials", spec)
    assert (result.code, "2 trials did not converge" in result.out) == (5, True)
    rows = mmu("export", spec, "trials").rows
    assert figure(rows, "gp", "unconverged", "") == 2
    assert figure(rows, "gp", "rmse") < 0.1


def test_a_fixed_design_is_emulated_once(mmu, monkeypatch):
    simulator = {"model": "slab-diffusion", "design": {"grid": 3}}
    spec = write_spec(small_spec(simulator=simulator, trials={"count": 1}))
    mmu("trials", spec).ok()
    monkeypatch.setattr("mmu_cli.methods.steps.fit", lambda *_: pytest.fail("fitted again"))
    rows = exported(mmu, spec, "--set", "trials.count=2", "--set", "experiments.noise.sd=0.02").rows
    assert figure(rows, "gp", "failed", "") == 0


def test_it_says_when_nothing_varies(mmu):
    spec = known_spec(trials={"count": 12})
    spec["experiments"]["noise"] = {"sd": 0, "stated": 0.01}
    spec["reality"]["constants"] = {"bend": 1}
    out = mmu("trials", write_spec(spec), "--require-pass").ok().out
    assert "Nothing varies between trials" in out
    assert "exact: undecided" in out

    spec["trials"] = {"count": 30, "vary": {"bend": {"distribution": "uniform", "range": [1, 2]}}}
    out = mmu("trials", write_spec(spec)).ok().out
    assert "Nothing varies" not in out
    assert "exact: overconfident" in out
    assert "It misses most where x is 0.875 to 0.938, predicting too low." in out


@pytest.mark.parametrize(
    ("trials", "message"),
    [
        ({"count": 0}, "count"),
        ({"count": 10**7}, "lower count"),
        ({"sweep": {"experiments.noise.sd": []}}, "no values"),
        ({"sweep": {"experiments.noise.sd": [1, 1.0]}}, "twice"),
        ({"sweep": {"experiments.noise.sd": [0.1, -1]}}, "sd"),
        ({"sweep": {"experiments.nois.sd": [0.1]}}, "noise"),
        ({"sweep": {"trials.count": [1, 2]}}, "cannot be swept"),
    ],
)
def test_a_bad_plan_is_refused_before_any_trial(mmu, trials, message):
    result = mmu("trials", write_spec(known_spec(trials=trials)))
    assert (result.code, message in result.err) == (2, True), result.err
    assert not Path("runs/known/trials").exists()
