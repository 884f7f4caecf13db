"""The scorecards of many trials, and what they show: verdicts, and the `trials` table.

Every estimate takes a trial as its unit, because the points of one trial miss together.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Annotated, Any

import numpy as np
from scipy.special import ndtri

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.problem.space import Space, Variable
from mmu_cli.scoring.families import EdgeTest, Resemblance
from mmu_cli.scoring.metrics import COVERAGE, CRPS, INTERVAL_SCORE, METRICS, RMSE, WIDTH
from mmu_cli.scoring.scorecard import (
    PARAMETER_METRICS,
    RANK,
    NamedMetrics,
    Scorecard,
    ScoreRow,
    known_rows,
    named_answers,
    named_parameters,
    scored_cells,
)
from mmu_cli.scoring.scores.widened import FACTORS, WIDENED_METRICS
from mmu_cli.scoring.verdicts import NOMINAL, Finding, Verdict, judge, overall

RANK_BINS = 10
NEARLY_AS_GOOD = 1.1  # in CRPS: honest intervals are worth this much of it
PAIRED = (RMSE, CRPS, COVERAGE, WIDTH, INTERVAL_SCORE)  # the metrics that methods are compared by


@dataclass(frozen=True)
class TrialLog(NamedMetrics):
    """One method's trials: each field of a `Scorecard`, for every trial.

    `data` is a hash of all that the trial gave the method and scored it against. `failures` says
    why each trial that has no scores has none. `seconds` are for reports alone. `family` numbers
    the kind of model error of a drawn reality, and is -1 for any other. `looks` counts the points
    at which the trials might have stopped.
    """

    trial: Annotated[Ints, "trial"]
    data: Annotated[Ints, "trial"]
    converged: Annotated[Flags, "trial"]
    predictions: Annotated[Floats, "trial", "quantity", "output", "metric"]
    count: Annotated[Floats, "trial", "quantity", "output"]
    parameters: Annotated[Floats, "trial", "group", "parameter", "parameter_metric"]
    misses: Annotated[Floats, "trial", "quantity", "output", "direction", "bin", "side"]
    directions: tuple[Variable, ...]
    failures: dict[int, str]
    seconds: Annotated[Floats, "trial"] | None
    questions: tuple[str, ...] | None = None
    answers: Annotated[Floats, "trial", "question", "metric"] | None = None
    family: Annotated[Ints, "trial"] | None = None
    looks: int = 1

    def of_family(self, family: int) -> "TrialLog":
        """The trials whose realities had that kind of model error."""
        rows = self.family == family
        arrays = {name: it[rows] for name, it in vars(self).items() if isinstance(it, np.ndarray)}
        return replace(
            self,
            **arrays,
            failures={at: why for at, why in self.failures.items() if at in arrays["trial"]},
        )

    @property
    def failed(self) -> Flags:
        """Which trials have no scores."""
        return np.isin(self.trial, list(self.failures))

    @property
    def nothing_varies(self) -> bool:
        """Whether every finished trial had the same data, so that they are all one study."""
        data = self.data[~self.failed]
        return len(data) > 1 and bool((data == data[0]).all())


@dataclass(frozen=True)
class Combination:
    """One combination of a sweep's values, each as text, and its methods' trials."""

    values: dict[str, str]
    space: Space
    held_out: bool
    methods: tuple[str, ...]
    logs: tuple[TrialLog, ...]

    @property
    def by_method(self) -> dict[str, TrialLog]:
        """Each method's trials, by its name."""
        return dict(zip(self.methods, self.logs, strict=True))

    @property
    def label(self) -> str:
        """The swept keys and their values, for a reader."""
        return ", ".join(f"{key} = {value}" for key, value in self.values.items())

    @property
    def at(self) -> str:
        """Words to follow a name, that tell this combination from the others."""
        return f" at {self.label}" if self.values else ""

    @property
    def count(self) -> Floats:
        """The values scored (quantity, output), over all methods and trials."""
        return np.sum([log.count.sum(axis=0) for log in self.logs], axis=0)

    @property
    def failures(self) -> list[str]:
        """A line on each trial that failed."""
        return [
            f"{method}{self.at}, trial {trial}: {why}"
            for method, log in self.by_method.items()
            for trial, why in log.failures.items()
        ]


@dataclass(frozen=True)
class TrialResults:
    """What `trials.h5` holds.

    Where realities were drawn from real measurements, it also has their `resemblance` to those, and
    any test at their `edge`. If no family resembles them, the combinations have no methods.
    """

    combinations: tuple[Combination, ...]
    resemblance: Resemblance | None = None
    edge: EdgeTest | None = None


def one_trial(
    trial: int,
    data: int,
    card: Scorecard,
    converged: bool,
    seconds: float,
    failure: str = "",
    family: int = -1,
) -> TrialLog:
    """The log of a single trial. `failure` says why it has no scores, if it has none."""
    return TrialLog(
        np.array([trial]),
        np.array([data]),
        np.array([converged]),
        card.predictions[None],
        card.count[None],
        card.parameters[None],
        card.misses[None],
        card.directions,
        {trial: failure} if failure else {},
        np.array([seconds]),
        card.questions,
        None if card.answers is None else card.answers[None],
        np.array([family]),
        metrics=METRICS,
    )


def merged(logs: Sequence[TrialLog], below: float = np.inf) -> TrialLog:
    """The trials numbered below a count, in order. Of one done twice, the later is kept."""
    trials = np.concatenate([log.trial for log in logs])
    numbers, from_the_end = np.unique(trials[::-1], return_index=True)
    rows = (len(trials) - 1 - from_the_end)[numbers < below]
    stacked: dict[str, Any] = {
        name: np.concatenate([getattr(log, name) for log in logs])[rows]
        for name, value in vars(logs[0]).items()
        if isinstance(value, np.ndarray)
    }
    latest = {int(trial): log.failures.get(int(trial)) for log in logs for trial in log.trial}
    failures = {trial: why for trial, why in sorted(latest.items()) if why and trial < below}
    mapped = [log for log in logs if log.directions]
    first = min(mapped, key=lambda log: log.trial[0], default=logs[0])
    return replace(first, **stacked, failures=failures)


def estimate(values: Floats) -> tuple[Floats, Floats]:
    """The mean over trials (trial, ...) and its standard error, leaving out NaN."""
    known = ~np.isnan(values)
    count = known.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.where(known, values, 0).sum(axis=0) / count
        squares = np.where(known, (values - mean) ** 2, 0).sum(axis=0)
        return mean, np.sqrt(squares / (count * (count - 1)))


def verdicts(space: Space, log: TrialLog) -> dict[tuple[int, int], Verdict]:
    """A verdict for each place (quantity, output) scored."""
    places = (at for _, _, at in scored_cells(space, log.count.sum(axis=0)))
    return {at: judged(log, log.predictions[:, *at]) for at in places}


def answer_verdicts(log: TrialLog) -> dict[str, Verdict]:
    """A verdict for each question, by name."""
    return {name: judged(log, scores) for name, scores in named_answers(log).items()}


def parameter_verdicts(space: Space, log: TrialLog) -> dict[str, Verdict]:
    """A verdict for each parameter that has a true value and a range, by name."""
    named = named_parameters(space, log.parameters)
    return {
        name: judged(log, scores)
        for name, scores in named.items()
        if not np.isnan(scores[:, COVERAGE]).all()
    }


def judged(log: TrialLog, scores: Floats) -> Verdict:
    """The verdict on some of a log's scores (trial, metric). Copies of one trial decide nothing."""
    return (
        Verdict(Finding.UNDECIDED) if log.nothing_varies else judge(scores[:, COVERAGE], log.looks)
    )


def verdict(space: Space, log: TrialLog) -> Verdict:
    """A method's one verdict on its predictions."""
    return overall(list(verdicts(space, log).values()))


def coverages(log: TrialLog, at: tuple[int, int]) -> Floats:
    """Each trial's coverage at a place (quantity, output). NaN for a trial that failed."""
    return log.predictions[:, *at, COVERAGE]


def could_be_decided(space: Space, log: TrialLog, count: float) -> bool:
    """Whether the method or a question is undecided, and so many trials should decide it."""
    found = [verdict(space, log), *answer_verdicts(log).values()]
    return any(each.needed and each.needed <= count for each in found)


def pooled_coverage(log: TrialLog) -> Floats:
    """Each trial's coverage of the truth over all outputs, or else of measurements."""
    quantity = int(not log.count[:, 0].any())
    return estimate(log.predictions[:, quantity, :, COVERAGE].T)[0]


def widening(scores: Floats) -> float:
    """The factor on 90% intervals that would make them hold 90%, from scores (trial, metric).

    It is 1 if they already do, and inf if no factor that was scored would be enough.
    """
    held = estimate(scores[:, [COVERAGE, *map(METRICS.index, WIDENED_METRICS)]])[0]
    if np.isnan(held).any():
        return np.nan
    if (first := int(np.searchsorted(held, NOMINAL))) in (0, len(held)):
        return np.inf if first else 1.0
    between = slice(first - 1, first + 1)
    reach = ndtri((1 + np.append(NOMINAL, held[between].clip(max=0.999))) / 2)  # linear, if normal
    return float(np.interp(reach[0], reach[1:], np.array([1, *FACTORS])[between]))


def pooled_widening(log: TrialLog) -> float:
    """The greatest `widening` that any output and quantity of a method needs."""
    cells = np.argwhere(log.count.sum(axis=0))
    return max((widening(log.predictions[:, *at]) for at in cells), default=np.nan)


def recommended(combination: Combination) -> str | None:
    """The method with the best CRPS; or, if that is overconfident, one nearly as good that is not.

    Mean CRPS is compared as a geometric mean over the outputs, so that their units do not count.
    """
    logs = {name: log for name, log in combination.by_method.items() if not log.failed.all()}
    if not logs:
        return None
    means = np.array([estimate(log.predictions[..., CRPS])[0] for log in logs.values()])
    crps = np.log(means.clip(min=1e-300))
    shared = ~np.isnan(crps.sum(axis=0))
    if shared[0].any():
        shared[1:] = False  # the truth tells methods apart better than noisy measurements do
    loss = crps[:, shared].sum(axis=1) / max(shared.sum(), 1)
    faulted = [
        verdict(combination.space, it).finding is Finding.OVERCONFIDENT for it in logs.values()
    ]
    return list(logs)[int((loss + np.log(NEARLY_AS_GOOD) * np.array(faulted)).argmin())]


def rank_shares(scores: Floats) -> tuple[Floats, Floats]:
    """The share of trials (trial, metric) whose true value ranked in each tenth, and its error."""
    ranks = scores[:, RANK, None]
    tenth = np.minimum(ranks * RANK_BINS // 1, RANK_BINS - 1)
    return estimate(np.where(np.isnan(ranks), np.nan, tenth == np.arange(RANK_BINS)))


def by_family(results: TrialResults) -> Iterator[Combination]:
    """The combinations and, where realities were drawn, each again for each family.

    The family is then one more of a combination's `values`, and `all` for the trials together.
    """
    for each in results.combinations:
        if not results.resemblance:
            yield each
            continue
        yield replace(each, values=each.values | {"family": "all"})
        for family in results.resemblance.kept:
            logs = tuple(log.of_family(family.number) for log in each.logs)
            yield replace(each, values=each.values | {"family": family.name}, logs=logs)


def trial_rows(combination: Combination) -> Iterator[ScoreRow]:
    """The rows of the `trials` table."""
    for method, log in combination.by_method.items():
        yield ScoreRow(method, "", "", "trials", len(log.trial))
        yield ScoreRow(method, "", "", "failed", len(log.failures))
        yield ScoreRow(method, "", "", "unconverged", int((~log.converged).sum()))
        yield from _estimates(method, combination.space, log)
    yield from _paired_differences(combination)


def _estimates(method: str, space: Space, log: TrialLog) -> Iterator[ScoreRow]:
    for (output, quantity), scores in scores_by_label(space, log).items():
        yield from known_rows(method, output, quantity, METRICS, *estimate(scores))
        yield from known_rows(
            method, output, quantity, ["widening90"], np.array([widening(scores)])
        )
    tenths = [f"rank_tenth{number + 1}" for number in range(RANK_BINS)]
    for name, scores in named_parameters(space, log.parameters).items():
        found = np.hstack([estimate(scores), rank_shares(scores)])
        yield from known_rows(method, name, "parameter", [*PARAMETER_METRICS, *tenths], *found)


def _paired_differences(combination: Combination) -> Iterator[ScoreRow]:
    """Each method less each earlier one, over the trials that both finished."""
    scores = {
        name: scores_by_label(combination.space, log) for name, log in combination.by_method.items()
    }
    for (other, theirs), (method, own) in combinations(scores.items(), 2):
        names = [f"{METRICS[metric]}_minus_{other}" for metric in PAIRED]
        for label in (it for it in own if it in theirs and len(own[it]) == len(theirs[it])):
            difference = (own[label] - theirs[label])[:, PAIRED]
            yield from known_rows(method, *label, names, *estimate(difference))


def scores_by_label(space: Space, log: TrialLog) -> dict[tuple[str, str], Floats]:
    """The scores (trial, metric) of predictions and answers, by the table's output and quantity."""
    cells = scored_cells(space, log.count.sum(axis=0))
    predicted = {(output, quantity): log.predictions[:, *at] for output, quantity, at in cells}
    return predicted | {(name, "answer"): each for name, each in named_answers(log).items()}
