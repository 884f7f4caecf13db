"""The `run-simulator` stage: all of the runs, one shard of them, the first few, or a dry run."""

from collections.abc import Iterator

from mmu_cli.errors import BadInput
from mmu_cli.execution.shards import Shard
from mmu_cli.problem.experiments import Evidence
from mmu_cli.stages.generate_experiments import generate_experiments
from mmu_cli.workflow.limits import check_designs_fit
from mmu_cli.workspace.saved_rounds import adaptive_runs, choose_rounds, early_stop
from mmu_cli.workspace.saved_runs import all_runs, make_missing, saved_batches, set_runs_aside
from mmu_cli.workspace.workspace import Workspace


def run_simulator(workspace: Workspace, retry_failed: bool = False) -> None:
    """Make the runs that are not saved, and gather them all in `simulations.h5`."""
    if _is_due(workspace, retry_failed):
        if workspace.force:
            set_runs_aside(workspace)
        with workspace.making(workspace.artifacts.simulations) as write:
            if workspace.spec.simulator.adaptive:
                runs = adaptive_runs(workspace, _evidence(workspace), None, retry_failed)
            else:
                runs = all_runs(workspace, None, retry_failed)
            if stopped := early_stop(workspace):
                workspace.say(stopped)
            write(runs, caveat=stopped)


def choose_round(workspace: Workspace, number: int) -> None:
    """Choose an adaptive design's rounds up to this one, and leave its runs to shards."""
    if not workspace.spec.simulator.adaptive:
        raise BadInput("--choose-round needs an adaptive design, such as design: {adaptive: 60}")
    if workspace.force:
        raise BadInput("--force would set aside the earlier rounds; give it without --choose-round")
    if _is_due(workspace, False):
        batch = choose_rounds(workspace, _evidence(workspace), last=number)
        workspace.say(early_stop(workspace) or f"{len(batch.missing):,} runs are ready to be made")


def _evidence(workspace: Workspace) -> Evidence:
    """The experiments that guide an adaptive design. They are made now if need be."""
    if not workspace.is_current(workspace.artifacts.experiments):
        generate_experiments(workspace)
    return workspace.read(workspace.artifacts.experiments, Evidence)


def run_shard(workspace: Workspace, shard: Shard, retry_failed: bool = False) -> None:
    """Make and save one share of the runs."""
    if workspace.force:
        raise BadInput("--force would set aside other shards' runs; give it without --shard")
    if _is_due(workspace, retry_failed):
        batches = saved_batches(workspace, None, retry_failed)
        numbers = shard.of(range(1, 1 + sum(len(each.batch.runs) for each in batches)))
        make_missing(workspace, batches, lambda run: run.number in numbers)
        workspace.say(f"shard {shard} is done; the same command without --shard gathers the shards")


def run_first(workspace: Workspace, count: int, retry_failed: bool = False) -> Iterator[str]:
    """Make the first few missing runs, and show what each gave."""
    if workspace.force:
        set_runs_aside(workspace)
    batches = saved_batches(workspace, None, retry_failed)
    chosen = [(each, run) for each in batches for run in each.missing][:count]
    numbers = {run.number for _, run in chosen}
    make_missing(workspace, batches, lambda run: run.number in numbers, allow_failures=False)
    for each, run in chosen:
        yield f"{run} gave {each.results[run.key]}"
    workspace.say(f"{sum(len(each.missing) for each in batches):,} runs are left")


def dry_run(workspace: Workspace, retry_failed: bool = False) -> Iterator[str]:
    """What would be run, with the first run's command and files in full."""
    if not (batches := saved_batches(workspace, None, retry_failed)):
        yield "The simulator has no design, so there is nothing to run."
    for each in batches:
        batch = each.batch
        missing = batch.runs if workspace.force else each.missing
        yield f"{len(missing):,} of the {len(batch.runs):,} runs of {batch.title} would be made."
        if missing:
            yield f"The first is {missing[0]}."
            yield from batch.setup.preview(missing[0], each.folder)


def _is_due(workspace: Workspace, retry_failed: bool) -> bool:
    """Programs are looked for even if nothing is due, as release 1.0 kept no record of them."""
    for part in workspace.spec.simulator.parts.values():
        workspace.spec.version_of(part).discover_programs()
    if retry_failed and any(each.missing for each in saved_batches(workspace, None, True)):
        return True
    if is_due := workspace.is_due(workspace.artifacts.simulations):
        check_designs_fit(workspace.spec, workspace.methods)
    return is_due
