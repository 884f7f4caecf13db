"""A query's value or chance in each draw of reality, with the scatter between specimens."""

import numpy as np
from scipy.special import ndtr

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.measurement_errors import draw_stated_errors
from mmu_cli.problem.data import Observations
from mmu_cli.problem.results import Prediction, Scatter
from mmu_cli.problem.warnings import warn
from mmu_cli.scoring.chances import Chances, chances
from mmu_cli.workflow.questions.queries import FEWEST_GROUPS, Query

SIGNIFICANT = 3  # standard errors by which a method's errors must pass the stated ones


def answer_draws(
    query: Query, reality: Floats, scatter: Scatter | None, rng: np.random.Generator
) -> Chances:
    """A query's value or chance for each draw of reality (draw, site) at its sites.

    A chance takes in the specimens' `scatter` there, if there is any. A value is exact, and has no
    error.
    """
    values = query.by_column(reality)
    if not query.expression.is_condition:
        counted = query.weight > 0
        return Chances(query.evaluate(values)[:, counted] @ query.weight[counted])
    outputs = [query.space.outputs[each] for each in query.columns.output]
    low, high = np.array([(each.low, each.high) for each in outputs]).T[..., None, None]
    is_bounded = np.isfinite([low, high]).any()
    scatter = scatter or Scatter.independent(np.zeros(reality.shape))
    loadings, own_sd = query.by_column(scatter.loadings.T), query.by_column(scatter.own_sd)
    used = np.flatnonzero(scatter.root[:, scatter.loadings.any(axis=0)].any(axis=(0, 1)))
    root, own = scatter.root[..., used].transpose(1, 0, 2), len(outputs) * bool(own_sd.any())

    def margin(setting: int, draws: Ints, normals: Floats) -> Floats:
        specimens, x = values[:, draws, setting, None], query.x[[setting]]
        if query.is_line:
            step, normals = ndtr(normals[0]) - 0.5, normals[1:]
            near = np.clip([setting - 1, setting, setting + 1], 0, len(query.x) - 1)
            shares = np.array([np.maximum(-step, 0), 1 - np.abs(step), np.maximum(step, 0)])
            specimens = specimens + np.tensordot(values[..., near][:, draws] - specimens, shares, 1)
            x = x + shares.T @ (query.x[near] - x)
        if own:
            specimens = specimens + own_sd[:, draws, setting, None] * normals[-own:, None]
        if len(used):
            factors = np.tensordot(root[:, draws], normals[: len(used)], axes=1)
            specimens = specimens + np.tensordot(loadings[..., setting], factors, axes=1)
        return query.evaluate(specimens.clip(low, high) if is_bounded else specimens, x)

    normals, limit = query.is_line + len(used) + own, query.question.limit
    found = chances(margin, len(reality), query.weight, normals, rng, limit, not query.is_line)
    if not query.new_groups:
        return found
    # Each draw has groups of its own, so their error is in the draws' spread already.
    return Chances(found.draws, resolution=min(found.resolution, FEWEST_GROUPS / len(query.x)))


def inferred_scatter(
    query: Query, prediction: Prediction, observations: Observations, rng: np.random.Generator
) -> Scatter | None:
    """The scatter between specimens at a query's sites, for a method that does not give it.

    It is how far the method's `measurement` less its `reality` varies beyond the stated errors, and
    is the same in every draw. None if the method has no draws of measurements.
    """
    if "measurement" not in prediction.quantities:
        warn(
            "no-scatter",
            "it returns no `measurement` draws, so its chances leave out the scatter between "
            "specimens; return them too",
        )
        return None
    kept = (prediction.weight > 0).all(axis=1)
    reality, weight = prediction.of("reality")[kept], prediction.weight[kept].mean(axis=1)
    weight /= weight.sum()
    theirs = query.by_column(prediction.of("measurement")[kept] - reality)
    stated = query.by_column(draw_stated_errors(query.sites, observations, reality, rng))
    excess = theirs**2 - stated**2
    sd = np.sqrt(np.maximum(weight @ excess, 0))
    for output in np.unique(query.columns.output):
        columns = query.columns.output == output
        each_draw = excess[columns].mean(axis=(0, 2))
        mean = weight @ each_draw
        if mean <= SIGNIFICANT * np.linalg.norm(weight * (each_draw - mean)):
            sd[columns] = 0
    theirs, stated = (
        np.tensordot(each * weight[:, None], each, ((1, 2), (1, 2))) for each in (theirs, stated)
    )
    root = _covariance_root(theirs - stated)
    root /= np.linalg.norm(root, axis=1, keepdims=True).clip(min=np.finfo(float).tiny)
    loadings = (sd.T[..., None] * root).reshape(len(query.sites), -1)
    draws, factors = len(prediction.weight), root.shape[1]
    identity = np.broadcast_to(np.eye(factors), (draws, factors, factors))
    return Scatter(loadings, identity, np.zeros(prediction.weight.shape))


def _covariance_root(covariance: Floats) -> Floats:
    """A root (row, factor) of a symmetric matrix without its negative part, the largest first."""
    scale = np.sqrt(np.abs(np.diag(covariance))).clip(min=1e-150)
    variances, vectors = np.linalg.eigh(covariance / scale / scale[:, None])
    kept = np.flatnonzero(variances > 1e-9)[::-1]
    return scale[:, None] * vectors[:, kept] * np.sqrt(variances[kept])
