import os
import subprocess
import time
from contextlib import closing

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmu_cli.errors import BadInput
from mmu_cli.execution import cores
from mmu_cli.execution.shards import Shard
from mmu_cli.execution.workers import Lost, Pool, in_parallel


@pytest.mark.parametrize("jobs", [1, 3, 50])
def test_every_item_is_done_once_and_no_worker_is_left(jobs):
    before = set(psutil.Process().children())
    assert sorted(in_parallel(lambda n: n * n, range(9), jobs)) == [(n, n * n) for n in range(9)]
    assert set(psutil.Process().children()) == before


def test_a_crash_costs_only_its_item_even_if_a_child_holds_the_pipe():
    def work(number):
        if number == 1:
            os.kill(os.getpid(), 9)
        if number == 2:
            if os.fork() == 0:
                time.sleep(600)
            os._exit(3)
        return number

    results = dict(in_parallel(work, range(5), 2))
    assert "signal 9" in results.pop(1).reason
    assert results.pop(2) == Lost("its process exited with code 3")
    assert results == {0: 0, 3: 3, 4: 4}


def test_a_timeout_kills_children_that_left_the_group_and_orphans(tmp_path, project):
    def work(_):
        detached = subprocess.Popen(["sleep", "600"], start_new_session=True).pid
        orphan = int(subprocess.check_output("sleep 600 >/dev/null & echo $!", shell=True))
        (tmp_path / "pids").write_text(f"{detached} {orphan}")
        time.sleep(600)

    [(_, result)] = in_parallel(work, [0], 1, timeout=1.5)
    assert "timeout of 1.5 s" in result.reason
    for pid in (tmp_path / "pids").read_text().split():
        project.until_dead(int(pid))


def test_a_timeout_lets_a_program_clean_up_before_it_is_killed(tmp_path):
    script = f"trap 'sleep 0.2; touch {tmp_path}/cleaned; exit' TERM; sleep 600 & wait"
    list(in_parallel(lambda _: subprocess.call(script, shell=True), [0], 1, timeout=1))
    assert (tmp_path / "cleaned").exists()


def test_a_pool_keeps_its_workers_until_it_is_closed():
    with closing(Pool(lambda _: os.getpid(), 2, None)) as pool:
        workers = {pid for _ in range(3) for _, pid in pool.map(range(4))}
    assert (len(workers), any(map(psutil.pid_exists, workers))) == (2, False)


@pytest.mark.parametrize(("raised", "seen"), [(BadInput, BadInput), (KeyError, RuntimeError)])
def test_an_error_reaches_the_caller_and_ends_the_other_workers(raised, seen):
    def work(number):
        time.sleep(600 * number)
        raise raised("the cause")

    before = set(psutil.Process().children())
    with pytest.raises(seen, match="the cause"):
        list(in_parallel(work, [0, 1], 2))
    assert set(psutil.Process().children()) == before


@given(st.integers(0, 50), st.integers(1, 60))
def test_shards_divide_the_work_evenly(length, count):
    shares = [Shard.parse(f"{at + 1}/{count}").of(range(length)) for at in range(count)]
    assert sorted(item for share in shares for item in share) == list(range(length))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


@pytest.mark.parametrize("text", ["0/3", "4/3", "1", "a/b", "-1/2", "1/0", ""])
def test_a_bad_shard_is_refused(text):
    with pytest.raises(BadInput, match="write I/N"):
        Shard.parse(text)


@pytest.mark.parametrize(
    ("granted", "quota", "expected"),
    [("", "max 100000", 16), ("3", "max 100000", 3), ("64", "150000 100000", 2)],
)
def test_the_cores_are_those_that_the_job_was_given(
    monkeypatch, tmp_path, granted, quota, expected
):
    for name in cores.GRANTS:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", granted)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(16), raising=False)
    monkeypatch.setattr(cores, "CONTAINER_QUOTA", tmp_path / "cpu.max")
    cores.CONTAINER_QUOTA.write_text(quota)
    assert cores.available_cores() == expected
