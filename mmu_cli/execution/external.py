"""One run of a `command:` model: its folder laid out, the program run, and its results read."""

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmu_cli.execution import dakota
from mmu_cli.execution.commands import results_json, results_text, run_command
from mmu_cli.execution.placeholders import filled
from mmu_cli.execution.runs import Run
from mmu_cli.execution.tracking import command_words
from mmu_cli.problem.space import Output
from mmu_cli.problem.threads import LIMITS
from mmu_cli.spec.models import Model

FILES = {"json": ("params.json", "results.json"), "dakota": ("params.in", "results.out")}


def run_external(
    model: Model, home: Path, outputs: Sequence[Output], run: Run, folder: Path
) -> object:
    """What the program answered. `home` is the spec's folder."""
    params, results = (folder / name for name in FILES[model.protocol])
    given = {**run.values} | {**model.constants, **run.values}  # in order, constants last
    values = given | {"params": params, "results": results, "spec_dir": home, "cores": model.cores}
    _lay_out(model, home, folder, values)
    results.unlink(missing_ok=True)  # one copied in from an earlier run by hand
    words = [filled(word, values) for word in command_words(model, home)]
    threads = {name: os.environ.get(name, str(model.cores)) for name in LIMITS}
    if model.protocol == "json":
        _write(params, json.dumps(given).encode())
        run_command(words, folder, threads)
        return results_json(results)

    fields = dakota.function_names(outputs, given)
    functions = [name for names in fields.values() for name in names]
    scalars = {name: value for name, value in given.items() if not isinstance(value, list)}
    _write(params, dakota.parameters_text(scalars, functions, run.number).encode())
    if not any("{params}" in word or "{results}" in word for word in model.words):
        words += [params.name, results.name]
    paths = {"DAKOTA_PARAMETERS_FILE": str(params), "DAKOTA_RESULTS_FILE": str(results)}
    run_command(words, folder, threads | paths)
    found = dakota.read_results(results_text(results), functions)
    return {output: [found[name] for name in names] for output, names in fields.items()}


def _lay_out(model: Model, home: Path, folder: Path, values: Mapping[str, Any]) -> None:
    folder.mkdir(parents=True)
    for name in (*model.copy_files, *model.templates, *model.link_files):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for name, source in model.copy_files.items():
        if (home / source).is_dir():
            shutil.copytree(home / source, folder / name, dirs_exist_ok=True)
        else:
            shutil.copy(home / source, folder / name)
    for name, source in model.templates.items():
        deck = os.fsdecode((home / source).read_bytes())  # every other byte stays as it is
        _write(folder / name, os.fsencode(filled(deck, values)))
        shutil.copymode(home / source, folder / name)
    for name, source in model.link_files.items():
        (folder / name).symlink_to(home / source)


def _write(path: Path, content: bytes) -> None:
    path.unlink(missing_ok=True)  # never through a link, into the user's own file
    path.write_bytes(content)
