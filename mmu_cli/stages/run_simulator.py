"""The `run-simulator` stage. Every run is saved as it ends, and none that is saved is repeated."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from mmu_cli.errors import BadInput, ModelFailed
from mmu_cli.execution.answers import Answer
from mmu_cli.execution.evaluation import outcomes
from mmu_cli.execution.failures import Failure
from mmu_cli.execution.journal import Journal, saved, set_aside
from mmu_cli.execution.runs import Run
from mmu_cli.execution.shards import Shard
from mmu_cli.problem.data import Runs
from mmu_cli.problem.warnings import warn
from mmu_cli.workflow.simulation import Batch, batches_of, with_tables
from mmu_cli.workspace.saved_runs import journal_folder
from mmu_cli.workspace.workspace import Workspace


@dataclass(frozen=True)
class Work:
    """A batch, the folder of its model, and the answers so far, to which each new one is added."""

    batch: Batch
    trial: int | None
    folder: Path
    answers: dict[str, Answer]

    @property
    def missing(self) -> list[Run]:
        return [run for run in self.batch.runs if run.key not in self.answers]


def run_simulator(workspace: Workspace) -> None:
    if workspace.is_due(workspace.artifacts.simulations):
        if workspace.force:
            _set_aside(workspace)
        with workspace.making(workspace.artifacts.simulations) as write:
            write(all_runs(workspace))


def all_runs(workspace: Workspace, trial: int | None = None) -> Runs:
    """The saved runs of the study's design, or of one trial's, with the missing ones made now."""
    works = _works(workspace, trial)
    _run(workspace, works, lambda run: True)
    made = {work.batch.group: work.batch.record(work.answers) for work in works}
    return with_tables(workspace.spec, made)


def run_shard(workspace: Workspace, shard: Shard) -> None:
    if workspace.force:
        raise BadInput("--force would set aside other shards' runs; give it without --shard")
    if workspace.is_due(workspace.artifacts.simulations):
        works = _works(workspace)
        numbers = shard.of(range(1, 1 + sum(len(work.batch.runs) for work in works)))
        _run(workspace, works, lambda run: run.number in numbers)
        workspace.say(f"shard {shard} is done; the same command without --shard gathers the shards")


def run_first(workspace: Workspace, count: int) -> Iterator[str]:
    """Make the first few missing runs, and show what each gave."""
    if workspace.force:
        _set_aside(workspace)
    works = _works(workspace)
    chosen = [(work, run) for work in works for run in work.missing][:count]
    numbers = {run.number for _, run in chosen}
    _run(workspace, works, lambda run: run.number in numbers, strict=True)
    for work, run in chosen:
        yield f"{run} gave {work.answers[run.key]}"
    workspace.say(f"{sum(len(work.missing) for work in works):,} runs are left")


def dry_run(workspace: Workspace) -> Iterator[str]:
    """What would be run, with the first run's command and files in full."""
    if not (works := _works(workspace)):
        yield "The simulator's runs come from a table, so there is nothing to run."
    for work in works:
        batch = work.batch
        missing = batch.runs if workspace.force else work.missing
        yield f"{len(missing):,} of the {len(batch.runs):,} runs of {batch.title} would be made."
        if missing:
            yield f"The first is {missing[0]}."
        if missing and batch.simulator.command:
            first = batch.harness.external(missing[0], work.folder.absolute() / "RUN")
            yield f"\nIn a new folder RUN: {shlex.join(first.words)}"
            yield from (f"\n--- {name}\n{text.rstrip()}" for name, text in first.files.items())


def missing_runs(workspace: Workspace) -> list[int]:
    """The runs that are not saved, as positions in the list that shards divide."""
    if workspace.is_current(workspace.artifacts.simulations):
        return []
    return [run.number - 1 for work in _works(workspace) for run in work.missing]


def _works(workspace: Workspace, trial: int | None = None) -> list[Work]:
    """A saved answer that lacks an output which the spec now lists does not count."""
    works = []
    for batch in batches_of(workspace.spec, trial):
        folder = journal_folder(workspace, batch.simulator, trial)
        found, _ = saved(folder)
        answers = {
            run.key: answer
            for run in batch.runs
            if run.key in found
            and not isinstance(answer := batch.harness.answer(found[run.key], run.values), Failure)
        }
        works.append(Work(batch, trial, folder, answers))
    return works


def _set_aside(workspace: Workspace) -> None:
    for folder in {
        journal_folder(workspace, part) for part in workspace.spec.simulator.parts.values()
    }:
        if folder.exists():
            workspace.say(f"the earlier runs are set aside in {set_aside(folder)}")


def _note_changes(workspace: Workspace, works: Sequence[Work]) -> None:
    others = {each.parent for each in workspace.folder.glob("simulator/*/*.jsonl")}
    if others - {work.folder for work in works} and not all(work.folder.exists() for work in works):
        kept = workspace.folder / "simulator"
        workspace.say(f"the runs of another version of the model are not used; they stay in {kept}")


def _run(
    workspace: Workspace, works: Sequence[Work], chosen: Callable[[Run], bool], strict: bool = False
) -> None:
    """Every simulator has its turn before a failure is raised."""
    if not workspace.force:
        _note_changes(workspace, works)
    complaints = []
    for work in works:
        with Journal(work.folder) as journal:
            failures = _run_work(workspace, work, list(filter(chosen, work.missing)), journal)
        if not failures:
            continue
        complaint = f"{work.batch.complaint(failures)}\nAll are listed in {journal.log}."
        if work.batch.tolerates(len(failures)) and not strict:
            warn("failed-runs", f"{complaint} They are left out, as allow_failures permits.")
        else:
            complaints.append(complaint)
    if complaints:
        advice = "Finished runs are saved, and a rerun makes only the rest."
        raise ModelFailed("\n".join([*complaints, advice]))


def _run_work(
    workspace: Workspace, work: Work, runs: Sequence[Run], journal: Journal
) -> list[tuple[Run, Failure]]:
    batch, failures = work.batch, []
    activity = f"running {batch.title}"
    if work.answers:
        workspace.say(f"{len(work.answers):,} of the {len(batch.runs):,} runs were saved earlier")
    workspace.progress(activity, 0.0)
    keep = batch.simulator.keep_folders and work.trial is None
    with closing(outcomes(batch.harness, runs, workspace.jobs, work.folder, keep)) as ended:
        for count, (run, outcome) in enumerate(ended, 1):
            journal.add(run, outcome)
            if isinstance(outcome, Failure):
                failures.append((run, outcome))
            else:
                work.answers[run.key] = outcome
            workspace.progress(activity, count / len(runs))
    if runs and journal_folder(workspace, batch.simulator, work.trial) != work.folder:
        warn(
            "edited-model",
            f"a file of {batch.title} changed while it ran, so a rerun will not reuse these runs. "
            "If the command itself writes a file that it names, list that file under `untracked`",
        )
    return failures
