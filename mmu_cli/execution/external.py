"""One run of a `command:` model: its folder laid out, the program run, and its results read."""

import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from mmu_cli.execution import dakota
from mmu_cli.execution.commands import results_json, results_text, run_command
from mmu_cli.execution.placeholders import filled
from mmu_cli.execution.runs import Run
from mmu_cli.execution.tracking import command_words
from mmu_cli.problem.space import Output
from mmu_cli.spec.models import Model

FILES = {"json": ("params.json", "results.json"), "dakota": ("params.in", "results.out")}


@dataclass(frozen=True)
class ExternalRun:
    """`home` is the spec's folder, and `folder` the run's own, which does not exist yet."""

    model: Model
    home: Path
    outputs: Sequence[Output]
    run: Run
    folder: Path

    def answer(self) -> object:
        params, results = self._paths
        self._lay_out()
        results.unlink(missing_ok=True)  # one copied in from an earlier run by hand
        if self.model.protocol == "json":
            run_command(self.words, self.folder, self.model.cores, {})
            return results_json(results)
        paths = {"DAKOTA_PARAMETERS_FILE": str(params), "DAKOTA_RESULTS_FILE": str(results)}
        run_command(self.words, self.folder, self.model.cores, paths)
        return dakota.read_results(results_text(results), self._functions)

    @property
    def words(self) -> list[str]:
        """A Dakota driver that is not told where to put the two files gets them last."""
        words = [filled(word, self._placeholders) for word in command_words(self.model, self.home)]
        placed = any("{params}" in word or "{results}" in word for word in self.model.words)
        return words if placed or self.model.protocol == "json" else [*words, *FILES["dakota"]]

    @property
    def files(self) -> dict[str, str]:
        """The text of each filled template, and of the parameters file."""
        files = {
            name: filled(os.fsdecode((self.home / source).read_bytes()), self._placeholders)
            for name, source in self.model.templates.items()
        }
        if self.model.protocol == "json":
            return files | {self._paths[0].name: json.dumps(self._given) + "\n"}
        text = dakota.parameters_text(self._given, self._functions, self.run.number)
        return files | {self._paths[0].name: text}

    @cached_property
    def _paths(self) -> list[Path]:
        return [self.folder / name for name in FILES[self.model.protocol]]

    @cached_property
    def _given(self) -> dict[str, Any]:
        """The run's values, and after them the constants that they do not override."""
        return {**self.run.values} | {**self.model.constants, **self.run.values}

    @cached_property
    def _placeholders(self) -> dict[str, Any]:
        params, results = self._paths
        ours = {"params": params, "results": results, "spec_dir": self.home}
        return {"cores": self.model.cores} | self._given | ours

    @cached_property
    def _functions(self) -> dakota.Functions:
        return dakota.functions_of(self.outputs, self._given)

    def _lay_out(self) -> None:
        model, folder, files = self.model, self.folder, self.files
        folder.mkdir(parents=True)
        for name in (*model.copy_files, *model.templates, *model.link_files):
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
