"""The simulator as an emulator that has no error.

Each output is a `Part` whose surfaces call the simulator. A curve is expanded in a basis, as any
emulator's is, but in one so nearly complete that what it misses is far below the measurements'
errors. The surfaces share their calls, so a point is simulated once for all outputs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.basis import Basis, regrid
from mmu_cli.methods.calibrators import Given
from mmu_cli.methods.emulator import Part, from_unit, to_unit
from mmu_cli.methods.fitting import by_simulator, columns_seen
from mmu_cli.methods.runtime import Simulate
from mmu_cli.problem.data import Runs, Sites
from mmu_cli.problem.results import Check
from mmu_cli.surface import Surface, rounded

# An output's "resolution" is the least difference that its measurements could show: their sd, but
# within these shares of the runs' sd. Errors of bases and surrogates are counted in it.
FINEST, COARSEST, UNSTATED = 1e-7, 1e-2, 1e-3
NEGLIGIBLE = 0.03  # resolutions, summed in quadrature over a whole curve
SAME_VALUE = 1e-9  # of a range: the engine rounds inputs, and the simulator gets them as written


class DirectSimulator:
    """The simulator of each output, at the measurements and at some further `sites`.

    `calls` counts the runs that it has made. It remembers them all until told to `forget`.
    """

    def __init__(
        self,
        given: Given,
        simulate: Simulate,
        sites: Sites | None = None,
        whole_curves: bool = False,
    ) -> None:
        self.space, self.calls, self._simulate = given.space, 0, simulate
        self.observations = given.observations
        needed = [given.observations] if sites is None else [given.observations, sites]
        self.outputs = [
            DirectOutput(
                self, *_outline(given, runs, output, group), None if whole_curves else needed
            )
            for output in range(len(given.space.outputs))
            for group, runs in by_simulator(given.space, given.runs(), output)
        ]
        self._written = [np.unique(x) for x in np.vstack([each.x for each in needed]).T]
        self._known: dict[int | None, dict[bytes, Floats]] = {}

    def values(self, output: "DirectOutput", points: Floats) -> Floats:
        """An output (point, index) in the user's units, at unit points in its columns."""
        known = self._known.setdefault(output.part.group, {})
        keys = [point.tobytes() for point in points]
        if new := {key: row for row, key in enumerate(keys) if key not in known}:
            known.update(zip(new, self.run(output.part, points[list(new.values())]), strict=True))
        return np.array([known[key][self.places[output]] for key in keys])

    def succeeding(self, output: "DirectOutput", points: Floats) -> Floats:
        """The points, with each that fails at a measured setting moved to the nearest that ran."""
        failed = np.flatnonzero(np.isnan(self.values(output, points)).any(axis=-1))
        if not len(failed):
            return points
        known = self._known[output.part.group].items()
        ran = np.array([np.frombuffer(key) for key, values in known if not np.isnan(values).any()])
        measured = output.points(output.settings, np.zeros((len(output.settings), 0)))
        moved, inputs = points.copy(), slice(measured.shape[1])
        for row in failed:
            here = ran[(ran[:, inputs] == points[row, inputs]).all(axis=1)]
            if len(here) and (measured == points[row, inputs]).all(axis=1).any():
                moved[row] = here[((here - points[row]) ** 2).sum(axis=1).argmin()]
        return moved

    def run(self, part: Part, points: Floats) -> Floats:
        """Call a part's simulator, in one batch. Its outputs are returned side by side."""
        unit = np.full((len(points), len(self.space.variables)), np.nan)
        unit[:, part.columns] = points
        values = from_unit(self.space.variables, unit)
        for column, variable in enumerate(self.space.variables):
            if column >= len(self._written):
                values[:, column] = values[:, column].clip(variable.low, variable.high)
            elif not variable.levels:
                margin = SAME_VALUE * (variable.high - variable.low)
                values[:, column] = _snapped(values[:, column], self._written[column], margin)
        self.calls += len(points)
        return self._simulate(part.group, values, self._indices[part.group])

    def forget(self) -> None:
        self._known.clear()

    @cached_property
    def _indices(self) -> Mapping[int | None, dict[int, Floats]]:
        """For each simulator, the index values at which each of its outputs is wanted."""
        found: dict[int | None, dict[int, Floats]] = {}
        for each in self.outputs:
            found.setdefault(each.part.group, {})[each.part.output] = each.indices
        return found

    @cached_property
    def places(self) -> dict["DirectOutput", slice]:
        """Where each output is in a row that `run` returns."""
        places, ends = {}, dict.fromkeys(self._indices, 0)
        for each in self.outputs:
            start = ends[each.part.group]
            ends[each.part.group] += len(each.indices)
            places[each] = slice(start, ends[each.part.group])
        return places


class DirectOutput:
    """One output of one simulator, at those points of its grid that the `needed` sites lie among.

    With None, it is at all of them. `part` has no surfaces yet.
    """

    def __init__(
        self,
        simulator: DirectSimulator,
        part: Part,
        resolution: Floats,
        needed: Sequence[Sites] | None,
    ) -> None:
        self.simulator, self.part = simulator, part
        observations = simulator.observations
        own = [each.index[part.serves(simulator.space, each)] for each in needed or ()]
        self._kept = _around(part.basis.grid, np.concatenate(own or [part.basis.grid]))
        self.indices, self.resolution = part.basis.grid[self._kept], resolution[self._kept]
        self.measured = observations.take(part.serves(simulator.space, observations))
        self.settings, self._setting = np.unique(self.measured.x, axis=0, return_inverse=True)

    def points(self, x: Floats, theta: Floats) -> Floats:
        """Its columns of the unit points, for rows of inputs in the user's units and of unit θ."""
        unit = rounded(to_unit(self.simulator.space.inputs, x))
        both = np.hstack([unit, theta])
        return both.take(self.part.columns[self.part.columns < both.shape[1]], axis=1)

    def resolved(self, points: Floats) -> Floats:
        """The output less its mean over the runs, in resolutions: (point, index)."""
        values = self.simulator.values(self, points).reshape(len(points), len(self.indices))
        return (values - self.part.basis.mean[self._kept]) / self.resolution

    def at_measured_settings(self, theta: Floats) -> Floats:
        """`resolved` for each θ: (θ, setting, index)."""
        x = self.settings
        points = self.points(np.tile(x, (len(theta), 1)), theta.repeat(len(x), axis=0))
        return self.resolved(points).reshape(len(theta), len(x), len(self.indices))

    def residuals(self, theta: Floats) -> Floats:
        """The output less each measurement, in resolutions: (θ, measurement)."""
        nearest = np.searchsorted(
            self.indices, self.measured.index - SAME_VALUE * np.ptp(self.indices)
        )
        at = nearest.clip(max=len(self.indices) - 1)
        measured = (self.measured.value - self.part.basis.mean[self._kept][at]) / self.resolution[
            at
        ]
        return self.at_measured_settings(theta)[:, self._setting, at] - measured

    def repeats_itself(self, theta: Floats) -> bool:
        """Whether two runs at this θ (1, parameter) and a measured setting give the same."""
        twice = self.points(self.settings[:1], theta).repeat(2, axis=0)
        first, second = self.simulator.run(self.part, twice)[:, self.simulator.places[self]]
        return bool(np.abs((first - second) / self.resolution).max() <= NEGLIGIBLE)

    def as_part(self, directions: Floats, surface: Callable[[int], Surface]) -> Part:
        """With a surface for each of the orthonormal `directions` (index, component)."""
        vectors = np.zeros((len(self.part.basis.grid), directions.shape[1]))
        vectors[self._kept] = self.resolution[:, None] / self.resolution.max() * directions
        surfaces = tuple(map(surface, range(directions.shape[1])))
        return replace(
            self.part, basis=replace(self.part.basis, vectors=vectors), surfaces=surfaces
        )

    @cached_property
    def weight_of_a_resolution(self) -> float:
        """How much a surface's weight changes, for one resolution along its direction."""
        return float(self.resolution.max() / self.part.basis.scale)

    def weights(self, directions: Floats, points: Floats) -> Floats:
        """The values of `as_part`'s surfaces: (point, component)."""
        return self.resolved(points) @ directions * self.weight_of_a_resolution


def cached_weights(output: DirectOutput, directions: Floats) -> Callable[[Floats], Floats]:
    """`output.weights`, kept so that each of its surfaces can read them in turn.

    A derivative's step may cross into parameters at which the simulator is allowed to fail. The
    nearest run at that setting then stands in for it.
    """
    known: dict[bytes, Floats] = {}

    def weights(points: Floats) -> Floats:
        if (key := points.tobytes()) not in known:
            known[key] = output.weights(directions, output.simulator.succeeding(output, points))
        return known[key]

    return weights


@dataclass(frozen=True)
class SimulatorSurface(Surface):
    """One component of an output, as the simulator itself gives it."""

    weights: Callable[[Floats], Floats]
    component: int

    is_exact: ClassVar[bool] = True

    def mean(self, points: Floats) -> Floats:
        return self.weights(points)[:, self.component]

    def covariance(self, left: Floats, right: Floats) -> Floats:
        return np.zeros((len(left), len(right)))

    def flops(self, settings: int) -> tuple[float, float]:
        return 0.0, 0.0

    def held_out(self) -> tuple[Floats, Floats]:
        raise TypeError("the simulator itself is not fitted to runs")


def spanning(curves: Floats, allowed: Floats | float = NEGLIGIBLE) -> Floats:
    """The fewest orthonormal directions (index, component) that miss none of the curves
    (curve, index) by more than it is `allowed`.

    They are found from every other curve, so that the rest show whether new curves will be held
    too. If they would not be, every index is a direction of its own.
    """
    scaled = (curves.T / allowed).T[np.isfinite(curves).all(axis=1)]
    if len(scaled) and curves.shape[1] > 1:
        directions = np.linalg.svd(scaled[::2], full_matrices=False)[2].T
        missed = scaled.copy()
        for count, direction in enumerate(directions.T, 1):
            missed -= np.outer(missed @ direction, direction)
            if np.einsum("ci,ci->c", missed, missed).max() <= 1:
                return directions[:, :count]
    return np.eye(curves.shape[1])


def _outline(given: Given, runs: Runs, output: int, group: int | None) -> tuple[Part, Floats]:
    """A part without surfaces, scaled by the runs as an emulator's would be; and its resolution.

    The measured index values join the grid, so that no curve is interpolated twice.
    """
    response, observations = runs.responses[output], given.observations
    own = observations.take(observations.output == output)
    grid = _with_points(response.grid, own.index)
    values = np.array([regrid(response.grid, each, grid) for each in response.values])
    mean = values.mean(axis=0)
    scale = float((values - mean).std(ddof=1)) or float(np.abs(mean).max()) or 1.0
    basis = Basis(grid, mean, scale, np.zeros((len(grid), 0)), np.zeros(len(grid)))
    check = Check("exact", values, values, np.zeros_like(values))
    part = Part(output, group, columns_seen(given.space, runs.points)[0], basis, (), check)

    sd = np.where(own.sd > 0, own.sd, UNSTATED * scale).clip(FINEST * scale, COARSEST * scale)
    if not len(sd):
        return part, np.full(len(grid), UNSTATED * scale)
    order = np.lexsort([sd, own.index])
    index, first = np.unique(own.index[order], return_index=True)
    return part, regrid(index, sd[order][first], grid)


def _with_points(grid: Floats, index: Floats) -> Floats:
    if len(grid) == 1:
        return grid
    inside = index[(grid[0] < index) & (index < grid[-1])]
    return np.union1d(grid, _snapped(inside, grid, SAME_VALUE * np.ptp(grid)))


def _around(grid: Floats, index: Floats) -> Ints:
    """The points of the grid from which the values at these indices are interpolated."""
    if len(grid) == 1 or not len(index):
        return np.zeros(1, dtype=np.int64)
    after = np.searchsorted(grid, index).clip(1, len(grid) - 1)
    return np.union1d(after[index != grid[after - 1]], after[index != grid[after]] - 1)


def _snapped(values: Floats, rising: Floats, margin: float) -> Floats:
    """Each value, or the one of `rising` that is within the margin of it."""
    near = rising[np.searchsorted(rising, values - margin).clip(max=len(rising) - 1)]
    return np.where(np.abs(near - values) <= margin, near, values)
