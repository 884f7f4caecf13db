"""Job scripts, which need no Slurm."""

import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmu_cli.execution.job_scripts import in_arrays, ranges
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
    spec = project.spec(cores=4, sections={"cluster": cluster})
    mmu("run-simulator", spec, "--shard", "2/3").ok()
    array, rest = mmu("submit", spec, "--dry-run", "--memory", "2G").ok().out.split("#!")[1:]
    for option in ("array=1,3", "time=12:00:00", "mem=2G", "cpus-per-task=4", "qos=long"):
        assert f"#SBATCH --{option}\n" in array
    assert "#SBATCH --dependency=afterok:JOB-run-simulator\n" in rest
    assert not Path("runs/own/slurm").exists()


def test_names_in_a_script_stay_text(mmu, project):
    project.model()
    name = 'it\'s $(touch hit) `touch hit` "%j" <x>'
    spec = project.spec(sections={"name": name})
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
    result = mmu("submit", project.spec(), *options)
    assert (result.code, words in result.err) == (2, True), result.err
