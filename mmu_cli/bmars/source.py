"""A BMARS surface's moments at the measured settings, as θ changes.

The covariance is that of some of the drawn splines, plus their noise, and is widened by as much as
the surface missed the runs that were held out. The error in the gaps of a grid of runs is added.
A function's factors in the inputs are evaluated once.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.bmars.ensemble import gap_variance
from mmu_cli.bmars.factors import evaluate
from mmu_cli.bmars.separation import Separated, separate
from mmu_cli.compiled.decorators import lean
from mmu_cli.compiled.generics import implements
from mmu_cli.compiled.linalg import dot
from mmu_cli.compiled.moments import Query, moments
from mmu_cli.compiled.records import by_address
from mmu_cli.gp.warp import warp
from mmu_cli.problem.streams import stream

if TYPE_CHECKING:
    from mmu_cli.bmars.splines import Splines

DRAWS = 40  # splines whose spread gives the covariance
GAP_POINTS = 8


@by_address
class SplineSource(NamedTuple):
    """`functions` are those of θ alone. A term is one of them in one of the drawn splines."""

    functions: Ints
    knots: Floats
    entries: Ints  # (θ's column, group)
    log_spans: Floats  # (θ's column,)
    group: Ints  # (setting,)
    loadings: Floats  # of the mean: (setting, function)
    term_function: Ints
    term_draw: Ints
    term_loadings: Floats  # (term, setting)
    inflation: float
    own_variance: Floats  # (setting,)
    theta: Floats  # (θ's column, group); this and the rest are room to work
    one_function: Floats  # (group,)
    at_theta: Floats  # (group, function)
    draws: Floats  # (draw, setting)


def spline_source(splines: "Splines", query: Query) -> SplineSource:
    ensemble, inputs = splines.ensemble, int(np.sum(query.entries[0] < 0))
    separated, settings = separate(ensemble, inputs), query.settings[:, :inputs]
    chosen = np.unique(np.linspace(0, len(ensemble) - 1, DRAWS).astype(int))
    terms = np.isin(ensemble.term_draw, chosen)
    left, right = separated.pairs[:, ensemble.term_function[terms]]
    entries = np.array(query.entries[:, inputs:].T, order="C")
    return SplineSource(
        separated.right,
        separated.right_knots,
        entries,
        np.zeros(len(entries)) if splines.log_spans is None else splines.log_spans[inputs:].copy(),
        query.group,
        np.array(separated.loadings(settings), order="C"),
        right.copy(),
        np.searchsorted(chosen, ensemble.term_draw[terms]),
        ensemble.coefficients[terms, None] * separated.left_values(settings)[left],
        splines.inflation,
        splines.residual_variance + _typical_gap(splines, separated, settings),
        np.empty(entries.shape),
        np.empty(len(query.entries)),
        np.empty((len(query.entries), len(separated.right))),
        np.empty((len(chosen), len(settings))),
    )


def _typical_gap(splines: "Splines", separated: Separated, settings: Floats) -> Floats:
    """The variance between a grid's values at each setting, averaged over some fixed θ."""
    levels = splines.levels[settings.shape[1] :]
    cube = stream(0, "typical gap").random((GAP_POINTS, len(levels)))
    theta = np.tile(np.where(levels > 0, np.floor(cube * levels), cube), (len(settings), 1))
    points = np.hstack([np.repeat(settings, GAP_POINTS, axis=0), theta])
    gaps = gap_variance(splines.ensemble, splines.levels, points, separated.on_a_grid)
    return gaps.reshape(-1, GAP_POINTS).mean(1)


@implements(moments, SplineSource)
def _moments(
    source: SplineSource,
    x: Floats,
    current: Floats,
    values: Floats,
    mean: Floats,
    covariance: Floats,
    fully: bool,
) -> float:
    _evaluate_at_theta(source, values)
    for s in range(len(mean)):
        mean[s] = dot(source.loadings[s], source.at_theta[source.group[s]])
    if fully:
        _fill_deviations(source, mean)
        _fill_covariance(source, covariance)
    return 0.0


@lean
def _evaluate_at_theta(source: SplineSource, values: Floats) -> None:
    for column in range(len(source.entries)):
        for group in range(len(source.at_theta)):
            value = values[source.entries[column, group]]
            source.theta[column, group] = warp(value, source.log_spans[column], 0.0)
    for f in range(len(source.functions)):
        evaluate(source.functions[f], source.knots, source.theta, source.one_function)
        for group in range(len(source.at_theta)):
            source.at_theta[group, f] = source.one_function[group]


@lean
def _fill_deviations(source: SplineSource, mean: Floats) -> None:
    """Of each drawn spline from the mean."""
    for draw in range(len(source.draws)):
        for s in range(len(mean)):
            source.draws[draw, s] = -mean[s]
    for term in range(len(source.term_draw)):
        row, f = source.draws[source.term_draw[term]], source.term_function[term]
        for s in range(len(mean)):
            row[s] += source.term_loadings[term, s] * source.at_theta[source.group[s], f]


@lean
def _fill_covariance(source: SplineSource, out: Floats) -> None:
    for s in range(len(out)):
        for t in range(len(out)):
            out[s, t] = 0.0
        out[s, s] = source.own_variance[s]
        for draw in range(len(source.draws)):
            share = source.inflation * source.draws[draw, s] / len(source.draws)
            for t in range(len(out)):
                out[s, t] += share * source.draws[draw, t]
