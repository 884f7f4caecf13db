"""What shows only in a process of its own: imports, compiling, threads, terminals and pipes."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from specs import small_spec, write_spec
from terminal import MMU

from mmu_cli.cli import terminal
from mmu_cli.execution.programs import LIMITS

SLOW_TO_IMPORT = {"numba", "matplotlib", "scipy.stats", "scipy.linalg", "arviz_stats"}


MODULES_AFTER = """
import json, sys
from mmu_cli.cli.main import invoke

assert invoke(sys.argv[1:]) == 0
print(json.dumps(list(sys.modules)))
"""


def printed_by(program, *arguments):
    environment = {name: value for name, value in os.environ.items() if name not in LIMITS}
    command = [sys.executable, "-c", program, *arguments]
    return json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", SLOW_TO_IMPORT | {"numpy", "pydantic"}),
        ("status spec.yaml", SLOW_TO_IMPORT),
        ("run spec.yaml", SLOW_TO_IMPORT - {"scipy.linalg"}),
        ("fit-bmars spec.yaml --force", SLOW_TO_IMPORT - {"numba"} | {"scipy.special"}),
    ],
)
def test_a_quick_command_imports_nothing_slow(finished, arguments, unwanted):
    assert unwanted.intersection(printed_by(MODULES_AFTER, *arguments.split())) == set()


STEPS_AGAIN = """
import json, os, threadpoolctl
from mmu_cli.cli.main import invoke
from mmu_cli.compiled.threads import single_threaded_blas

single_threaded_blas()
from numba.core.event import install_recorder

with install_recorder("numba:compile") as compiles:
    for stage in ("fit-gp", "fit-bmars", "calibrate", "predict"):
        assert invoke([stage, "spec.yaml", "--force"]) == 0
compiled = {event.data["dispatcher"].py_func.__name__ for _, event in compiles.buffer}
threads = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
print(json.dumps([sorted(compiled), sorted(threads), os.environ.get("OPENBLAS_NUM_THREADS")]))
"""


def test_a_second_process_compiles_nothing_and_blas_has_one_thread(finished):
    assert printed_by(STEPS_AGAIN) == [[], [1], None]


def test_a_closed_pipe_is_no_fault(finished):
    command = [*MMU, "export", "spec.yaml", "draws"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_table_is_utf8_in_any_locale(mmu):
    Path("measured.csv").write_text("width,θ\n1,0.5\n", encoding="utf-8")
    experiments = {"train": {"table": "measured.csv"}}
    spec = write_spec(small_spec(outputs=["θ"], reality=None, experiments=experiments))
    mmu("generate-experiments", spec).ok()
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    table = subprocess.check_output([*MMU, "export", spec, "experiments"], env=environment)
    assert table.decode() == "width,θ\n1.0,0.5\n"


def test_a_terminal_gets_a_bar(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, line = pty.openpty()
    with os.fdopen(line, "w", encoding="utf-8") as stream:
        monkeypatch.setattr(sys, "stderr", stream)
        notes = terminal.Terminal(quiet=False)
        notes.progress("[/b] sampling", 0.5)
        notes.close()
        os.write(line, b"END")
        shown = b""
        while not shown.endswith(b"END"):
            shown += os.read(screen, 4096)
    os.close(screen)
    assert b"[/b] sampling" in shown and b"50%" in shown and b"\x1b[" in shown


def test_a_batch_log_gets_a_plain_line_now_and_then(monkeypatch, capsys):
    notes = terminal.Terminal(quiet=False)
    notes.progress("sampling", 0.25)
    monkeypatch.setattr(terminal, "SECONDS_BETWEEN_LOG_LINES", 0)
    notes.progress("sampling", 0.5)
    terminal.Terminal(quiet=True).progress("sampling", 0.75)
    assert capsys.readouterr() == ("", "sampling: 50%\n")


def test_a_stage_with_nothing_to_do_says_so(mmu, finished):
    assert "nothing to do" in mmu("fit-bmars", "spec.yaml", "--method", "gp").ok().err
    assert mmu("run-simulator", "spec.yaml", "--quiet").ok().err == ""
