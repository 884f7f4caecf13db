"""A fitted emulator: for each output of each simulator, latent surfaces and a linear basis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.errors import BadInput
from mmu_cli.methods.basis import Basis
from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import Check
from mmu_cli.problem.space import Space, Variable
from mmu_cli.surface import Surface, crps, unit_quantile


def to_unit(variables: Sequence[Variable], values: Floats) -> Floats:
    """Map each column's range to [0, 1]. Levels keep their numbers."""
    low = np.array([0.0 if each.levels else each.low for each in variables])
    high = np.array([1.0 if each.levels else each.high for each in variables])
    return (values - low) / (high - low)


def from_unit(variables: Sequence[Variable], unit: Floats) -> Floats:
    low = np.array([0.0 if each.levels else each.low for each in variables])
    high = np.array([1.0 if each.levels else each.high for each in variables])
    return low + unit * (high - low)


def group_of(space: Space, x: Floats) -> Ints:
    """Each setting's group, or 0 where there are none."""
    return np.zeros(len(x), np.int64) if space.group is None else x[:, space.group].astype(np.int64)


SURPRISING = 3.0  # sds, in a held-out run's error


@dataclass(frozen=True)
class ExpectedError:
    """How an emulator is expected to do at a new run, in the user's units."""

    rmse: float
    crps: float
    coverage90: float

    @classmethod
    def of(cls, check: Check, freedom: float, new_sd: Floats) -> "ExpectedError":
        """From the held-out runs' errors in sds, and the sds (point, index) claimed at new runs.

        A held-out run is farther from the others than a new one is, and much farther if it lies
        in a corner or on a grid. Its error in sds does not depend on that. But a slight error where
        next to none was claimed foretells no great one, so past `SURPRISING` it counts by its size.
        """
        miss, typical = np.abs(check.mean - check.actual), np.sqrt(np.mean(new_sd**2, axis=0))
        z = miss / np.maximum(check.sd, 1e-150)
        inside = z <= unit_quantile(0.95, freedom)
        z = np.minimum(z, np.maximum(SURPRISING, miss / np.maximum(typical, 1e-150)))
        rmse = np.sqrt(np.mean((z * typical) ** 2))
        score = np.mean(crps(z, np.ones(1), freedom).mean(axis=0) * new_sd.mean(axis=0))
        return cls(float(rmse), float(score), float(inside.mean()))


@dataclass(frozen=True)
class Part:
    """The emulator of one output, for one group's simulator or (None) for all groups.

    Its surfaces see `columns` of the space's variables, on the unit scale.
    """

    output: int
    group: int | None
    columns: Annotated[Ints, "column"]
    basis: Basis
    surfaces: tuple[Surface, ...]
    check: Check
    expected: ExpectedError | None = None  # None only if release 1.0 fitted it

    @property
    def degrees_of_freedom(self) -> float:
        """Of the Student's t that its errors follow. Infinity makes them normal."""
        return self.surfaces[0].degrees_of_freedom

    def serves(self, space: Space, sites: Sites) -> Flags:
        ours = sites.output == self.output
        return ours if self.group is None else ours & (group_of(space, sites.x) == self.group)

    def predict(self, unit: Floats, noisy: bool = False) -> tuple[Floats, Floats]:
        """Mean and sd in the user's units, (point, index), at unit points (point, variable).

        If `noisy`, the sd is that of one run of a stochastic simulator, and not of its mean.
        """
        mean, variance = self._moments(unit[:, self.columns], noisy)
        return self.basis.expand(mean), self.basis.spread(mean, variance)

    def summary(self, unit: Floats, index: Floats, shares: Sequence[float]) -> Floats:
        """The mean, the sd and these quantiles (figure, site), at each site's point and index.

        Noise that only the runs have shown may be the simulator's own structure, so it is included.
        """
        points, point = np.unique(unit[:, self.columns], axis=0, return_inverse=True)
        means, variances = self._moments(points, self.surfaces[0].noise_is_inferred)
        basis = self.basis.at(index)
        centre = basis.mean + basis.scale * (means[point] * basis.vectors).sum(axis=1)
        variance = (variances[point] * basis.vectors**2).sum(axis=1) + basis.missed**2
        sd, mean = basis.scale * np.sqrt(variance), basis.unlinked(centre)
        ends = [centre + sd * unit_quantile(share, self.degrees_of_freedom) for share in shares]
        return np.array(
            [mean, sd * np.abs(mean) if basis.log_sign else sd, *map(basis.unlinked, ends)]
        )

    def draws(self, unit: Floats, index: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Draws (draw, site) that have the `summary`'s distribution, each of one function."""
        points, point = np.unique(unit[:, self.columns], axis=0, return_inverse=True)
        basis, freedom = self.basis.at(index), min(self.degrees_of_freedom, 1e9)
        centre, errors = (
            np.zeros(len(index)),
            basis.missed * rng.standard_normal((count, len(index))),
        )
        for surface, vector in zip(self.surfaces, basis.vectors.T, strict=True):
            own = surface.errors(points, count, rng, exact=True)
            if self.surfaces[0].noise_is_inferred:
                own += np.sqrt(surface.noise(points)) * rng.standard_normal(own.shape)
            centre, errors = (
                centre + vector * surface.mean(points)[point],
                errors + vector * own[:, point],
            )
        errors *= np.sqrt((freedom - 2) / rng.chisquare(freedom, (count, 1)))
        return basis.unlinked(basis.mean + basis.scale * (centre + errors))

    def _moments(self, points: Floats, noisy: bool) -> tuple[Floats, Floats]:
        """Of each surface: (point, component)."""
        points = np.ascontiguousarray(points)
        mean, variance = np.stack([each.predict(points) for each in self.surfaces], axis=-1)
        if noisy:
            variance += np.column_stack([each.noise(points) for each in self.surfaces])
        return mean, variance

    def sample(self, unit: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Draws of the latent weights: (draw, point, component). `basis.expand` gives outputs."""
        points = np.ascontiguousarray(unit[:, self.columns])
        return np.stack([each.sample(points, count, rng) for each in self.surfaces], axis=-1)


@dataclass(frozen=True)
class Emulator:
    """`design` holds the runs' inputs and parameters, in the user's units.

    If some of the `parts` emulate a curve's logarithm, `linear_parts` has those that do not.
    """

    parts: tuple[Part, ...]
    design: Annotated[Floats, "run", "variable"]
    linear_parts: tuple[Part, ...] = ()

    def parts_serving(self, space: Space, sites: Sites) -> list[tuple[Part, Ints]]:
        """Each part that serves some of the sites, with their positions. None may be left over."""
        served = [(part, np.flatnonzero(part.serves(space, sites))) for part in self.parts]
        if sum(len(rows) for _, rows in served) < len(sites):
            raise BadInput("a point is in a group whose simulator does not give that output")
        return [(part, rows) for part, rows in served if len(rows)]

    @property
    def as_linear(self) -> tuple[Part, ...]:
        """The parts, each linear in its surfaces."""
        linear = {(each.output, each.group): each for each in self.linear_parts}
        return tuple(linear.get((each.output, each.group), each) for each in self.parts)
