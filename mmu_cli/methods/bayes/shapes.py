"""The shapes that a simulator's error tends to take, read off its response near the best fit.

A shape is an array (site, vector) in standardised units. `modular.py` gives each a size that is
sampled, so the data weigh them against each other. None depends on where an output's zero is.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.designs.measured_region import MeasuredRegion
from mmu_cli.methods.basis import from_log, vectors_at
from mmu_cli.methods.bayes.best_fit import misses, nudged, response
from mmu_cli.methods.bayes.terms import OutputData, ScatterLaw
from mmu_cli.methods.emulator import to_unit
from mmu_cli.problem.data import Sites
from mmu_cli.scoring.summaries import MAD_TO_SD
from mmu_cli.surface import rounded, to_log_scale

CURVE_DEGREE = 7  # of the polynomials along a curve
CURVE_DECAY = 1.5  # degree k has the size (1 + k) ** -CURVE_DECAY, as in a fairly smooth function
LEAST_SPAN = 0.4  # of a range: measurements closer together than this do not make trends steeper
HALF_SET_IN = 0.4  # how far past the measurements, in their spans, an unseen effect is half there
DRIFT_WEIGHT = 0.08  # past the data: of a drift of θ, against an error in the simulator's change
TILT_WEIGHT = 20.0  # of a plain linear trend against a drift, for a simulator that explains nothing
MOST_DRIFT = 5.0  # the effect of a prior's whole width, in sds of the measured response
UNMEASURED_MISFIT = 0.25  # of an output that nobody measured: that of a rather poor simulator
NUDGE = 0.01  # of a prior's width, for ∂η/∂θ
NEGLIGIBLE = 1e-6  # a shape that is smaller at the measurements is left out


@dataclass(frozen=True)
class Shapes:
    """One output's shapes at some sites. `best` is a θ that fits, on the unit scale."""

    data: OutputData
    best: Floats
    sites: Sites

    @cached_property
    def rise(self) -> Floats:
        """How far the emulator's mean is above the least of all the runs' values: (site, 1)."""
        basis, runs = self.data.part.basis.at(self.sites.index), self.data.part.check.actual
        least = rounded((runs.min() - basis.mean) / basis.scale)
        return (response(self.data, self.sites, self.best[None]) - least).T

    @cached_property
    def extent(self) -> float:
        """From the least of the runs' values to the greatest."""
        extent = np.ptp(self.data.part.check.actual, keepdims=True) / self.data.part.basis.scale
        return max(float(rounded(extent).item()), NEGLIGIBLE)

    @property
    def height(self) -> Floats:
        """The response, from 0 at the least run to 1 at the greatest: (site, 1)."""
        return (self.rise / self.extent).clip(0, 1)

    @cached_property
    def misfit(self) -> float:
        """The best fit's typical miss, beyond the stated errors. Blunders hardly move it."""
        data, observations = self.data, self.data.observations
        if not len(observations):
            return UNMEASURED_MISFIT
        miss = np.abs(misses(data, observations, self.best[None]))
        excess = (MAD_TO_SD * np.median(miss)) ** 2 - np.median(data.stated_sd(observations)) ** 2
        return float(rounded(np.sqrt(excess.clip(0, 1))))

    @cached_property
    def sensitivity(self) -> Floats:
        """∂η/∂θ, for a change as wide as each parameter's prior: (site, parameter)."""
        moved = np.vstack([nudged(self.data, self.best, step) for step in (NUDGE, -NUDGE)])
        return np.subtract(*np.split(response(self.data, self.sites, moved), 2)).T / (2 * NUDGE)

    @cached_property
    def envelopes(self) -> dict[str, Floats]:
        """How the size of an error varies: not at all, with the response, or as θ's effect does."""
        return {
            "constant": np.ones((len(self.sites), 1)),
            "rise": self.rise,
            "fall": self.extent - self.rise,
            "drift": self.sensitivity,
        }

    @cached_property
    def sizes(self) -> dict[str, float]:
        """Each envelope's root mean square over the sites, unless that is negligible."""
        count = max(len(self.sites), 1)
        sizes = {name: np.sqrt((each**2).sum() / count) for name, each in self.envelopes.items()}
        return {name: size for name, size in sizes.items() if size > NEGLIGIBLE} | {"constant": 1.0}

    @cached_property
    def along(self) -> Floats:
        """How an error varies along a curve: as the user's basis, or as dwindling polynomials."""
        data = self.data
        if not data.is_curve:
            return np.ones((len(self.sites), 1))
        if given := data.task.method.discrepancy.basis.get(data.name):
            size = np.sqrt(np.square(given.vectors).sum(axis=0).mean())
            return vectors_at(given, self.sites.index) / size
        grid = data.part.basis.grid
        position = np.interp(self.sites.index, grid, np.linspace(-1, 1, len(grid)))
        decay = (1.0 + np.arange(CURVE_DEGREE + 1)) ** -CURVE_DECAY
        return np.asarray(np.polynomial.chebyshev.chebvander(position, CURVE_DEGREE) * decay)

    @cached_property
    def coordinates(self) -> Floats:
        """The continuous inputs and a curve's index, on the unit scale: (site, coordinate).

        An input that was measured in decades is in its logarithm.
        """
        data, grid = self.data, self.data.part.basis.grid
        continuous = np.array(data.inputs, dtype=int)[data.levels == 0]
        unit = to_unit(data.task.space.inputs, self.sites.x)
        columns = [to_log_scale(unit, data.log_spans)[:, continuous]]
        if len(grid) > 1:
            columns.append((self.sites.index[:, None] - grid[0]) / np.ptp(grid))
        return rounded(np.hstack(columns))

    @cached_property
    def region(self) -> MeasuredRegion:
        """What the sites cover, if they are the measured ones."""
        return MeasuredRegion(self.data.task.space, self.sites)

    def envelope(self, name: str, measured: "Shapes") -> Floats:
        """Scaled to a root mean square of 1 over the measurements."""
        return self.envelopes[name] / measured.sizes[name]

    def trend(self, measured: "Shapes") -> Floats:
        """Each parameter drifts steadily with each coordinate, and with the response itself.

        The output does too, by the share of its variance that the simulator leaves unexplained:
        so a poor simulator gives way to a linear regression.
        """
        position = _centred(*(np.hstack([at.coordinates, at.height]) for at in (self, measured)))
        tilt = TILT_WEIGHT * measured.misfit**2 * np.hstack([self.envelopes["constant"], position])
        return np.hstack([products(self._drift(measured), position), tilt])

    def onset(self, measured: "Shapes") -> Floats:
        """A quadratic drift: slight among the measurements, and large past them."""
        position = _centred(self.coordinates, measured.coordinates)
        return products(self._drift(measured), position**2)

    def beyond(self, measured: "Shapes") -> Floats:
        """An effect that has left no trace in the measurements, and sets in where they end.

        The simulator's change since the edge is wrong by a share. The parameters also drift a
        little, which tells where the response has levelled off. Both set in gently. A level that
        nobody measured lies one span from the level that was measured most.
        """
        nearest, categorical = measured.region.nearest(self.sites), measured.region.categorical
        past = self.coordinates - replace(self, sites=nearest).coordinates
        new_levels = nearest.x[:, categorical] != self.sites.x[:, categorical]
        steps = past / np.maximum(np.ptp(measured.coordinates, axis=0), LEAST_SPAN)
        spans = np.linalg.norm(np.hstack([steps, new_levels]), axis=1)
        change, outside = np.zeros(self.rise.shape), spans > 0
        change[outside] = self.rise[outside] - replace(self, sites=nearest.take(outside)).rise
        set_in = spans / (spans + HALF_SET_IN)
        return np.hstack([change, DRIFT_WEIGHT * self._drift(measured)]) * set_in[:, None]

    def gap(self, measured: "Shapes") -> Floats:
        """A drift across a gap within the measured ranges. Trends elsewhere say nothing of it."""
        known = measured.coordinates
        inside = self.coordinates.clip(known.min(axis=0), known.max(axis=0))
        edge = replace(self, sites=measured.region.nearest(self.sites)).coordinates
        steps = _centred(inside, known) - _centred(edge, known)
        return self._drift(measured) * np.linalg.norm(steps, axis=1, keepdims=True)

    def scatter(self, law: ScatterLaw, measured: "Shapes") -> Floats:
        """The sd that a law gives, with a root mean square of 1 over the measurements."""
        if not law.slope:
            return self.envelopes["constant"]
        distance, known = (at._distance(law.origin) for at in (self, measured))
        factor = law.slope / (known.max() or 1)
        sd, of_known = ((1 + factor * each) ** law.power for each in (distance, known))
        return np.asarray(sd / np.sqrt(np.mean(of_known**2)))

    def _distance(self, origin: float) -> Floats:
        """Of the `rise` from an origin: as a ratio, if the response is a logarithm."""
        distance = np.abs(self.rise - origin)
        return (
            from_log(1, self.data.part.basis.scale * distance) if self.data.log_sign else distance
        )

    def _drift(self, measured: "Shapes") -> Floats:
        """The effect of a drift in each parameter; or if there is none, in the output itself.

        A very vague prior says nothing of how far its parameter drifts, so the effect is capped.
        """
        noise = np.median(self.data.stated_sd(measured.sites))
        spread = np.hypot.reduce([measured.rise.std(), measured.misfit, noise])
        if "drift" not in measured.sizes:
            return spread * self.envelopes["constant"]
        return self.sensitivity * min(1, MOST_DRIFT * spread / measured.sizes["drift"])


def products(left: Floats, right: Floats) -> Floats:
    """Each vector of one shape times each of another."""
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), left.shape[1] * right.shape[1])


def _centred(coordinates: Floats, measured: Floats) -> Floats:
    """From -1 to 1 over the measurements."""
    low, high = measured.min(axis=0), measured.max(axis=0)
    return (2 * coordinates - low - high) / np.maximum(high - low, LEAST_SPAN)
