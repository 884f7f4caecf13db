"""One trial: fresh experiments, and every method calibrated to them and scored, in memory."""

import time
from collections.abc import Sequence

from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.scoring.scorecard import empty_scorecard, parameter_scores, score
from mmu_cli.scoring.trials import TrialLog, one_trial
from mmu_cli.stages.generate_experiments import make_experiments
from mmu_cli.stages.trials.materials import Materials
from mmu_cli.stages.trials.plan import Case
from mmu_cli.store.fingerprint import fingerprint
from mmu_cli.workflow.attempt import FAILURES, attempt


def run_trial(trial: int, cases: Sequence[Case], shared: Materials) -> list[TrialLog]:
    materials = shared.of_trial(trial)
    measured: dict[str, tuple[Evidence, Truth]] = {}
    logs = []
    for case in cases:
        try:
            if case.experiments_key not in measured:
                measured[case.experiments_key] = make_experiments(case.spec, trial)
            logs.append(_scored(trial, case, materials, *measured[case.experiments_key]))
        except FAILURES as error:
            logs.append(failed(trial, case, str(error) or type(error).__name__))
    return logs


def failed(trial: int, case: Case, why: str) -> TrialLog:
    return one_trial(trial, 0, empty_scorecard(case.spec.space), True, 0.0, why)


def _scored(
    trial: int, case: Case, materials: Materials, evidence: Evidence, truth: Truth
) -> TrialLog:
    spec, runs = case.spec, materials.runs(case)
    start = time.process_time()
    posterior, prediction = attempt(
        spec,
        case.method,
        lambda: runs,
        lambda method: materials.emulator(case, method),
        evidence.observations,
        evidence.test,
        purpose=("trial", trial),
    )
    parameters = parameter_scores(spec.space, posterior, truth.parameters)
    targets = truth.test[None], truth.measured
    card = score(spec.space, evidence.test, prediction, targets, parameters)
    data = int(fingerprint(runs, evidence, targets)[:15], 16)
    return one_trial(trial, data, card, posterior.converged, time.process_time() - start)
