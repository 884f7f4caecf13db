"""What a Dakota analysis driver expects: its parameters file, its results file and its PATH."""

import os
import re
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from mmu_cli.execution.results import BadResult
from mmu_cli.problem.space import Output

NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([ed][-+]?\d+|[-+]\d{3})?|nan|inf(inity)?)", re.I)
FORTRAN_EXPONENT = re.compile(r"d|(?<=[\d.])(?=[-+])", re.I)  # 1.5D-03, and 1.5-103
ASSIGNMENT = re.compile(r"\{\s*([^\s={}]+)\s*=\s*([^\s={}]+)\s*\}")  # APREPRO's { lift = 1.5 }
DERIVATIVES = re.compile(r"(?<!\S)\[.*", re.S)  # gradients and Hessians follow the values

Functions = dict[str, list[str]]  # the labels of each output's response functions


def functions_of(outputs: Sequence[Output], constants: Mapping[str, Any]) -> Functions:
    """The labels of Dakota's response functions, for each output.

    A curve has a function for each value of its index, which is one of the `constants`.
    """
    return {
        each.name: [f"{_label(each.name)}_{at + 1}" for at in range(len(constants[each.index]))]
        if each.index
        else [_label(each.name)]
        for each in outputs
    }


def environment(home: Path, params: str, results: str) -> dict[str, str]:
    """The variables that Dakota sets for a driver, had it been started in the folder `home`."""
    return {
        "DAKOTA_PARAMETERS_FILE": params,
        "DAKOTA_RESULTS_FILE": results,
        "PATH": os.pathsep.join([".", str(home), *os.get_exec_path()]),
    }


def parameters_text(
    values: Mapping[str, Any], functions: Functions, number: int, aprepro: bool
) -> str:
    """The parameters file of the run with this number, in the standard format or APREPRO's.

    Values that are lists or mappings are left out, as Dakota has no place for them.
    """
    variables = {
        _label(name): each for name, each in values.items() if not isinstance(each, list | dict)
    }
    reals = [name for name, value in variables.items() if isinstance(value, float)]
    labels = list(chain(*functions.values()))
    entries = [
        ("DAKOTA_VARS" if aprepro else "variables", len(variables)),
        *variables.items(),
        ("DAKOTA_FNS" if aprepro else "functions", len(labels)),
        *((f"ASV_{at}:{name}", 1) for at, name in enumerate(labels, 1)),
        ("DAKOTA_DER_VARS" if aprepro else "derivative_variables", len(reals)),
        *((f"DVV_{at}:{name}", at) for at, name in enumerate(reals, 1)),
        ("DAKOTA_AN_COMPS" if aprepro else "analysis_components", 0),
        ("DAKOTA_EVAL_ID" if aprepro else "eval_id", number),
        ("DAKOTA_METADATA" if aprepro else "metadata", 0),
    ]
    return "".join(_line(tag, value, aprepro) for tag, value in entries)


def read_results(text: str, functions: Functions) -> dict[str, list[float]]:
    """Each output's values. They go by position, unless labelled with the functions' own names.

    As in Dakota, the file is numbers, each with at most one label after it, and then any
    derivatives in brackets. Anything else raises `BadResult`.
    """
    shown = repr(text.strip()[:100])
    if text.lstrip().lower().startswith("fail"):
        raise BadResult(f"reported {shown}")
    words = DERIVATIVES.sub("", ASSIGNMENT.sub(r" \2 \1 ", text)).split()
    values: list[float] = []
    labels: dict[int, str] = {}
    for word in words:
        if NUMBER.fullmatch(word):
            values.append(float(FORTRAN_EXPONENT.sub("e", word)))
        elif not values or len(values) in labels:
            raise BadResult(f"wrote {word[:40]!r} where a number belongs: {shown}")
        else:
            labels[len(values)] = word
    names = list(chain(*functions.values()))
    if len(values) != len(names):
        raise BadResult(f"wrote {len(values)} numbers, not {len(names)}: {shown}")
    found = dict(zip(_labelled_order(labels, names), values, strict=True))
    return {output: [found[name] for name in own] for output, own in functions.items()}


def _labelled_order(labels: Mapping[int, str], names: list[str]) -> list[str]:
    """The function that each value belongs to. `labels` are by the values' positions, from 1."""
    spellings = {name.casefold(): name for name in names} | {name: name for name in names}
    named = {at: spellings.get(it) or spellings.get(it.casefold()) for at, it in labels.items()}
    if set(named.values()) == set(names):
        return [str(name) for name in named.values()]
    for at, name in named.items():
        if name not in (None, names[at - 1]):
            raise BadResult(
                f"wrote {labels[at]} in the place of {names[at - 1]}; label every value with its "
                "output's name, or list `outputs` in the order in which they are written"
            )
    return names


def _label(name: str) -> str:
    """Drivers split lines at blanks, so Dakota allows none in a name."""
    return re.sub(r"\s+", "_", name)


def _line(tag: str, value: object, aprepro: bool) -> str:
    text = f"{value:.15e}" if isinstance(value, float) else str(value)
    if not aprepro:
        return f"{text:>43} {tag}\n"
    quoted = f'"{text}"' if isinstance(value, str) else text
    return f"{'':20}{{ {tag:<15} = {quoted:>22} }}\n"
