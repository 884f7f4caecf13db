"""Fit a BMARS surface: many chains pooled, and a few more that each leave out some of the runs."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.bmars.chain import run_chain
from mmu_cli.bmars.ensemble import Ensemble, flat, pool
from mmu_cli.bmars.model import Priors, model_of
from mmu_cli.bmars.splines import FOLDS, Splines
from mmu_cli.methods.emulators.bmars import BmarsOptions, SplineOptions
from mmu_cli.methods.runtime import Runtime
from mmu_cli.scoring.folds import run_folds
from mmu_cli.surface import Training, to_log_scale


def fit_surface(
    training: Training, options: BmarsOptions, rng: np.random.Generator, runtime: Runtime
) -> Splines:
    """The pooled chains, with each run as predicted by chains that did not see it."""
    points = to_log_scale(training.points, training.log_spans)
    levels, values = training.levels, training.values
    ensemble = fit_ensemble(points, levels, values, options, rng, runtime)
    fold = run_folds(points, FOLDS, rng)
    brief = _for_a_fold(options)
    mean, variance = np.empty((2, len(values)))
    for each in np.unique(fold):
        held = fold == each
        seen = held if held.all() else ~held
        checking = _reporting(runtime, each)
        blind = fit_ensemble(points[seen], levels, values[seen], brief, rng, checking)
        mean[held], variance[held] = blind.moments(points[held])
    spans = training.log_spans if training.log_spans.any() else None
    return Splines(ensemble, levels, values, mean, variance, spans, bool(training.stochastic))


def fit_ensemble(
    points: Floats,
    levels: Ints,
    values: Floats,
    options: SplineOptions,
    rng: np.random.Generator,
    runtime: Runtime,
) -> Ensemble:
    """The pooled draws alone, with no check."""
    centre, scale = float(values.mean()), float(values.std())
    if np.ptp(values) == 0 or not np.ptp(points, axis=0).any():
        constant = flat(np.array(points.T, order="C"), centre)
        return replace(constant, noise_variance=np.array([scale**2]))
    model = model_of(points, levels, (values - centre) / scale, _priors(options))
    keep = math.ceil(options.draws / options.chains)
    draws = []
    with ThreadPoolExecutor(runtime.jobs) as threads:
        streams = rng.spawn(options.chains)
        for chain in threads.map(
            lambda own: run_chain(model, options.iterations, keep, own), streams
        ):
            draws += chain
            runtime.progress("fitting splines", len(draws) / (keep * options.chains))
    return pool(model.points, draws, centre, scale)


def _priors(options: SplineOptions) -> Priors:
    priors = options.priors
    return Priors(
        hinges=options.hinges,
        degrees=(options.degree,) if isinstance(options.degree, int) else options.degree,
        most_functions=options.max_functions,
        function_rate=(priors.function_rate.shape, priors.function_rate.rate),
        noise_precision=(priors.noise_precision.shape, priors.noise_precision.rate),
        coefficient_precision=(
            priors.coefficient_precision.shape,
            priors.coefficient_precision.rate,
        ),
    )


def _for_a_fold(options: BmarsOptions) -> BmarsOptions:
    """The folds together take a quarter of the fit's iterations, so their error runs high."""
    shorter = {
        "chains": math.ceil(options.chains / (2 * FOLDS)),
        "iterations": options.iterations // 2,
        "draws": math.ceil(options.draws / (2 * FOLDS)),
    }
    return options.model_copy(update=shorter)


def _reporting(runtime: Runtime, fold: int) -> Runtime:
    def progress(_: str, share: float) -> None:
        runtime.progress("checking splines", (fold + share) / FOLDS)

    return replace(runtime, progress=progress)
