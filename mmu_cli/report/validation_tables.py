"""Tables of what was predicted when left out: experiments by methods, and runs by emulators."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from mmu_cli.problem.results import Check
from mmu_cli.problem.space import Space
from mmu_cli.report.answer import Table
from mmu_cli.report.study_answer import score_table
from mmu_cli.report.wording import number, percent
from mmu_cli.scoring.assessment import Assessment, CrossValidation, MethodScores
from mmu_cli.scoring.metrics import Z90

Checked = tuple[str, int, int | None, Check]  # the method, the output and the group


def validation_tables(space: Space, results: Mapping[str, CrossValidation]) -> Iterator[Table]:
    scored = tuple(MethodScores(name, each.card, each.converged) for name, each in results.items())
    scheme = next(iter(results.values())).scheme
    yield score_table(f"Cross-validation, leaving out {scheme}", Assessment(space, True, scored))
    title = "Emulators, refitted without the runs that they predict"
    yield check_table(title, space, refitted(results))


def refitted(results: Mapping[str, CrossValidation]) -> list[Checked]:
    return [
        (name, refit.output, refit.group, refit.check)
        for name, each in results.items()
        for refit in each.refits
    ]


def check_table(title: str, space: Space, checks: Iterable[Checked]) -> Table:
    rows = [
        [method, space.part_name(output, group), check.scheme, *_figures(check)]
        for method, output, group, check in checks
    ]
    caption = (
        "The relative error is the RMSE as a share of the runs' own standard deviation. Coverage "
        "is the share of runs inside the emulator's 90% intervals."
    )
    headings = "method", "output", "scheme", "coverage", "RMSE", "relative error"
    return Table(title, headings, rows, 3, caption)


def _figures(check: Check) -> list[str]:
    known = ~np.isnan(check.mean)
    if not known.any():
        return [number(np.nan)] * 3
    errors = (check.mean - check.actual)[known]
    rmse, spread = np.sqrt(np.mean(errors**2)), np.sqrt(check.actual.var(axis=0).mean())
    covered = float(np.mean(np.abs(errors) <= Z90 * check.sd[known]))
    return [percent(covered), number(rmse), f"{number(100 * rmse / spread, 2)}%" if spread else "–"]
