"""A user's method, called once in a scratch folder with the tables that it may see."""

import inspect
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from mmu_cli.execution.commands import results_json, run_command
from mmu_cli.execution.functions import call_function, load_function
from mmu_cli.execution.placeholders import filled
from mmu_cli.execution.tracking import command_words
from mmu_cli.spec.models import OwnMethod
from mmu_cli.store.csv_writing import write_table


@dataclass(frozen=True)
class Brief:
    """All that a method is given: tables by name, the problem as JSON holds it, and a seed."""

    tables: Mapping[str, Mapping[str, NDArray[Any]]]
    problem: Mapping[str, Any]
    seed: int


def call_method(method: OwnMethod, home: Path, brief: Brief, folder: Path) -> object:
    """What the method returned, or a `Failure`. `home` is the spec's folder."""
    if method.python:
        return _call_function(method, method.python, home, brief, folder)
    params, results = folder / "params.json", folder / "results.json"
    params.write_text(json.dumps({**brief.problem, "seed": brief.seed, "options": method.options}))
    paths = {name: folder / f"{name}.csv" for name in brief.tables}
    for name, path in paths.items():
        with path.open("w", encoding="utf-8", newline="") as file:
            write_table(file, brief.tables[name])
    values = {"params": params, "results": results, "spec_dir": home, "seed": brief.seed}
    words = [filled(word, method.options | values | paths) for word in command_words(method, home)]
    run_command(words, folder, 1, {})
    return results_json(results)


def _call_function(
    method: OwnMethod, reference: str, home: Path, brief: Brief, folder: Path
) -> object:
    """The function takes those that it names of what is on offer, and all of its options."""
    function = load_function(home, reference)
    offered = {**brief.tables, "problem": brief.problem, "seed": brief.seed}
    parameters = inspect.signature(function).parameters
    if not any(each.kind == each.VAR_KEYWORD for each in parameters.values()):
        offered = {name: value for name, value in offered.items() if name in parameters}
    return call_function(function, offered | method.options, folder, brief.seed)
