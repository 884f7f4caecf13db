"""A user's program, run without a shell in a folder of its own, with its placeholders filled."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from mmu_cli.errors import BadInput, ModelFailed
from mmu_cli.execution import dakota
from mmu_cli.execution.dependencies import command_words
from mmu_cli.execution.results import BadResult
from mmu_cli.execution.runs import Run
from mmu_cli.execution.workers import KILLS, ending
from mmu_cli.problem.space import Output
from mmu_cli.spec.models import ModelOptions

JSON_FILES, DAKOTA_FILES = ("params.json", "results.json"), ("params.in", "results.out")
STDOUT, STDERR = "stdout.txt", "stderr.txt"
TAIL = 300  # bytes of a failed command's last line that are shown
PLACEHOLDER = re.compile(r"(?<!\$)\{([^{}\n]+?)(?::([^{}:\n]*))?\}")
LIMITS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
MPI_LAUNCHERS = {"mpirun", "mpiexec"}


class Killed(BadResult):
    """Something other than the program ended it, such as a limit on memory."""


@dataclass(frozen=True)
class ProgramRun:
    """One run of a `command:` model. `home` is the spec's folder, and `folder` the run's own."""

    model: ModelOptions
    home: Path
    outputs: Sequence[Output]
    run: Run
    folder: Path

    def execute(self) -> object:
        """Lay out the folder, run the program, and return what it wrote. Raises `BadResult`."""
        results = self.folder / self._names[1]
        self._lay_out()
        results.unlink(missing_ok=True)  # one copied in from an earlier run by hand
        if self.model.protocol == "json":
            run_command(self.words, self.folder, self.model.cores, {})
            return results_json(results)
        environment = dakota.environment(self.home, *self._paths)
        run_command(self.words, self.folder, self.model.cores, environment)
        return dakota.read_results(_results_text(results), self._functions)

    @property
    def words(self) -> list[str]:
        """A Dakota driver that is not told where to put the two files gets them last."""
        words = [filled(word, self._placeholders) for word in command_words(self.model, self.home)]
        placed = any("{params}" in word or "{results}" in word for word in self.model.words)
        return words if placed or self.model.protocol == "json" else [*words, *self._names]

    @property
    def files(self) -> dict[str, str]:
        """The text of each filled template, and of the parameters file."""
        files = {
            name: filled(os.fsdecode((self.home / source).read_bytes()), self._placeholders)
            for name, source in self.model.templates.items()
        }
        if self.model.protocol == "json":
            return files | {self._names[0]: json.dumps(self._given) + "\n"}
        aprepro = self.model.protocol == "aprepro"
        text = dakota.parameters_text(self._given, self._functions, self.run.number, aprepro)
        return files | {self._names[0]: text}

    @property
    def _names(self) -> tuple[str, str]:
        return JSON_FILES if self.model.protocol == "json" else DAKOTA_FILES

    @cached_property
    def _paths(self) -> list[str]:
        """Dakota's drivers seldom quote the two files, so they are given no path with a blank."""
        if self.model.protocol != "json" and re.search(r"\s", str(self.folder)):
            return list(self._names)
        return [str(self.folder / name) for name in self._names]

    @cached_property
    def _given(self) -> dict[str, Any]:
        """The run's values, and after them the constants that they do not override."""
        return {**self.run.values} | {**self.model.constants, **self.run.values}

    @cached_property
    def _placeholders(self) -> dict[str, Any]:
        params, results = self._paths
        ours = {"params": params, "results": results, "spec_dir": self.home}
        return {"cores": self.model.cores, "seed": self.run.seed} | self._given | ours

    @cached_property
    def _functions(self) -> dakota.Functions:
        return dakota.functions_of(self.outputs, self._given)

    def _lay_out(self) -> None:
        model, folder, files = self.model, self.folder, self.files
        folder.mkdir(parents=True)
        for name in model.staged:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        for name, source in model.copy_files.items():
            if (self.home / source).is_dir():
                shutil.copytree(self.home / source, folder / name, dirs_exist_ok=True)
            else:
                shutil.copy(self.home / source, folder / name)
        for name, text in files.items():
            (folder / name).write_bytes(os.fsencode(text))
        for name, source in model.templates.items():
            shutil.copymode(self.home / source, folder / name)
        for name, source in model.link_files.items():
            (folder / name).symlink_to(self.home / source)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder, away from the run directory. It stays if a failure left anything in it."""
    folder = Path(tempfile.mkdtemp(prefix="mmu-"))
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()


def filled(text: str, values: Mapping[str, Any]) -> str:
    """The text with each `{NAME}` and `{NAME:FORMAT}` replaced. Other braces are left alone."""

    def replacement(found: re.Match[str]) -> str:
        name = found[1].strip()
        if name not in values:
            return found[0]
        try:
            return _written(values[name], found[2] or "")
        except (ValueError, TypeError) as error:
            raise BadInput(f"cannot write {values[name]!r} as {found[0]}: {error}") from None

    return PLACEHOLDER.sub(replacement, text)


def run_command(
    words: Sequence[str], folder: Path, cores: int, environment: Mapping[str, str]
) -> None:
    """Run a command in a folder, with more `environment`. Raises `BadResult` unless it exits 0.

    What it prints is kept in the folder. Unless the user has set the number of threads, its
    libraries get one for each of the `cores`, or one for each rank of an MPI program.
    """
    threads = dict.fromkeys(LIMITS, "1" if Path(words[0]).name in MPI_LAUNCHERS else str(cores))
    inherited = {name: value for name, value in os.environ.items() if name != "OLDPWD"}
    with (folder / STDOUT).open("wb") as out, (folder / STDERR).open("wb") as err:
        try:
            code = subprocess.call(
                words,
                cwd=folder,
                env=threads | inherited | _mpi_slots(cores) | {"PWD": str(folder), **environment},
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
        fault = Killed if code in KILLS else BadResult
        raise fault(f"{ending(code)}, saying {said!r}" if said else ending(code))


def results_json(path: Path) -> Any:
    """What a program wrote to its results file. Raises `BadResult` if that is not JSON."""
    try:
        return json.loads(_results_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise BadResult(f"wrote a {path.name} that is not JSON ({error})") from None


def _mpi_slots(cores: int) -> dict[str, str]:
    """mpirun has a slot for each of a Slurm job's tasks, and a job may be one task of many CPUs."""
    tasks = os.environ.get("SLURM_TASKS_PER_NODE", "")
    return {"SLURM_TASKS_PER_NODE": str(cores)} if tasks.isdecimal() and int(tasks) < cores else {}


def _written(value: Any, form: str) -> str:
    if isinstance(value, list):
        return " ".join(_written(each, form) for each in value)
    if form.endswith("d") and isinstance(value, float) and value.is_integer():
        return format(int(value), form)
    return format(value, form)


def _results_text(path: Path) -> str:
    if not path.is_file():
        raise BadResult(f"did not write its results file, {path.name}")
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _last_line(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - TAIL))
        return file.read().decode(errors="replace").strip().rpartition("\n")[2].strip()
