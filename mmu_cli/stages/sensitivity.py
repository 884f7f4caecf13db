"""The `sensitivity` stage: the Sobol indices of each method's emulator, and their table."""

from collections.abc import Iterator

import numpy as np

from mmu_cli.methods.options import Method
from mmu_cli.problem.sensitivity import STATISTICS, Sensitivity
from mmu_cli.problem.streams import stream
from mmu_cli.stages.columns import Columns
from mmu_cli.stages.study import Study


def sensitivity(study: Study) -> None:
    if not study.built_in_methods:
        study.say("nothing to do: no method has an emulator of ours")
    for method in study.built_in_methods:
        if study.is_due(study.artifacts.sensitivity(method)):
            _analyse(study, method)


def findings(study: Study) -> dict[str, Sensitivity]:
    """Each method's results, by its name."""
    return {
        method.name: study.read(study.artifacts.sensitivity(method), Sensitivity)
        for method in study.built_in_methods
    }


def sensitivity_table(study: Study) -> Iterator[Columns]:
    spec = study.spec
    names = [*spec.inputs, *spec.parameters]
    order = [[each.name for each in spec.space.variables].index(name) for name in names]
    for method, found in findings(study).items():
        for influence in found.influences:
            indices = np.hstack([influence.main[:, order], influence.total[:, order]])
            yield {
                "method": np.full(2 * len(names), method),
                "output": np.full(
                    2 * len(names), spec.space.part_name(influence.output, influence.group)
                ),
                "variable": np.tile(names, 2),
                "kind": np.repeat(["main", "total"], len(names)),
                **dict(zip(STATISTICS, indices, strict=True)),
            }


def _analyse(study: Study, method: Method) -> None:
    from mmu_cli.methods.emulator import Emulator
    from mmu_cli.methods.sensitivity import analyse
    from mmu_cli.stages.tasks import runtime_of

    emulator = study.read(study.artifacts.emulator(method), Emulator)
    rng = stream(study.spec.seed, "sensitivity")
    found = analyse(study.spec.space, emulator, rng, runtime_of(study, method))
    study.write(study.artifacts.sensitivity(method), found)
