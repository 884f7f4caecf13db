"""What shows only in a process of its own: imports, compiling, threads, terminals and pipes."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from terminal import MMU

from mmu_cli.cli import progress
from mmu_cli.problem.compiled import cache_folder
from mmu_cli.problem.threads import LIMITS

SLOW_TO_IMPORT = {"numba", "matplotlib", "scipy.stats", "scipy.linalg", "rich", "arviz_stats"}


def after(arguments, expression, **environment):
    """The value of an expression at the end of a command, in a new process."""
    program = (
        "import json, os, sys; from mmu_cli.cli.main import invoke\n"
        "assert invoke(sys.argv[1:]) == 0\n"
        f"print(json.dumps({expression}))"
    )
    inherited = {name: value for name, value in os.environ.items() if name not in LIMITS}
    command = [sys.executable, "-c", program, *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, env=inherited | environment)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", SLOW_TO_IMPORT | {"numpy", "pydantic"}),
        ("status spec.yaml", SLOW_TO_IMPORT),
        ("run spec.yaml", SLOW_TO_IMPORT - {"scipy.linalg", "rich"}),
    ],
)
def test_a_quick_command_imports_nothing_slow(finished, arguments, unwanted):
    assert unwanted.intersection(after(arguments, "list(sys.modules)")) == set()


def test_a_second_process_compiles_nothing_and_blas_has_one_thread(finished):
    (finished / "gp/emulator.h5").unlink()
    (finished / "filter/emulator.h5").unlink()
    for name in ("posterior", "predictions"):
        for path in finished.glob(f"*/{name}.h5"):
            path.unlink()
    hits, misses, threads, leaked = after(
        "run spec.yaml",
        """[
            *(sum(sum(getattr(each.stats, kind).values())
                  for name, module in list(sys.modules.items()) if name.startswith("mmu_cli")
                  for each in vars(module).values() if type(each).__name__ == "CPUDispatcher")
              for kind in ("cache_hits", "cache_misses")),
            [each["num_threads"] for each in __import__("threadpoolctl").threadpool_info()],
            os.environ.get("OPENBLAS_NUM_THREADS"),
        ]""",
    )
    assert hits > 0 and misses == 0
    assert (set(threads), leaked) == ({1}, None)


def test_compiled_code_has_somewhere_to_go_without_a_home(tmp_path, monkeypatch):
    blocked = tmp_path / "home"
    blocked.write_text("a file, so that not even root can write under it")
    monkeypatch.setenv("HOME", str(blocked))
    for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    folder = cache_folder.__wrapped__()
    assert folder.is_dir() and folder.stat().st_mode & 0o077 == 0


def test_a_closed_pipe_is_no_fault(finished):
    command = [*MMU, "export", "spec.yaml", "draws"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_table_is_utf8_in_any_locale(mmu, finished):
    Path("spec.yaml").write_text(
        Path("spec.yaml").read_text().replace("name: gp", "name: θ"), "utf-8"
    )
    (finished / "gp").rename(finished / "θ")
    command = [*MMU, "export", "spec.yaml", "posterior", "--method", "θ"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert "\nθ,0,0," in done.stdout.decode()


def test_a_terminal_gets_a_bar(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, line = pty.openpty()
    with os.fdopen(line, "w", encoding="utf-8") as stream:
        monkeypatch.setattr(sys, "stderr", stream)
        notes = progress.Notes(quiet=False)
        notes.progress("[/b] sampling", 0.5)
        notes.close()
        os.write(line, b"END")
        shown = b""
        while not shown.endswith(b"END"):
            shown += os.read(screen, 4096)
    os.close(screen)
    assert b"[/b] sampling" in shown and b"50%" in shown and b"\x1b[" in shown


def test_a_batch_log_gets_a_plain_line_now_and_then(monkeypatch, capsys):
    notes = progress.Notes(quiet=False)
    notes.progress("sampling", 0.25)
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LOG_LINES", 0)
    notes.progress("sampling", 0.5)
    progress.Notes(quiet=True).progress("sampling", 0.75)
    assert capsys.readouterr() == ("", "sampling: 50%\n")


def test_a_stage_with_nothing_to_do_says_so(mmu, finished):
    assert "nothing to do" in mmu("fit-bmars", "spec.yaml", "--method", "gp").ok().err
    assert mmu("calibrate", "spec.yaml", "--quiet").ok().err == ""
