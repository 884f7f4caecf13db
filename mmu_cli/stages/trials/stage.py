"""Run a shard of the trials, or run whatever is left and gather them all."""

from collections.abc import Sequence
from dataclasses import replace

from mmu_cli.errors import BadInput, ModelFailed, NotConverged, Overconfident
from mmu_cli.execution.shards import Shard
from mmu_cli.scoring.findings import verdict
from mmu_cli.scoring.trial_log import Combination, TrialLog, TrialResults, merged
from mmu_cli.scoring.verdicts import Finding
from mmu_cli.stages.reporting import provenance, report_is_current, stamp
from mmu_cli.stages.study import Study
from mmu_cli.stages.trials.plan import Plan, plan_of
from mmu_cli.stages.trials.running import run_trials, unfinished
from mmu_cli.stages.trials.shelf import Shelf

REPORT = "trials.html"


def trials(study: Study) -> TrialResults:
    plan = plan_of(study)
    artifact = plan.artifact
    stamped = stamp(study, [artifact])
    drawn = report_is_current(study, REPORT, stamped)
    if drawn and study.is_current(artifact):
        results = study.read(artifact, TrialResults)
        if not _failures(results):
            study.say(f"{study.directory.path(artifact)} is up to date")
            return results
    if (state := study.directory.state(artifact)).word == "unusable":
        raise BadInput(state.reason)
    _run(study, plan, range(plan.count))
    results = _gathered(study, plan)

    from mmu_cli.report.trials_page import write_trials_report

    study.progress("drawing the report", 0.0)
    origin = provenance(study, {"trials": study.methods}, stamped)
    write_trials_report(study.folder / REPORT, results, origin)
    study.write(artifact, _untimed(results))
    return results


def run_shard(study: Study, shard: Shard) -> None:
    plan = plan_of(study)
    if failures := _run(study, plan, shard.of(range(plan.count))):
        raise ModelFailed(_failed(failures))
    study.say(f"shard {shard} is done; the same command without --shard gathers the shards")


def missing_trials(study: Study) -> list[int]:
    """The trials that are not finished, as positions in the list that shards divide."""
    plan = plan_of(study)
    return list(unfinished(study, plan, range(plan.count)))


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


def _run(study: Study, plan: Plan, numbers: Sequence[int]) -> list[str]:
    work = unfinished(study, plan, numbers)
    study.say(f"{len(work):,} of {len(numbers):,} trials to run")
    return run_trials(study, work) if work else []


def _gathered(study: Study, plan: Plan) -> TrialResults:
    """Each case's files become one. Trials past the count stay on the shelf."""
    shelf, logs = Shelf(study), {}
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
