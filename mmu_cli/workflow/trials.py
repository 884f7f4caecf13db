"""Trials: fresh experiments, and every method calibrated to them and scored, in memory."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Protocol

from mmu_cli.execution.workers import Lost, in_parallel
from mmu_cli.methods.calibrators import Given
from mmu_cli.problem.data import Runs
from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.scoring.scorecard import empty_scorecard, parameter_scores, score
from mmu_cli.scoring.trials import TrialLog, one_trial
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.spec.study import Spec
from mmu_cli.store.fingerprint import fingerprint
from mmu_cli.workflow.calibrators import FAILURES, calibrate_and_predict
from mmu_cli.workflow.experiments import make_experiments

if TYPE_CHECKING:
    from mmu_cli.methods.emulator import Emulator


@dataclass(frozen=True)
class Case:
    """One method under one combination of the sweep.

    Each key is a hash of all that the work depends on, but for the trial's number. So cases with
    one key share that work, and work done for an earlier spec is found again.
    """

    spec: Spec
    method: AnyMethod
    experiments_key: str
    runs_key: str
    emulator_key: str
    key: str


class Simulations(Protocol):
    """Where one trial gets its runs and emulators, which cases and other trials may share."""

    def runs(self, case: Case) -> Runs: ...

    def emulator(self, case: Case) -> "Emulator": ...


def run_trials(
    work: Mapping[int, Sequence[Case]], simulations: Callable[[int], Simulations], jobs: int
) -> Iterator[list[tuple[Case, TrialLog]]]:
    """Each trial's scores, case by case, as it ends. `work` holds each trial's cases."""
    ending = in_parallel(lambda at: run_trial(at, work[at], simulations(at)), list(work), jobs)
    for trial, logs in ending:
        if isinstance(logs, Lost):
            logs = [_failed(trial, case, logs.reason) for case in work[trial]]
        yield list(zip(work[trial], logs, strict=True))


def run_trial(trial: int, cases: Sequence[Case], simulations: Simulations) -> list[TrialLog]:
    """The scores of each case in one trial. Cases that can share their experiments do."""
    measured: dict[str, tuple[Evidence, Truth]] = {}
    logs = []
    for case in cases:
        try:
            if case.experiments_key not in measured:
                measured[case.experiments_key] = make_experiments(case.spec, trial)
            logs.append(_scored(trial, case, simulations, *measured[case.experiments_key]))
        except FAILURES as error:
            logs.append(_failed(trial, case, str(error) or type(error).__name__))
    return logs


def _failed(trial: int, case: Case, why: str) -> TrialLog:
    return one_trial(trial, 0, empty_scorecard(case.spec.space), True, 0.0, why)


def _scored(
    trial: int, case: Case, simulations: Simulations, evidence: Evidence, truth: Truth
) -> TrialLog:
    spec, runs = case.spec, simulations.runs(case)
    start = time.process_time()
    emulator = partial(simulations.emulator, case)
    given = Given(spec.space, evidence.observations, evidence.test, lambda: runs, emulator)
    posterior, prediction = calibrate_and_predict(spec, case.method, given, ("trial", trial))
    parameters = parameter_scores(spec.space, posterior, truth.parameters)
    targets = truth.test[None], truth.measured
    card = score(spec.space, evidence.test, prediction, targets, parameters)
    data = int(fingerprint(runs, evidence, targets)[:15], 16)
    return one_trial(trial, data, card, posterior.converged, time.process_time() - start)
