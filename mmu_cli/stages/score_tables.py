"""The exported tables of scores: of the study, of its cross-validation, and of its trials."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from mmu_cli.scoring.assessment import Assessment, CrossValidation, Scored, score_rows
from mmu_cli.scoring.findings import trial_rows
from mmu_cli.scoring.rows import Row
from mmu_cli.scoring.trial_log import TrialResults
from mmu_cli.stages.columns import Columns
from mmu_cli.stages.study import Study
from mmu_cli.stages.trials.plan import plan_of


def scores(study: Study) -> Iterator[Columns]:
    """Results of all the methods serve for `--method` too, here and in `trials`."""
    whole = _whole(study).artifacts.assessment
    artifact = whole if study.is_current(whole) else study.artifacts.assessment
    yield _columns(study, score_rows(study.read(artifact, Assessment)), {})


def cross_validation(study: Study) -> Iterator[Columns]:
    for method in study.methods:
        found = study.read(study.artifacts.cross_validation(method), CrossValidation)
        scored = Scored(method.name, found.card, found.converged)
        yield _columns(study, score_rows(Assessment(study.spec.space, True, (scored,))), {})


def trials(study: Study) -> Iterator[Columns]:
    whole = plan_of(_whole(study)).artifact
    artifact = whole if study.is_current(whole) else plan_of(study).artifact
    for combination in study.read(artifact, TrialResults).combinations:
        yield _columns(study, trial_rows(combination), combination.values)


def _whole(study: Study) -> Study:
    return replace(study, methods=study.spec.methods)


def _columns(study: Study, rows: Iterable[Row], swept: Mapping[str, str]) -> Columns:
    kept = [row for row in rows if row.method not in study.left_out]
    cells = np.array(kept, dtype=object).reshape(len(kept), len(Row._fields))
    method, *rest = zip(Row._fields, cells.T, strict=True)
    keys = {key: np.full(len(kept), value, dtype=object) for key, value in swept.items()}
    return dict([method, *keys.items(), *rest])
