"""Measurement errors that are correlated: `noise.covariance` and `error_correlation`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.errors import BadInput
from mmu_cli.problem.data import Observations, Sites
from mmu_cli.problem.space import Space
from mmu_cli.problem.warnings import warn
from mmu_cli.spec.experiments import Experiments, correlation_fault
from mmu_cli.store.table import Column, Expected, folded
from mmu_cli.store.table_sources import Source, read_table
from mmu_cli.workflow.tables.wide_form import value_in_heading

MOST_CORRELATED = 5_000  # measurements: the matrix of their correlations is held whole
SAME_SD = 0.05  # a covariance and an sd column may differ by this share, as rounding


@dataclass(frozen=True)
class Block:
    """One matrix. `names` has each row's output and number, where its headings give them."""

    title: str
    covariance: Floats
    names: list[tuple[int, float]] | None


def stated_covariance(
    space: Space, experiments: Experiments, folder: Path, sites: Sites, order: Ints
) -> tuple[Sites, Floats | None]:
    """The sites with the sds that the spec's covariances give them, and their correlations.

    `order` lists the sites as the user has them, which is how a matrix without names takes them.
    """
    if not experiments.covariances:
        return sites, None
    check_correlated(len(sites))
    sd, relative_sd, correlation = sites.sd.copy(), sites.relative_sd.copy(), np.eye(len(sites))
    for output, sources in experiments.covariances.items():
        own = [at for at, each in enumerate(space.outputs) if output in (None, each.name)]
        blocks = [_block(space, folder, source) for source in sources]
        for block, rows in _assigned(
            space, blocks, sites, order[np.isin(sites.output[order], own)]
        ):
            sd[rows], relative_sd[rows] = np.sqrt(np.diag(block.covariance)), np.nan
            correlation[np.ix_(rows, rows)] = block.covariance / np.outer(sd[rows], sd[rows])
            if (np.abs(sites.sd[rows] / sd[rows] - 1) > SAME_SD).any():
                warn(
                    "covariance",
                    f"{block.title} gives other sds than the measurements' own column does, and is "
                    "used in its place. Check the order of its rows, or remove that column",
                )
    return replace(sites, sd=sd, relative_sd=relative_sd), correlation


def check_correlated(count: int) -> None:
    """Refuse more measurements than a dense covariance may have."""
    if count > MOST_CORRELATED:
        raise BadInput(
            f"noise.covariance takes {MOST_CORRELATED:,} measurements, and there are {count:,}. "
            "Thin them, or use `correlation_length` or `error_correlation`"
        )


def as_told(
    experiments: Experiments, outputs: Sequence[str], observations: Observations
) -> Observations:
    """What methods are told: `error_correlation`, and nothing of noise that is stated `unknown`.

    `outputs` are named in the order in which the spec lists them.
    """
    noises = [experiments.noise_of(name) for name in sorted(outputs)]
    told = np.array([each.stated != "unknown" for each in noises])

    def between(matrix: Floats | None, known: Flags) -> Floats | None:
        if matrix is None or not known.any():
            return None
        return np.where(np.outer(known, known), matrix, np.eye(len(known)))

    return replace(
        observations,
        sd=np.where(told[observations.output], observations.sd, np.nan),
        correlation=between(observations.correlation, told[observations.output]),
        output_correlation=between(experiments.output_correlation(outputs), told),
    )


def _block(space: Space, folder: Path, source: Source) -> Block:
    """A square table of numbers, which may have a header, and labels in its first column."""
    table = read_table(source, folder, Expected([each.name for each in space.outputs]))
    columns = [each for each in table.columns if each.heading or each.is_numeric or any(each.cells)]
    if columns and _are_numbered(columns):
        columns = [each.take(slice(1, None)) for each in columns]
    if columns and len(columns) == len(columns[0].cells) + 1:
        columns = columns[1:]
    if not columns or any(each.cells.shape != (len(columns),) for each in columns):
        found = f"{len(columns[0].cells):,} rows of {len(columns):,} columns" if columns else "none"
        raise BadInput(
            f"noise.covariance needs a square matrix, and {table.name} has {found}. "
            "Name an array of a file as FILE:NAME"
        )
    matrix = Column.matrix("", columns)
    values = matrix.numbers()
    matrix.refuse(np.isnan(values), "is no covariance. Write out the whole matrix")
    matrix.refuse(np.eye(len(values), dtype=bool) & (values <= 0), "is a variance, and not above 0")
    if fault := correlation_fault(values / np.sqrt(np.outer(np.diag(values), np.diag(values)))):
        raise BadInput(f"the covariance in {table.name} {fault}")
    names = [_measurement_named(space, each.heading) for each in columns]
    named = list(filter(None, names)) if all(names) else None
    return Block(table.name, (values + values.T) / 2, named)


def _are_numbered(columns: Sequence[Column]) -> bool:
    """Whether the first row only counts a square matrix's columns from 0, as pandas writes it."""
    first_row = [label for each in columns for label in each.take(slice(1)).labels()]
    numbers = list(range(len(columns[0].cells) - 1))
    return first_row in (numbers, ["", *numbers])


def _measurement_named(space: Space, heading: str) -> tuple[int, float] | None:
    """`y` is the output y, and `y_3` its third measurement, or the one where its index is 3."""
    outputs = sorted(enumerate(space.outputs), key=lambda each: -len(each[1].name))
    for position, output in outputs:
        if folded(heading) == folded(output.name):
            return position, np.nan
        if (value := value_in_heading(heading, output)) is not None:
            return position, value
    return None


def _assigned(
    space: Space, blocks: list[Block], sites: Sites, free: Ints
) -> Iterator[tuple[Block, Ints]]:
    """Each block with the sites of its rows. Blocks take the `free` sites in turn."""
    total, every = len(free), free
    for block in sorted(blocks, key=lambda each: each.names is None):
        rows = free[: len(block.covariance)]
        if block.names:
            rows = _rows_named(space, block.title, np.array(block.names), sites, free)
        elif np.count_nonzero(np.diff(sites.output[rows])) >= len(set(sites.output[rows])):
            warn(
                "covariance",
                f"{block.title} does not name its rows, so they are taken in the order of the "
                "measurements: line by line, and along each line. To be sure, head its columns "
                "with the outputs' names, as in a_1, a_2, b_1, b_2",
            )
        if len(rows) < len(block.covariance):
            break
        free = free[~np.isin(free, rows)]
        yield block, rows
    given = sum(len(each.covariance) for each in blocks)
    if given > total or (given < total and not all(each.names for each in blocks)):
        raise BadInput(
            f"noise.covariance has {given:,} rows in {', '.join(each.title for each in blocks)}, "
            f"and there are {total:,} measurements. A missing value has no row"
        )
    for position, output in enumerate(space.outputs):
        count, left = (np.count_nonzero(sites.output[each] == position) for each in (every, free))
        if 0 < left < count:
            raise BadInput(
                f"noise.covariance has rows for only {count - left:,} of the {count:,} "
                f"measurements of {output.name}. If a matrix holds for each experiment, list its "
                "file once for each, or give sds and `error_correlation`"
            )


def _rows_named(space: Space, title: str, names: Floats, sites: Sites, free: Ints) -> Ints:
    """Numbers are values of the index if they all can be, and else only put the rows in order."""
    rows = np.empty(len(names), dtype=np.int64)
    for output in np.unique(names[:, 0]).astype(int):
        here, own = np.flatnonzero(names[:, 0] == output), free[sites.output[free] == output]
        if len(own) < len(here):
            raise BadInput(
                f"{title} has {len(here):,} rows for {space.outputs[output].name}, which has only "
                f"{len(own):,} measurements left to give them to"
            )
        own, here = own[: len(here)], here[np.argsort(names[here, 1], kind="stable")]
        by_index = own[np.argsort(sites.index[own], kind="stable")]
        rows[here] = (
            by_index if np.allclose(sites.index[by_index], names[here, 1], 1e-3, 0) else own
        )
    return rows
