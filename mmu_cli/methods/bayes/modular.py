"""The modular calibrator's model of an output: a fixed emulator, and errors of several shapes.

A simulator's error may be the same size everywhere, grow with the response's distance from either
extreme, or act as if a parameter drifted. The data weigh these shapes against each other.
"""

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.compiled.moments import FIXED
from mmu_cli.gp.kernel import GAUSSIAN, MATERN_5_2, plain_kernel
from mmu_cli.methods.basis import vectors_at
from mmu_cli.methods.bayes.best_fit import response
from mmu_cli.methods.bayes.terms import (
    DISCREPANCY,
    EMULATOR,
    ERROR,
    DiscrepancyKernel,
    OutputData,
    OutputModel,
    Term,
    constant_kernel,
)
from mmu_cli.methods.bayes.unknowns import ONE, Layout
from mmu_cli.methods.emulator import rounded
from mmu_cli.methods.prior_options import MOST_BEND
from mmu_cli.problem.data import Sites
from mmu_cli.sampling.priors import Prior, level, log_normal, normal

# Sds are shares of the runs' sd, and the spread between groups is a share of the range.
DISCREPANCY_SD = log_normal(0.007, 1.5)
DISCREPANCY_SHARE = log_normal(1.0, 2.5)  # so wide that one or two shapes usually carry it all
DISCREPANCY_BETA = log_normal(0.2, 2.0)
DISCREPANCY_BEND = normal(0.0, 2.0, -MOST_BEND, MOST_BEND)
SCATTER_SD = log_normal(0.01, 2.5)
GROUP_PRECISION = log_normal(0.07**-2, 3.0)

DISCREPANCY_SHAPES = ("constant", "rise", "fall", "drift")
SCATTER_SHAPES = ("constant", "rise", "fall")
INHERITED_BEND = 0.5  # the share of the emulator's bend about which the discrepancy's is drawn
CURVE_DEGREE = 7
NUDGE = 0.01  # of θ on the unit scale, for ∂η/∂θ


def modular_model(layout: Layout, data: OutputData, best: Floats) -> OutputModel:
    """`best` is a θ that fits well, at which the shapes are taken."""
    first, tags, sizes = len(layout), data.tags, _sizes(data, best)

    def add(name: str, shapes: tuple[str, ...], prior: Prior) -> dict[str, int]:
        return {n: layout.hyperparameter(name, (*tags, n), prior) for n in shapes if n in sizes}

    smoothness, overall, shares = constant_kernel(), ONE, {}
    if data.task.method.discrepancy.kind == "gp":
        overall = layout.hyperparameter("discrepancy_sd", tags, DISCREPANCY_SD)
        shares = add("discrepancy_share", DISCREPANCY_SHAPES, DISCREPANCY_SHARE)
        smoothness = _add_kernel(layout, data)
    scatters, between = (add("scatter_sd", each, SCATTER_SD) for each in _scatter_shapes(data))

    def terms(sites: Sites, measured: bool) -> list[Term]:
        shapes = _shapes(data, sites, best) if len(sites) else {}
        shape = {name: shapes.get(name, np.ones((0, 1))) / size for name, size in sizes.items()}
        along = _curve_vectors(data, sites)
        found = [
            Term(ERROR, "site", data.error_sd(sites)),
            Term(EMULATOR, "site", data.part.basis.at(sites.index).missed[:, None]),
        ]
        if np.nansum(data.observations.bias_sd) > 0:
            found.append(Term(ERROR, "all", data.standardised(sites.bias_sd)))
        found += [Term(ERROR, "site", shape[n], (entry, ONE)) for n, entry in scatters.items()]
        for name, entry in between.items():
            found.append(Term(ERROR, "experiment", _products(shape[name], along), (entry, ONE)))
        for name, entry in shares.items():
            found.append(
                Term(DISCREPANCY, "smooth", _products(shape[name], along), (entry, overall))
            )
        return found

    fixed = (FIXED,) * len(data.part.surfaces)
    return OutputModel(data.part, terms, smoothness, fixed, layout.since(first))


def _sizes(data: OutputData, best: Floats) -> dict[str, float]:
    """Each shape's root mean square over the measurements. At one setting all are the same."""
    observations = data.observations
    varied = data.is_curve or len(np.unique(observations.x, axis=0)) > 1
    shapes = _shapes(data, observations, best) if varied and len(observations) else {}
    sizes = {name: np.sqrt((each**2).sum(axis=1).mean()) for name, each in shapes.items()}
    return {name: size for name, size in sizes.items() if size > 1e-6} | {"constant": 1.0}


def _scatter_shapes(data: OutputData) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Of the scatter that the data can reveal: that of each value, and that of each whole curve."""
    observations = data.observations
    replicated = len(np.unique(observations.x, axis=0)) < len(np.unique(observations.experiment))
    if data.is_curve:
        return SCATTER_SHAPES[:1], SCATTER_SHAPES[1:] if replicated else ()
    unstated = not len(observations) or np.isnan(observations.sd).any()
    exact = data.task.method.discrepancy.kind == "none" and not np.nansum(observations.sd)
    return SCATTER_SHAPES if replicated or unstated or exact else (), ()


def _add_kernel(layout: Layout, data: OutputData) -> DiscrepancyKernel:
    """Each input's warp leans towards the emulator's own, where that has one."""
    kernel = plain_kernel(data.inputs, data.levels)
    surface, columns = data.part.surfaces[0], list(data.part.columns)
    betas, bends = [], []
    for f, column in enumerate(data.inputs):
        tags, continuous = (*data.tags, data.name_of(column)), not data.levels[f]
        betas.append(layout.hyperparameter("discrepancy_beta", tags, DISCREPANCY_BETA))
        bends.append(
            layout.hyperparameter("discrepancy_bend", tags, DISCREPANCY_BEND) if continuous else ONE
        )
        if continuous and column in columns:
            kernel.bends[f] = INHERITED_BEND * surface.input_warp(columns.index(column))
    family = ONE
    kernel.family[kernel.family == GAUSSIAN] = MATERN_5_2
    if (data.levels == 0).any():
        family = layout.hyperparameter("discrepancy_roughness", data.tags, level(3))
    entries = np.array(betas, dtype=int), np.array(bends, dtype=int)
    return DiscrepancyKernel(kernel, *entries, kernel.bends[:, 0].copy(), family)


def _curve_vectors(data: OutputData, sites: Sites) -> Floats:
    """How an error varies along a curve: as the user's basis, or as polynomials that die away."""
    if not data.is_curve:
        return np.ones((len(sites), 1))
    if given := data.task.method.discrepancy.basis.get(data.name):
        size = np.sqrt(np.square(given.vectors).sum(axis=0).mean())
        return vectors_at(given, sites.index) / size
    grid = data.part.basis.grid
    position = np.interp(sites.index, grid, np.linspace(-1, 1, len(grid)))
    decay = (1.0 + np.arange(CURVE_DEGREE + 1)) ** -1.5
    return np.asarray(np.polynomial.chebyshev.chebvander(position, CURVE_DEGREE) * decay)


def _products(left: Floats, right: Floats) -> Floats:
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), left.shape[1] * right.shape[1])


def _shapes(data: OutputData, sites: Sites, theta: Floats) -> dict[str, Floats]:
    """Each shape's loadings (site, vector), not yet scaled."""
    space, part = data.task.space, data.part
    taken = [column - len(space.inputs) for column in part.columns if column >= len(space.inputs)]
    varied = [at for at in taken if not space.parameters[at].levels]
    nudges = NUDGE * np.eye(len(space.parameters))[varied]
    fitted = response(data, sites, np.vstack([theta, theta + nudges, theta - nudges]))
    basis = part.basis.at(sites.index)
    low, high = (
        rounded((extreme - basis.mean) / basis.scale)
        for extreme in (part.check.actual.min(), part.check.actual.max())
    )
    return {
        "constant": np.ones((len(sites), 1)),
        "rise": (fitted[0] - low)[:, None],
        "fall": (high - fitted[0])[:, None],
        "drift": np.subtract(*np.split(fitted[1:], 2)).T / (2 * NUDGE),
    }
