"""Dakota's parameters and results files, in its standard format."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from mmu_cli.execution.answers import BadAnswer
from mmu_cli.problem.space import Output

NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([ed][-+]?\d+|[-+]\d{3})?|nan|inf(inity)?)", re.I)
FORTRAN_EXPONENT = re.compile(r"d|(?<=[\d.])(?=[-+])", re.I)  # 1.5D-03, and 1.5-103
WIDTH = 42


def function_names(outputs: Sequence[Output], constants: Mapping[str, Any]) -> dict[str, list[str]]:
    """Each output's functions. A curve is a field: one for each value of its index, a constant."""
    return {
        each.name: [f"{each.name}_{at + 1}" for at in range(len(constants[each.index]))]
        if each.index
        else [each.name]
        for each in outputs
    }


def parameters_text(variables: Mapping[str, Any], functions: Sequence[str], number: int) -> str:
    reals = [name for name, value in variables.items() if isinstance(value, float)]
    lines = [
        (len(variables), "variables"),
        *((f"{value:.15e}" if name in reals else value, name) for name, value in variables.items()),
        (len(functions), "functions"),
        *((1, f"ASV_{at}:{name}") for at, name in enumerate(functions, 1)),
        (len(reals), "derivative_variables"),
        *((at, f"DVV_{at}:{name}") for at, name in enumerate(reals, 1)),
        (0, "analysis_components"),
        (number, "eval_id"),
        (0, "metadata"),
    ]
    return "".join(f"{value!s:>{WIDTH}} {tag}\n" for value, tag in lines)


def read_results(text: str, functions: Sequence[str]) -> dict[str, float]:
    """Values go by position, as in Dakota, unless their labels are the functions' own names."""
    if text.lstrip().lower().startswith("fail"):
        raise BadAnswer(f"reported {text.strip().splitlines()[0][:100]!r}")
    labelled = [
        (float(FORTRAN_EXPONENT.sub("e", word)), following)
        for word, following in pairwise([*text.split(), ""])
        if NUMBER.fullmatch(word)
    ]
    if len(labelled) != len(functions):
        raise BadAnswer(
            f"wrote {len(labelled)} numbers for {len(functions)} functions: {text.strip()[:100]!r}"
        )
    if {label for _, label in labelled} == set(functions):
        return {label: value for value, label in labelled}
    return {name: value for name, (value, _) in zip(functions, labelled, strict=True)}
