"""What a model returns for one run, checked against the spec's outputs."""

import math
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.problem.space import Output

Result = dict[str, Any]  # each name's number or list of numbers, as JSON holds them
Curve = tuple[Floats, Floats]  # its grid and its values


class BadResult(ValueError):
    """The message reads on from "it"."""


def checked(returned: object, outputs: Sequence[Output], constants: Mapping[str, Any]) -> Result:
    """What a model returned, as a `Result`. Raises `BadResult` if an output is missing or unfit.

    Any other plain numbers are kept too, so that listing one as an output later costs no run.
    """
    given = by_name(returned, outputs)
    result: Result = {
        name: value
        for name, value in given.items()
        if isinstance(name, str) and isinstance(value, float | int)
    }
    for output in outputs:
        if output.name not in given:
            others = f", only {', '.join(map(repr, given))}" if given else ""
            raise BadResult(f"gave no {output.name!r}{others}")
        if output.index:
            result |= _curve(output, given[output.name], {**constants, **given}.get(output.index))
        else:
            result[output.name] = _number(output.name, given[output.name])
        if output.sd_name in given:
            result.pop(output.sd_name, None)
            result |= _stated_sd(output, given[output.sd_name], np.shape(result[output.name]))
    return result


def by_name(returned: object, outputs: Sequence[Output]) -> Mapping[str, Any]:
    """What a model returned, as a mapping by output. A lone value stands for the only output."""
    if isinstance(returned, Mapping):
        return returned
    if len(outputs) > 1:
        names = ", ".join(output.name for output in outputs)
        raise BadResult(f"gave {reprlib.repr(returned)}, not a mapping with {names}")
    return {outputs[0].name: returned}


def values_of(result: Result, outputs: Sequence[Output]) -> dict[str, float | Curve]:
    """Each output's number, or its curve as a grid and its values."""
    return {
        each.name: (np.array(result[each.index]), np.array(result[each.name]))
        if each.index
        else result[each.name]
        for each in outputs
    }


def numbers(name: str, value: object) -> Floats:
    """A model's value as an array of floats. Raises `BadResult` unless all are finite and real."""
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError):
        raise BadResult(f"gave {name} as {reprlib.repr(value)}, which is no array") from None
    if array.dtype.kind not in "biuf":
        raise BadResult(f"gave {name} as {reprlib.repr(value)}, not as a number")
    if not np.isfinite(array).all():
        raise BadResult(f"gave {array[~np.isfinite(array)][0]} for {name}")
    return array.astype(float)


def _number(name: str, value: object) -> float:
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    array = numbers(name, value)
    if array.size != 1:
        raise BadResult(f"gave {array.size} numbers for {name}, which has no `index` in the spec")
    return array.item()


def _curve(output: Output, values: object, grid: object) -> Result:
    if grid is None:
        raise BadResult(f"gave the curve {output.name} without its index {output.index!r}")
    along, at = numbers(output.name, values), numbers(output.index, grid)
    if along.ndim != 1 or along.shape != at.shape or not along.size:
        raise BadResult(
            f"gave {output.name} the shape {along.shape} and {output.index} the shape {at.shape}; "
            "they must be lists of one length"
        )
    if len(np.unique(at)) < len(at):
        raise BadResult(f"repeated a value of {output.index}")
    return {output.name: along.tolist(), output.index: at.tolist()}


def _stated_sd(output: Output, sd: object, shape: tuple[int, ...]) -> Result:
    """A stochastic code's own estimate of its error. It is optional, so a bad one fails no run."""
    try:
        stated = np.broadcast_to(numbers(output.sd_name, sd), shape)
    except ValueError:
        return {}
    return {output.sd_name: stated.tolist()} if (stated >= 0).all() else {}


def each_run(returned: object, outputs: Sequence[Output], count: int) -> list[Mapping[str, Any]]:
    """A vectorised function's result, run by run. Runs may share one grid."""
    given = by_name(returned, outputs)
    indices = {output.index for output in outputs} & given.keys()
    names = indices | ({output.name for output in outputs} & given.keys())
    sds = {output.sd_name for output in outputs} & given.keys()
    names |= {name for name in sds if len(_entries(given[name])) == count}
    columns = {name: _entries(given[name]) for name in names}
    for name, entries in columns.items():
        if name in indices and all(map(np.isscalar, entries)):
            columns[name] = [entries] * count
        elif len(entries) != count:
            raise BadResult(f"gave {len(entries)} values of {name} for {count} runs")
    return [{name: entries[at] for name, entries in columns.items()} for at in range(count)]


def _entries(value: Any) -> Sequence[Any]:
    """Runs' curves may differ in length, so a list is not made into an array."""
    return value if isinstance(value, list | tuple) else np.atleast_1d(value).tolist()
