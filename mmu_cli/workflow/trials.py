"""Trials: fresh experiments, and every method calibrated to them and scored, in memory."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Protocol

from mmu_cli.arrays import Floats
from mmu_cli.execution.workers import Lost, in_parallel
from mmu_cli.methods.calibrators import Given
from mmu_cli.problem.data import Runs
from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.problem.results import Posterior
from mmu_cli.scoring.answers import Answer
from mmu_cli.scoring.scorecard import empty_scorecard, parameter_scores, score, with_answers
from mmu_cli.scoring.trials import TrialLog, one_trial
from mmu_cli.store.fingerprint import fingerprint
from mmu_cli.workflow.calibrators import FAILURES, Case, calibrate_and_predict
from mmu_cli.workflow.experiments import make_experiments

if TYPE_CHECKING:
    from mmu_cli.methods.emulator import Emulator
    from mmu_cli.workflow.questions.queries import Query


class Universe(Protocol):
    """One trial's reality, whether the spec writes it or it is drawn from real measurements."""

    @property
    def family(self) -> int:
        """The number of its kind of model error, or -1 if it was not drawn."""

    def experiments(self) -> tuple[Evidence, Truth]:
        """What methods see of it, and what they are scored against."""

    def true_answers(self, queries: Sequence["Query"]) -> Floats:
        """Each query's true value or chance."""


@dataclass(frozen=True)
class WrittenUniverse:
    """The spec's own `reality`. `known` keeps its true answers for other cases and trials."""

    case: Case
    trial: int
    known: dict[str, Floats]
    family = -1

    def experiments(self) -> tuple[Evidence, Truth]:
        """This trial's measurements of the reality, and the truth."""
        return make_experiments(self.case.spec, self.trial)

    def true_answers(self, queries: Sequence["Query"]) -> Floats:
        """Each query's true answer: the same in every trial, unless a constant is varied."""
        from mmu_cli.workflow.questions.truth import true_answers

        spec, varied = self.case.spec, self.trial if self.case.spec.trials.vary else None
        asked = [(each.question, each.at, each.grids, each.new_groups) for each in queries]
        key = fingerprint(self.case.experiments_key, asked, spec.space, varied)
        if key not in self.known:
            self.known[key] = true_answers(spec, queries, varied)
        return self.known[key]


class Simulations(Protocol):
    """Where one trial gets its reality, runs and emulators, which others may share."""

    def universe(self, case: Case) -> Universe:
        """The reality that the case is tried on."""

    def runs(self, case: Case, evidence: Evidence) -> Runs:
        """The case's runs. The trial's experiments guide an adaptive design."""

    def emulator(self, case: Case) -> "Emulator":
        """The emulator of the case's method, fitted to its runs."""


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
    measured: dict[str, tuple[Universe, Evidence, Truth]] = {}
    logs = []
    for case in cases:
        try:
            if case.experiments_key not in measured:
                universe = simulations.universe(case)
                measured[case.experiments_key] = universe, *universe.experiments()
            logs.append(_scored(trial, case, simulations, *measured[case.experiments_key]))
        except FAILURES as error:
            made = measured.get(case.experiments_key)
            why, family = str(error) or type(error).__name__, made[0].family if made else -1
            logs.append(_failed(trial, case, why, family))
    return logs


def _failed(trial: int, case: Case, why: str, family: int = -1) -> TrialLog:
    card = empty_scorecard(case.spec.space, list(case.spec.questions))
    return one_trial(trial, 0, card, True, 0.0, why, family)


def _scored(
    trial: int,
    case: Case,
    simulations: Simulations,
    universe: Universe,
    evidence: Evidence,
    truth: Truth,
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
        card = with_answers(card, _answers(trial, case, given, posterior, universe))
    data = int(fingerprint(runs, evidence, targets)[:15], 16)
    seconds = time.process_time() - start
    return one_trial(trial, data, card, posterior.converged, seconds, family=universe.family)


def _answers(
    trial: int, case: Case, given: Given, posterior: Posterior, universe: Universe
) -> tuple[Answer, ...]:
    """The method's answers to the questions, each with its truth."""
    from mmu_cli.workflow.questions.answering import method_answers
    from mmu_cli.workflow.questions.queries import queries_of
    from mmu_cli.workflow.questions.truth import with_truths
    from mmu_cli.workflow.simulation import runtime_with_simulator

    spec = case.spec
    queries = queries_of(spec, given.observations, given.runs())
    runtime = runtime_with_simulator(spec)
    answers = method_answers(spec, case.method, given, posterior, queries, runtime, trial)
    return with_truths(answers, universe.true_answers(queries))
