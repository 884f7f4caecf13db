"""The exported tables of scores: of the study, of its cross-validation, and of its trials."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from mmu_cli.scoring.assessment import Assessment, CrossValidation, MethodScores, score_rows
from mmu_cli.scoring.scorecard import ScoreRow
from mmu_cli.scoring.trials import TrialResults, trial_rows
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
        scored = MethodScores(method.name, found.card, found.converged)
        yield _columns(workspace, score_rows(Assessment(workspace.spec.space, True, (scored,))), {})


def trials(workspace: Workspace) -> Iterator[Columns]:
    whole = plan_of(_whole(workspace)).artifact
    artifact = whole if workspace.is_current(whole) else plan_of(workspace).artifact
    for combination in workspace.read(artifact, TrialResults).combinations:
        yield _columns(workspace, trial_rows(combination), combination.values)


def _whole(workspace: Workspace) -> Workspace:
    return replace(workspace, methods=workspace.spec.methods)


def _columns(workspace: Workspace, rows: Iterable[ScoreRow], swept: Mapping[str, str]) -> Columns:
    kept = [row for row in rows if row.method not in workspace.left_out]
    cells = np.array(kept, dtype=object).reshape(len(kept), len(ScoreRow._fields))
    method, *rest = zip(ScoreRow._fields, cells.T, strict=True)
    keys = {key: np.full(len(kept), value, dtype=object) for key, value in swept.items()}
    return dict([method, *keys.items(), *rest])
