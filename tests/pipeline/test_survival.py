"""Kills, full disks, rival commands and other people's files."""

import errno
import fcntl
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
from terminal import MMU

from mmu_cli.stages import calibrate
from mmu_cli.store.files import locked
from mmu_cli.store.run_directory import RunDirectory

WRITERS = {
    "experiments.h5": "generate-experiments",
    "truth.h5": "generate-experiments",
    "simulations.h5": "run-simulator",
    "gp/emulator.h5": "fit-gp",
    "gp/posterior.h5": "calibrate",
    "filter/predictions.h5": "predict",
    "assessment.h5": "assess",
    "spec.yaml": "calibrate",
}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", WRITERS)
def test_force_never_overwrites_a_file_that_mmu_did_not_write(mmu, finished, name):
    with h5py.File(finished / name, "w") as file:
        file["thesis data"] = [1, 2, 3]
    theirs = (finished / name).read_bytes()
    result = mmu(WRITERS[name], "spec.yaml", "--force")
    assert (result.code, f"{name} was not written by mmu" in result.err) == (2, True)
    assert (finished / name).read_bytes() == theirs


def test_a_truncated_artifact_is_named_and_made_again(mmu, finished):
    table = mmu("export", "spec.yaml", "draws").ok().out
    os.truncate(finished / "filter/emulator.h5", 5000)
    refused = mmu("export", "spec.yaml", "draws")
    assert (refused.code, refused.out) == (3, "")
    assert "filter/emulator.h5 is truncated or damaged; run `mmu fit-bmars`" in refused.err
    assert "filter/emulator.h5 is truncated" in mmu("run", "spec.yaml", "--quiet").ok().err
    assert mmu("export", "spec.yaml", "draws").ok().out == table


def test_an_artifact_from_a_newer_mmu_is_left_alone(mmu, finished):
    with h5py.File(finished / "simulations.h5", "r+") as file:
        file.attrs["format_version"] = 99
    for command in ("run", "fit-gp"):
        result = mmu(command, "spec.yaml")
        assert (result.code, "simulations.h5 is in format 99" in result.err) == (2, True)


def test_a_full_disk_keeps_the_earlier_artifact(mmu, finished):
    before, limits = contents(finished / "filter"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        result = mmu("predict", "spec.yaml", "--method", "filter", "--force")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (result.code, "cannot write runs/small/filter/predictions.h5" in result.err) == (2, True)
    assert contents(finished / "filter") == before


@pytest.mark.parametrize(("stop", "code"), [("KILL", -signal.SIGKILL), ("INT", 130), ("TERM", 143)])
def test_a_signal_in_the_middle_of_a_write_leaves_nothing_to_trust(mmu, finished, stop, code):
    table = mmu("export", "spec.yaml", "truth").ok().out
    stopped_at_sync = (
        "import os, signal; from mmu_cli.cli.main import main;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"os.fsync = lambda file: signal.raise_signal(signal.SIG{stop}); main()"
    )
    command = [
        sys.executable,
        "-c",
        stopped_at_sync,
        "generate-experiments",
        "spec.yaml",
        "--force",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (code, False)
    assert mmu("export", "spec.yaml", "truth").code == 3
    mmu("generate-experiments", "spec.yaml").ok()
    assert mmu("export", "spec.yaml", "truth").ok().out == table
    assert not list(finished.rglob("*.part"))


def test_an_interrupted_calibration_resumes_to_the_same_draws(mmu, finished, monkeypatch):
    options = ("--method", "gp", "--set", "methods.gp.ess=600")
    mmu("calibrate", "spec.yaml", *options).ok()
    undisturbed = mmu("export", "spec.yaml", "posterior", *options).ok().out
    (finished / "gp/posterior.h5").unlink()
    write = RunDirectory.write

    def write_and_interrupt(*arguments):
        write(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(calibrate, "SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(RunDirectory, "write", write_and_interrupt)
        assert mmu("calibrate", "spec.yaml", *options).code == 130
    assert "resuming from" in mmu("calibrate", "spec.yaml", *options).ok().err
    assert mmu("export", "spec.yaml", "posterior", *options).ok().out == undisturbed
    assert not (finished / "gp/checkpoint.h5").exists()


def test_unconverged_results_are_written_and_marked_every_time(mmu, finished):
    options = [
        "--method",
        "gp",
        "--set",
        "methods.gp.ess=9000",
        "--set",
        "methods.gp.max_iterations=100",
    ]
    for command in ("calibrate", "calibrate", "predict"):
        result = mmu(command, "spec.yaml", *options)
        assert (result.code, "gp did not converge" in result.err) == (5, True)
    assert "it did not converge" in mmu("status", "spec.yaml", *options).out
    exported = mmu("export", "spec.yaml", "predictions", *options).ok()
    assert exported.rows and "warning: gp did not converge" in exported.err


def test_a_second_command_waits_its_turn(mmu, finished):
    (finished / "experiments.h5").unlink()
    with locked(finished, shared=False, on_wait=lambda: None):
        command = [*MMU, "generate-experiments", "spec.yaml"]
        second = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        assert "waiting for another mmu command" in second.stderr.readline()
        assert not (finished / "experiments.h5").exists()
    assert "wrote" in second.communicate()[1]
    assert second.returncode == 0


def test_a_file_system_without_locks_works(mmu, finished, monkeypatch):
    def unsupported(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "lockf", unsupported)
    assert "wrote" in mmu("generate-experiments", "spec.yaml", "--force").ok().err


def test_two_specs_with_one_name_do_not_share_a_run_directory(mmu, finished):
    Path("rival.yaml").write_text(Path("spec.yaml").read_text().replace("seed: 1", "seed: 2"))
    before = contents(finished)
    for command in ("run", "status"):
        result = mmu(command, "rival.yaml", "--force")
        assert (result.code, "holds the results of spec.yaml" in result.err) == (2, True)
    assert contents(finished) == before


def test_a_renamed_spec_keeps_its_results(mmu, finished):
    Path("spec.yaml").rename("renamed.yaml")
    assert "wrote" not in mmu("calibrate", "renamed.yaml").ok().err
