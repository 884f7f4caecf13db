"""Against the real Slurm that `.ci/slurm` starts, and never against a cluster of the user's."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from specs import write_spec

from mmu_cli.execution.journal import saved

pytestmark = pytest.mark.skipif(
    "MMU_TEST_SLURM" not in os.environ, reason="no Slurm here; run `.ci/slurm make test` as root"
)

METHOD = """
import numpy as np
def run(experiments, simulations, test, seed):
    slope = np.mean(experiments["y"] / experiments["x"]) + 1e-3 * simulations["y"].mean()
    return {"reality": np.random.default_rng(seed).normal(slope * test["x"], 0.1, (50, 2))}
"""
SECTIONS = {
    "name": "100% it's $here",
    "reality": {"python": "model.py:model", "constants": {"k": 2}},
    "experiments": {"train": {"x": [5, 6]}, "test": {"x": [7, 8]}, "noise": {"sd": 0.1}},
    "methods": [{"name": "mine", "python": "method.py:run"}],
    "trials": {"count": 4},
    "cluster": {"shards": 2, "time": 10, "memory": "1G", "options": ["--comment=it's #1"]},
}


def slurm(*words):
    return subprocess.check_output(words, text=True)


@pytest.fixture
def spec(project):
    """Its model waits in an array's second task, for as long as the file `hold` exists."""
    project.model("""
        while os.environ.get("SLURM_ARRAY_TASK_ID") == "2" and (HERE / "hold").exists():
            (HERE / "held").touch()
            time.sleep(0.1)
        return k * x
    """)
    (project.folder / "method.py").write_text(METHOD)
    yield project.whole_study(sections=SECTIONS)
    slurm("scancel", "--me")


@pytest.mark.parametrize(
    ("options", "stage", "local", "tables"),
    [
        ([], "run-simulator", "run", ["simulations", "draws", "scores"]),
        (["--trials"], "trials", "trials", ["trials"]),
    ],
)
def test_a_cancelled_task_is_resubmitted_alone_and_equals_local_results(
    mmu, project, spec, options, stage, local, tables
):
    if stage == "trials":
        mmu("run-simulator", spec).ok()
    (project.folder / "hold").touch()
    array = re.match(
        rf"{stage}: job (\d+), shards 1-2 of 2", mmu("submit", spec, *options).ok().out
    )
    project.until(lambda: f"{stage}: 1 done, 1 running" in mmu("status", spec).out)
    project.until((project.folder / "held").exists)
    assert "job" not in mmu("submit", spec, *options).ok().out

    slurm("scancel", f"{array[1]}_2")
    project.until(lambda: "1 done, 1 failed (shard 2: " in mmu("status", spec).out)
    (project.folder / "hold").unlink()
    assert "shards 2 of 2" in mmu("submit", spec, *options).ok().out
    project.until(lambda: not slurm("squeue", "--noheader"))

    lines = [line for line in mmu("status", spec).out.splitlines() if line.startswith("Slurm")]
    assert [line.partition(": ")[2] for line in lines] == ["2 done", "1 done"]
    assert "nothing is submitted" in mmu("submit", spec, *options).ok().err
    if stage == "run-simulator":
        assert [x for x in project.calls() if x < 5] == [1, 2, 2, 3, 4]
    mmu(local, spec, "--run-dir", "local").ok()
    for table in tables:
        expected = mmu("export", spec, table, "--run-dir", "local").ok().out
        assert mmu("export", spec, table).ok().out == expected


SOLVER = """\
while [ -e "$1/hold" ] && [ "$(wc -l < "$1/calls")" -ge 9 ]; do touch "$1/held"; sleep 0.1; done
echo "$2 $3" >> "$1/calls"
awk -v x="$2" -v k="$3" 'BEGIN {printf "{%cy%c: %.17g}", 34, 34, sin(k * x)}' > "$4"
"""


def test_an_adaptive_study_finishes_after_a_cancelled_round_with_the_local_numbers(mmu, project):
    folder = project.folder
    (folder / "solver.sh").write_text(SOLVER)
    (folder / "calls").touch()
    (folder / "hold").touch()
    command = ["sh", "solver.sh", "{spec_dir}", "{x}", "{k}", "{results}"]
    sections = {
        "inputs": {"x": {"range": [0, 1]}},
        "parameters": {"k": {"range": [0, 6]}},
        "outputs": ["y"],
        "experiments": {
            "train": {"table": {"x": [0.2, 0.5, 0.8], "y": [0.72, 0.9, -0.05]}},
            "noise": {"sd": 0.02},
        },
        "simulator": {
            "command": command,
            "untracked": ["calls", "hold", "held"],
            "design": {"adaptive": 15, "batch": 4},
        },
        "methods": [{"preset": "gp", "ess": 50, "draws": 50}],
        "cluster": {"shards": 2},
    }
    spec = write_spec(sections, folder / "adaptive.yaml")
    jobs = dict(re.findall(r"(\S+): job (\d+)", mmu("submit", spec).ok().out))
    assert list(jobs) == ["round-1", "choose-2", "round-2", "choose-3", "round-3", "run"]
    project.until((folder / "held").exists, seconds=300)
    slurm("scancel", *jobs.values())
    project.until(lambda: not slurm("squeue", "--noheader"), seconds=120)
    (folder / "hold").unlink()
    assert "choose-2" not in mmu("submit", spec).ok().out
    project.until(lambda: not slurm("squeue", "--noheader"), seconds=300)
    assert len((folder / "calls").read_text().splitlines()) == 15
    mmu("run", spec, "--run-dir", "local").ok()
    for table in ("simulations", "draws"):
        expected = mmu("export", spec, table, "--run-dir", "local").ok().out
        assert mmu("export", spec, table).ok().out == expected


def test_more_shards_than_an_array_may_hold(mmu, project, spec):
    settings = ["simulator.design={grid: 35}", "cluster.options=[--hold]"]
    options = [f"--set={each}" for each in settings]
    lines = mmu("submit", spec, "--shards", 1200, *options).ok().out
    assert re.findall(r"shards (\S+) of 1200", lines) == ["1-1000", "1001-1200"]
    assert "run-simulator: 1,200 held" in mmu("status", spec).out


def test_a_refused_job_is_explained_and_not_recorded(mmu, spec):
    result = mmu("submit", spec, "--partition", "absent")
    assert (result.code, "invalid partition" in result.err) == (2, True)
    assert "Slurm" not in mmu("status", spec).out


def test_the_users_variables_and_job_name_override_nothing(mmu, project, spec, monkeypatch):
    for name, value in {"TIMELIMIT": "3", "PARTITION": "absent", "ARRAY_INX": "1-3"}.items():
        monkeypatch.setenv(f"SBATCH_{name}", value)
    options = ["--partition=main", "--set=cluster.options=[--hold, --job-name=my job]"]
    mmu("submit", spec, *options).ok()
    assert slurm("squeue", "--noheader", "--array", "-o%j %l").splitlines() == ["my job 10:00"] * 3
    assert "run-simulator: 2 held" in mmu("status", spec).out
    assert "scontrol release" in mmu("submit", spec, *options).ok().out
    assert len(slurm("squeue", "--noheader", "--array").splitlines()) == 3


def test_a_requeued_task_is_named_and_not_sent_again(mmu, project, spec):
    (project.folder / "hold").touch()
    array = re.search(r"job (\d+)", mmu("submit", spec).ok().out)[1]
    project.until((project.folder / "held").exists)
    slurm("scontrol", "requeue", f"{array}_2")
    assert "job" not in mmu("submit", spec).ok().out
    project.until(lambda: "1 done, 1 requeued" in mmu("status", spec).out)
    assert "job" not in mmu("submit", spec).ok().out


def test_a_job_is_found_when_sbatch_times_out_after_queueing_it(mmu, project, spec, monkeypatch):
    sbatch = project.folder / "sbatch"
    lines = f'{shutil.which("sbatch")} "$@" >/dev/null\necho Socket timed out >&2\nexit 1'
    sbatch.write_text(f"#!/bin/sh\n{lines}")
    sbatch.chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.folder}:{os.environ['PATH']}")
    for _ in range(2):
        mmu("submit", spec, "--set=cluster.options=[--hold]").ok()
        assert len(slurm("squeue", "--noheader", "--array").splitlines()) == 3


def in_a_job(mmu, project, spec):
    """Submit the runs as one shard, and give the journal's results once that has ended."""
    mmu("submit", spec, "--shards=1", "--set=methods=[{name: none, command: 'true'}]").ok()
    project.until(lambda: re.search("run-simulator: 1 (done|failed)", mmu("status", spec).out))
    slurm("scancel", "--me")
    (folder,) = Path("runs/own/simulator").iterdir()
    return [each["y"] for each in saved(folder).results.values()]


def test_a_hung_srun_gives_its_cpus_back(mmu, project):
    command = ["srun", "sh", "-c", '[ {x:d} = 1 ] && sleep 600; echo {x} > "{results}"']
    assert in_a_job(
        mmu, project, project.whole_study(None, [1, 2], command=command, timeout=8)
    ) == [2]


def test_mpirun_gets_a_slot_for_each_core(mmu, project):
    ranks = 'echo $OMPI_COMM_WORLD_SIZE$OMP_NUM_THREADS > "{results}"'
    mpirun = ["mpirun", "--allow-run-as-root", "--mca", "oob_tcp_if_include", "lo"]
    command = [*mpirun, "-n", "{cores}", "sh", "-c", ranks]
    assert in_a_job(mmu, project, project.whole_study(None, [1, 2], command=command, cores=2)) == [
        21,
        21,
    ]
