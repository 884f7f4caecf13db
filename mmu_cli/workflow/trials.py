"""Trials: fresh experiments, and every method calibrated to them and scored, in memory."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Protocol

from mmu_cli.arrays import Floats
from mmu_cli.execution.workers import Lost, in_parallel
from mmu_cli.methods.calibrators import Given
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Runs
from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.problem.results import Posterior
from mmu_cli.scoring.answers import Answer
from mmu_cli.scoring.scorecard import empty_scorecard, parameter_scores, score, with_answers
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

    def runs(self, case: Case, evidence: Evidence) -> Runs:
        """The case's runs. The trial's experiments guide an adaptive design."""

    def emulator(self, case: Case) -> "Emulator": ...


def run_trials(
    work: Mapping[int, Sequence[Case]], simulations: Callable[[int], Simulations], jobs: int
) -> Iterator[list[tuple[Case, TrialLog]]]:
    """Each trial's scores, case by case, as it ends. `work` holds each trial's cases."""
    known: dict[str, Floats] = {}
    ending = in_parallel(
        lambda at: run_trial(at, work[at], simulations(at), known), list(work), jobs
    )
    for trial, logs in ending:
        if isinstance(logs, Lost):
            logs = [_failed(trial, case, logs.reason) for case in work[trial]]
        yield list(zip(work[trial], logs, strict=True))


def run_trial(
    trial: int, cases: Sequence[Case], simulations: Simulations, known: dict[str, Floats]
) -> list[TrialLog]:
    """The scores of each case in one trial. Cases that can share their experiments do.

    `known` keeps the questions' true answers, for the cases and trials that have the same.
    """
    measured: dict[str, tuple[Evidence, Truth]] = {}
    logs = []
    for case in cases:
        try:
            if case.experiments_key not in measured:
                measured[case.experiments_key] = make_experiments(case.spec, trial)
            logs.append(_scored(trial, case, simulations, *measured[case.experiments_key], known))
        except FAILURES as error:
            logs.append(_failed(trial, case, str(error) or type(error).__name__))
    return logs


def _failed(trial: int, case: Case, why: str) -> TrialLog:
    return one_trial(
        trial, 0, empty_scorecard(case.spec.space, list(case.spec.questions)), True, 0.0, why
    )


def _scored(
    trial: int,
    case: Case,
    simulations: Simulations,
    evidence: Evidence,
    truth: Truth,
    known: dict[str, Floats],
) -> TrialLog:
    spec, runs = case.spec, simulations.runs(case, evidence)
    start = time.process_time()
    emulator = partial(simulations.emulator, case)
    given = Given(spec.space, evidence.observations, evidence.test, lambda: runs, emulator)
    posterior, prediction = calibrate_and_predict(spec, case.method, given, ("trial", trial))
    parameters = parameter_scores(spec.space, posterior, truth.parameters)
    targets = truth.test[None], truth.measured
    card = score(spec.space, evidence.test, prediction, targets, parameters)
    if spec.questions:
        card = with_answers(card, _answers(trial, case, given, posterior, known))
    data = int(fingerprint(runs, evidence, targets)[:15], 16)
    return one_trial(trial, data, card, posterior.converged, time.process_time() - start)


def _answers(
    trial: int, case: Case, given: Given, posterior: Posterior, known: dict[str, Floats]
) -> tuple[Answer, ...]:
    """With their truths, which are the study's own unless a constant of reality is varied."""
    from mmu_cli.workflow.questions.answering import method_answers
    from mmu_cli.workflow.questions.queries import queries_of
    from mmu_cli.workflow.questions.truth import true_answers, with_truths
    from mmu_cli.workflow.simulation import simulate

    spec, varied = case.spec, trial if case.spec.trials.vary else None
    queries = queries_of(spec, given.observations, given.runs())
    asked = [(each.question, each.at, each.grids, each.new_groups) for each in queries]
    if (key := fingerprint(case.experiments_key, asked, spec.space, varied)) not in known:
        known[key] = true_answers(spec, queries, varied)
    runtime = Runtime(simulate=partial(simulate, spec))
    answers = method_answers(spec, case.method, given, posterior, queries, runtime, trial)
    return with_truths(answers, known[key])
