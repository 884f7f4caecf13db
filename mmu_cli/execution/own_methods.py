"""A user's method, called once in a scratch folder with the tables that it may see."""

import copy
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from mmu_cli.execution.dependencies import command_words
from mmu_cli.execution.functions import call_function, loaded, parameters_of
from mmu_cli.execution.programs import filled, results_json, run_command
from mmu_cli.spec.models import OwnMethod
from mmu_cli.spec.study import Spec


@dataclass(frozen=True)
class MethodInputs:
    """All that a method is given: tables by name, the problem as JSON holds it, and a seed."""

    tables: Mapping[str, Mapping[str, NDArray[Any]]]
    problem: Mapping[str, Any]
    seed: int


def call_method(spec: Spec, method: OwnMethod, inputs: MethodInputs, folder: Path) -> object:
    """What the method returned, or a `Failure`. It must be called in a worker."""
    version = spec.version_of(method)
    version.discover_programs()
    if method.python:
        return _call_function(spec, method, inputs, folder)
    returned = _call_program(spec, method, inputs, folder)
    version.check()
    return returned


def _call_function(spec: Spec, method: OwnMethod, inputs: MethodInputs, folder: Path) -> object:
    """The function takes those that it names of what is on offer, and all of its options."""
    offered = {**inputs.tables, "problem": inputs.problem, "seed": inputs.seed}
    with loaded(spec, method) as function:
        named, takes_any = parameters_of(function)
        taken = {name: value for name, value in offered.items() if takes_any or name in named}
        return call_function(function, copy.deepcopy(taken | method.options), folder, inputs.seed)


def _call_program(spec: Spec, method: OwnMethod, inputs: MethodInputs, folder: Path) -> object:
    """Its tables are not for a spreadsheet, so a level such as `+ve` is written as it is."""
    import pandas as pd

    home, params, results = spec.folder.absolute(), folder / "params.json", folder / "results.json"
    params.write_text(
        json.dumps({**inputs.problem, "seed": inputs.seed, "options": method.options})
    )
    paths = {name: folder / f"{name}.csv" for name in inputs.tables}
    for name, path in paths.items():
        pd.DataFrame(inputs.tables[name]).to_csv(path, index=False)
    values = {"params": params, "results": results, "spec_dir": home, "seed": inputs.seed}
    words = [filled(word, method.options | values | paths) for word in command_words(method, home)]
    run_command(words, folder, 1, {})
    return results_json(results)
