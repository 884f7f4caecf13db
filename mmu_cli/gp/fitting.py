"""Fit `gp`'s emulator to the runs: find candidates, allow for noise or a jump, and mix them."""

from dataclasses import replace
from operator import attrgetter

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.gp.averaging import averaged, comes_in_sets
from mmu_cli.gp.boundary import fit_boundary
from mmu_cli.gp.candidates import STEPS, search
from mmu_cli.gp.crossing import Crossing
from mmu_cli.gp.hyperparameters import NOISY_PRIORS, Data
from mmu_cli.gp.judging import TUNING_RUNS, Candidate, Judged, judge
from mmu_cli.gp.jump import Jump, find_sides, joined
from mmu_cli.gp.kernel import plain_kernel
from mmu_cli.gp.mixture import Mixture
from mmu_cli.gp.noise import Replicates, noisy_data, shows_noise
from mmu_cli.gp.process import GaussianProcess, LocalVariance, Thinning
from mmu_cli.gp.warp import Link
from mmu_cli.surface import Surface, Training, to_log_scale

EXACT_UP_TO = 1500  # scattered runs. With more, the covariance is that given `KEPT` of them
KEPT = 800
# A member's weight falls with this power of its expected error. A poor member hardly moves the
# mean, but still widens the bands where it disagrees with the rest.
WEIGHT_POWER = 3.0
MOST_MEMBERS, LEAST_WEIGHT = 4, 3e-3
LOCAL_SHARE = 0.5  # of the variance, which follows the left-out errors of nearby runs
LOCAL_REACH = 3.0  # in squared distances between neighbouring runs
JUMP_EVIDENCE = 15.0  # the log Bayes factor that a jump needs
JUMP_GAIN = 0.25  # and the most error that may be left on its sides, as a share of that without it


def fit_gp(training: Training, power: float | None, rng: np.random.Generator) -> Surface:
    """The emulator of one surface. A `power` fixes the kernel as exp(-β|d|^power)."""
    training = training.rounded()
    mixture = _fit_mixture(training, power, rng)
    if power or mixture.noise_variances is not None or len(training.values) > EXACT_UP_TO:
        return mixture
    if jump := _jump(mixture, training, rng):
        return jump
    is_plain = np.ptp(training.values) == 0 or len(mixture.members[0].crossing.sizes) > 1
    return (
        averaged(training, mixture.members, rng)
        if comes_in_sets(training) and not is_plain
        else mixture
    )


def _fit_mixture(training: Training, power: float | None, rng: np.random.Generator) -> Mixture:
    runs = Replicates.of(training.points, training.values, training.noise_variances)
    if np.ptp(runs.means) == 0:
        return _constant(training)
    uneven = runs.differ and np.ptp(runs.counts) > 0
    data = Data(
        runs.points, runs.means, _shuffled(runs.means, rng), 1 / runs.counts if uneven else None
    )
    judged = _judged(search(data, training.levels, training.log_spans, power, rng), data)
    known = runs.differ or runs.stated is not None or bool(training.stochastic)
    if not (known or (training.stochastic is None and shows_noise(judged))):
        return _mixed(judged, runs, data, noisy=False)
    data = noisy_data(runs, training.levels, judged[0], data)
    starts = (_for_noise(each.candidate, judged[0]) for each in judged)
    judged = _judged([each.tuned(data.at_most(TUNING_RUNS), STEPS // 2) for each in starts], data)
    return replace(_mixed(judged, runs, data, noisy=True), noise_is_inferred=not known)


def _shuffled(values: Floats, rng: np.random.Generator) -> Ints:
    """A random order that begins with the extreme outputs, which fix the link's range."""
    priority = rng.random(len(values))
    priority[[values.argmin(), values.argmax()]] = -1
    return np.argsort(priority, kind="stable")


def _constant(training: Training) -> Mixture:
    kernel = plain_kernel(range(len(training.levels)), training.levels)
    level, spread = training.values.mean(), training.values.var() / len(training.values)
    process = GaussianProcess.of(
        kernel, training.points[:1], np.array([level]), Link(level), variance=1e-20, nugget=1e-24
    )
    left_out = np.array([[level], [spread + 1e-20]]).repeat(len(training.values), axis=1)
    return Mixture((replace(process, roughness=spread + 1e-20),), np.ones(1), left_out)


def _judged(candidates: list[Candidate], data: Data) -> list[Judged]:
    """The best first. Of a design that must be thinned, only the search's best is afforded."""
    if data.crossing.sizes.max() > EXACT_UP_TO:
        return [judge(candidates[0], data)]
    return sorted((judge(each, data) for each in candidates), key=attrgetter("expected_error"))


def _for_noise(candidate: Candidate, best: Judged) -> Candidate:
    """The noise is known in the best candidate's latent units, so all keep its link."""
    nugget = max(candidate.chosen.log_nugget, best.candidate.chosen.log_nugget, -8)
    return Candidate(
        replace(candidate.chosen, amount=best.process.link.amount, log_nugget=nugget),
        replace(candidate.structure, linked=False, least_nugget=0.0, priors=NOISY_PRIORS),
    )


def _mixed(judged: list[Judged], runs: Replicates, data: Data, noisy: bool) -> Mixture:
    """Weigh the candidates, and scale the best one's variance to the left-out errors of all."""
    crossed = len(data.crossing.sizes) > 1
    weights = _weights(judged)
    best, judged = judged[0], judged[: len(weights)]
    inflation = _inflation(judged, weights)
    if noisy:  # the left-out errors are mostly noise, and say little of the mean's error
        noise = best.process.nugget * (1.0 if data.noise is None else data.noise)
        inflation, roughness = max(inflation, 1.0), 0.0
    else:
        noise, roughness = 0.0, inflation * best.process.nugget
    lead = replace(best.process, inflation=inflation, roughness=roughness)
    if data.crossing.sizes.max() > EXACT_UP_TO:
        lead = _thinned(lead, best, data)
    elif not (crossed or noisy):
        lead = replace(lead, local=_local_variance(best))
    means = np.array([each.mean for each in judged])
    mean, run_noise = weights @ means, best.slope**2 * noise * runs.counts
    variance = best.slope**2 * inflation * (best.variance - noise) + weights @ (means - mean) ** 2
    members = lead, *(each.process for each in judged[1:])
    left_out = np.array([mean, variance + run_noise])[:, runs.point]
    noise_variances = run_noise[data.order if lead.thinning else slice(None)] if noisy else None
    return Mixture(members, weights, left_out, noise_variances)


def _weights(judged: list[Judged]) -> Floats:
    """Of the first few candidates, which are the members."""
    if len(judged) == 1:
        return np.ones(1)
    errors = np.array([each.expected_error for each in judged[:MOST_MEMBERS]]) + 1e-100
    weights = (errors[0] / errors) ** WEIGHT_POWER
    weights = weights[weights >= LEAST_WEIGHT]
    return weights / weights.sum()


def _inflation(members: list[Judged], weights: Floats) -> float:
    """The factor that makes the first's variance the average of all, each scaled to its errors."""
    if len(members) == 1:
        return members[0].scale
    variances = np.array([each.typical_sd for each in members]) ** 2
    return members[0].scale * float(weights @ variances / variances[0])


def _local_variance(best: Judged) -> LocalVariance:
    kernel, features = best.process.kernel, best.process.solver.features
    scaled = np.sqrt(kernel.shares[:, :1]) * features
    lengths = (scaled**2).sum(axis=0)
    squares = lengths[:, None] + lengths - 2 * scaled.T @ scaled
    reach = LOCAL_REACH * np.median(np.partition(squares, 1)[:, 1]) + 1e-12
    surprise = best.miss**2 / best.variance + 1e-30
    factors = 1 - LOCAL_SHARE + LOCAL_SHARE * surprise / surprise.mean()
    return LocalVariance(factors, kernel.shares[:, 0] / reach)


def _thinned(exact: GaussianProcess, best: Judged, data: Data) -> GaussianProcess:
    """The mean stays exact. The covariance is that given some runs, scaled to the exact one's."""
    order = data.order
    process = replace(
        exact,
        points=exact.points[order],
        values=exact.values[order],
        nugget_shares=None if data.noise is None else data.noise[order],
        thinning=Thinning(KEPT, best.weights[order]),
    )
    others = order[KEPT : KEPT + 2000]
    coarse = replace(process, inflation=1.0, roughness=0.0).predict(data.points[others])[1]
    fine = best.variance - exact.nugget * (1.0 if data.noise is None else data.noise)
    ratio = np.mean((fine * best.slope**2)[others] / np.maximum(coarse, 1e-300))
    return replace(process, inflation=exact.inflation * max(float(ratio), 0.0))


def _parts_a_factor(second: Flags, crossing: Crossing) -> bool:
    """A step between two rows of a crossed design's factor cannot be told from a steep slope."""
    grid = second[crossing.order].reshape(crossing.sizes)
    varying = [axis for axis in range(grid.ndim) if np.diff(grid, axis=axis).any()]
    return grid.ndim > 1 and len(varying) < 2


def _jump(smooth: Mixture, training: Training, rng: np.random.Generator) -> Jump | None:
    """Two mixtures and a boundary, if the runs show a jump that is no steep slope."""
    found = find_sides(list(smooth.members), training.log_spans)
    if found is None or _parts_a_factor(found[0], smooth.members[0].crossing):
        return None
    points, point = np.unique(training.points, axis=0, return_inverse=True)
    scaled = to_log_scale(points, training.log_spans)
    boundary, chance = fit_boundary(scaled, training.log_spans, found[0])
    if found[1] + np.log(np.where(found[0], chance, 1 - chance) + 1e-9).sum() < JUMP_EVIDENCE:
        return None
    second: Flags = found[0][point]
    sides, left_out = [], []
    allowed = JUMP_GAIN * np.abs(smooth.left_out[0] - training.values).sum()
    for own in (~second, second):
        sides.append(_fit_mixture(replace(training.take(own), stochastic=False), None, rng))
        allowed -= np.abs(sides[-1].left_out[0] - training.values[own]).sum()
        if allowed < 0:  # a steep slope, with runs on it
            return None
        moments = np.array(sides[-1].predict(training.points))
        moments[:, own] = sides[-1].left_out
        left_out.append((moments[0], moments[1]))
    return Jump(sides[0], sides[1], boundary, np.array(joined(chance[point], *left_out)))
