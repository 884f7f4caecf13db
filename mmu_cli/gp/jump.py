"""An output that jumps, or leaves a floor: a mixture on each side of an uncertain boundary."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import numpy as np

from mmu_cli.arrays import Flags, Floats
from mmu_cli.compiled.moments import Query, Sampled
from mmu_cli.gp.boundary import Boundary
from mmu_cli.gp.kernel import BLEND, RIDGE, correlation, features_of, is_continuous, plain_kernel
from mmu_cli.gp.likelihood import misfit, remove_mean
from mmu_cli.gp.mixture import DEGREES_OF_FREEDOM, Mixture
from mmu_cli.gp.process import GaussianProcess
from mmu_cli.gp.solver import factorise, new_solver
from mmu_cli.gp.source import GpSource, gp_source
from mmu_cli.surface import Surface, to_log_scale

FEWEST_ON_A_SIDE = 4
FLOOR_TIES = 3  # a floor has so many times the ties of any inner value, which a grid can give
SMOOTH_RATE, SMOOTH_NUGGET = 1.0, 1e-4  # of the process that is too smooth to follow a step
FLIP_GAIN = 3.0  # in log-likelihood, for which a run changes sides
LEAST_EXPLAINED = 0.5  # the share of that process's misfit that a step must explain
# A steep slope looks like a step to that process, but not to the one that predicts best. On the
# development functions, a real step gained that one about twice this log-likelihood at the least.
LEAST_GAIN = 1.5


@dataclass(frozen=True)
class Jump(Surface):
    """The output is the first side's or the second's, by the boundary's chance.

    Between points, the boundary is taken to be out of place by the same number of its sds.
    """

    degrees_of_freedom: ClassVar[float] = DEGREES_OF_FREEDOM
    has_boundary: ClassVar[bool] = True

    first: Mixture
    second: Mixture
    boundary: Boundary
    left_out: Annotated[Floats, "moment", "run"]

    def mean(self, points: Floats) -> Floats:
        first = self.first.mean(points)
        return first + self.boundary.chance(points) * (self.second.mean(points) - first)

    def covariance(self, left: Floats, right: Floats) -> Floats:
        chances = self.boundary.chance(left)[:, None], self.boundary.chance(right)
        both, neither = np.minimum(*chances), 1 - np.maximum(*chances)
        jumps = np.outer(
            *(self.second.mean(each) - self.first.mean(each) for each in (left, right))
        )
        first, second = self.first.covariance(left, right), self.second.covariance(left, right)
        return neither * first + both * second + both * neither * jumps

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        sides = self.first.predict(points), self.second.predict(points)
        return joined(self.boundary.chance(points), *sides)

    def held_out(self) -> tuple[Floats, Floats]:
        return self.left_out[0], self.left_out[1]

    def source(self, query: Query, sampled: Sampled) -> GpSource:
        sides = self.first.weighted_members, self.second.weighted_members
        return gp_source(sides, query, sampled, self.boundary.arrays)

    def widened(self, factor: float) -> "Jump":
        return replace(self, first=self.first.widened(factor), second=self.second.widened(factor))

    def flops(self, settings: int) -> tuple[float, float]:
        return 0.0, self.first.flops(settings)[1] + self.second.flops(settings)[1]


def joined(
    chance: Floats, first: tuple[Floats, Floats], second: tuple[Floats, Floats]
) -> tuple[Floats, Floats]:
    """The mean and variance of what is the second, by `chance`, and else the first."""
    jump = second[0] - first[0]
    variance = (1 - chance) * first[1] + chance * second[1] + chance * (1 - chance) * jump**2
    return first[0] + chance * jump, variance


def find_sides(processes: list[GaussianProcess], log_spans: Floats) -> tuple[Flags, float] | None:
    """The runs on the second side of a likely jump, and the log-likelihood that a step gains.

    Runs that tie at an end of the outputs' range are a side. Else each cut through the runs, in
    several orders, is scored by how much of a smooth process's misfit a step there explains.
    """
    points, values = processes[0].points, processes[0].values
    counts = np.unique(values, return_counts=True)[1]
    fewest = max(FEWEST_ON_A_SIDE, len(values) / 20, FLOOR_TIES * counts[1:-1].max(initial=0))
    for tied in (values == values.min(), values == values.max()):
        if fewest <= tied.sum() <= len(values) - FEWEST_ON_A_SIDE:
            return ~tied, np.inf
    if len(values) < 3 * FEWEST_ON_A_SIDE:
        return None
    precision = _smooth_precision(processes[0], log_spans)
    pull = precision @ values / np.sqrt(values @ precision @ values)
    cuts = [_best_cut(precision, pull, key) for key in _orders(processes)]
    promising = [cut for explained, cut in cuts if explained > LEAST_EXPLAINED / 2]
    polished = (_polished(precision, pull, cut) for cut in promising)
    explained, second = max(polished, key=lambda cut: cut[0], default=(0.0, cuts[0][1]))
    if (
        explained < LEAST_EXPLAINED
        or not FEWEST_ON_A_SIDE <= second.sum() <= len(points) - FEWEST_ON_A_SIDE
        or _gain_by_step(processes[0], second) < LEAST_GAIN
    ):
        return None
    return second, -len(values) / 2 * np.log1p(-explained)


def _gain_by_step(process: GaussianProcess, second: Flags) -> float:
    """In the process's log-likelihood, if the mean of the runs on the second side is free."""
    step = new_solver(process.kernel, process.crossing, second.astype(float), process.nugget_shares)
    factorise(step, process.variance, process.nugget)
    remove_mean(step)
    runs = process.solver
    agreement = step.weights @ (runs.weights if len(runs.owns) > 1 else runs.values)
    return float(agreement**2 / misfit(step) / 2)


def _smooth_precision(process: GaussianProcess, log_spans: Floats) -> Floats:
    """The inverse covariance of the runs under a process that is too smooth to follow a step."""
    count, points = len(log_spans), to_log_scale(process.points, log_spans)
    kernel = plain_kernel(range(count), 1 - is_continuous(process.kernel)[:count])
    kernel.family[is_continuous(kernel)] = BLEND
    kernel.rate[:], kernel.shares[:, 0] = SMOOTH_RATE, min(0.5, 2 / count)
    any_mean = 10.0
    nugget = SMOOTH_NUGGET * np.eye(len(points))
    return np.asarray(np.linalg.inv(correlation(kernel, points, points) + any_mean + nugget), float)


def _orders(processes: list[GaussianProcess]) -> Iterator[Floats]:
    """Numbers by which the runs may fall into the two sides."""
    points, values = processes[0].points, processes[0].values
    plane = np.column_stack([np.ones(len(points)), points])
    yield values
    yield values - plane @ np.linalg.lstsq(plane, values)[0]
    yield from points.T
    for process in processes:
        yield from features_of(process.kernel, points)[process.column == RIDGE]


def _best_cut(precision: Floats, pull: Floats, key: Floats) -> tuple[float, Flags]:
    order = np.argsort(key, kind="stable")
    ordered = precision[np.ix_(order, order)]
    lengths = np.cumsum(2 * np.tril(ordered).sum(axis=1) - ordered.diagonal())
    explained = (np.cumsum(pull[order]) ** 2 / lengths)[:-1] * (np.diff(key[order]) > 0)
    cut = FEWEST_ON_A_SIDE - 1 + explained[FEWEST_ON_A_SIDE - 1 : 1 - FEWEST_ON_A_SIDE].argmax()
    return float(explained[cut]), key > key[order[cut]]


def _polished(precision: Floats, pull: Floats, second: Flags) -> tuple[float, Flags]:
    """Move one run at a time to the other side, while that gains enough."""
    second, explained = second.copy(), 0.0
    while 1 < second.sum() < len(second) - 1:
        along, change = precision @ second, np.where(second, -1.0, 1.0)
        length, agreement = along @ second, pull @ second
        explained = min(float(agreement**2 / length), 1 - 1e-12)
        flipped = (agreement + change * pull) ** 2 / (
            length + 2 * change * along + precision.diagonal()
        )
        if 1 - flipped.max() >= (1 - explained) * np.exp(-2 * FLIP_GAIN / len(second)):
            break
        second[flipped.argmax()] ^= True
    return explained, second
