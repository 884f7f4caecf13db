"""Weigh each sample of the parameters by how often the emulator there gives the measurements."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from mmu_cli.arrays import Flags, Floats
from mmu_cli.errors import BadInput
from mmu_cli.methods.emulator import to_unit
from mmu_cli.methods.filter.discrepancy import fit_discrepancies
from mmu_cli.methods.filter.prediction import with_replicate_sd
from mmu_cli.methods.filter.record import Example, FilterPosterior
from mmu_cli.methods.filter.responses import emulator_draws, emulator_mean
from mmu_cli.methods.filter.weights import bins_for, histogram_density, merged, normalised
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Observations
from mmu_cli.problem.quantiles import quantile
from mmu_cli.problem.results import Unknown
from mmu_cli.problem.warnings import warn
from mmu_cli.sampling.constraints import allowed

MOST_TRIES = 100  # draws from the prior for each sample wanted
HULL_TOLERANCE = 1e-9
BATCH = 512  # samples whose emulator draws are held at a time
FEW_SAMPLES = 20  # effective ones: with fewer, a 90% interval has none outside each end
ROUNDING = 1e-14  # a relative spread that is only that of floating point
NONE_PHYSICAL = (
    "Every sample gives an output past its min or max at some measurement, so the filter on "
    "unphysical output was not applied."
)
NO_WEIGHT = (
    "No sample got any weight: the emulator's draws never reach the measurements{together}. The "
    "samples count equally, so the parameters are not calibrated."
)
FEW_COUNT = (
    "The weight rests on about {count:.0f} of the samples, too few for a reliable interval. Raise "
    "filter.samples."
)
NO_SPREAD = (
    "Where {output} was measured, every weighted sample gives it the same value, so the emulator's "
    "intervals have no width. They leave out its own uncertainty, which `preset: bmars` includes."
)
NO_ERROR = (
    "{output} has no stated error and no replicates that differ, so its measurement intervals "
    "leave the error out. State it in experiments.noise."
)


def calibrate(task: Task, rng: np.random.Generator, runtime: Runtime) -> FilterPosterior:
    """Samples of the parameters from their prior, each with its weight."""
    options = task.method.filter
    theta = draw_samples(task, rng)
    settings, log_weight = _weigh_settings(task, theta, runtime)
    physical = _physical(task, theta)
    if not physical.any():
        physical = ~physical
        warn("unphysical", NONE_PHYSICAL)
    weight = normalised(merged(log_weight, options), physical, options)
    if weight is None:
        weight = physical / physical.sum()
        together = " all at once" if options.combine == "product" else ""
        warn("no-weight", NO_WEIGHT.format(together=together))
    if (effective := 1 / np.sum(weight**2)) < FEW_SAMPLES:
        warn("few-samples", FEW_COUNT.format(count=effective))
    _warn_of_missing_spreads(task, theta[weight > 0][:BATCH])
    posterior = FilterPosterior(
        unknowns=tuple(Unknown(each.name, at) for at, each in enumerate(task.space.parameters)),
        values=theta[None],
        weight=weight[None],
        settings=settings,
        log_weight=log_weight,
        physical=physical,
        example=_example(task, theta),
    )
    if task.method.discrepancy.kind == "none":
        return posterior
    return replace(posterior, discrepancies=fit_discrepancies(task, posterior, rng, runtime))


def _weigh_settings(task: Task, theta: Floats, runtime: Runtime) -> tuple[Floats, Floats]:
    """The distinct settings, and each one's log weight for each sample."""
    settings, setting = np.unique(task.observations.x, axis=0, return_inverse=True)

    def weigh(position: int) -> Floats:
        density = _densities(task, task.observations.take(setting == position), theta)
        with np.errstate(divide="ignore"):
            return merged(np.log(density), task.method.filter)

    rows = []
    with ThreadPoolExecutor(runtime.jobs) as threads:
        for row in threads.map(weigh, range(len(settings))):
            rows.append(row)
            runtime.progress("weighing samples", len(rows) / len(settings))
    return settings, np.array(rows)


def _densities(task: Task, measured: Observations, theta: Floats) -> Floats:
    """(measurement, sample) at one setting. Outputs are standardised, so units do not count."""
    density = np.zeros((len(measured), len(theta)))
    for part, rows in task.emulator.parts_serving(task.space, measured):
        basis = part.basis.at(measured.index[rows])
        targets = (measured.value[rows] - basis.mean) / basis.scale
        for start in range(0, len(theta), BATCH):
            batch = slice(start, start + BATCH)
            latent = emulator_draws(part, task.space, measured.x[0], theta[batch])
            bins = bins_for(task.method.filter, len(latent))
            for row, vector, target in zip(rows, basis.vectors, targets, strict=True):
                draws = np.einsum("dsc,c->ds", latent, vector)
                density[row, batch] = histogram_density(draws, target, bins)
    return density


def _physical(task: Task, theta: Floats) -> Flags:
    """Which samples keep the emulator within each output's `min` and `max` at every measurement."""
    limits = np.array([(each.low, each.high) for each in task.space.outputs])
    bounded = np.isfinite(limits[task.observations.output]).any(axis=1)
    sites = task.observations.take(bounded & task.method.filter.physical)
    low, high = limits[sites.output].T
    mean = emulator_mean(task, sites, theta)
    return ((low <= mean) & (mean <= high)).all(axis=1)


def _warn_of_missing_spreads(task: Task, theta: Floats) -> None:
    """Name the outputs whose intervals will be narrower than they seem to claim."""
    measured = with_replicate_sd(task.observations)
    for output in np.unique(measured.output):
        own, name = measured.take(measured.output == output), task.space.outputs[output].name
        mean = emulator_mean(task, own, theta)
        if np.ptp(mean, axis=0).max() <= ROUNDING * np.abs(mean).max():
            warn("no-spread", NO_SPREAD.format(output=name))
        if np.isnan(own.sd).all():
            warn("no-error", NO_ERROR.format(output=name))


def _example(task: Task, theta: Floats) -> Example:
    """At the first measurement: the heaviest sample, and a light one that still has some weight."""
    first, theta = task.observations.take(slice(1)), theta[: 4 * BATCH]
    density = _densities(task, first, theta)[0]
    ranked = np.argsort(density)[-max(2, int(np.count_nonzero(density))) :]
    [(part, _)] = task.emulator.parts_serving(task.space, first)
    latent = emulator_draws(part, task.space, first.x[0], theta[ranked[[len(ranked) // 4, -1]]])
    draws = part.basis.at(first.index).expand(latent)[:, :, 0].T
    bins = bins_for(task.method.filter, len(latent))
    return Example(part.output, first.x[0], float(first.value[0]), draws, bins)


def draw_samples(task: Task, rng: np.random.Generator) -> Floats:
    """Draws from the prior that meet the constraints, and lie in the hull if that is asked for."""
    options, space = task.method.filter, task.space
    kept = np.empty((0, len(space.parameters)))
    for tries in range(1, MOST_TRIES + 1):
        shares = rng.random((len(space.parameters), options.samples))
        theta = np.column_stack(list(map(quantile, space.parameters, shares)))
        theta = theta[allowed(space, theta)]
        kept = np.vstack([kept, theta[_among_the_runs(task, theta)] if options.hull else theta])
        if len(kept) >= options.samples:
            return kept[: options.samples]
        if 2 * MOST_TRIES * (len(kept) + 3) < tries * options.samples:
            break
    where = "the constraints and the runs' convex hull" if options.hull else "the constraints"
    raise BadInput(
        f"{task.method.name}: under 1 in {MOST_TRIES} draws from the prior is within {where}; "
        "narrow the parameters' ranges" + (", or set filter.hull: false" if options.hull else "")
    )


def _among_the_runs(task: Task, theta: Floats) -> Flags:
    """Within the hull of every simulator's runs, in the numeric parameters that it takes."""
    parameters = task.space.parameters
    runs = to_unit(parameters, task.emulator.design[:, len(task.space.inputs) :])
    taken = np.isfinite(runs) & [not each.levels for each in parameters]
    inside = np.ones(len(theta), dtype=bool)
    for columns in np.unique(taken, axis=0):
        corners = runs[(taken == columns).all(axis=1)][:, columns]
        inside &= in_hull(np.unique(corners, axis=0), to_unit(parameters, theta)[:, columns])
    return inside


def in_hull(corners: Floats, points: Floats) -> Flags:
    """Which points are averages of the corners. Unlike listing facets, this suits any dimension."""
    from scipy.optimize import nnls

    system = np.vstack([corners.T, np.ones(len(corners))])
    misses = [nnls(system, np.append(point, 1.0))[1] for point in points]
    return np.array(misses) < HULL_TOLERANCE
