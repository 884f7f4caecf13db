"""Fit an emulator: split the runs by output and simulator, reduce each, and fit its components."""

from collections.abc import Iterator

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.errors import BadInput
from mmu_cli.methods.basis import reduce
from mmu_cli.methods.calibrators import built_in
from mmu_cli.methods.emulator import Emulator, Part, to_unit
from mmu_cli.methods.options import Method
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Runs
from mmu_cli.problem.results import Check
from mmu_cli.problem.space import Space
from mmu_cli.surface import Training

FEWEST_RUNS = 3


def fit(
    method: Method, space: Space, runs: Runs, rng: np.random.Generator, runtime: Runtime
) -> Emulator:
    parts = [
        _fit_part(method, space, _informative(method, own, output), output, group, rng, runtime)
        for output in range(len(space.outputs))
        for group, own in by_simulator(space, runs, output)
    ]
    return Emulator(tuple(parts), runs.points)


def check_design(method: Method, space: Space, design: Floats) -> None:
    """Refuse one simulator's points (run, variable) if the method's emulator cannot take them."""
    built_in(method).check_design(*columns_seen(space, design)[1:])


def columns_seen(space: Space, design: Floats) -> tuple[Ints, Floats, Ints]:
    """The variables that a simulator takes, its points on their unit scale, and their levels."""
    taken = np.isfinite(design).all(axis=0)
    columns = np.flatnonzero(taken & (np.arange(len(space.variables)) != space.group))
    levels = np.array([len(space.variables[column].levels) for column in columns])
    return columns, to_unit(space.variables, design).take(columns, axis=1), levels


def by_simulator(space: Space, runs: Runs, output: int) -> Iterator[tuple[int | None, Runs]]:
    """The runs that gave an output, in an order that does not depend on the one they came in."""
    values = runs.responses[output].values
    order = np.lexsort([values[:, 0], *runs.points.T[::-1]])
    runs = runs.take(order[np.isfinite(values[order]).all(axis=1)])
    if space.group is None or np.isnan(runs.x[:, space.group]).all():
        yield None, runs
        return
    for group in np.unique(runs.x[:, space.group]):
        yield int(group), runs.take(runs.x[:, space.group] == group)


def _informative(method: Method, runs: Runs, output: int) -> Runs:
    """An exact repeat tells nothing, and would flatter a check. GPM/SA counts it all the same."""
    if built_in(method).counts_repeats:
        return runs
    rows = np.nan_to_num(np.hstack([runs.points, runs.responses[output].values]))
    return runs.take(np.sort(np.unique(rows, axis=0, return_index=True)[1]))


def _fit_part(
    method: Method,
    space: Space,
    runs: Runs,
    output: int,
    group: int | None,
    rng: np.random.Generator,
    runtime: Runtime,
) -> Part:
    name, response = space.outputs[output].name, runs.responses[output]
    if len(runs.x) < FEWEST_RUNS:
        raise BadInput(f"{len(runs.x)} runs gave {name}; an emulator needs at least {FEWEST_RUNS}")
    columns, points, levels = columns_seen(space, runs.points)
    built_in(method).check_design(points, levels)
    basis, weights = reduce(response.grid, response.values, name, method.emulator)
    surfaces = []
    for k, (values, vector) in enumerate(zip(weights.T.copy(), basis.vectors.T, strict=True)):
        runtime.progress(f"fitting {name}", k / weights.shape[1])
        training = Training(points, levels, values, 1 / float(vector @ vector))
        surfaces.append(built_in(method).fit_surface(training, rng, runtime))
    mean, variance = np.stack([surface.held_out() for surface in surfaces], axis=-1)
    check = Check(surfaces[0].scheme, response.values, basis.expand(mean), basis.spread(variance))
    return Part(output, group, columns, basis, tuple(surfaces), check)
