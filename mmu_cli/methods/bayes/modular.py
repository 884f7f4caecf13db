"""The default model of an output: a fixed emulator, a discrepancy, and scatter.

Each term is a shape from `shapes.py` times a size that is sampled. This module says which terms an
output has, and holds the priors of their sizes. With η the emulator, t the position among the
measurements from -1 to 1, and d the distance past them:

    term          shape                                        present
    smooth        GPs times 1, η - min, max - η and ∂η/∂θ      with a discrepancy
    trend         ∂η/∂θ · t                                    likewise, given a continuous input
    onset         ∂η/∂θ · t²                                   likewise
    beyond        (η - η at the edge, ∂η/∂θ), rising with d    likewise, or a level not measured
    gap           ∂η/∂θ · d, within the measured ranges        likewise, given a wide gap there
    extra noise   the stated sd                                single readings with a stated sd, or
                                                               curves whose errors follow it
    scatter       an sd that is linear in η                    replicates, or no stated sd
    scatter       an sd for each level                         replicates that differ by level
    scatter       an sd that follows a `ScatterLaw`            other curves
    specimens     ∂η/∂θ and η - min, for each whole curve      replicated curves
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.compiled.moments import FIXED, Sampled
from mmu_cli.gp.kernel import GAUSSIAN, MATERN_5_2, plain_kernel
from mmu_cli.methods.bayes.best_fit import continuous_parameters
from mmu_cli.methods.bayes.shapes import Shapes, products
from mmu_cli.methods.bayes.terms import (
    DISCREPANCY,
    EMULATOR,
    ERROR,
    DiscrepancyKernel,
    OutputData,
    OutputModel,
    Scope,
    Term,
    constant_kernel,
)
from mmu_cli.methods.bayes.unknowns import ONE, Layout
from mmu_cli.methods.prior_options import MOST_BEND
from mmu_cli.methods.replicates import unequal_levels
from mmu_cli.methods.ties import least_errors
from mmu_cli.problem.data import Sites
from mmu_cli.sampling.priors import gamma, level, log_normal, normal

# These were chosen on the universes in configs/universes and on others like them. A size is a share
# of the runs' sd, unless it says otherwise.
LEAST_DISCREPANCY = 0.005  # the median of `discrepancy_sd` for a simulator that fits,
MISFIT_SHARE = 0.2  # to which this share of the misfit is added in quadrature
DISCREPANCY_SPREAD = 1.5  # the sd of its logarithm
DISCREPANCY_SHARE = log_normal(1.0, 2.5)  # so wide that one or two shapes usually carry it all
DISCREPANCY_BETA = log_normal(0.2, 2.0)
DISCREPANCY_BEND = normal(0.0, 1.5, -MOST_BEND, MOST_BEND)
INHERITED_BEND = 0.5  # the share of the emulator's bend about which the discrepancy's is drawn
DEGREES = [slice(0, 2), slice(2, 4), slice(4, None)]  # bands of the polynomials along a curve
DISCREPANCY_DECAY = log_normal(0.2, 1.3)  # each band's size, as a share of that of the one before
# The sizes of the trend and the onset are shares of the parameters' prior widths.
TREND_SD = log_normal(0.028, 1.4)
ONSET_SD = log_normal(0.0005, 2.5)
# A share of the simulator's change past the measurements, none of which bears on it. It is nearly 0
# more often than not, and above a tenth about one time in five.
BEYOND_SD = gamma(0.1, 0.1, high=1.5)
SCATTER_SD = log_normal(0.01, 2.5)
SCATTER_RATIO = log_normal(1.0, 2.0)
MOST_LEVELS = 12  # of one input, that may each have a scatter of their own
SPECIMEN_SD = log_normal(0.01, 2.5)  # a share of the prior's width
# Multiples of the stated sd, to which they add in quadrature. A discrepancy can mimic noise, so
# beside one the prior must give noise its due. Alone, it leaves a sound stated sd all but exact.
EXTRA_NOISE = {"gp": log_normal(0.35, 1.6), "none": log_normal(0.01, 2.5)}
# An emulator's variance is right at one point, on average. Precise measurements pick out whichever
# combination of points it is surest of, and there it is too sure. A discrepancy takes up the rest;
# with none, it is widened by this, at which exact simulators' parameters were covered.
WIDENING = {"gp": 1.0, "none": 3.0}
JUMP_SHIFT = normal(0.0, 1.0, -5, 5)  # in sds of the emulator's doubt about where a jump lies
GROUP_PRECISION = log_normal(0.07**-2, 3.0)  # the spread between groups is a share of the range


class TermSpec(NamedTuple):
    """A `Term` that is not yet tied to sites."""

    role: int
    scope: Scope
    shape: Callable[[Shapes], Floats]
    entries: tuple[int, ...] = (ONE,)
    power: float = 2.0
    of_stated_sd: bool = False

    def at(self, shapes: Shapes) -> Term:
        return Term(self.role, self.scope, self.shape(shapes), *self[3:])


def modular_model(layout: Layout, data: OutputData, best: Floats) -> OutputModel:
    """Add an output's hyperparameters to the layout. The shapes are taken at the θ `best`."""
    first, measured = len(layout), Shapes(data, best, data.observations)
    specs, kernel = list(_stated_errors(measured)), constant_kernel()
    if data.task.method.discrepancy.kind == "gp":
        specs += [*_smooth_discrepancy(layout, measured), *_growth(layout, measured)]
        kernel = _add_kernel(layout, data)
    specs += _scatter(layout, measured)

    def terms(sites: Sites, _are_measured: bool) -> list[Term]:
        shapes = measured if sites is data.observations else Shapes(data, best, sites)
        return [each.at(shapes) for each in specs]

    nuisances, sampled = layout.since(first), tuple(_boundaries(layout, data))
    part, factor = data.part, WIDENING[data.task.method.discrepancy.kind]
    if factor > 1:
        part = replace(part, surfaces=tuple(each.widened(factor) for each in part.surfaces))
    likely = _likely_scatter(measured)
    return OutputModel(
        part, terms, kernel, sampled, nuisances, bounds=data.bounds, likely_scatter=likely
    )


def _likely_scatter(measured: Shapes) -> Floats | float:
    """As its law has it; or if there is none and no sd is stated, the best fit's misses."""
    if (law := measured.data.scatter_law).size:
        return law.size * measured.scatter(law, measured)[:, 0]
    return measured.misfit if np.isnan(measured.sites.sd).all() else 0.0


def _boundaries(layout: Layout, data: OutputData) -> Iterator[Sampled]:
    """What is sampled of each surface: nothing, or where its jump lies between the runs."""
    for k, surface in enumerate(data.part.surfaces):
        tags, shift = data.tags + (f"component {k + 1}",) * data.is_curve, FIXED.boundary_shift
        if surface.has_boundary:
            shift = layout.hyperparameter("jump_shift", tags, JUMP_SHIFT)
        yield FIXED._replace(boundary_shift=shift)


def _stated_errors(measured: Shapes) -> Iterator[TermSpec]:
    """What is known before any fit: the instrument's error, and what a curve's basis misses."""
    data, law = measured.data, measured.data.scatter_law
    of_new, of_measured = least_errors(data.observations, data.part.basis.scale)

    def error_sd(at: Shapes) -> Floats:
        least = of_measured if at.sites is data.observations else np.full(len(at.sites), of_new)
        known = np.hypot(data.error_sd(at.sites), data.standardised(least))
        return np.hypot(known, law.least * at.scatter(law, measured)) if law.least else known

    yield TermSpec(ERROR, "site", error_sd)
    yield TermSpec(EMULATOR, "site", lambda at: data.part.basis.at(at.sites.index).missed[:, None])
    if np.nansum(data.observations.bias_sd) > 0:
        yield TermSpec(ERROR, "all", lambda at: data.standardised(at.sites.bias_sd))


def _smooth_discrepancy(layout: Layout, measured: Shapes) -> Iterator[TermSpec]:
    """A Gaussian process over the inputs under each envelope."""
    data, tags = measured.data, measured.data.tags
    median = np.hypot(LEAST_DISCREPANCY, MISFIT_SHARE * measured.misfit)
    overall = layout.hyperparameter("discrepancy_sd", tags, log_normal(median, DISCREPANCY_SPREAD))
    shares = {
        name: layout.hyperparameter("discrepancy_share", (*tags, name), DISCREPANCY_SHARE)
        for name in _distinct_envelopes(measured)
    }
    layout.parts[overall] = len(shares)
    bands, decay = [slice(None)], ONE
    if data.is_curve and data.name not in data.task.method.discrepancy.basis:
        bands, decay = DEGREES, layout.hyperparameter("discrepancy_decay", tags, DISCREPANCY_DECAY)
    for name, share in shares.items():
        for steps, band in enumerate(bands):
            entries = share, overall, *[decay] * steps
            yield TermSpec(DISCREPANCY, "smooth", _along_curves(name, measured, band), entries)


def _growth(layout: Layout, measured: Shapes) -> Iterator[TermSpec]:
    """A process levels off away from the data. These terms go on growing, as real errors do."""
    data, has_coordinates = measured.data, bool(measured.coordinates.size)
    seen = [len(np.unique(measured.sites.x[:, column])) for column in data.inputs]
    lacks_levels = bool(len(measured.sites) and (seen < data.levels).any())
    has_gaps = has_coordinates and measured.region.has_gaps
    for name, prior, shape, applies in (
        ("trend_sd", TREND_SD, lambda at: at.trend(measured), has_coordinates),
        ("onset_sd", ONSET_SD, lambda at: at.onset(measured), has_coordinates),
        ("beyond_sd", BEYOND_SD, lambda at: at.beyond(measured), has_coordinates or lacks_levels),
        ("gap_sd", TREND_SD, lambda at: at.gap(measured), has_gaps),
    ):
        if applies:
            size = layout.hyperparameter(name, data.tags, prior)
            yield TermSpec(DISCREPANCY, "group", shape, (size,))


def _scatter(layout: Layout, measured: Shapes) -> Iterator[TermSpec]:
    """Error beyond what is stated, in as much detail as the measurements can reveal."""
    data, observations = measured.data, measured.data.observations
    replicated = len(np.unique(observations.x, axis=0)) < len(np.unique(observations.experiment))
    stated = np.nansum(observations.sd) > 0 and not np.isnan(observations.sd).any()
    noise_free = len(observations) > 0 and not observations.sd.any()
    kind = data.task.method.discrepancy.kind

    if data.is_curve:
        is_uneven = stated and not np.allclose(observations.sd, observations.sd[0], atol=0)
        if is_uneven and not data.scatter_law.size:
            yield _extra_noise(layout, data)
        else:
            size = layout.hyperparameter("scatter_sd", data.tags, SCATTER_SD)
            yield TermSpec(
                ERROR, "site", lambda at: at.scatter(data.scatter_law, measured), (size,)
            )
        for name in _distinct_envelopes(measured, "rise") if replicated else ():
            size = layout.hyperparameter("scatter_sd", (*data.tags, name), SCATTER_SD)
            yield TermSpec(ERROR, "experiment", _along_curves(name, measured), (size,))
        yield from _specimens(layout, data) if replicated else ()
    elif stated and not replicated:
        yield _extra_noise(layout, data)
    elif replicated or not noise_free or kind == "none":
        yield from _sloping_scatter(layout, measured)
        yield from _scatter_by_level(layout, data) if replicated else ()


def _extra_noise(layout: Layout, data: OutputData) -> TermSpec:
    """A multiple of the stated sd."""
    prior = EXTRA_NOISE[data.task.method.discrepancy.kind]
    size = layout.hyperparameter("extra_noise", data.tags, prior)
    return TermSpec(ERROR, "site", lambda at: data.stated_sd(at.sites), (size,), of_stated_sd=True)


def _sloping_scatter(layout: Layout, measured: Shapes) -> Iterator[TermSpec]:
    """An sd that is linear in the response, from s at the least run to s·r at the greatest.

    Its square has three terms. Many replicates pin each end down by itself, so chains mix well.
    """
    s = layout.hyperparameter("scatter_sd", measured.data.tags, SCATTER_SD)
    if not _distinct_envelopes(measured, "rise"):
        yield TermSpec(ERROR, "site", lambda at: at.envelopes["constant"], (s,))
        return
    r = layout.hyperparameter("scatter_ratio", measured.data.tags, SCATTER_RATIO)
    yield TermSpec(ERROR, "site", lambda at: 1 - at.height, (s,))
    yield TermSpec(ERROR, "site", lambda at: np.sqrt(2 * at.height * (1 - at.height)), (s, s, r), 1)
    yield TermSpec(ERROR, "site", lambda at: at.height, (s, r))


def _scatter_by_level(layout: Layout, data: OutputData) -> Iterator[TermSpec]:
    """More scatter at each level, if the replicates differ so. A level with none has the mean."""
    seen = data.observations

    def shape(column: int, level: float, known: Floats) -> Callable[[Shapes], Floats]:
        def loading(at: Shapes) -> Floats:
            x = at.sites.x[:, [column]]
            return np.where(np.isin(x, known), x == level, len(known) ** -0.5)

        return loading

    for column, each in enumerate(data.task.space.inputs):
        if each.levels and len(known := unequal_levels(seen, column)) <= MOST_LEVELS:
            for own in known:
                tags = (*data.tags, f"{each.name} = {each.levels[int(own)]}")
                size = layout.hyperparameter("scatter_sd", tags, SCATTER_SD)
                yield TermSpec(ERROR, "site", shape(column, own, known), (size,))


def _specimens(layout: Layout, data: OutputData) -> Iterator[TermSpec]:
    """Each specimen has parameters of its own, which move its whole curve."""

    def shape(column: int) -> Callable[[Shapes], Floats]:
        return lambda at: at.sensitivity[:, [column]]

    for column, at in enumerate(continuous_parameters(data)):
        tags = (*data.tags, data.task.space.parameters[at].name)
        size = layout.hyperparameter("specimen_sd", tags, SPECIMEN_SD)
        yield TermSpec(ERROR, "experiment", shape(column), (size,))


def _distinct_envelopes(measured: Shapes, *among: str) -> list[str]:
    """Those that the measurements can tell apart. At a single setting of a scalar, none differ."""
    varied = measured.data.is_curve or len(np.unique(measured.sites.x, axis=0)) > 1
    names = measured.sizes if varied else ["constant"]
    return [name for name in names if name in among or not among]


def _along_curves(
    name: str, measured: Shapes, band: slice = slice(None)
) -> Callable[[Shapes], Floats]:
    return lambda at: products(at.envelope(name, measured), at.along[:, band])


def _add_kernel(layout: Layout, data: OutputData) -> DiscrepancyKernel:
    """An input's warp is about its logarithm if it was measured in decades, and else leans towards
    the emulator's own."""
    kernel = plain_kernel(data.inputs, data.levels)
    surface, columns = data.part.surfaces[0], list(data.part.columns)
    betas, bends = [], []
    for f, column in enumerate(data.inputs):
        tags, continuous = (*data.tags, data.name_of(column)), not data.levels[f]
        betas.append(layout.hyperparameter("discrepancy_beta", tags, DISCREPANCY_BETA))
        bends.append(
            layout.hyperparameter("discrepancy_bend", tags, DISCREPANCY_BEND) if continuous else ONE
        )
        if data.log_spans[column]:
            kernel.bends[f] = data.log_spans[column], 0.0
        elif continuous and column in columns:
            kernel.bends[f] = INHERITED_BEND * surface.input_warp(columns.index(column))
    family = ONE
    kernel.family[kernel.family == GAUSSIAN] = MATERN_5_2
    if (data.levels == 0).any():
        family = layout.hyperparameter("discrepancy_roughness", data.tags, level(3))
    entries = np.array(betas, dtype=int), np.array(bends, dtype=int)
    return DiscrepancyKernel(kernel, *entries, kernel.bends[:, 0].copy(), family)
