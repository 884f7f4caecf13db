"""A user's own method, asked in memory: what it is told, and how it is called."""

import math
import shutil
from dataclasses import replace
from typing import Any

import numpy as np

from mmu_cli.errors import ModelFailed
from mmu_cli.execution.own_methods import Brief, call_method
from mmu_cli.execution.programs import scratch_folder
from mmu_cli.execution.results import BadResult
from mmu_cli.execution.runs import Failure
from mmu_cli.execution.workers import Lost, isolated
from mmu_cli.problem.data import Observations, Runs, Sites
from mmu_cli.problem.results import Posterior, Prediction
from mmu_cli.problem.space import Output, Space, Variable
from mmu_cli.spec.models import OwnMethod
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.own_draws import read_draws
from mmu_cli.workflow.tables.columns import (
    Columns,
    experiments_rows,
    simulations_rows,
    site_columns,
)
from mmu_cli.workflow.tables.long_form import SideBySide


def run_own_method(
    spec: Spec,
    method: OwnMethod,
    runs: Runs,
    observations: Observations,
    sites: Sites,
    rng: np.random.Generator,
) -> tuple[Posterior, Prediction]:
    """What it returns is read in the worker, where the types of the user's own libraries exist."""
    space = _with_new_groups(spec.space, sites)
    rows = SideBySide.of(space, sites)
    tables = {
        "experiments": experiments_rows(spec, observations),
        "simulations": simulations_rows(spec, runs),
        "test": _test_table(spec, rows),
    }
    problem = _problem(space) | {"test_rows": len(rows.firsts)}
    brief = Brief(tables, problem, int(rng.integers(2**31)))
    with scratch_folder() as folder:

        def work() -> tuple[Posterior, Prediction] | Failure:
            try:
                returned = call_method(spec, method, brief, folder)
                if isinstance(returned, Failure):
                    return returned
                return read_draws(returned, space, sites, rows.row)
            except BadResult as fault:
                return Failure(f"it {fault}")

        result = isolated(work, method.timeout)
        if isinstance(result, Failure) and result.traceback:
            (folder / "traceback.txt").write_text(result.traceback, errors="backslashreplace")
        if isinstance(result, Failure | Lost):
            kept = f"; see {folder}" if any(folder.iterdir()) else ""
            raise ModelFailed(f"the method {method.name} failed: {result.reason}{kept}")
        shutil.rmtree(folder, ignore_errors=True)
    return result


def _with_new_groups(space: Space, sites: Sites) -> Space:
    """With a further level for each group that a question adds past the last."""
    if space.group is None:
        return space
    count, stem = int(sites.x[:, space.group].max()) + 1 - len(space.groups), "new"
    while any(level.startswith(f"{stem}_") for level in space.groups):
        stem += "_"
    levels = (*space.groups, *(f"{stem}_{number + 1}" for number in range(count)))
    inputs = list(space.inputs)
    inputs[space.group] = replace(inputs[space.group], levels=levels, high=len(levels) - 1.0)
    return replace(space, inputs=tuple(inputs))


def _test_table(spec: Spec, rows: SideBySide) -> Columns:
    """Where noise is relative, a held-out measurement's sd would give away its value."""
    sites = rows.sites
    sds = rows.spread(np.where(np.isnan(sites.relative_sd), sites.sd, np.nan))
    shares = rows.spread(sites.relative_sd)
    stated = {f"{name}_sd": sd for name, sd in sds.items()}
    stated |= {f"{name}_relative_sd": share for name, share in shares.items()}
    columns = site_columns(spec, sites.take(rows.firsts), rows.space)
    return columns | {name: each for name, each in stated.items() if not np.isnan(each).all()}


def _problem(space: Space) -> dict[str, Any]:
    """It is made from the space, which holds no truth and nothing hidden."""
    return {
        "inputs": {each.name: _extent(each) for each in space.inputs},
        "parameters": {each.name: _parameter(each) for each in space.parameters},
        "outputs": {each.name: _output(each) for each in space.outputs},
        "groups": None if space.group is None else space.inputs[space.group].name,
        "constraints": list(space.constraints),
    }


def _extent(variable: Variable) -> dict[str, Any]:
    if variable.levels:
        return {"levels": list(variable.levels)}
    return {"range": [variable.low, variable.high]}


def _parameter(variable: Variable) -> dict[str, Any]:
    prior = variable.prior
    shape = {"mean": prior.mean, "sd": prior.sd} if prior.kind.endswith("normal") else {}
    return _extent(variable) | {
        "prior": {"distribution": prior.kind, **shape},
        "link": variable.link,
    }


def _output(output: Output) -> dict[str, Any]:
    low, high = (each if math.isfinite(each) else None for each in (output.low, output.high))
    return {"index": output.index or None, "min": low, "max": high}
