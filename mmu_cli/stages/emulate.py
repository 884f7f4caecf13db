"""`emulate`: each fitted emulator at the user's own inputs and parameters."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mmu_cli.errors import BadInput
from mmu_cli.methods.emulator import Emulator
from mmu_cli.problem.data import Runs
from mmu_cli.problem.streams import stream
from mmu_cli.problem.warnings import warn
from mmu_cli.workflow import emulation
from mmu_cli.workflow.predictions import check_draws, further_quantiles, past_the_grid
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
    low, high = np.array([(each.low, each.high) for each in spec.space.variables]).T
    low, high = (
        np.fmin(low, np.fmin.reduce(runs.points)),
        np.fmax(high, np.fmax.reduce(runs.points)),
    )
    given = np.hstack([sites.x, theta])
    outside = ((given < low) | (given > high)).any(axis=1)
    outside |= past_the_grid(runs, sites)
    if outside.any():
        warn(
            "extrapolation",
            f"{outside.sum():,} of {len(sites):,} values are outside the ranges of the spec and of "
            "the runs, where the emulator extrapolates",
            stored=False,
        )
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
