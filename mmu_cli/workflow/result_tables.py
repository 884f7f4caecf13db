"""Results as the tables that `export` prints, each in chunks with the same columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmu_cli.arrays import Floats
from mmu_cli.problem.data import Observations, Sites
from mmu_cli.problem.results import INDEX_STATISTICS, LeftOut, Posterior, Prediction, Sensitivity
from mmu_cli.problem.space import Space
from mmu_cli.problem.warnings import StudyWarning
from mmu_cli.scoring.answers import SOURCES, Answer
from mmu_cli.scoring.scorecard import ScoreRow
from mmu_cli.scoring.summaries import STATISTICS, Summary, resampled, summary_and_quantiles
from mmu_cli.spec.study import Spec
from mmu_cli.store.csv_writing import cells
from mmu_cli.workflow.tables.columns import (
    Columns,
    apart_from,
    output_names,
    site_columns,
    unknown_levels,
)

ROWS_IN_A_CHUNK = 100_000


def posterior_rows(
    spec: Spec,
    posteriors: Mapping[str, Posterior],
    only_parameters: bool = False,
    count: int | None = None,
) -> Iterator[Columns]:
    """Each method's draws. A number that only some of the methods sample is blank for the rest.

    With a `count`, or with `only_parameters`, which has no column of weights, the draws are
    resampled to weigh the same.
    """
    names = _unknown_names(spec, list(posteriors.values()), only_parameters)
    for name, posterior in posteriors.items():
        rows, weight = np.arange(posterior.weight.size), posterior.weight.ravel()
        if count or only_parameters:
            rows = resampled(weight, count or len(rows))
            weight = np.full(len(rows), 1 / max(len(rows), 1))
        fixed = {"method": np.full(len(rows), name)}
        if not only_parameters:
            chain, draw = np.unravel_index(rows, posterior.weight.shape)
            fixed |= {"chain": chain, "draw": draw, "weight": weight}
        own, blank = _unknown_columns(spec.space, posterior), np.full(len(rows), np.nan)
        yield fixed | apart_from(fixed, {it: own[it][rows] if it in own else blank for it in names})


def answer_rows(spec: Spec, method: str, answers: Sequence[Answer]) -> Columns:
    """A row for each answer. An input that is not in its question's `at` is blank."""

    def column(values: Iterable[object]) -> NDArray[Any]:
        return np.array([np.nan if each is None else each for each in values], dtype=object)

    before = {
        "method": np.full(len(answers), method),
        "question": column(each.question for each in answers),
    }
    names = (*STATISTICS, "within_limit")
    after = {name: column(getattr(each, name) for each in answers) for name in names}
    after["resolved"] = np.array([each.resolved for each in answers], dtype=bool)
    after |= {f"{name}_share": column(each.shares[name] for each in answers) for name in SOURCES}
    settings = {
        name: column(each.at.get(name) for each in answers)
        for name in (*spec.inputs, *spec.space.indices)
        if any(name in each.at for each in answers)
    }
    return before | apart_from(before | after, settings) | after


def draw_rows(
    spec: Spec,
    method: str,
    sites: Sites,
    prediction: Prediction,
    parameters: Mapping[str, NDArray[Any]] = {},
) -> Iterator[Columns]:
    """A row for each draw of each quantity at each site, with any `parameters` of the sites."""
    quantities, count, _ = prediction.draws.shape
    step = max(1, ROWS_IN_A_CHUNK // (quantities * len(sites)))
    for start in range(0, count, step):
        shape = (min(step, count - start), len(sites), quantities)
        draw, site, quantity = np.indices(shape).reshape(3, -1)
        draw += start
        before = {"draw": draw, "weight": prediction.weight[draw, site]}
        after = {"quantity": np.array(prediction.quantities)[quantity]}
        after["value"] = prediction.draws[quantity, draw, site]
        own = {name: values[site] for name, values in parameters.items()}
        yield at_sites(spec, method, before, sites.take(site), after, own)


def summary_rows(
    spec: Spec, method: str, sites: Sites, summary: Summary, further: Mapping[str, Floats] = {}
) -> Columns:
    """A row for each quantity at each site, with any `further` columns (quantity, site)."""
    site, quantity = np.indices((len(sites), len(summary.quantities))).reshape(2, -1)
    figures = {name: getattr(summary, name) for name in STATISTICS} | dict(further)
    after = {"quantity": np.array(summary.quantities)[quantity]}
    after |= {name: values[quantity, site] for name, values in figures.items()}
    return at_sites(spec, method, {}, sites.take(site), after)


def prediction_rows(
    spec: Spec, method: str, sites: Sites, prediction: Prediction, further: Mapping[str, float]
) -> Columns:
    """The `summary_rows` of a prediction. `further` maps added columns to their probabilities."""
    summary, found = summary_and_quantiles(prediction, list(further.values()))
    columns = dict(zip(further, found.swapaxes(0, 1), strict=True))
    return summary_rows(spec, method, sites, summary, columns)


def residual_rows(spec: Spec, method: str, measured: Observations, left_out: LeftOut) -> Columns:
    """A row for each measurement, with the prediction that is made without it."""
    with np.errstate(divide="ignore", invalid="ignore"):
        z = (measured.value - left_out.mean) / left_out.sd
    after = {"measured": measured.value, "mean": left_out.mean, "sd": left_out.sd, "z": z}
    return at_sites(spec, method, {}, measured, after | {"outlier": left_out.outlier})


def score_columns(rows: Iterable[ScoreRow], swept: Mapping[str, str]) -> Columns:
    """Scores, with a column for each swept key after the method's."""
    listed = list(rows)
    table = np.array(listed, dtype=object).reshape(len(listed), len(ScoreRow._fields))
    method, *rest = zip(ScoreRow._fields, table.T, strict=True)
    keys = {key: np.full(len(listed), value, dtype=object) for key, value in swept.items()}
    return dict([method, *keys.items(), *rest])


def sensitivity_rows(spec: Spec, method: str, found: Sensitivity) -> Iterator[Columns]:
    """The main and total Sobol indices of each variable, in the spec's order."""
    names = [*spec.inputs, *spec.parameters]
    order = [[each.name for each in spec.space.variables].index(name) for name in names]
    for influence in found.influences:
        indices = np.hstack([influence.main[:, order], influence.total[:, order]])
        output = spec.space.part_name(influence.output, influence.group)
        yield {
            "method": np.full(2 * len(names), method),
            "output": np.full(2 * len(names), output),
            "variable": np.tile(names, 2),
            "kind": np.repeat(["main", "total"], len(names)),
            **dict(zip(INDEX_STATISTICS, indices, strict=True)),
        }


def warning_rows(warnings: Iterable[StudyWarning]) -> Columns:
    """A row for each warning. `method` is blank for one about the data."""
    listed = list(warnings)
    return {
        name: np.array([getattr(each, name) for each in listed], dtype=object)
        for name in ("method", "kind", "message")
    }


def at_sites(
    spec: Spec,
    method: str,
    before: Columns,
    sites: Sites,
    after: Columns,
    parameters: Mapping[str, NDArray[Any]] = {},
) -> Columns:
    """A table with a row for each site, which names the method, the site and its output.

    The columns `before` stand before the site's inputs and any `parameters`, and those `after`
    follow the output.
    """
    before = {"method": np.full(len(sites), method)} | before
    after = {"output": output_names(spec.space, sites)} | after
    return before | apart_from(before | after, site_columns(spec, sites) | dict(parameters)) | after


def _unknown_names(spec: Spec, posteriors: list[Posterior], only_parameters: bool) -> list[str]:
    """The parameters in the spec's order, and then every other sampled number."""
    rank = [list(spec.parameters).index(each.name) for each in spec.space.parameters]
    unknowns = [unknown for posterior in posteriors for unknown in posterior.unknowns]
    unknowns.sort(key=lambda each: len(rank) if each.parameter is None else rank[each.parameter])
    return [each.name for each in unknowns if each.parameter is not None or not only_parameters]


def _unknown_columns(space: Space, posterior: Posterior) -> Columns:
    return {
        posterior.unknowns[at].name: cells(posterior.values[..., at].ravel(), levels)
        for at, levels in enumerate(unknown_levels(space, posterior))
    }
