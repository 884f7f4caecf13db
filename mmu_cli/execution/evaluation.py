"""A model evaluated at many points, with each failure costing only its own run."""

import secrets
import shutil
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from mmu_cli.errors import ModelFailed
from mmu_cli.execution.answers import Answer, Curve, curve_of
from mmu_cli.execution.failures import Failure, listing
from mmu_cli.execution.harness import Harness
from mmu_cli.execution.pool import isolated
from mmu_cli.execution.runs import Row, Run, numbered
from mmu_cli.execution.worker import Lost
from mmu_cli.spec.models import Model
from mmu_cli.spec.study import Spec

BLOCK = 1024  # runs in one call of a vectorised function

Ended = tuple[Run, Answer | Failure]


def evaluate(
    spec: Spec, model: Model, rows: Sequence[Row], jobs: int = 1, salt: object = None
) -> list[dict[str, float | Curve]]:
    """Each row's outputs. A row's values override the model's constants. Nothing is saved."""
    harness = Harness(spec, model, salt=salt)
    runs = numbered(map(harness.row, rows))
    answers, failures = in_memory(harness, runs, jobs)
    if failures:
        raise ModelFailed(
            f"{len(failures):,} of {len(runs):,} runs of {model.title} failed:\n{listing(failures)}"
        )
    return [
        {
            each.name: curve_of(answer, each) if each.index else answer[each.name]
            for each in harness.outputs
        }
        for answer in (answers[run.key] for run in runs)
    ]


def in_memory(
    harness: Harness, runs: Sequence[Run], jobs: int
) -> tuple[dict[str, Answer], list[tuple[Run, Failure]]]:
    """The answers, by their runs' keys, and the failures."""
    answers, failures = {}, []
    with scratch_folder() as scratch:
        for run, outcome in outcomes(harness, runs, jobs, scratch, keep=False):
            if isinstance(outcome, Failure):
                failures.append((run, outcome))
            else:
                answers[run.key] = outcome
    return answers, failures


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder, away from the run directory. It stays if a failure left anything in it."""
    folder = Path(tempfile.mkdtemp(prefix="mmu-"))
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()


def outcomes(
    harness: Harness, runs: Sequence[Run], jobs: int, workspace: Path, keep: bool
) -> Generator[Ended]:
    """Each run's answer as it ends, or its failure once it has had all its tries.

    A command runs in a new folder under `workspace`, which stays if it fails or if `keep`. The runs
    of a vectorised block that fails are then tried alone.
    """
    model = harness.model
    sizes = [BLOCK] * (model.vectorised and len(runs) > 1) + [1] * (1 + model.retries)
    for tries_left, size in zip(reversed(range(len(sizes))), sizes, strict=True):
        blocks = [runs[start : start + size] for start in range(0, len(runs), size)]
        runs = []
        with closing(_one_try(harness, blocks, jobs, _folders(model, workspace), keep)) as ended:
            for run, outcome in ended:
                if tries_left and isinstance(outcome, Failure):
                    runs.append(run)
                else:
                    yield run, outcome


def _folders(model: Model, workspace: Path) -> Callable[[Run], Path | None]:
    """No two tries share a folder, whichever processes make them."""
    token, root = secrets.token_hex(3), workspace.absolute()
    return lambda run: root / f"run-{run.number}-{token}" if model.command else None


def _one_try(
    harness: Harness,
    blocks: Sequence[Sequence[Run]],
    jobs: int,
    folder_of: Callable[[Run], Path | None],
    keep: bool,
) -> Generator[Ended]:
    def call(block: Sequence[Run]) -> list[Answer | Failure]:
        return harness.call(block, folder_of(block[0]))

    model = harness.model
    if model.model:
        yield from ((block[0], call(block)[0]) for block in blocks)
        return
    with closing(isolated(call, blocks, max(1, jobs // model.cores), model.timeout)) as ended:
        for block, results in ended:
            if isinstance(results, Lost):
                results = [Failure(results.reason)] * len(block)
            for run, result in zip(block, results, strict=True):
                folder = folder_of(run)
                yield run, replace(result, folder=folder) if isinstance(result, Failure) else result
                if folder and not keep and not isinstance(result, Failure):
                    shutil.rmtree(folder, ignore_errors=True)
