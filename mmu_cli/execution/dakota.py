"""Dakota's parameters and results files, in its standard format."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain, pairwise
from typing import Any

from mmu_cli.execution.answers import BadAnswer
from mmu_cli.problem.space import Output

NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([ed][-+]?\d+|[-+]\d{3})?|nan|inf(inity)?)", re.I)
FORTRAN_EXPONENT = re.compile(r"d|(?<=[\d.])(?=[-+])", re.I)  # 1.5D-03, and 1.5-103
WIDTH = 43


Functions = dict[str, list[str]]  # each output's, by name


def functions_of(outputs: Sequence[Output], constants: Mapping[str, Any]) -> Functions:
    """A curve is a field, with a function for each value of its index, which is a constant."""
    return {
        each.name: [f"{each.name}_{at + 1}" for at in range(len(constants[each.index]))]
        if each.index
        else [each.name]
        for each in outputs
    }


def parameters_text(values: Mapping[str, Any], functions: Functions, number: int) -> str:
    """Lists and mappings have no place in the file."""
    variables = {name: each for name, each in values.items() if not isinstance(each, list | dict)}
    reals = [name for name, value in variables.items() if isinstance(value, float)]
    names = list(chain(*functions.values()))
    lines = [
        (len(variables), "variables"),
        *((f"{value:.15e}" if name in reals else value, name) for name, value in variables.items()),
        (len(names), "functions"),
        *((1, f"ASV_{at}:{name}") for at, name in enumerate(names, 1)),
        (len(reals), "derivative_variables"),
        *((at, f"DVV_{at}:{name}") for at, name in enumerate(reals, 1)),
        (0, "analysis_components"),
        (number, "eval_id"),
        (0, "metadata"),
    ]
    return "".join(f"{value!s:>{WIDTH}} {tag}\n" for value, tag in lines)


def read_results(text: str, functions: Functions) -> dict[str, list[float]]:
    """Values go by position, as in Dakota, unless their labels are the functions' own names."""
    if text.lstrip().lower().startswith("fail"):
        raise BadAnswer(f"reported {text.strip().splitlines()[0][:100]!r}")
    names = list(chain(*functions.values()))
    pairs = [pair for pair in pairwise([*text.split(), ""]) if NUMBER.fullmatch(pair[0])]
    if len(pairs) != len(names):
        raise BadAnswer(f"wrote {len(pairs)} numbers, not {len(names)}: {text.strip()[:100]!r}")
    labels = [label for _, label in pairs]
    values = [float(FORTRAN_EXPONENT.sub("e", word)) for word, _ in pairs]
    found = dict(zip(labels if set(labels) == set(names) else names, values, strict=True))
    return {output: [found[name] for name in own] for output, own in functions.items()}
