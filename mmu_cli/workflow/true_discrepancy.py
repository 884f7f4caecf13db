"""Reality less the simulator at the true parameters, which a report draws beside each estimate."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.errors import BadInput
from mmu_cli.methods.basis import regrid
from mmu_cli.methods.emulator import Emulator, group_of, to_unit
from mmu_cli.problem.data import Sites
from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.problem.space import Space
from mmu_cli.report.study_data import MethodResults, TrueDiscrepancy
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.simulation import simulate


def true_discrepancy(
    spec: Spec, evidence: Evidence, truth: Truth, methods: Sequence[MethodResults]
) -> TrueDiscrepancy | None:
    """The true discrepancy at the measured and the test sites, or None if it is not known.

    A user's simulator may be costly, so it is not run: the methods' best emulator stands in.
    """
    if np.isnan(truth.parameters).any() or np.isnan(truth.train).all():
        return None
    emulators = {each.name: each.emulator for each in methods if each.emulator}
    if all(part.model for part in spec.simulator.parts.values()):
        source, simulated = "the simulator", partial(_simulated, spec)
    elif emulators and _within_ranges(spec.space, truth.parameters):
        best = min(emulators, key=lambda name: _relative_error(emulators[name]))
        source, simulated = f"{best}'s emulator", partial(_emulated, spec.space, emulators[best])
    else:
        return None

    def at(sites: Sites) -> Floats:
        return simulated(sites, truth.parameters[group_of(spec.space, sites.x)])

    try:
        train, test = at(evidence.observations), at(evidence.test)
    except BadInput:  # at true values that lie outside what it takes
        return None
    return TrueDiscrepancy(truth.train - train, truth.test - test, source)


def _within_ranges(space: Space, theta: Floats) -> bool:
    low, high = np.array([(each.low, each.high) for each in space.parameters]).T
    return bool(((low <= theta) & (theta <= high)).all())


def _relative_error(emulator: Emulator) -> float:
    errors = [(part.check.mean - part.check.actual) / part.basis.scale for part in emulator.parts]
    return float(sum(np.mean(each**2) for each in errors))


def _simulated(spec: Spec, sites: Sites, theta: Floats) -> Floats:
    responses = simulate(spec, sites.x, theta).responses
    return np.array(
        [
            _at_index(responses[output].grid, responses[output].values[site], sites.index[site])
            for site, output in enumerate(sites.output)
        ]
    )


def _emulated(space: Space, emulator: Emulator, sites: Sites, theta: Floats) -> Floats:
    values = np.full(len(sites), np.nan)
    unit = to_unit(space.variables, np.hstack([sites.x, theta]))
    for part, rows in emulator.parts_serving(space, sites):
        for row, curve in zip(rows, part.predict(unit[rows])[0], strict=True):
            values[row] = _at_index(part.basis.grid, curve, sites.index[row])
    return values


def _at_index(grid: Floats, curve: Floats, index: float) -> float:
    return float(regrid(grid, curve, np.array([index]))[0])
