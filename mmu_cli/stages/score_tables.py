"""The exported tables of scores: of the study, of its cross-validation, and of its trials."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from mmu_cli.scoring.assessment import Assessment, CrossValidation, Scored, score_rows
from mmu_cli.scoring.findings import trial_rows
from mmu_cli.scoring.rows import Row
from mmu_cli.scoring.trial_log import TrialResults
from mmu_cli.stages.trials.plan import plan_of
from mmu_cli.workflow.tables.columns import Columns
from mmu_cli.workspace.workspace import Workspace


def scores(workspace: Workspace) -> Iterator[Columns]:
    """Results of all the methods serve for `--method` too, here and in `trials`."""
    whole = _whole(workspace).artifacts.assessment
    artifact = whole if workspace.is_current(whole) else workspace.artifacts.assessment
    yield _columns(workspace, score_rows(workspace.read(artifact, Assessment)), {})


def cross_validation(workspace: Workspace) -> Iterator[Columns]:
    for method in workspace.methods:
        found = workspace.read(workspace.artifacts.cross_validation(method), CrossValidation)
        scored = Scored(method.name, found.card, found.converged)
        yield _columns(workspace, score_rows(Assessment(workspace.spec.space, True, (scored,))), {})


def trials(workspace: Workspace) -> Iterator[Columns]:
    whole = plan_of(_whole(workspace)).artifact
    artifact = whole if workspace.is_current(whole) else plan_of(workspace).artifact
    for combination in workspace.read(artifact, TrialResults).combinations:
        yield _columns(workspace, trial_rows(combination), combination.values)


def _whole(workspace: Workspace) -> Workspace:
    return replace(workspace, methods=workspace.spec.methods)


def _columns(workspace: Workspace, rows: Iterable[Row], swept: Mapping[str, str]) -> Columns:
    kept = [row for row in rows if row.method not in workspace.left_out]
    cells = np.array(kept, dtype=object).reshape(len(kept), len(Row._fields))
    method, *rest = zip(Row._fields, cells.T, strict=True)
    keys = {key: np.full(len(kept), value, dtype=object) for key, value in swept.items()}
    return dict([method, *keys.items(), *rest])
