"""Answers, from any method's draws at the sites of some queries."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from mmu_cli.arrays import Floats
from mmu_cli.errors import BadInput
from mmu_cli.methods.calibrators import Given
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Observations, Runs, Sites
from mmu_cli.problem.results import LeftOut, Posterior, Prediction, Scatter
from mmu_cli.problem.streams import stream
from mmu_cli.problem.warnings import warn
from mmu_cli.scoring.answers import EVEN_ODDS, SOURCES, Answer, variance_shares
from mmu_cli.scoring.extrapolation import outside_runs, unmeasured
from mmu_cli.scoring.summaries import moments, quantiles
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.calibrators import calibrator_of
from mmu_cli.workflow.predictions import joined_sites
from mmu_cli.workflow.questions.draws import answer_draws, inferred_scatter
from mmu_cli.workflow.questions.queries import Query
from mmu_cli.workflow.tables.points import of_trial

SITES_AT_ONCE = 4096  # queries share a prediction up to this size
DRAWS_AT_ONCE, FEWEST_DRAWS = 5_000_000, 300  # a larger prediction, or a trial's, has fewer draws
MEASURED_SITES = 64  # that are predicted too, to trace an answer's uncertainty to its sources
EXTRAPOLATED = 0.05  # this share of a question may pass the runs by this share of their span
PROMISED = 1e-4  # a coarser resolution gets a warning, unless it serves the question's limit
FARTHEST_SPECIMEN = 10  # sds: a blunder that is further off is no tail of the specimens
AT_A_BOUND = 0.05  # a share of the draws that may lie exactly on a threshold, unremarked
NEGLIGIBLE = 1e-3  # a share of the draws in which an expression may be undefined, unremarked


def method_answers(
    spec: Spec,
    method: AnyMethod,
    given: Given,
    posterior: Posterior,
    queries: Sequence[Query],
    runtime: Runtime,
    trial: int | None = None,
) -> list[Answer]:
    """A method's answer to each query, from its posterior.

    In a `trial`, it takes fewer draws, and the variance is not split among its sources.
    """

    def predict(sites: Sites) -> Prediction:
        most = DRAWS_AT_ONCE // len(sites) if trial is None else 0
        draws = min(method.draws, max(most, FEWEST_DRAWS))
        calibrator = calibrator_of(spec, method.with_draws(draws))
        rng = stream(spec.seed, *of_trial(trial, "predict"))
        return calibrator.predict(given, posterior, sites, rng, silent)

    silent = replace(runtime, progress=lambda activity, share: None, for_questions=True)
    rng, answers = stream(spec.seed, *of_trial(trial, "answers")), []
    runtime.progress("answering the questions", 0.0)
    for found in answer_all(queries, predict, given.observations, rng, with_shares=trial is None):
        answers.append(found)
        runtime.progress("answering the questions", len(answers) / len(queries))
    return answers


def answer_all(
    queries: Sequence[Query],
    predict: Callable[[Sites], Prediction],
    observations: Observations,
    rng: np.random.Generator,
    with_shares: bool = True,
) -> Iterator[Answer]:
    """The answer to each query. `predict` must draw jointly across the sites of one call."""
    count = min(MEASURED_SITES, len(observations)) if with_shares else 0
    measured = observations.sites.take(np.arange(count) * len(observations) // max(count, 1))
    seed = rng.integers(2**63)
    for batch in _batches(queries):
        parts = [measured, *(query.sites for query in batch)]
        prediction, ends = predict(joined_sites(parts)), np.cumsum([len(part) for part in parts])
        at_measured = prediction.take(slice(count)) if with_shares else None
        for query, start, stop in zip(batch, ends, ends[1:], strict=False):
            own, own_rng = prediction.take(slice(start, stop)), np.random.default_rng(seed)
            yield answer(query, own, observations, own_rng, at_measured)


def _batches(queries: Sequence[Query]) -> Iterator[list[Query]]:
    batch: list[Query] = []
    size = 0
    for query in queries:
        if batch and size + len(query.sites) > SITES_AT_ONCE:
            yield batch
            batch, size = [], 0
        batch.append(query)
        size += len(query.sites)
    if batch:
        yield batch


def answer(
    query: Query,
    prediction: Prediction,
    observations: Observations,
    rng: np.random.Generator,
    at_measured: Prediction | None = None,
) -> Answer:
    """The posterior of one query, from draws at its sites.

    The shares need the same draws at some measured sites, and are NaN without them.
    """
    weight, limit = prediction.weight.mean(axis=1), query.question.limit
    reality, scatter = prediction.of("reality"), None
    if query.expression.is_condition:
        scatter = prediction.scatter or inferred_scatter(query, prediction, observations, rng)
    found = answer_draws(query, reality, scatter, rng)
    draws, weight = _where_defined(query, reality, found.with_error(rng), weight)
    mean, sd = (each.item() for each in moments(draws[:, None], weight[:, None]))
    q05, q50, q95 = quantiles(draws[:, None], weight[:, None], (0.05, 0.5, 0.95))[:, 0].tolist()
    shares = dict.fromkeys(SOURCES, np.nan)
    if at_measured is not None and "emulator" in prediction.quantities:
        target = np.where(weight > 0, found.draws, 0)
        if query.expression.is_condition:
            target = ndtri(target.clip(found.resolution + 1e-6, 1 - found.resolution - 1e-6))
        shares = variance_shares(target, weight, _sources(query, prediction, scatter, at_measured))
    nearest_end = min(min(each, 1 - each) for each in (mean, limit or mean))
    return Answer(
        question=query.name,
        expression=query.question.text,
        is_chance=query.expression.is_condition,
        unit=_unit(query),
        at=_setting(query),
        over={name: each.words for name, each in query.question.over.items()},
        along={
            index: (grid[0], grid[-1])
            for index, grid in query.grids.items()
            if index not in query.at
        },
        draws=draws,
        weight=weight,
        mean=mean,
        sd=sd,
        q05=q05,
        q50=q50,
        q95=q95,
        limit=limit,
        within_limit=None if limit is None else _within(limit, draws, weight, found.resolution),
        resolution=found.resolution,
        resolved=not found.resolution or nearest_end >= found.resolution,
        shares=shares,
        unmeasured=_is_unmeasured(query, observations),
    )


def _within(limit: float, draws: Floats, weight: Floats, resolution: float) -> float:
    """The probability that the answer is at most the limit.

    A chance that cannot be told from 0 may still pass a limit that is smaller yet, so the draws
    cannot show that such a limit is met; nor that one as near to 1 is not.
    """
    share = min(float(weight @ (draws <= limit)), 1.0)
    if resolution and limit < resolution:
        return min(share, EVEN_ODDS)
    if resolution and limit > 1 - resolution:
        return max(share, EVEN_ODDS)
    return share


def warn_of_doubts(queries: Sequence[Query], answers: Sequence[Answer], runs: Runs) -> None:
    """Warn of chances that are not resolved, and of questions that lie past the runs."""
    for query, found in zip(queries, answers, strict=True):
        limit = min(found.limit, 1 - found.limit) if found.limit else PROMISED
        if not found.resolved and found.resolution > limit:
            warn(
                "unresolved-chance",
                f"{query.name}: chances within {found.resolution:.1g} of 0 or 1 are not resolved, "
                "so read any such figure as that bound. It is finer with fewer inputs in `over`, "
                "fewer points of a curve, or a measured group in `at`",
            )
        outside = outside_runs(query.space, runs, query.sites, slack=EXTRAPOLATED)
        if (share := outside.reshape(len(query.x), -1).any(axis=1) @ query.weight) > EXTRAPOLATED:
            part = f"{share:.0%} of `over` lies" if share < 0.995 else "it is asked"
            warn(
                "extrapolation",
                f"{query.name}: {part} outside the range of the simulator's runs, where the "
                "emulator extrapolates; widen the inputs' ranges, or add runs there",
            )


def warn_of_far_specimens(
    queries: Sequence[Query], answers: Sequence[Answer], seen: Observations, left_out: LeftOut
) -> None:
    """Warn of a chance that is smaller than the share of blunders that could be real specimens."""
    are_near = np.abs(seen.value - left_out.mean) < FARTHEST_SPECIMEN * left_out.sd
    for query, found in zip(queries, answers, strict=True):
        used = np.isin(seen.output, query.columns.output) & np.isnan(seen.index)
        count = np.count_nonzero(used & left_out.blunders & are_near)
        if found.is_chance and count and found.q95 < count / used.sum():
            warn(
                "far-specimens",
                f"{query.name}: the chance takes specimens to be normal, and leaves out {count} of "
                f"{used.sum()} measurements as blunders, though within {FARTHEST_SPECIMEN} sds. "
                "Check them: if they were real specimens, it may be far too low",
            )


def _is_unmeasured(query: Query, observations: Observations) -> bool:
    """Whether more than a little of it is beyond the measurements. A new group alone is not."""
    x = query.x.copy()
    if query.new_groups:
        x[:, query.space.group] = np.nan
    beyond = unmeasured(query.space, observations, query.at_settings(x, query.weight).sites)
    return bool(query.weight @ beyond.reshape(len(x), -1).any(axis=1) > EXTRAPOLATED)


def _where_defined(
    query: Query, reality: Floats, draws: Floats, weight: Floats
) -> tuple[Floats, Floats]:
    """A value's undefined draws lose their weight. A condition does not hold where it has none."""
    is_defined = np.isfinite(draws)
    undefined = weight @ ~is_defined
    if query.expression.is_condition:
        margin = query.evaluate(query.by_column(reality))
        undefined = weight @ np.isnan(margin) @ query.weight
        if weight @ (np.abs(margin) <= np.nextafter(0, 1)) @ query.weight > AT_A_BOUND:
            warn(
                "threshold-at-bound",
                f"questions.{query.name}: the threshold of {query.question.text} is an output's "
                "`min` or `max`, and reality may lie right on it. No data can tell on from just "
                "past, so this chance means little. Move the threshold by a step that matters",
            )
    problem = f"questions.{query.name}: {query.question.text} is not defined in"
    if undefined > 0.5:
        raise BadInput(f"{problem} most of the draws; check its logarithms, roots and divisions")
    if undefined > NEGLIGIBLE:
        fate = "count as not meeting it" if query.expression.is_condition else "are left out"
        warn(
            "undefined-answer",
            f"{problem} {undefined:.1%} of the draws, which {fate}. If an output cannot be "
            "negative, give it `min: 0` or, for a logarithm or a divisor, a small positive `min`",
        )
    return np.where(is_defined, draws, 0), weight * is_defined / (weight @ is_defined)


def _sources(
    query: Query, prediction: Prediction, scatter: Scatter | None, at_measured: Prediction
) -> dict[str, list[Floats]]:
    """What each source added to the expression in each draw, and what it was at measured sites."""
    emulator, error = prediction.of("emulator"), prediction.emulator_error
    mean = emulator if error is None else emulator - error
    of_mean, of_emulator, of_reality = (
        query.evaluate(query.by_column(each)) for each in (mean, emulator, prediction.of("reality"))
    )
    sources = {"parameters": [of_mean], "discrepancy": [of_reality - of_emulator], "specimens": []}
    if query.new_groups:
        sources = {
            name: [it.mean(axis=1, keepdims=True) for it in each] for name, each in sources.items()
        }
        centred = of_reality - of_reality.mean(axis=1, keepdims=True)
        is_chance = query.expression.is_condition
        sources["specimens"].append(
            (centred.std(axis=1) if is_chance else centred @ query.weight)[:, None]
        )
    if error is not None and at_measured.emulator_error is not None:
        sources["emulator"] = [of_emulator - of_mean, at_measured.emulator_error]
        sources["parameters"].append(at_measured.of("emulator") - at_measured.emulator_error)
    if scatter is not None:
        central = query.sites.experiment == query.weight.argmax()
        shared_sd = np.linalg.norm(scatter.loadings[central] @ scatter.root, axis=2)
        sources["specimens"] += [np.hypot(shared_sd, scatter.own_sd[:, central]), shared_sd]
    return sources


def _unit(query: Query) -> str:
    """That of the output, if the question is one output or its `max`, `min` or `mean`."""
    first, *rest = query.expression.steps
    if any(step.operation not in ("max", "min", "mean") for step in rest):
        return ""
    return next(each.unit for each in query.space.outputs if each.name == first.operand)


def _setting(query: Query) -> dict[str, float | str]:
    levels = {each.name: each.levels for each in query.space.inputs if each.levels}
    return {name: levels[name][int(at)] if name in levels else at for name, at in query.at.items()}
