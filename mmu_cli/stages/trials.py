"""`trials`: run a shard of the trials, or run whatever is left and gather them all."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from mmu_cli.errors import BadInput, ModelFailed, NotConverged, Overconfident
from mmu_cli.execution.shards import Shard
from mmu_cli.problem.warnings import collected, warn
from mmu_cli.scoring.families import EdgeTest
from mmu_cli.scoring.trials import (
    Combination,
    TrialLog,
    TrialResults,
    answer_verdicts,
    could_be_decided,
    merged,
    verdict,
)
from mmu_cli.scoring.verdicts import Finding
from mmu_cli.workflow.trials import Case, run_trials
from mmu_cli.workspace.reports import TRIALS_REPORT, provenance, report_is_current, stamp
from mmu_cli.workspace.saved_trials import (
    SavedSimulations,
    TrialFolder,
    gathered,
    scores_folder,
    unfinished,
)
from mmu_cli.workspace.trial_plan import TrialPlan, plan_of
from mmu_cli.workspace.workspace import Workspace

SECONDS_BETWEEN_SAVES = 3.0


def trials(workspace: Workspace) -> TrialResults:
    """Run the trials that are missing, and write `trials.h5` and its report."""
    plan = plan_of(workspace)
    artifact = plan.artifact
    stamped = stamp(workspace, [artifact])
    if report_is_current(workspace, TRIALS_REPORT, stamped) and workspace.is_current(artifact):
        results = workspace.read(artifact, TrialResults)
        if not _failures(results):
            workspace.say(f"{workspace.directory.path(artifact)} is up to date")
            return results
    if (state := workspace.directory.state(artifact)).word == "unusable":
        raise BadInput(state.reason)
    with workspace.making(artifact) as write:
        results = _until_decided(workspace, plan)
        (page := workspace.folder / TRIALS_REPORT).unlink(missing_ok=True)
        write(_untimed(results))

    from mmu_cli.report.trials_page import write_trials_report

    workspace.progress("drawing the report", 0.0)
    origin = provenance(workspace, {"trials": [each.name for each in workspace.methods]}, stamped)
    write_trials_report(page, results, workspace.warnings_of(artifact), origin, workspace.jobs)
    return results


def run_shard(workspace: Workspace, shard: Shard) -> None:
    """Run and save one share of the trials. Raises `ModelFailed` if any fails."""
    plan = plan_of(workspace)
    if failures := _run(SavedSimulations(workspace), plan, shard.of(range(plan.count))):
        raise ModelFailed(_failed(failures))
    workspace.say(f"shard {shard} is done; the same command without --shard gathers the shards")


def missing_trials(workspace: Workspace) -> list[int]:
    """The trials that are not finished, as positions in the list that shards divide."""
    plan = plan_of(workspace)
    if workspace.is_current(plan.artifact) and not _failures(
        workspace.read(plan.artifact, TrialResults)
    ):
        return []
    return list(unfinished(workspace, plan, range(plan.count)))


def require_success(results: TrialResults, require_pass: bool) -> None:
    """Raise the error that sets the exit code, once the results are written and shown.

    In order of precedence: `Overconfident`, only with `require_pass`; `ModelFailed`, if a trial
    failed; and `NotConverged`.
    """
    cases = [
        (name + each.at, each.space, log)
        for each in results.combinations
        for name, log in each.by_method.items()
    ]
    faulted = [
        label for label, space, log in cases if verdict(space, log).finding is Finding.OVERCONFIDENT
    ]
    faulted += [
        f"{label}, about {question}"
        for label, _, log in cases
        for question, each in answer_verdicts(log).items()
        if each.finding is Finding.OVERCONFIDENT
    ]
    if require_pass and not cases:
        raise Overconfident("there is no verdict, so no method has passed")
    if require_pass and faulted:
        raise Overconfident(f"overconfident: {'; '.join(faulted)}")
    if failures := _failures(results):
        raise ModelFailed(_failed(failures))
    if unconverged := [label for label, _, log in cases if not log.converged.all()]:
        raise NotConverged(
            f"some trials did not converge: {'; '.join(unconverged)}. They are scored with the "
            "rest; raise the method's max_iterations"
        )


def _until_decided(workspace: Workspace, plan: TrialPlan) -> TrialResults:
    """The trials up to the first of the plan's counts at which every verdict is decided.

    From the second on, they also stop if the last would not decide what is left. Later trials that
    a shard has run are left out, so the result is the same however it was made.
    """
    shared, start = SavedSimulations(workspace), 0
    source = plan.cases[0].source
    resemblance = shared.realities(source).resemblance if source else None
    if resemblance and not resemblance.kept:
        warn("no-verdict", "no family of model error explains the measurements; see trials.html")
        return TrialResults((Combination({}, workspace.spec.space, False, (), ()),), resemblance)
    for count in plan.counts:
        _run(shared, plan, range(start, count))
        combinations, start = _combinations(workspace, plan, count), count
        reach = math.inf if count == plan.counts[0] else plan.count  # one look is a poor guide
        logs = [(each.space, log) for each in combinations for log in each.logs]
        if not any(could_be_decided(space, log, reach) for space, log in logs):
            break
    return TrialResults(combinations, resemblance, _edge(shared, plan))


def _edge(shared: SavedSimulations, plan: TrialPlan) -> EdgeTest | None:
    if not plan.real:
        return None
    from mmu_cli.workflow.realities.edge import edge_test

    workspace = shared.workspace
    workspace.progress("leaving out the outermost measurements", 0.0)
    methods = [(case.method, shared.given(case)) for case in plan.real]
    with collected():  # doubts about a part of the measurements are not the study's
        return edge_test(workspace.spec, methods, workspace.jobs)


def _run(shared: SavedSimulations, plan: TrialPlan, numbers: Sequence[int]) -> list[str]:
    """Why trials failed, if any did. What has ended is saved even if this is interrupted."""
    workspace = shared.workspace
    work = unfinished(workspace, plan, numbers)
    workspace.say(f"{len(work):,} of {len(numbers):,} trials to run")
    folders = {case.key: scores_folder(workspace, case) for case in plan.cases}
    unsaved: dict[str, list[TrialLog]] = defaultdict(list)
    failures, saved = [], time.monotonic()
    try:
        for case, log in _as_they_end(shared, work):
            unsaved[case.key].append(log)
            failures += [
                f"{case.method.name}, trial {at}: {why}" for at, why in log.failures.items()
            ]
            if time.monotonic() - saved > SECONDS_BETWEEN_SAVES:
                _save(folders, unsaved)
                saved = time.monotonic()
    finally:
        _save(folders, unsaved)
    return failures


def _as_they_end(
    shared: SavedSimulations, work: Mapping[int, Sequence[Case]]
) -> Iterator[tuple[Case, TrialLog]]:
    if not work:
        return
    import mmu_cli.methods.steps  # noqa: F401 - loaded once, and not again by every worker

    workspace = shared.workspace
    cases = {case.key: case for cases in work.values() for case in cases}
    for position, case in enumerate(cases.values()):
        workspace.progress("runs and emulators that trials share", position / len(cases))
        shared.prepare(case)
        if case.source and not shared.realities(case.source).families:
            return
    workspace.progress("trials", 0.0)
    for ended, logs in enumerate(run_trials(work, shared.of_trial, workspace.jobs), start=1):
        yield from logs
        workspace.progress("trials", ended / len(work))


def _save(folders: Mapping[str, TrialFolder], unsaved: dict[str, list[TrialLog]]) -> None:
    while unsaved:
        key, logs = unsaved.popitem()
        folders[key].add(merged(logs))


def _combinations(workspace: Workspace, plan: TrialPlan, count: int) -> tuple[Combination, ...]:
    """Trials past the count stay saved, and are left out."""
    logs = {
        case.key: replace(merged([gathered(workspace, case)], count), looks=len(plan.counts))
        for case in plan.cases
    }
    return tuple(
        Combination(
            variant.values,
            variant.spec.space,
            variant.spec.experiments.test is not None,
            tuple(case.method.name for case in variant.cases),
            tuple(logs[case.key] for case in variant.cases),
        )
        for variant in plan.variants
    )


def _untimed(results: TrialResults) -> TrialResults:
    """Without timings, the artifact depends on the spec and the seed alone."""
    return replace(
        results,
        combinations=tuple(
            replace(each, logs=tuple(replace(log, seconds=None) for log in each.logs))
            for each in results.combinations
        ),
    )


def _failures(results: TrialResults) -> list[str]:
    return [failure for each in results.combinations for failure in each.failures]


def _failed(failures: list[str]) -> str:
    return f"{len(failures):,} failed, and will be tried again by a rerun. The first: {failures[0]}"
