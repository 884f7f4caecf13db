"""Error models: how the errors of measurements go together, and whether some are blunders.

How large the errors are is a matter of `Term`s. An error model gives the rest of their likelihood,
and draws the errors of new measurements.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.measurement_errors import absolute_sd, correlated, unit_errors
from mmu_cli.methods.replicates import confirmed, deviations, spreads, strays
from mmu_cli.problem.data import Observations, Sites

EXACT_UP_TO = 200  # measurements of correlated outputs; of more, the pure errors count apart
MOST_LEARNED_ROWS = 300  # that a learned correlation may join in one likelihood, which is cubic
SIGNIFICANCE = 0.01  # replicates must reject independent outputs at this level
BLUNDER_SDS = 3.0  # a smaller shift than this many error sds is not called a blunder
HEAVY_TAIL = 6.0  # in error sds. Only a shift within this may recur in a new measurement
LEAST_UNIT, UNKNOWN_UNIT = 1e-3, 1e-2  # of a blunder's size, as shares of the runs' sd


@dataclass(frozen=True)
class ErrorStructure:
    """What the likelihood needs of an error model."""

    correlation: sparse.csr_array | None = None  # (measurement, measurement)
    of_scatter: bool = False  # whether that holds for the learned scatter as for the stated error
    reducible: bool = True  # whether replicates may be merged, and curves projected
    # (measurement,), in the user's units, and 0 for one that cannot be a blunder; None if none can
    blunder_unit: Floats | None = None


class ErrorModel(Protocol):
    @property
    def scatter_correlation(self) -> Floats | None:
        """Of the scatter between specimens, (output, output), if there is any."""

    def structure(self, observations: Observations) -> ErrorStructure:
        """How the errors of these measurements enter their likelihood."""

    def draw(
        self,
        sites: Sites,
        stated_sd: Floats,
        scatter_sd: Floats,
        shifts: sparse.csr_array,
        rng: np.random.Generator,
    ) -> Floats:
        """Errors of new measurements (draw, site), whose two parts have these sds (draw, site).

        `shifts` (draw, measurement) are the blunders that the posterior found, in sds.
        """


@dataclass(frozen=True)
class Independent:
    """Normal errors, correlated at most along a curve, by its `correlation_length`."""

    scatter_correlation: None = None

    def structure(self, observations: Observations) -> ErrorStructure:
        return ErrorStructure()

    def draw(
        self,
        sites: Sites,
        stated_sd: Floats,
        scatter_sd: Floats,
        shifts: sparse.csr_array,
        rng: np.random.Generator,
    ) -> Floats:
        return np.hypot(stated_sd, scatter_sd) * unit_errors(sites, len(stated_sd), rng)


class Dense(Independent):
    """A stated covariance of all the measurements. It says nothing of a new one's neighbours."""

    def structure(self, observations: Observations) -> ErrorStructure:
        return ErrorStructure(sparse.csr_array(observations.correlation), reducible=False)


@dataclass(frozen=True)
class CorrelatedOutputs:
    """Normal errors with a `correlation` (output, output) between the outputs of one experiment.

    A stated correlation is that of the stated errors, if there are any. A `learned` one is that of
    the whole error.
    """

    correlation: Floats
    of_scatter: bool
    learned: bool = False

    @property
    def scatter_correlation(self) -> Floats | None:
        return self.correlation if self.of_scatter else None

    def structure(self, observations: Observations) -> ErrorStructure:
        outputs = len(self.correlation)
        linked = np.count_nonzero(self.correlation, axis=0)[observations.output] > 1
        rows = np.unique(np.column_stack([observations.x, observations.output])[linked], axis=0)
        if self.learned and len(rows) > MOST_LEARNED_ROWS:
            return ErrorStructure()
        reading = _readings(observations)
        place = reading * outputs + observations.output
        among = sparse.kron(sparse.eye_array(reading.max() + 1), self.correlation, format="csr")
        reducible = self.learned or len(observations) > EXACT_UP_TO
        return ErrorStructure(sparse.csr_array(among[place][:, place]), self.of_scatter, reducible)

    def draw(
        self,
        sites: Sites,
        stated_sd: Floats,
        scatter_sd: Floats,
        shifts: sparse.csr_array,
        rng: np.random.Generator,
    ) -> Floats:
        spectrum, vectors = np.linalg.eigh(self.correlation)
        reading = _readings(sites)
        normal = rng.standard_normal((len(stated_sd), reading.max(initial=0) + 1, len(spectrum)))
        together = (normal @ (vectors * np.sqrt(spectrum.clip(0))).T)[:, reading, sites.output]
        together = correlated(together, sites)
        if self.of_scatter:
            return np.hypot(stated_sd, scatter_sd) * together
        return stated_sd * together + scatter_sd * unit_errors(sites, len(stated_sd), rng)


@dataclass(frozen=True)
class WithBlunders:
    """Another model's errors, of which a few are shifted far. `runs_sd` is of each output."""

    clean: ErrorModel
    runs_sd: Floats

    @property
    def scatter_correlation(self) -> Floats | None:
        return self.clean.scatter_correlation

    def structure(self, observations: Observations) -> ErrorStructure:
        """A blunder is sized in stated sds or, with none, in the spread of the replicates.

        A reading that its replicates confirm is none, however far it is from the other settings.
        """
        scale = self.runs_sd[observations.output]
        stated = absolute_sd(observations, observations)
        spread = spreads(observations, deviations(observations)[0])
        unit = np.select([stated > 0, spread > 0], [stated, spread], UNKNOWN_UNIT * scale)
        unit = np.maximum(unit, LEAST_UNIT * scale)
        unit[confirmed(observations, np.maximum(stated, spread))] = 0
        return replace(self.clean.structure(observations), blunder_unit=unit)

    def draw(
        self,
        sites: Sites,
        stated_sd: Floats,
        scatter_sd: Floats,
        shifts: sparse.csr_array,
        rng: np.random.Generator,
    ) -> Floats:
        """New errors have heavy tails as often as the measurements had, but hold no blunders."""
        errors = self.clean.draw(sites, stated_sd, scatter_sd, shifts, rng)
        tails = shifts.data[np.abs(shifts.data) <= HEAVY_TAIL]
        count = rng.binomial(errors.size, len(tails) / max(np.prod(shifts.shape), 1))
        at = np.unravel_index(rng.integers(max(errors.size, 1), size=count), errors.shape)
        drawn = rng.choice(np.concatenate([tails, -tails]), count)
        errors[at] += drawn * np.hypot(stated_sd[at], scatter_sd[at])
        return errors


def stated_errors(observations: Observations) -> ErrorModel:
    """Normal errors, correlated as the spec says."""
    if observations.correlation is not None:
        return Dense()
    if observations.output_correlation is not None:
        unstated = not np.isfinite(observations.sd).any()
        return CorrelatedOutputs(observations.output_correlation, of_scatter=unstated)
    return Independent()


def learned_errors(observations: Observations, runs_sd: Floats) -> ErrorModel:
    """Errors with blunders, correlated as the spec says or else as the replicates show."""
    clean = stated_errors(observations)
    if observations.correlation is None and observations.output_correlation is None:
        correlation = replicate_correlation(observations, len(runs_sd))
        if np.count_nonzero(correlation) > len(correlation):
            clean = CorrelatedOutputs(correlation, of_scatter=True, learned=True)
    return WithBlunders(clean, runs_sd)


def outlier_probability(shifts: sparse.csr_array) -> Floats:
    """That each measurement is a blunder, from its shifts (draw, measurement) in error sds."""
    return np.asarray((abs(shifts) > BLUNDER_SDS).sum(axis=0) / shifts.shape[0])


def tail_variance(shifts: sparse.csr_array) -> Floats:
    """What heavy tails add in each draw, as a share of the errors' variance, without blunders."""
    sound = shifts[:, outlier_probability(shifts) <= 0.5]
    squares = sound.power(2) - sound.power(2) * (abs(sound) > HEAVY_TAIL)
    return np.asarray(squares.sum(axis=1) / max(sound.shape[1], 1))


def replicate_correlation(observations: Observations, outputs: int) -> Floats:
    """The correlation (output, output) of scalar replicates about their means.

    Those deviations depend on neither θ nor the discrepancy, so it can be fixed before the chains
    run. It is shrunk towards none by as much as chance explains, and is none unless significant.
    Stray readings are left out, since one would move its mean and so make up a correlation.
    """
    scalars = observations.take(np.isnan(observations.index))
    scalars = scalars.take(strays(scalars) == 0)
    deviation, freedom = deviations(scalars)
    sd = spreads(scalars, deviation)
    experiment = np.unique(scalars.experiment, return_inverse=True)[1]
    table, counts = np.zeros((2, experiment.max(initial=0) + 1, outputs))
    at = experiment[sd > 0], scalars.output[sd > 0]
    table[at] = np.nan_to_num(deviation[sd > 0] / sd[sd > 0]).clip(-4, 4)
    counts[at] = freedom[sd > 0]
    squares = (table**2).T @ (counts > 0)
    freedom = np.sqrt(counts).T @ np.sqrt(counts)
    pairs = (freedom > 3) & (squares * squares.T > 0) & ~np.eye(outputs, dtype=bool)
    found = np.zeros((outputs, outputs))
    found[pairs] = (table.T @ table)[pairs] / np.sqrt((squares * squares.T)[pairs])
    fisher = np.arctanh(found.clip(-0.999, 0.999))
    evidence = (fisher[pairs] ** 2 * (freedom[pairs] - 2)).sum() / 2
    if not pairs.any() or chdtrc(pairs.sum() / 2, evidence) > SIGNIFICANCE:
        return np.eye(outputs)
    shrunk = np.tanh(fisher * (1 - pairs.sum() / 2 / evidence))
    least = np.linalg.eigvalsh(shrunk)[0]  # pairs that share few experiments may not fit together
    return np.eye(outputs) + shrunk * min(1, -0.999 / least)


def _readings(sites: Sites) -> Ints:
    """Number what was read together: one experiment's scalars, or its curves at one index."""
    keys = np.column_stack([sites.experiment, np.nan_to_num(sites.index, nan=np.inf)])
    return np.unique(keys, axis=0, return_inverse=True)[1]
