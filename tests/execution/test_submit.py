"""Job scripts, and answers of Slurm's that one node cannot be made to give."""

import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmu_cli.execution.jobs import ranges
from mmu_cli.execution.submission import in_arrays
from mmu_cli.store.files import safe_name


@given(st.sets(st.integers(1, 60)), st.integers(1, 25))
def test_arrays_hold_every_shard_once_within_the_limit(shards, longest):
    found = []
    for offset, own in in_arrays(list(shards), longest):
        for span in ranges([shard - offset for shard in own]).split(","):
            first, last = int(span.split("-")[0]), int(span.split("-")[-1])
            assert 1 <= first <= last <= longest
            found += range(first + offset, last + offset + 1)
    assert found == sorted(shards)


def test_a_dry_run_prints_scripts_for_only_the_missing_shards(mmu, project):
    project.model()
    cluster = {"shards": 3, "time": "12:00:00", "memory": "1G", "options": ["--qos=long"]}
    spec = project.whole_study(cores=4, sections={"cluster": cluster})
    mmu("run-simulator", spec, "--shard", "2/3").ok()
    array, rest = mmu("submit", spec, "--dry-run", "--memory", "2G").ok().out.split("#!")[1:]
    for option in ("array=1,3", "time=12:00:00", "mem=2G", "cpus-per-task=4", "qos=long"):
        assert f"#SBATCH --{option}\n" in array
    assert "#SBATCH --dependency=afterok:JOB-run-simulator\n" in rest
    assert not Path("runs/own/slurm").exists()


def test_names_in_a_script_stay_text(mmu, project):
    project.model()
    name = 'it\'s $(touch hit) `touch hit` "%j" <x>'
    spec = project.whole_study(sections={"name": name})
    options = ["--set", f"inputs.x.unit={name}", "--shards", 4]
    script = mmu("submit", spec, "--dry-run", *options).ok().out.split("#!/bin/bash")[1]
    folder = Path("runs") / safe_name(name) / "slurm"
    folder.mkdir(parents=True)
    subprocess.run(["bash", "-c", f"SLURM_ARRAY_TASK_ID=3\n{script}"], check=True)
    (code,) = folder.glob("*.3.exit")
    assert (code.read_text(), project.calls(), Path("hit").exists()) == ("0\n", [3], False)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--partition", "a\nrm x"], "cluster.partition"),
        (["--memory", "4"], "such as 4G"),
        (["--shards", "0"], "cluster.shards"),
        (["--dry-run", "--run-dir", "a\nb"], "cannot write logs"),
        ([], "is not on PATH"),
    ],
)
def test_a_refusal(mmu, project, monkeypatch, options, words):
    project.model()
    monkeypatch.setenv("PATH", "")
    result = mmu("submit", project.whole_study(), *options)
    assert (result.code, words in result.err) == (2, True), result.err


def test_an_account_stays_text(mmu, project):
    project.model()
    spec = Path(project.whole_study())
    spec.write_text(f"{spec.read_text()}\ncluster: {{account: 0123456, partition: 1e3}}")
    scripts = mmu("submit", spec, "--dry-run").ok().out
    assert "--account=0123456\n" in scripts and "--partition=1e3\n" in scripts


@pytest.fixture
def pretend(tmp_path, monkeypatch):
    """Stands in for Slurm's commands with shell lines. Each call is noted in `calls`."""
    (tools := tmp_path / "tools").mkdir()
    monkeypatch.setenv("PATH", f"{tools}:/bin")

    def command(name, lines):
        (tools / name).write_text(f'#!/bin/sh\necho {name} "$@" >> calls\n{lines}')
        (tools / name).chmod(0o755)

    for name in ("sbatch", "squeue", "scontrol", "scancel"):
        command(name, "")
    return command


def test_jobs_are_followed_on_the_cluster_that_took_the_first(mmu, project, pretend):
    project.model()
    spec = project.whole_study(
        sections={"cluster": {"shards": 4, "options": ["--clusters=east,west"]}}
    )
    pretend("sbatch", 'echo "$(grep -c ^sbatch calls);west"')
    assert "run: job 2 on west" in mmu("submit", spec).ok().out
    assert "--clusters=west /" in Path("calls").read_text().splitlines()[-1]
    tasks = [
        "1|1|COMPLETING|None",
        "1|2|REQUEUE_HOLD|None",
        "1|3|SUSPENDED|None",
        "9|4|RUNNING|None",
    ]
    listing = "".join(f"{each}|script\\n" for each in [*tasks, "2|N/A|PENDING|Dependency"])
    pretend("squeue", f"[ $1 = --clusters=west ] && printf 'CLUSTER: west\\n{listing}'")
    status = mmu("status", spec).ok().out
    assert "run-simulator: 1 completing, 1 failed, 1 held, 1 suspended (shard 4" in status
    assert "on west, shards 4 of 4" in mmu("submit", spec).ok().out
    assert "scancel --clusters=west 2\n" in Path("calls").read_text()


def test_a_job_that_appears_after_sbatch_gave_up_is_not_sent_twice(mmu, project, pretend):
    project.model()
    spec = project.whole_study(sections={"cluster": {"shards": 1}})
    pretend("sbatch", "echo Socket timed out on send/recv operation >&2; exit 1")
    assert mmu("submit", spec).code == 2
    (script,) = Path("runs/own/slurm").absolute().glob("*.sh")
    pretend("squeue", f"echo '7|1|PENDING|Priority|{script}'")
    pretend("sbatch", "echo 8")
    assert mmu("submit", spec).ok().out == "run-simulator: 1 in the queue already\nrun: job 8\n"
    assert "--dependency=afterany:7 " in Path("calls").read_text()
