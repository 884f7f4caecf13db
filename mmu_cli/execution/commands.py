"""A user's command, run without a shell in a folder of its own."""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmu_cli.errors import ModelFailed
from mmu_cli.execution.answers import BadAnswer
from mmu_cli.execution.worker import ending

LIMITS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
STDOUT, STDERR = "stdout.txt", "stderr.txt"
TAIL = 300  # bytes of a failed command's last line that are shown


def run_command(
    words: Sequence[str], folder: Path, cores: int, environment: Mapping[str, str]
) -> None:
    """Raises `BadAnswer` unless it exits 0. What it prints is kept in the folder.

    Unless the user has set the number, its libraries get as many threads as it has cores.
    """
    threads = dict.fromkeys(LIMITS, str(cores))
    inherited = {name: value for name, value in os.environ.items() if name != "OLDPWD"}
    with (folder / STDOUT).open("wb") as out, (folder / STDERR).open("wb") as err:
        try:
            code = subprocess.call(
                words,
                cwd=folder,
                env=threads | inherited | {"PWD": str(folder), **environment},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )
        except OSError as error:
            raise ModelFailed(
                f"cannot start {words[0]}: {error.strerror}. A program must be on PATH or beside "
                "the spec, and a script must be executable and open with a #! line"
            ) from None
    if code:
        said = _last_line(folder / STDERR) or _last_line(folder / STDOUT)
        raise BadAnswer(f"{ending(code)}, saying {said!r}" if said else ending(code))


def results_text(path: Path) -> str:
    if not path.is_file():
        raise BadAnswer(f"did not write its results file, {path.name}")
    return path.read_text(encoding="utf-8-sig", errors="replace")


def results_json(path: Path) -> Any:
    try:
        return json.loads(results_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise BadAnswer(f"wrote a {path.name} that is not JSON ({error})") from None


def _last_line(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - TAIL))
        return file.read().decode(errors="replace").strip().rpartition("\n")[2].strip()
