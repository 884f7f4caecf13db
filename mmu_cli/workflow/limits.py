"""What a study would be refused for in the end, refused before its simulator is run."""

from collections.abc import Iterator, Sequence

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.designs.coverage import require_points_cover
from mmu_cli.errors import BadInput
from mmu_cli.methods.calibrators import built_in
from mmu_cli.problem.experiments import Evidence
from mmu_cli.spec.method_entries import AnyMethod, presets_among
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.calibrators import with_emulators
from mmu_cli.workflow.tables.points import design_points


def check_plan(spec: Spec, methods: Sequence[AnyMethod], evidence: Evidence | None = None) -> None:
    """Refuse designs, and any experiments given, from which these methods could give no result."""
    from mmu_cli.methods.fitting import FEWEST_RUNS, check_design
    from mmu_cli.workflow.predictions import check_stored_draws
    from mmu_cli.workflow.questions.queries import points_of

    for name in spec.questions:
        points_of(spec, name)
    for title, points in _designs(spec):
        require_points_cover(spec.space, points, f"the {len(points):,} runs of {title}")
        for method in with_emulators(methods):
            if len(points) < FEWEST_RUNS:
                raise BadInput(f"{title} is too small: an emulator needs {FEWEST_RUNS} runs")
            check_design(method, spec.space, points)
    for method in presets_among(methods):
        if evidence:
            built_in(method).check_measurements(spec.space, evidence.observations)
            check_stored_draws(method, evidence.test)


def check_designs_fit(spec: Spec, methods: Sequence[AnyMethod]) -> None:
    """Refuse only designs that are too large. A few runs may be wanted for their own sake."""
    from mmu_cli.methods.fitting import check_design

    for _, points in _designs(spec):
        for method in with_emulators(methods):
            check_design(method, spec.space, points)


def _designs(spec: Spec) -> Iterator[tuple[str, Floats]]:
    """Each simulator's design, by its key, as points (run, variable)."""
    for group, part in spec.simulator.parts.items():
        if part.design:
            points = design_points(
                part.design, spec.space, spec.folder, spec.seed, None, part.takes
            )
            key = "simulator" if group is None else f"simulator.by_group.{group}"
            yield f"{key}.design", np.repeat(np.hstack(points), part.replicates, axis=0)
