"""The columns that tables and labelled arrays share."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from mmu_cli.arrays import Floats
from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import Posterior
from mmu_cli.problem.space import Space, Variable
from mmu_cli.spec.study import Spec
from mmu_cli.store.csv_writing import cells

Columns = dict[str, NDArray[Any]]
Entry = TypeVar("Entry")


def variable_columns(
    variables: Sequence[Variable], values: Floats, order: Iterable[str]
) -> Columns:
    """Each variable's values, or its levels by name, in the order given."""
    columns = {each.name: cells(values[:, at], each.levels) for at, each in enumerate(variables)}
    return {name: columns[name] for name in order}


def site_columns(spec: Spec, sites: Sites) -> Columns:
    """The inputs, and each curve's index, which is blank in the rows of other outputs."""
    space = spec.space
    index_of = np.array([output.index for output in space.outputs])[sites.output]
    indices = {
        output.index: np.where(index_of == output.index, sites.index, np.nan)
        for output in space.outputs
        if output.index
    }
    return variable_columns(space.inputs, sites.x, spec.inputs) | indices


def output_names(space: Space, sites: Sites) -> NDArray[Any]:
    return np.array([output.name for output in space.outputs], dtype=object)[sites.output]


def unknown_levels(space: Space, posterior: Posterior) -> list[tuple[str, ...]]:
    """The levels that each column of a posterior holds positions in, if any."""
    parameters = (unknown.parameter for unknown in posterior.unknowns)
    return [() if at is None else space.parameters[at].levels for at in parameters]


def apart_from(taken: Collection[str], entries: Mapping[str, Entry]) -> dict[str, Entry]:
    """A user's name that is also one of ours, such as an input `weight`, gains an underscore."""

    def renamed(name: str) -> str:
        candidate = name
        while candidate in taken or (candidate != name and candidate in entries):
            candidate += "_"
        return candidate

    return {renamed(name): entry for name, entry in entries.items()}
