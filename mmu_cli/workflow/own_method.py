"""A user's own method, asked in memory: what it is told, and what it may return."""

import math
import reprlib
import shutil
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.errors import ModelFailed
from mmu_cli.execution.own_methods import MethodInputs, call_method
from mmu_cli.execution.programs import scratch_folder
from mmu_cli.execution.results import BadResult, by_name, numbers
from mmu_cli.execution.runs import Failure
from mmu_cli.execution.workers import Lost, isolated
from mmu_cli.problem.data import Observations, Runs, Sites
from mmu_cli.problem.results import QUANTITIES, Posterior, Prediction, Unknown
from mmu_cli.problem.space import Output, Space, Variable
from mmu_cli.spec.faults import suggestion
from mmu_cli.spec.models import OwnMethod
from mmu_cli.spec.study import Spec
from mmu_cli.spec.variables import level_position
from mmu_cli.workflow.tables.columns import (
    Columns,
    experiments_rows,
    simulations_rows,
    site_columns,
)
from mmu_cli.workflow.tables.long_form import SideBySide

KEYS = (*QUANTITIES, "weight", "parameters", "parameters_weight")


def run_own_method(
    spec: Spec,
    method: OwnMethod,
    runs: Runs,
    observations: Observations,
    sites: Sites,
    rng: np.random.Generator,
) -> tuple[Posterior, Prediction]:
    """Call a user's method on the runs and measurements, for its draws at the sites.

    Raises `ModelFailed` if it fails. What it returns is read in the worker, where the types of the
    user's own libraries exist.
    """
    space = _with_new_groups(spec.space, sites)
    rows = SideBySide.of(space, sites)
    tables = {
        "experiments": experiments_rows(spec, observations),
        "simulations": simulations_rows(spec, runs),
        "test": _test_table(spec, rows),
    }
    problem = _problem(space) | {"test_rows": len(rows.firsts)}
    inputs = MethodInputs(tables, problem, int(rng.integers(2**31)))
    with scratch_folder() as folder:

        def work() -> tuple[Posterior, Prediction] | Failure:
            try:
                returned = call_method(spec, method, inputs, folder)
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
    """The settings to predict at, with the noise that is stated there."""
    sites = rows.sites
    sds = rows.spread(sites.sd_before_measuring)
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


def read_draws(
    returned: object, space: Space, sites: Sites, rows: Ints
) -> tuple[Posterior, Prediction]:
    """The posterior and the prediction in what a user's method `returned`, or `BadResult`.

    `rows` holds each site's row in the table of test points that the method was given.
    """
    if not isinstance(returned, Mapping):
        raise BadResult(f"gave {reprlib.repr(returned)}, not a mapping with the key 'reality'")
    _known(returned, KEYS, "")
    if "reality" not in returned:
        raise BadResult("gave no draws of 'reality'")
    draws = {
        name: _at_sites(name, returned[name], space, sites, rows)
        for name in QUANTITIES
        if name in returned
    }
    count = _one_count({name: len(each) for name, each in draws.items()})
    weight = _weights("weight", returned.get("weight"), count)
    each_site = np.repeat(weight[:, None], len(sites), axis=1)
    prediction = Prediction(tuple(draws), np.stack(list(draws.values())), each_site)
    return _posterior(returned, space), prediction


def _at_sites(quantity: str, given: object, space: Space, sites: Sites, rows: Ints) -> Floats:
    """(draw, site), from each output's (draw, row). Rows of other outputs may hold anything."""
    outputs = by_name(given, space.outputs)
    _known(outputs, [each.name for each in space.outputs], f" in {quantity}")
    columns = {}
    for at in np.unique(sites.output):
        name = space.outputs[at].name
        if name not in outputs:
            raise BadResult(f"gave no {quantity} draws of {name}")
        columns[at] = _columns(f"{quantity} of {name}", outputs[name], rows, sites.output == at)
    count = _one_count({space.outputs[at].name: len(each) for at, each in columns.items()})
    draws = np.empty((count, len(sites)))
    for at, each in columns.items():
        draws[:, sites.output == at] = each
    return draws


def _columns(label: str, given: Any, rows: Ints, wanted: Flags) -> Floats:
    try:
        table = np.asarray(given, dtype=float)
    except (ValueError, TypeError):
        raise BadResult(f"gave {label} as {reprlib.repr(given)}, not as an array") from None
    if table.ndim != 2 or table.shape[1] != rows.max() + 1 or len(table) < 2:
        raise BadResult(
            f"gave {label} the shape {table.shape}; it needs a row for each of two or more draws, "
            f"and a column for each of the {rows.max() + 1} rows of the test table"
        )
    return numbers(label, table[:, rows[wanted]])


def _posterior(returned: Mapping[str, Any], space: Space) -> Posterior:
    """Draws that are as many as the predictions' share their weights, unless given their own."""
    given = returned.get("parameters", {})
    if not isinstance(given, Mapping):
        raise BadResult("gave parameters that are not a mapping from each name to its draws")
    _known(given, [each.name for each in space.parameters], " in parameters")
    columns: dict[Unknown, Floats] = {}
    for at, variable in enumerate(space.parameters):
        entry = given.get(variable.name, {})
        if not isinstance(entry, Mapping):
            columns[Unknown(variable.name, at)] = _parameter_draws(variable, entry)
            continue
        _known(entry, space.groups, f" as a group of {variable.name}")
        for group, draws in entry.items():
            unknown = Unknown(f"{variable.name}[{group}]", at, space.groups.index(group))
            columns[unknown] = _parameter_draws(variable, draws)
    if not columns:
        return Posterior((), np.empty((1, 1, 0)), np.ones((1, 1)))
    count = _one_count({unknown.name: len(each) for unknown, each in columns.items()})
    shared = returned.get("weight") if np.shape(returned.get("weight", ())) == (count,) else None
    weight = _weights("parameters_weight", returned.get("parameters_weight", shared), count)
    return Posterior(tuple(columns), np.column_stack(list(columns.values()))[None], weight[None])


def _parameter_draws(variable: Variable, given: Any) -> Floats:
    if variable.levels:
        names = np.asarray(given, dtype=object).ravel().tolist()
        given = [level_position(variable.levels, name) for name in names]
        if None in given:
            raise BadResult(f"gave {names[given.index(None)]!r}, not a level, for {variable.name}")
    draws = numbers(variable.name, given)
    if draws.ndim != 1 or not draws.size:
        raise BadResult(f"gave {variable.name} the shape {draws.shape}, not a list of draws")
    return draws


def _weights(key: str, given: object, count: int) -> Floats:
    weight = np.ones(count) if given is None else numbers(key, given)
    if weight.shape != (count,) or weight.min() < 0 or not weight.any():
        raise BadResult(f"gave a {key} that is not {count} numbers, none below 0 and not all 0")
    return weight / weight.max() / (weight / weight.max()).sum()


def _one_count(counts: Mapping[str, int]) -> int:
    if len(set(counts.values())) > 1:
        found = ", ".join(f"{count} of {name}" for name, count in counts.items())
        raise BadResult(f"gave different numbers of draws: {found}")
    return max(counts.values())


def _known(given: Mapping[str, Any], known: Collection[str], place: str) -> None:
    for name in given:
        if name not in known:
            raise BadResult(f"gave the unknown {name!r}{place}{suggestion(str(name), known)}")
