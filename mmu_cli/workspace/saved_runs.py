"""The simulator's runs in the run directory. Each is saved as it ends, and none is made twice."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mmu_cli.errors import ModelFailed
from mmu_cli.execution.journal import Journal, saved, set_aside
from mmu_cli.execution.results import Result
from mmu_cli.execution.runs import Failure, Run, saved_keys
from mmu_cli.problem.data import Round, Runs
from mmu_cli.problem.warnings import warn
from mmu_cli.spec.simulator import Simulator
from mmu_cli.store import hdf5
from mmu_cli.store.fingerprint import fingerprint
from mmu_cli.store.run_directory import State
from mmu_cli.workspace.sources import of_model, of_rounds
from mmu_cli.workspace.workspace import Workspace

if TYPE_CHECKING:  # `status` has no need of the designs and the workers
    from mmu_cli.workflow.simulation import Batch


@dataclass(frozen=True)
class SavedBatch:
    """A batch, the folder of its model's version, and how each of its runs has ended so far.

    `failures` are those that `allow_failures` has accepted, and then those of this command.
    """

    batch: "Batch"
    folder: Path
    results: dict[str, Result]
    failures: dict[str, Failure]

    @property
    def missing(self) -> list[Run]:
        """The runs that are still to be made."""
        ended = self.results.keys() | self.failures.keys()
        return [run for run in self.batch.runs if run.key not in ended]

    @property
    def failed(self) -> list[tuple[Run, Failure]]:
        """Each run that has failed, with its failure."""
        return [
            (run, self.failures[run.key]) for run in self.batch.runs if run.key in self.failures
        ]


def all_runs(workspace: Workspace, trial: int | None = None, retry_failed: bool = False) -> Runs:
    """The saved runs of the study's design, or of one trial's, with the missing ones made now."""
    from mmu_cli.workflow.simulation import with_tables

    batches = saved_batches(workspace, trial, retry_failed)
    make_missing(workspace, batches, keep_folders=trial is None)
    made = {each.batch.group: each.batch.record(each.results) for each in batches}
    return with_tables(workspace.spec, made)


def saved_batches(
    workspace: Workspace, trial: int | None = None, retry_failed: bool = False
) -> list[SavedBatch]:
    """What is saved of each simulator's runs."""
    from mmu_cli.workflow.simulation import batches_of

    return [
        _read(batch, journal_folder(workspace, batch.simulator, trial), retry_failed)
        for batch in batches_of(workspace.spec, trial, saved_rounds(workspace, trial))
    ]


def saved_rounds(workspace: Workspace, trial: int | None = None) -> list[Round]:
    """The rounds after the first that an adaptive design has chosen so far, and still wants."""
    rounds = []
    for number in range(2, len(workspace.spec.round_sizes) + 1):
        try:
            rounds.append(hdf5.read(round_path(workspace, number, trial), Round))
        except (FileNotFoundError, hdf5.Damaged):
            break
    return rounds


def round_path(workspace: Workspace, number: int, trial: int | None = None) -> Path:
    """The file of an adaptive design's round: beside its runs, under a hash of what guided it."""
    spec, simulator = workspace.spec, workspace.spec.simulator
    guides = (
        of_rounds(spec),
        spec.space.constraints,
        spec.round_sizes[:number],
        simulator.replicates,
    )
    extents = [(it.name, it.low, it.high, it.levels) for it in spec.space.parameters]
    key = fingerprint(guides, extents, None if trial is None else spec.trials.vary)
    return journal_folder(workspace, simulator, trial) / "rounds" / f"{number}-{key[:12]}.h5"


def missing_runs(workspace: Workspace) -> list[int]:
    """The runs that are still to be made, as positions in the list that shards divide."""
    if workspace.is_current(workspace.artifacts.simulations):
        return []
    return [run.number - 1 for each in saved_batches(workspace) for run in each.missing]


def make_missing(
    workspace: Workspace,
    batches: Sequence[SavedBatch],
    chosen: Callable[[Run], bool] = lambda run: True,
    keep_folders: bool = True,
    allow_failures: bool = True,
) -> None:
    """Make and save those of the batches' missing runs that are `chosen`.

    Raises `ModelFailed`, once every simulator has had its turn, if more fail than the spec allows;
    without `allow_failures`, if any does. Without `keep_folders`, no program's folder is kept.
    """
    if not workspace.force:
        _mention_other_versions(workspace, batches)
    complaints = []
    for each in batches:
        earlier = set(each.failures)
        with Journal(each.folder) as journal:
            _make(workspace, each, list(filter(chosen, each.missing)), journal, keep_folders)
            new = [(run, failure) for run, failure in each.failed if run.key not in earlier]
            listed = f"\nThe details are in {journal.log}." if new else ""
            if new and not (allow_failures and each.batch.tolerates(len(each.failures))):
                complaints.append(each.batch.complaint(each.failed) + listed)
            elif each.failures:
                for run, failure in new:
                    if not failure.interrupted:
                        journal.accept(run, failure)
                warn(
                    "failed-runs",
                    f"{each.batch.complaint(each.failed)}{listed}\nThey are left out, as "
                    "allow_failures permits; `mmu run-simulator --retry-failed` tries them again.",
                )
    if complaints:
        advice = "Finished runs are saved, and a rerun makes only the rest."
        raise ModelFailed("\n".join([*complaints, advice]))


def set_runs_aside(workspace: Workspace) -> None:
    """Start afresh, as `--force` asks, and delete nothing."""
    for folder in filter(Path.exists, _journal_folders(workspace)):
        workspace.say(f"the earlier runs are set aside in {set_aside(folder)}")


def journal_folder(workspace: Workspace, simulator: Simulator, trial: int | None = None) -> Path:
    """The folder of a simulator's saved runs.

    Each version of a model has its own, so an edit loses no run, and undoing it finds them again.
    """
    folder = workspace.folder / "simulator" / fingerprint(of_model(workspace.spec, simulator))[:12]
    return folder if trial is None else folder / "trials" / str(trial)


def simulations_state(workspace: Workspace) -> State:
    """The state of `simulations.h5`. Until it is done, the reason counts the saved runs."""
    state = workspace.directory.state(workspace.artifacts.simulations)
    if state.word == "done":
        return state
    found = list(map(saved, _journal_folders(workspace)))
    finished = sum(len(each.results) for each in found)
    failed = sum(len(each.failed - each.results.keys()) for each in found)
    progress = f"runs saved: {finished:,}, failed: {failed:,}" if finished or failed else ""
    return State(state.word, "; ".join(filter(None, [state.reason, progress])))


def _journal_folders(workspace: Workspace) -> set[Path]:
    return {journal_folder(workspace, each) for each in workspace.spec.simulator.parts.values()}


def _read(batch: "Batch", folder: Path, retry_failed: bool) -> SavedBatch:
    """A saved result that lacks an output which the spec now lists does not count, nor does one
    that was found unsound. Accepted failures stand only while the spec still allows so many."""
    found = saved(folder)
    keys = saved_keys(batch.runs, found.results.keys() | found.accepted.keys())
    results, failures = {}, {}
    for run in batch.runs:
        if (key := keys.get(run.key, "")) in found.results:
            result = batch.setup.result(found.results[key], run)
            if not isinstance(result, Failure):
                results[run.key] = result
    if any(keys[key] in found.failed for key in results):
        for run, _ in batch.unsound(results):
            if keys[run.key] in found.failed:
                del results[run.key]
    for run in batch.runs:
        if run.key not in results and (reason := found.accepted.get(keys.get(run.key, ""))):
            failures[run.key] = Failure(reason)
    if retry_failed or not batch.tolerates(len(failures)):
        failures = {}
    return SavedBatch(batch, folder, results, failures)


def _mention_other_versions(workspace: Workspace, batches: Sequence[SavedBatch]) -> None:
    folders = {each.folder for each in batches}
    others = {each.parent for each in workspace.folder.glob("simulator/*/*.jsonl")} - folders
    if others and not all(map(Path.exists, folders)):
        kept = workspace.folder / "simulator"
        workspace.say(f"the runs of another version of the model are not used; they stay in {kept}")


def _make(
    workspace: Workspace, into: SavedBatch, runs: Sequence[Run], journal: Journal, keep: bool
) -> None:
    batch = into.batch
    if into.results:
        workspace.say(f"{len(into.results):,} of the {len(batch.runs):,} runs were saved earlier")
    workspace.progress(activity := f"running {batch.title}", 0.0)
    keep = keep and batch.simulator.keep_folders
    with (
        batch.setup.started(workspace.jobs, into.folder, keep) as model,
        closing(model.run(runs)) as ended,
    ):
        for count, (run, outcome) in enumerate(ended, 1):
            journal.add(run, outcome)
            if isinstance(outcome, Failure):
                into.failures[run.key] = outcome
            else:
                into.results[run.key] = outcome
            workspace.progress(activity, count / len(runs))
    if not into.missing:  # a run is judged beside all the others
        for run, failure in batch.unsound(into.results):
            journal.add(run, failure)
            into.failures[run.key] = failure
            del into.results[run.key]
    if runs and workspace.spec.version_of(batch.simulator).is_outdated():
        warn(
            "edited-model",
            f"a file of {batch.title} has changed since its runs began, so a rerun will not reuse "
            "them. If the command itself writes a file that it names, list it under `untracked`",
            stored=False,
        )
