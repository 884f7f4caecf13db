"""Whether runs reach every level and range that a calibration will ask them about."""

from collections.abc import Iterator, Sequence

import numpy as np

from mmu_cli.arrays import Flags, Floats
from mmu_cli.errors import BadInput
from mmu_cli.problem.data import Runs
from mmu_cli.problem.space import Space, Variable
from mmu_cli.problem.warnings import warn

# n random runs span (n - 1) / (n + 1) of a range on average. Well under that is no accident.
NARROW = 0.7
PRIOR_SDS = 2  # a normal prior needs runs only this far from its mean
SEPARATED = 0.9  # the share of runs that one threshold must sort into lost and kept


def require_coverage(space: Space, runs: Runs) -> None:
    """Refuse runs from which nothing can be learned of a level or a parameter."""
    for title, points in _by_simulator_and_output(space, runs):
        require_points_cover(space, points, title)


def require_points_cover(space: Space, points: Floats, title: str) -> None:
    """Refuse points (run, variable) that lack a level, or never vary a parameter.

    `title` names them in the message.
    """
    unrun = [
        f"{variable.name} = {level}"
        for variable, values in _taken(space, points)
        for at, level in enumerate(variable.levels)
        if at not in values
    ]
    if unrun:
        raise BadInput(
            f"none of {title} has {' or '.join(unrun[:10])}, so nothing is known of the simulator "
            "there. Add runs, or take out of `levels` what is not wanted"
        )
    for variable, values in _taken(space, points):
        width = 0 if variable.is_logarithmic else variable.high - variable.low
        if variable in space.parameters and np.ptp(values) <= 1e-9 * width:
            raise BadInput(
                f"{variable.name} is {values[0]:g} in all of {title}, so it cannot be calibrated. "
                "Add runs that vary it, or take it out of `parameters`"
            )


def warn_of_narrow_runs(space: Space, runs: Runs) -> None:
    """Warn of each range that the runs cover little of."""
    for title, points in _by_simulator_and_output(space, runs):
        for variable, values in _taken(space, points):
            if variable.levels or (variable in space.parameters and np.ptp(values) == 0):
                continue  # `require_coverage` refuses what is lacking there
            share = share_covered(variable, values)
            if share < NARROW * (len(values) - 1) / (len(values) + 1):
                warn(
                    "narrow-runs",
                    f"{variable.name} goes only from {values.min():.4g} to {values.max():.4g} in "
                    f"{title}: {share:.0%} of its range, {variable.low:g} to {variable.high:g}. "
                    "Elsewhere the emulator extrapolates. Add runs there, or narrow the range",
                )


def share_covered(variable: Variable, values: Floats) -> float:
    """How much of a range, on its prior's scale, lies between the least and the greatest value."""
    prior, ends = variable.prior, np.array([variable.low, variable.high])
    reached = np.clip([values.min(), values.max()], *ends)
    if prior.kind.startswith("log"):
        ends, reached = np.log(ends), np.log(reached)
    if prior.kind.endswith("normal") and ends[0] < prior.mean < ends[1]:
        ends = np.clip(prior.mean + PRIOR_SDS * prior.sd * np.array([-1, 1]), *ends)
    return float(np.ptp(reached.clip(*ends)) / np.ptp(ends))


def where_they_lie(variables: Sequence[Variable], points: Floats, lost: Flags) -> str:
    """A sentence on what sets the `lost` runs apart among points (run, variable)."""
    best, rule, side = 0.0, "", lost
    for variable, values in zip(variables, points.T, strict=True):
        for text, flags in (
            () if np.isnan(values).any() or lost.all() else _splits(variable, values, lost)
        ):
            if (agreement := flags[lost].mean() - flags[~lost].mean()) > best:
                best, rule, side = agreement, text, flags
    if lost.sum() > 1 and best > 0.5 and (side == lost).mean() >= SEPARATED:
        some = "All" if side[lost].all() else f"{side[lost].sum():,}"
        others = f"{side[~lost].sum():,}" if side[~lost].any() else "none"
        return f"{some} of them have {rule}, against {others} of the other runs."
    spans = [
        f"{variable.name} {_span(variable, values[lost])}"
        for variable, values in zip(variables, points.T, strict=True)
        if not np.isnan(values).any()
    ]
    return f"{'They lie' if lost.sum() > 1 else 'It lies'} at {'; '.join(spans[:8])}."


def _splits(variable: Variable, values: Floats, lost: Flags) -> Iterator[tuple[str, Flags]]:
    """Each level, or the threshold that best parts the lost runs from the others, either way."""
    for at, level in enumerate(variable.levels):
        yield f"{variable.name} = {level}", values == at
    if not variable.levels:
        order = np.argsort(values)
        lead = np.cumsum(np.where(lost, 1 / lost.sum(), -1 / (~lost).sum())[order])
        below = values[order[lead.argmax()]]
        above = values[order[min(int(lead.argmin()) + 1, len(order) - 1)]]
        yield f"{variable.name} of {below:.4g} or less", values <= below
        yield f"{variable.name} of {above:.4g} or more", values >= above


def _span(variable: Variable, values: Floats) -> str:
    if variable.levels:
        return ", ".join(variable.levels[int(at)] for at in np.unique(values)[:5])
    return " to ".join(dict.fromkeys(f"{each:.4g}" for each in (values.min(), values.max())))


def _taken(space: Space, points: Floats) -> Iterator[tuple[Variable, Floats]]:
    """The variables that a simulator takes, with their values."""
    for at, (variable, values) in enumerate(zip(space.variables, points.T, strict=True)):
        if at != space.group and len(values) and not np.isnan(values).any():
            yield variable, values


def _by_simulator_and_output(space: Space, runs: Runs) -> Iterator[tuple[str, Floats]]:
    """The points of each simulator's runs, and apart those that gave an output if not all did."""
    group = np.full(len(runs.x), np.nan) if space.group is None else runs.x[:, space.group]
    for number in np.unique(group):
        own = runs if np.isnan(number) else runs.take(group == number)
        whose = "" if np.isnan(number) else f" of {space.groups[int(number)]}"
        yield f"the {len(own.x):,} runs{whose}", own.points
        for output, response in zip(space.outputs, own.responses, strict=True):
            if not (gave := ~np.isnan(response.values).all(axis=1)).all():
                yield f"the {gave.sum():,} runs{whose} that give {output.name}", own.points[gave]
