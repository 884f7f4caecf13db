"""No finished run is lost or repeated, and a failed one costs only itself."""

import math
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from terminal import MMU

from mmu_cli.execution.journal import saved
from mmu_cli.execution.workers import in_parallel

both_kinds = pytest.mark.parametrize("kind", ["python", "command"])


@both_kinds
def test_a_grown_design_runs_only_its_new_points(project, simulated, kind):
    project.model()
    assert simulated(project.spec(kind, xs=[3, 1])) == [6, 2]
    assert simulated(project.spec(kind, xs=[1, 2, 3], timeout=50, retries=1)) == [2, 4, 6]
    assert project.calls() == [1, 2, 3]


@both_kinds
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("raise ValueError('diverged')", "diverged"),
        ("os._exit(7)", "exited with code 7"),
        ("sys.exit(1)", "(SystemExit|exited with code 1)"),
        ("return float('nan')", "gave nan for y"),
        ("return {'Y': 1}", "gave no 'y', only 'Y'"),
        ("return [1, 2]", "gave 2 numbers for y"),
        ("return None", "gave y as None"),
    ],
)
def test_a_failed_run_is_named_and_alone_is_repeated(mmu, project, simulated, kind, fault, words):
    project.model(f"if x == 2 and not (HERE / 'mended').exists(): {fault}\nreturn k * x")
    spec = project.spec(kind, xs=[1, 2, 3])
    result = mmu("run-simulator", spec)
    assert (result.code, "Traceback" in result.err) == (4, False)
    assert re.search(rf"1 of 3 runs .*\n  run 2 \(k=2, x=2\): .*{words}", result.err)
    assert "runs saved: 2, failed: 1" in mmu("status", spec).out
    (project.folder / "mended").touch()
    assert simulated(spec) == [2, 4, 6]
    assert project.calls() == [1, 2, 2, 3]


def test_a_hung_run_costs_only_itself_and_keeps_its_folder(mmu, project):
    project.model("print('so far', flush=True)\ntime.sleep(600 * (x == 1))\nreturn k * x")
    spec = project.spec("command", timeout=2, keep_folders=False)
    result = mmu("run-simulator", spec, "--jobs", 1)
    (folder,) = Path().absolute().glob("runs/own/simulator/*/run-*")
    assert (result.code, project.calls()) == (4, [1, 2, 3, 4])
    assert f"run 1 (k=2, x=1): it was killed at its timeout of 2 s; see {folder}" in result.err
    assert (folder / "stdout.txt").read_text() == "so far\n"


@both_kinds
@pytest.mark.parametrize(("retries", "code"), [(1, 4), (2, 0)])
def test_retries(mmu, project, kind, retries, code):
    project.model("assert (HERE / 'calls.txt').read_text().count('\\n') > 2\nreturn 1")
    assert mmu("run-simulator", project.spec(kind, xs=[1], retries=retries)).code == code
    assert len(project.calls()) == 1 + retries


def test_an_allowed_share_of_failures_is_left_out_with_a_warning(mmu, project, simulated):
    project.model("return k * x / (x - 3)")
    assert mmu("run-simulator", project.spec(allow_failures=0.24)).code == 4
    spec = project.spec(allow_failures=0.25)
    assert "ZeroDivisionError" in mmu("run-simulator", spec, "--quiet").ok().err
    assert simulated(spec, name="x") == [1, 2, 4]


@pytest.mark.parametrize(("kind", "how"), [("command", "SIGKILL"), ("python", "SIGINT")])
def test_a_kill_repeats_only_the_runs_in_flight_and_leaves_no_process(
    project, simulated, kind, how
):
    project.model("""
        if x in (2, 4) and not (HERE / "mended").exists():
            (HERE / f"{os.getpid()}.pid").touch()
            time.sleep(600)
        return k * x
    """)
    spec = project.spec(kind, xs=range(1, 7))
    process = subprocess.Popen([*MMU, "run-simulator", spec, "--jobs", "2"], stderr=subprocess.PIPE)
    project.until(lambda: len(list(project.folder.glob("*.pid"))) == 2)
    process.send_signal(getattr(signal, how))
    assert b"Traceback" not in process.communicate(timeout=60)[1]
    for path in project.folder.glob("*.pid"):
        project.until_dead(int(path.stem))
    (project.folder / "mended").touch()
    assert simulated(spec) == [2, 4, 6, 8, 10, 12]
    assert project.calls() == [1, 2, 2, 3, 4, 4, 5, 6]


def test_a_journal_cut_at_any_byte_loses_only_its_last_run(mmu, project, simulated):
    project.model()
    spec = project.spec(xs=[1, 2])
    mmu("run-simulator", spec, "--shard", "1/1", "--jobs", 1).ok()
    (journal,) = Path("runs").rglob("*.jsonl")
    first, second = journal.read_bytes().splitlines(keepends=True)
    for length in range(len(second) - 1):
        journal.write_bytes(first + second[:length])
        assert list(saved(journal.parent)[0].values()) == [{"y": 2}]
    assert (simulated(spec), project.calls()) == ([2, 4], [1, 2, 2])


def test_an_edit_replaces_the_runs_and_undoing_it_finds_them(project, simulated):
    spec = project.spec(xs=[1])
    for body, expected in [("return 2 * x", 2), ("return 3 * x", 3), ("return 2 * x", 2)]:
        project.model(body)
        assert simulated(spec) == [expected]
    assert len(project.calls()) == 2


def test_force_runs_afresh_and_deletes_nothing(mmu, project, simulated):
    project.model("return len((HERE / 'calls.txt').read_text().split())")
    spec = project.spec(xs=[1])
    assert (simulated(spec), simulated(spec, "--force")) == ([1], [2])
    assert len(list(Path("runs").rglob("*.jsonl"))) == 2
    assert mmu("run-simulator", spec, "--force", "--shard", "1/2").code == 2


def test_an_output_that_the_model_gave_all_along_costs_no_run(project, simulated):
    project.model("return {'y': x, 'z': -x}")
    simulated(project.spec())
    assert simulated(project.spec(sections={"outputs": ["y", "z"]}), name="z") == [-1, -2, -3, -4]
    assert len(project.calls()) == 4


def test_a_moved_project_keeps_its_runs(project, simulated):
    project.model()
    simulated(project.spec("command", xs=[1]))
    project.folder = Path(shutil.move(project.folder, "elsewhere")).absolute()
    assert (simulated(project.spec("command", xs=[1, 2])), project.calls()) == ([2, 4], [1, 2])


def test_shards_in_any_order_or_twice_give_the_whole_even_of_a_random_model(
    mmu, project, simulated
):
    project.model("import numpy, random\nreturn numpy.random.rand() + random.random()")
    design = {"join": [{"x": [1, 2, 3], "k": [2]}] * 2}
    spec = project.spec(design=design)
    for shard in ("3/3", "1/3", "3/3"):
        mmu("run-simulator", spec, "--shard", shard).ok()
    assert (len(project.calls()), Path("runs/own/simulations.h5").exists()) == (4, False)
    gathered = simulated(spec)
    assert (len(project.calls()), len(set(gathered))) == (6, 6)
    assert simulated(spec, "--force", "--jobs", 1) == gathered


def test_shards_run_at_the_same_moment_each_with_a_file_of_its_own(project, simulated):
    project.model(
        "while len(set((HERE / 'calls.txt').read_text().split())) < 2: time.sleep(0.05)\nreturn x"
    )
    spec = project.spec(timeout=100)
    commands = [[*MMU, "run-simulator", spec, "--jobs=1", "--shard", it] for it in ("1/2", "2/2")]
    assert [each.wait() for each in list(map(subprocess.Popen, commands))] == [0, 0]
    assert len(list(Path("runs").rglob("*.jsonl"))) == 2
    assert simulated(spec) == project.calls() == [1, 2, 3, 4]


def test_a_dry_run_touches_nothing_and_only_makes_the_first_missing_runs(mmu, project, simulated):
    project.model()
    spec = project.spec("command")
    shown = mmu("run-simulator", spec, "--dry-run").ok().out
    assert "4 of the 4 runs" in shown and '{"k": 2.0, "x": 1.0}' in shown
    assert (project.calls(), Path("runs").exists()) == ([], False)
    assert mmu("run-simulator", spec, "--only", 1).ok().out == "run 1 (k=2, x=1) gave {'y': 2.0}\n"
    mmu("run-simulator", spec, "--only", 2).ok()
    assert project.calls() == [1, 2, 3]
    assert (simulated(spec), project.calls()) == ([2, 4, 6, 8], [1, 2, 3, 4])


def test_a_full_disk_is_named_and_costs_only_the_run_in_hand(mmu, project, simulated):
    project.model()
    spec = project.spec(xs=range(1, 41))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def with_little_room(_):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        return mmu("run-simulator", spec, "--jobs", 1)

    [(_, result)] = in_parallel(with_little_room, [0], 1)
    assert (result.code, "cannot save a run in runs/own/simulator" in result.err) == (2, True)
    assert (len(simulated(spec)), len(project.calls())) == (40, 41)


def test_a_programs_runs_in_a_failed_trial_are_not_repeated(mmu, project):
    project.model("assert x < 50 or (HERE / 'mended').exists()\nreturn k * x")
    (project.folder / "more.py").write_text(
        "def reality(x): return x\ndef method(test): return {'reality': [test['x']] * 2}"
    )
    sections = {
        "reality": {"python": "more.py:reality"},
        "experiments": {"train": {"grid": 3}},
        "methods": [{"name": "mine", "python": "more.py:method"}],
        "trials": {"count": 2},
    }
    spec = project.spec("command", sections=sections, design={"lhs": 4})
    assert mmu("trials", spec, "--shard", "1/1").code == 4
    (project.folder / "mended").touch()
    mmu("trials", spec, "--shard", "1/1").ok()
    calls = project.calls()
    assert [calls.count(x) for x in sorted(set(calls))] == [1] * 4 + [2] * 4


def test_a_run_is_found_again_though_its_last_bit_differs(project, simulated):
    project.model("import random\nreturn random.random()")
    xs = [0.1, 1.5625e-3, 64.0]
    first = simulated(project.spec(xs=xs))
    spec = project.spec(xs=[math.nextafter(x, 0) for x in xs])
    assert (simulated(spec), len(project.calls())) == (first, 3)
    assert simulated(spec, "--force") == first
    simulated(project.spec(xs=[0.1 + 1e-10]))
    assert len(project.calls()) == 7


def test_an_accepted_failure_is_paid_for_again_only_when_asked(mmu, project, simulated):
    project.model("assert x != 2 or (HERE / 'mended').exists()\nreturn x")
    spec = project.spec(allow_failures=0.25)
    mmu("run-simulator", spec, "--shard", "2/2").ok()
    assert simulated(spec) == [1, 3, 4]
    spec = project.spec(xs=range(1, 6), allow_failures=0.25)
    assert "1 of 5 runs" in mmu("run-simulator", spec).ok().err
    assert project.calls() == [1, 2, 3, 4, 5]
    (project.folder / "mended").touch()
    assert simulated(spec, "--retry-failed") == [1, 2, 3, 4, 5]


def test_a_run_that_was_killed_is_tried_again_though_it_was_allowed(project, simulated):
    project.model("if x == 2 and not (HERE / 'mended').exists(): os.kill(os.getpid(), 9)\nreturn x")
    assert simulated(project.spec(allow_failures=0.25)) == [1, 3, 4]
    (project.folder / "mended").touch()
    assert simulated(project.spec(xs=range(1, 6), allow_failures=0.25)) == [1, 2, 3, 4, 5]


def test_a_run_that_stops_short_has_failed_and_costs_only_itself(mmu, project, simulated):
    project.model("""
        t = range(2 if x == 2 and not (HERE / "mended").exists() else 5)
        return {"t": list(t), "y": [x * each for each in t]}
    """)
    sections = {
        "outputs": {"y": {"index": "t"}},
        "reality": {"python": "model.py:model", "constants": {"k": 1}},
        "experiments": {"train": {"x": [1], "t": [1]}, "test": {"x": [1], "t": [4]}},
    }
    result = mmu("run-simulator", project.spec(sections=sections))
    assert (result.code, "x=2): its y stops at t = 1" in result.err) == (4, True)
    spec = project.spec(sections=sections, allow_failures=0.25)
    assert simulated(spec, name="t") == [0, 1, 2, 3, 4] * 3
    (project.folder / "mended").touch()
    assert len(simulated(project.spec(sections=sections, allow_failures=0.3))) == 15
    assert len(simulated(spec, "--retry-failed")) == 20
    assert project.calls() == [1, 2, 2, 2, 3, 4]
