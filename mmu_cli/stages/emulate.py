"""`emulate`: each fitted emulator at the user's own inputs and parameters."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.errors import BadInput
from mmu_cli.methods.emulator import Emulator
from mmu_cli.problem.data import Runs, Sites
from mmu_cli.problem.space import Space
from mmu_cli.problem.streams import stream
from mmu_cli.problem.warnings import warn
from mmu_cli.scoring.extrapolation import past_the_grid
from mmu_cli.workflow import emulation
from mmu_cli.workflow.predictions import check_draws, further_quantiles
from mmu_cli.workflow.tables.columns import Columns
from mmu_cli.workspace.workspace import Workspace


def emulate(
    workspace: Workspace,
    points: Any,
    draws: int | None = None,
    quantiles: str | Iterable[float] = (),
) -> Iterator[Columns]:
    """The table of each emulator's summary at the points or, with `draws`, of joint draws."""
    spec, further = workspace.spec, further_quantiles(quantiles, draws)
    if not (methods := workspace.emulated_methods):
        raise BadInput("none of these methods has an emulator")
    emulators = workspace.read_each(workspace.artifacts.emulator, Emulator, methods)
    runs = workspace.read(workspace.artifacts.simulations, Runs)
    sites, theta = emulation.points_to_emulate(points, spec, runs)
    check_draws(draws, len(sites))
    _warn_of_extrapolation(spec.space, runs, sites, theta)
    rows = len(sites) * (draws or 1)
    for name, emulator in emulators:
        if draws:
            rng = stream(spec.seed, "emulate")
            chunks = emulation.joint_draw_rows(spec, name, emulator, sites, theta, draws, rng)
        else:
            chunks = emulation.summary_rows(spec, name, emulator, sites, theta, further)
        workspace.progress(activity := f"{name}: emulating", done := 0.0)
        for columns in chunks:
            yield columns
            workspace.progress(activity, done := done + len(columns["method"]) / rows)


def _warn_of_extrapolation(space: Space, runs: Runs, sites: Sites, theta: Floats) -> None:
    ranges = np.array([(each.low, each.high) for each in space.variables]).T
    known, asked = np.vstack([ranges, runs.points]), np.hstack([sites.x, theta])
    outside = (asked < np.nanmin(known, axis=0)) | (asked > np.nanmax(known, axis=0))
    if count := np.count_nonzero(outside.any(axis=1) | past_the_grid(runs, sites)):
        warn(
            "extrapolation",
            f"{count:,} of {len(sites):,} values are outside the ranges of the spec and of the "
            "runs, where the emulator extrapolates",
            stored=False,
        )
