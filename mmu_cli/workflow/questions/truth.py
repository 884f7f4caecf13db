"""The true answers in a manufactured universe, from runs of its reality."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.execution.models import ModelSetup
from mmu_cli.methods.measurement_errors import correlated
from mmu_cli.problem.results import Scatter
from mmu_cli.problem.streams import stream
from mmu_cli.scoring.answers import Answer
from mmu_cli.spec.distributions import Distribution
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.manufacture.from_spec import reality_of
from mmu_cli.workflow.manufacture.hidden import Scenario, averaged_scenarios, quantiles
from mmu_cli.workflow.manufacture.reality import Reality
from mmu_cli.workflow.questions.draws import answer_draws
from mmu_cli.workflow.questions.queries import Query, settings_of, spread_over

SPECIMENS = 2048  # runs of reality for a chance: an error of about 2% at a chance of 0.1
RARE = 0.02  # a chance below this is found again, from specimens that are spread into the tails


def true_answers(spec: Spec, queries: Sequence[Query], trial: int | None, jobs: int = 1) -> Floats:
    """Each query's true answer in a trial, or in the study itself. NaN if there is no reality."""
    if spec.reality is None or not queries:
        return np.full(len(queries), np.nan)
    with ModelSetup(spec, spec.reality).started(jobs) as model:
        reality = reality_of(spec, model, trial)
        return np.array([true_answer(spec, reality, each) for each in queries])


def with_truths(answers: Sequence[Answer], truths: Floats) -> tuple[Answer, ...]:
    """The answers, each with its true value."""
    return tuple(replace(it, truth=true) for it, true in zip(answers, truths.tolist(), strict=True))


def true_answer(spec: Spec, reality: Reality, query: Query) -> float:
    """The query's true value or chance. NaN if the universe does not say what a new group is."""
    by_group = {}
    if query.new_groups and reality.trial is not None:
        by_group = {name: each for name, each in spec.trials.vary.items() if each.per_group}
    if query.new_groups and spec.groups not in query.at and not by_group:
        return np.nan
    if not query.expression.is_condition:
        return _true_value(spec, reality, query, {} if spec.groups in query.at else dict(by_group))
    chance = _true_chance(spec, reality, query, dict(by_group), into_tails=False)
    if min(chance, 1 - chance) < RARE:
        return _true_chance(spec, reality, query, dict(by_group), into_tails=True)
    return chance


def _true_value(
    spec: Spec, reality: Reality, query: Query, by_group: dict[str, Distribution]
) -> float:
    """Of reality averaged over its hidden variables, in one group that is drawn for the trial."""
    counted = query.weight > 0
    rng = stream(spec.seed, "new group", str(reality.trial))
    group = {name: quantiles(by_group[name], rng.random(1))[0] for name in sorted(by_group)}
    scenarios = [group | each for each in averaged_scenarios(spec.experiments)]
    query = query.at_settings(query.x[counted], query.weight[counted])
    values = _values(spec, reality, query, [scenarios] * len(query.x))
    return answer_draws(query, values, None, rng).draws.item()


def _true_chance(
    spec: Spec, reality: Reality, query: Query, by_group: dict[str, Distribution], into_tails: bool
) -> float:
    """Each specimen has its own inputs, hidden variables and, if it is a new group, constants."""
    experiments = spec.experiments
    listed = {name: Distribution(levels=values) for name, values in experiments.listed.items()}
    hidden = by_group | listed | experiments.drawn
    count = SPECIMENS if hidden or query.question.over else 1
    varied, weight = spread_over(query.question.over | hidden, count, into_tails)
    query = query.at_settings(settings_of(spec.space, query.at, varied, count), weight)
    scenarios = [[{name: varied[name][at] for name in hidden}] for at in range(count)]
    values = _values(spec, reality, query, scenarios)
    rng = stream(spec.seed, "true answers")
    return answer_draws(query, values, _unstated_noise(spec, query, values), rng).draws.item()


def _values(spec: Spec, reality: Reality, query: Query, scenarios: list[list[Scenario]]) -> Floats:
    """Reality at the query's sites, averaged over each setting's scenarios: (1, site)."""
    x = query.x.copy()
    if query.new_groups:
        x[:, spec.space.group] = query.at.get(str(spec.groups), len(spec.space.groups) - 1)
    return reality.averaged(x, scenarios, query.columns, f"questions.{query.name}").reshape(1, -1)


def _unstated_noise(spec: Spec, query: Query, values: Floats) -> Scatter:
    """Noise beyond what methods are told is the specimens'. It is taken to be normal."""
    columns, size = query.columns, np.abs(values).reshape(len(query.x), -1)
    sd, root = np.zeros(size.shape), np.eye(len(columns))
    for position in np.unique(columns.output):
        noise = spec.experiments.noise_of(spec.space.outputs[position].name)
        here, told = columns.output == position, noise.told(manufactured=True)
        true, stated = ((it.sd or 0) + (it.relative or 0) * size[:, here] for it in (noise, told))
        sd[:, here] = np.sqrt(np.maximum(true**2 - stated**2, 0))
        if noise.correlation_length and here.sum() > 1:
            length = np.full(here.sum(), noise.correlation_length)
            curve = replace(columns.take(here), correlation_length=length)
            root[np.ix_(here, here)] = correlated(np.eye(here.sum()), curve).T
    if (root == np.eye(len(root))).all():
        return Scatter.independent(sd.reshape(1, -1))
    loadings = (sd[..., None] * root).reshape(-1, len(root))
    return Scatter(loadings, np.eye(len(root))[None], np.zeros(values.shape))
