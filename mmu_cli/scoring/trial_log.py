"""The scorecards of many trials, and estimates that take a trial as their unit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.problem.space import Space, Variable
from mmu_cli.scoring.scorecard import Scorecard


@dataclass(frozen=True)
class TrialLog:
    """One method's trials: each field of a `Scorecard`, for every trial.

    `data` is a hash of all that the trial gave the method and scored it against. `failures` says
    why each trial that has no scores has none. `seconds` are for reports alone.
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

    @property
    def failed(self) -> Flags:
        return np.isin(self.trial, list(self.failures))

    @property
    def nothing_varies(self) -> bool:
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
        return dict(zip(self.methods, self.logs, strict=True))

    @property
    def label(self) -> str:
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
        return [
            f"{method}{self.at}, trial {trial}: {why}"
            for method, log in self.by_method.items()
            for trial, why in log.failures.items()
        ]


@dataclass(frozen=True)
class TrialResults:
    """What `trials.h5` holds."""

    combinations: tuple[Combination, ...]


def one_trial(
    trial: int, data: int, card: Scorecard, converged: bool, seconds: float, failure: str = ""
) -> TrialLog:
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
    )


def merged(logs: Sequence[TrialLog], below: float = np.inf) -> TrialLog:
    """The trials numbered below a count, in order. Of one done twice, the later is kept."""
    trials = np.concatenate([log.trial for log in logs])
    numbers, from_the_end = np.unique(trials[::-1], return_index=True)
    rows = (len(trials) - 1 - from_the_end)[numbers < below]
    stacked = {
        name: np.concatenate([getattr(log, name) for log in logs])[rows]
        for name in vars(logs[0]).keys() - {"directions", "failures"}
    }
    latest = {int(trial): log.failures.get(int(trial)) for log in logs for trial in log.trial}
    failures = {trial: why for trial, why in sorted(latest.items()) if why and trial < below}
    mapped = [log for log in logs if log.directions]
    first = min(mapped, key=lambda log: log.trial[0], default=logs[0])
    return TrialLog(**stacked, directions=first.directions, failures=failures)


def estimate(values: Floats) -> tuple[Floats, Floats]:
    """The mean over trials (trial, ...) and its standard error, leaving out NaN."""
    known = ~np.isnan(values)
    count = known.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.where(known, values, 0).sum(axis=0) / count
        squares = np.where(known, (values - mean) ** 2, 0).sum(axis=0)
        return mean, np.sqrt(squares / (count * (count - 1)))
