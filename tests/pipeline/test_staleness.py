"""A change makes exactly its dependants stale, and nothing stale is shown."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from specs import small_spec, write_spec

from mmu_cli import Study
from mmu_cli.spec.document import parse
from mmu_cli.workspace.trial_plan import plan_of
from mmu_cli.workspace.workspace import Workspace

POSTERIORS = {"gp/posterior", "filter/posterior"}
EMULATORS = {"gp/emulator", "filter/emulator"}
METHODS = POSTERIORS | EMULATORS | {"gp/predictions", "filter/predictions"}
MEASURED = {"experiments", "truth", "assessment"} | METHODS - EMULATORS
SIMULATED = {"simulations", "assessment"} | METHODS


def not_done(mmu, *options, spec="spec.yaml"):
    lines = [re.split(r"  +", line) for line in mmu("status", spec, *options).ok().out.splitlines()]
    assert len(lines) >= 10
    return {name.removesuffix(".h5") for _, name, state, *_ in lines if state != "done"}


def dates(folder):
    return {str(path.relative_to(folder)): path.stat().st_mtime_ns for path in folder.rglob("*.h5")}


def reversed_keys(data):
    if isinstance(data, dict):
        return {key: reversed_keys(data[key]) for key in reversed(data)}
    return [reversed_keys(each) for each in data] if isinstance(data, list) else data


def written_spec():
    return parse(Path("spec.yaml").read_text(), "").data


@pytest.mark.parametrize(
    ("setting", "stale"),
    [
        ("trials.count=7", set()),
        ("cluster.shards=3", set()),
        ("simulator.timeout=60", set()),
        ("methods.gp.discrepancy=gp", set()),
        ("inputs.width.range=[1.0, 4e0]", set()),
        ("inputs.width.unit=m", MEASURED),  # until the table's headings are checked against it
        ("name=other", {"assessment"}),
        ("methods.gp.draws=41", {"gp/predictions", "assessment"}),
        ("methods.gp.ess=60", {"gp/posterior", "gp/predictions", "assessment"}),
        ("outputs.y.min=-1", SIMULATED),  # until the saved runs are checked against it
        (
            "methods.filter.emulator.chains=3",
            {n for n in METHODS if "filter" in n} | {"assessment"},
        ),
        (
            "parameters.lift.prior={distribution: normal, mean: 0, sd: 1}",
            METHODS - EMULATORS | {"assessment"},
        ),
        ("experiments.noise.sd=0.1", MEASURED),
        ("simulator.design.lhs=25", SIMULATED),
        ("parameters.lift.range=[-2, 1]", SIMULATED),
        ("seed=2", MEASURED | SIMULATED),
    ],
)
def test_a_changed_key(mmu, finished, setting, stale):
    assert not_done(mmu, "--run-dir", finished, "--set", setting) == stale


@pytest.mark.parametrize(
    ("file", "more", "stale"),
    [
        ("spec.yaml", "# a comment\n", set()),
        ("train.csv", "", set()),
        ("train.csv", "2,0.2\n", MEASURED),
        ("reality.py", "offset = 1\n", MEASURED),
        ("simulator.py", "offset = 1\n", SIMULATED),
    ],
)
def test_a_changed_file(mmu, finished, file, more, stale):
    Path(file).write_text(Path(file).read_text() + more)
    assert not_done(mmu) == stale


def test_reordered_keys_make_nothing_stale_and_change_no_result(mmu, finished):
    write_spec(reversed_keys(written_spec()))
    assert not_done(mmu) == set()
    for stage in (
        "generate-experiments",
        "run-simulator",
        "fit-gp",
        "fit-bmars",
        "calibrate",
        "predict",
    ):
        mmu(stage, "spec.yaml", "--run-dir", "again", "--jobs", 2).ok()
    for table in ("experiments", "simulations", "posterior", "draws"):
        again = mmu("export", "spec.yaml", table, "--run-dir", "again").ok().out
        assert again == mmu("export", "spec.yaml", table).ok().out


def test_the_way_to_the_spec_makes_no_difference(mmu, finished, monkeypatch):
    monkeypatch.chdir("runs")
    assert not_done(mmu, "--run-dir", "small", spec="../spec.yaml") == set()


def test_a_second_run_touches_nothing(mmu, finished):
    before = dates(finished), (finished / "report.html").stat().st_mtime_ns
    assert "rmse" in mmu("run", "spec.yaml").ok().out.lower()
    assert (dates(finished), (finished / "report.html").stat().st_mtime_ns) == before


@pytest.mark.parametrize("setting", ["experiments.test.width=[2.5]", "parameters.slope.truth=0.5"])
def test_a_posterior_outlives_a_change_that_its_data_do_not_show(mmu, finished, setting):
    mmu("generate-experiments", "spec.yaml", "--set", setting).ok()
    assert not not_done(mmu, "--set", setting) & (POSTERIORS | EMULATORS)


def test_other_runs_from_the_same_spec_make_the_emulator_stale(mmu, finished, monkeypatch):
    drifting = (
        "import os\ndef simulator(**run):\n"
        "    return dict.fromkeys('yz', int(os.environ['DRIFT']) * run['slope'])"
    )
    Path("simulator.py").write_text(drifting)
    monkeypatch.setenv("DRIFT", "1")
    mmu("run-simulator", "spec.yaml").ok()
    mmu("fit-bmars", "spec.yaml").ok()
    monkeypatch.setenv("DRIFT", "22")
    mmu("run-simulator", "spec.yaml", "--force").ok()
    assert re.search(
        r"filter/emulator.h5 +stale +simulations.h5 changed", mmu("status", "spec.yaml").out
    )


@pytest.mark.parametrize(
    "command",
    ["calibrate", "predict", "predict --at train.csv", "assess", "cross-validate"]
    + [f"export {table}" for table in ("experiments", "truth", "posterior", "draws", "scores")],
)
def test_no_command_shows_stale_numbers(mmu, finished, command):
    name, *rest = command.split()
    result = mmu(name, "spec.yaml", *rest, "--set", "experiments.noise.sd=0.1")
    assert (result.code, result.out) == (3, "")
    assert "sd: 0.02" in (finished / "spec.yaml").read_text()
    assert (
        "experiments.h5 is stale (experiments changed); run `mmu generate-experiments`"
        in result.err
    )


def test_a_missing_stage_is_named_and_status_writes_nothing(mmu, finished):
    assert "run `mmu run-simulator`" in mmu("fit-gp", "spec.yaml", "--run-dir", "new").err
    assert not_done(mmu, "--run-dir", "other") == MEASURED | SIMULATED
    assert not Path("other").exists()


def test_a_moved_run_directory_works_and_its_spec_stands_in(mmu, finished):
    table = mmu("export", "spec.yaml", "predictions").ok().out
    moved = Path("far away/there")
    shutil.move(finished, moved)
    assert not_done(mmu, "--run-dir", moved) == set()
    assert mmu("export", moved / "spec.yaml", "predictions").ok().out == table


@pytest.mark.parametrize("name", ["truth.h5", "report.html"])
def test_a_truncated_truth_or_report_is_not_done_and_is_made_again(mmu, finished, name):
    size = (finished / name).stat().st_size
    os.truncate(finished / name, size * 3 // 4)
    assert not_done(mmu) == {name.removesuffix(".h5")}
    mmu("run", "spec.yaml").ok()
    assert not_done(mmu) == set()


def test_no_method_needs_the_truth(mmu, finished):
    (finished / "truth.h5").write_bytes(b"")
    assert "truth.h5 is truncated" in mmu("export", "spec.yaml", "truth").err
    (finished / "truth.h5").unlink()
    for stage in ("fit-bmars", "calibrate", "predict"):
        assert "wrote" in mmu(stage, "spec.yaml", "--method", "filter", "--force").ok().err


@pytest.mark.parametrize(
    ("setting", "stale"),
    [
        ("simulator.table=runs.npz:new", "simulations.h5"),
        ("parameters.D.prior=log-uniform", "gp/emulator.h5"),
        ("parameters.D.prior={distribution: log-normal, mean: -1, sd: 1}", "gp/emulator.h5"),
    ],
)
def test_what_a_table_of_runs_and_its_emulator_are_made_from(mmu, setting, stale):
    unit = np.random.default_rng(0).random((3, 12))
    columns = [1 + 7 * unit[0], 0.004 + 0.012 * unit[1], 0.133 + 0.4 * unit[2], unit.sum(axis=0)]
    runs = np.rec.fromarrays(columns, names="width,sigma_a,D,reflected")
    np.savez("runs.npz", old=runs, new=runs[1:])
    write_spec(small_spec(simulator={"table": "runs.npz:old"}))
    mmu("run-simulator", "spec.yaml").ok()
    mmu("fit-gp", "spec.yaml").ok()
    assert re.search(rf"{stale} +stale", mmu("status", "spec.yaml", "--set", setting).out)


@pytest.mark.parametrize(
    ("settings", "stale"),
    [
        (
            {"simulator.by_group.a.table": "b.csv", "simulator.by_group.b.table": "a.csv"},
            "simulations.h5",
        ),
        ({"simulator.by_group.a.gives": ["y"]}, "experiments.h5"),
        ({"outputs": ["z", "y"]}, "experiments.h5"),
    ],
)
def test_which_goes_with_which_counts_for_a_study_and_its_trials(mmu, settings, stale):
    Path("reality.py").write_text("def reality(x, **others): return {'y': x, 'z': x}")
    for shift, name in enumerate(["a.csv", "b.csv"]):
        Path(name).write_text(f"x,k,y,z\n0,0,{shift},0\n1,1,1,2\n0,1,2,1\n")
    sections = {
        "inputs": {"x": {"range": [0, 1]}, "rig": {"levels": ["a", "b"]}},
        "groups": "rig",
        "parameters": {"k": {"range": [0, 1]}},
        "outputs": ["y", "z"],
        "reality": {"python": "reality.py:reality"},
        "experiments": {
            "train": {"x": [1], "rig": ["b"]},
            "noise": {"covariance": [[1, 0], [0, 4]]},
        },
        "simulator": {"by_group": {"a": {"table": "a.csv"}, "b": {"table": "b.csv"}}},
    }
    before, after = (Study(write_spec(sections), settings=each) for each in ({}, settings))
    before.generate_experiments()
    mmu("run-simulator", "spec.yaml").ok()
    assert after.status().set_index("artifact").state[stale] == "stale"
    specs = (each._load() for each in (before, after))
    one, other = (plan_of(Workspace(it, Path(), it.methods)).artifact.sources for it in specs)
    assert one != other
