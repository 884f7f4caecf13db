"""Run the trials that are missing, saving them as they end."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from mmu_cli.execution.pool import in_parallel
from mmu_cli.execution.worker import Lost
from mmu_cli.scoring.trials import TrialLog, merged
from mmu_cli.stages.trials.plan import Case, Plan
from mmu_cli.stages.trials.shelf import Shelf
from mmu_cli.workspace.workspace import Workspace

SECONDS_BETWEEN_SAVES = 3.0

Work = dict[int, list[Case]]  # the cases that each trial still needs


def unfinished(workspace: Workspace, plan: Plan, trials: Sequence[int]) -> Work:
    """A trial that failed is unfinished: its cause may have gone."""
    work = defaultdict(list)
    for key, case in plan.cases.items():
        logs = [] if workspace.force else Shelf(workspace).read(key, TrialLog)
        done = {trial for log in logs for trial in log.trial[~log.failed].tolist()}
        for trial in trials:
            if trial not in done:
                work[trial].append(case)
    return dict(sorted(work.items()))


def run_trials(workspace: Workspace, work: Work) -> list[str]:
    """Why trials failed, if any did. What has ended is saved even if this is interrupted."""
    unsaved: dict[str, list[TrialLog]] = defaultdict(list)
    failures, saved = [], time.monotonic()
    try:
        for case, log in _as_they_end(workspace, work):
            unsaved[case.key].append(log)
            failures += [
                f"{case.method.name}, trial {at}: {why}" for at, why in log.failures.items()
            ]
            if time.monotonic() - saved > SECONDS_BETWEEN_SAVES:
                _save(workspace, unsaved)
                saved = time.monotonic()
    finally:
        _save(workspace, unsaved)
    return failures


def _as_they_end(workspace: Workspace, work: Work) -> Iterator[tuple[Case, TrialLog]]:
    from mmu_cli.stages.trials.materials import Materials
    from mmu_cli.stages.trials.trial import failed, run_trial

    shared = Materials(workspace)
    cases = {case.key: case for cases in work.values() for case in cases}
    for position, case in enumerate(cases.values()):
        workspace.progress("runs and emulators that trials share", position / len(cases))
        shared.prepare(case)
    workspace.progress("trials", 0.0)
    ending = in_parallel(lambda at: run_trial(at, work[at], shared), list(work), workspace.jobs)
    for ended, (trial, logs) in enumerate(ending, start=1):
        if isinstance(logs, Lost):
            logs = [failed(trial, case, logs.reason) for case in work[trial]]
        yield from zip(work[trial], logs, strict=True)
        workspace.progress("trials", ended / len(work))


def _save(workspace: Workspace, unsaved: dict[str, list[TrialLog]]) -> None:
    while unsaved:
        key, logs = unsaved.popitem()
        Shelf(workspace).add(key, merged(logs))
