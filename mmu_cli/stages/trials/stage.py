"""Run a shard of the trials, or run whatever is left and gather them all."""

from collections.abc import Sequence
from dataclasses import replace

from mmu_cli.errors import BadInput, ModelFailed, NotConverged, Overconfident
from mmu_cli.execution.shards import Shard
from mmu_cli.scoring.trials import Combination, TrialLog, TrialResults, merged, verdict
from mmu_cli.scoring.verdicts import Finding
from mmu_cli.stages.reporting import provenance, report_is_current, stamp
from mmu_cli.stages.trials.plan import Plan, plan_of
from mmu_cli.stages.trials.running import run_trials, unfinished
from mmu_cli.stages.trials.shelf import Shelf
from mmu_cli.workspace.workspace import Workspace

REPORT = "trials.html"


def trials(workspace: Workspace) -> TrialResults:
    plan = plan_of(workspace)
    artifact = plan.artifact
    stamped = stamp(workspace, [artifact])
    drawn = report_is_current(workspace, REPORT, stamped)
    if drawn and workspace.is_current(artifact):
        results = workspace.read(artifact, TrialResults)
        if not _failures(results):
            workspace.say(f"{workspace.directory.path(artifact)} is up to date")
            return results
    if (state := workspace.directory.state(artifact)).word == "unusable":
        raise BadInput(state.reason)
    _run(workspace, plan, range(plan.count))
    results = _gathered(workspace, plan)

    from mmu_cli.report.trials_page import write_trials_report

    workspace.progress("drawing the report", 0.0)
    origin = provenance(workspace, {"trials": workspace.methods}, stamped)
    write_trials_report(workspace.folder / REPORT, results, origin)
    workspace.write(artifact, _untimed(results))
    return results


def run_shard(workspace: Workspace, shard: Shard) -> None:
    plan = plan_of(workspace)
    if failures := _run(workspace, plan, shard.of(range(plan.count))):
        raise ModelFailed(_failed(failures))
    workspace.say(f"shard {shard} is done; the same command without --shard gathers the shards")


def missing_trials(workspace: Workspace) -> list[int]:
    """The trials that are not finished, as positions in the list that shards divide."""
    plan = plan_of(workspace)
    return list(unfinished(workspace, plan, range(plan.count)))


def require_success(results: TrialResults, require_pass: bool) -> None:
    """Raise what sets the exit code, once the results are written and shown."""
    cases = [
        (name + each.at, each.space, log)
        for each in results.combinations
        for name, log in each.by_method.items()
    ]
    faulted = [
        label for label, space, log in cases if verdict(space, log).finding is Finding.OVERCONFIDENT
    ]
    if require_pass and faulted:
        raise Overconfident(f"overconfident: {'; '.join(faulted)}")
    if failures := _failures(results):
        raise ModelFailed(_failed(failures))
    if unconverged := [label for label, _, log in cases if not log.converged.all()]:
        raise NotConverged(
            f"some trials did not converge: {'; '.join(unconverged)}. They are scored with the "
            "rest; raise the method's max_iterations"
        )


def _run(workspace: Workspace, plan: Plan, numbers: Sequence[int]) -> list[str]:
    work = unfinished(workspace, plan, numbers)
    workspace.say(f"{len(work):,} of {len(numbers):,} trials to run")
    return run_trials(workspace, work) if work else []


def _gathered(workspace: Workspace, plan: Plan) -> TrialResults:
    """Each case's files become one. Trials past the count stay on the shelf."""
    shelf, logs = Shelf(workspace), {}
    for key in plan.cases:
        log = merged(shelf.read(key, TrialLog))
        if len(shelf.files(key)) > 1:
            shelf.replace(key, log)
        logs[key] = merged([log], below=plan.count)
    return TrialResults(
        tuple(
            Combination(
                variant.values,
                variant.spec.space,
                variant.spec.experiments.test is not None,
                tuple(case.method.name for case in variant.cases),
                tuple(logs[case.key] for case in variant.cases),
            )
            for variant in plan.variants
        )
    )


def _untimed(results: TrialResults) -> TrialResults:
    """Without timings, the artifact depends on the spec and the seed alone."""
    return TrialResults(
        tuple(
            replace(each, logs=tuple(replace(log, seconds=None) for log in each.logs))
            for each in results.combinations
        )
    )


def _failures(results: TrialResults) -> list[str]:
    return [failure for each in results.combinations for failure in each.failures]


def _failed(failures: list[str]) -> str:
    return f"{len(failures):,} failed, and will be tried again by a rerun. The first: {failures[0]}"
