"""Run the trials that are missing, saving them as they end."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from mmu_cli.execution.pool import in_parallel
from mmu_cli.execution.worker import Lost
from mmu_cli.scoring.trial_log import TrialLog, merged
from mmu_cli.stages.study import Study
from mmu_cli.stages.trials.plan import Case, Plan
from mmu_cli.stages.trials.shelf import Shelf

SECONDS_BETWEEN_SAVES = 3.0

Work = dict[int, list[Case]]  # the cases that each trial still needs


def unfinished(study: Study, plan: Plan, trials: Sequence[int]) -> Work:
    """A trial that failed is unfinished: its cause may have gone."""
    work = defaultdict(list)
    for key, case in plan.cases.items():
        logs = [] if study.force else Shelf(study).read(key, TrialLog)
        done = {trial for log in logs for trial in log.trial[~log.failed].tolist()}
        for trial in trials:
            if trial not in done:
                work[trial].append(case)
    return dict(sorted(work.items()))


def run_trials(study: Study, work: Work) -> list[str]:
    """Why trials failed, if any did. What has ended is saved even if this is interrupted."""
    unsaved: dict[str, list[TrialLog]] = defaultdict(list)
    failures, saved = [], time.monotonic()
    try:
        for case, log in _as_they_end(study, work):
            unsaved[case.key].append(log)
            failures += [
                f"{case.method.name}, trial {at}: {why}" for at, why in log.failures.items()
            ]
            if time.monotonic() - saved > SECONDS_BETWEEN_SAVES:
                _save(study, unsaved)
                saved = time.monotonic()
    finally:
        _save(study, unsaved)
    return failures


def _as_they_end(study: Study, work: Work) -> Iterator[tuple[Case, TrialLog]]:
    from mmu_cli.stages.trials.materials import Materials
    from mmu_cli.stages.trials.trial import failed, run_trial

    shared = Materials(study)
    cases = {case.key: case for cases in work.values() for case in cases}
    for position, case in enumerate(cases.values()):
        study.progress("runs and emulators that trials share", position / len(cases))
        shared.prepare(case)
    study.progress("trials", 0.0)
    ending = in_parallel(lambda at: run_trial(at, work[at], shared), list(work), study.jobs)
    for ended, (trial, logs) in enumerate(ending, start=1):
        if isinstance(logs, Lost):
            logs = [failed(trial, case, logs.reason) for case in work[trial]]
        yield from zip(work[trial], logs, strict=True)
        study.progress("trials", ended / len(work))


def _save(study: Study, unsaved: dict[str, list[TrialLog]]) -> None:
    while unsaved:
        key, logs = unsaved.popitem()
        Shelf(study).add(key, merged(logs))
