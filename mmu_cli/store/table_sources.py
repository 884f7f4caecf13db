"""Every form that a user's table comes in: text, workbooks, files of arrays, and arrays in memory.

A source is a file's name, an array, a mapping from names to either, or a list of such parts that
stand side by side. `FILE:PART` is one sheet, array or group of a file.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from mmu_cli.errors import BadInput
from mmu_cli.problem.warnings import warn
from mmu_cli.store import csv_reading
from mmu_cli.store.csv_reading import check_limit, listed, read_csv
from mmu_cli.store.table import Column, Expected, Sheet, Table, folded

Array = NDArray[Any]
Part = str | Array | Mapping[str, str | Array]
Source = Part | Sequence[Part]

TOP_LINES = 2 * csv_reading.HEADER_LINES
IN_MEMORY = "the table given as arrays"
OTHER_FORMATS = {
    "a MATLAB file": ".mat",
    "a Parquet file": ".parquet .pq",
    "an Arrow file": ".feather .arrow",
    "a JSON file": ".json .jsonl",
    "an XML file": ".xml",
    "a pickle, which can run code when it is read": ".pkl .pickle .joblib",
    "an R data file": ".rds .rda .rdata",
    "an SQLite database": ".sqlite .sqlite3 .db",
    "a compressed archive": ".gz .bz2 .xz .zst .zip .tar .tgz .7z",
    "a PDF document": ".pdf",
    "a Word document": ".doc .docx",
    "a Numbers workbook": ".numbers",
    "a ROOT file": ".root",
    "a FITS file": ".fits",
    "a VTK file": ".vtk .vtu",
    "an SPSS file": ".sav",
    "a TDMS file": ".tdms",
}


@dataclass(frozen=True)
class _File:
    """`name` is as the user wrote it, and `part` is the sheet, array or group asked for, if any."""

    path: Path
    name: str
    part: str


def read_table(source: Source, folder: Path, expected: Expected, top_only: bool = False) -> Table:
    """The columns of a source whose files are named relative to `folder`.

    `top_only` is for a caller that wants just the headings: rows may be left out, and are not
    matched between parts.
    """
    tables: list[Table] = []
    for part in _parts(source):
        if isinstance(part, Mapping):
            keys = [heading for table in tables for heading in table.headings if heading]
            tables.append(_named_parts(part, folder, expected, keys, top_only))
        elif isinstance(part, str):
            tables.append(_file(part, folder, expected, top_only))
        else:
            tables.append(Table(IN_MEMORY, _sheet(IN_MEMORY, part).columns))
    return reduce(lambda left, right: _side_by_side(left, right, expected, not top_only), tables)


def files_of(source: Source) -> list[str]:
    """The files that a source reads."""
    entries = (
        each
        for part in _parts(source)
        for each in (part.values() if isinstance(part, Mapping) else [part])
    )
    return [_file_and_part(each)[0] for each in entries if isinstance(each, str)]


def as_cells(values: Any) -> Array:
    """Numbers as floats, and anything else as text. A masked entry is missing."""
    array = np.ma.atleast_1d(np.asanyarray(values))
    if array.dtype.kind in "iuf":
        return np.ma.filled(array.astype(float), np.nan)
    if array.dtype.kind == "S":
        return np.strings.decode(np.asarray(array))
    texts = [
        each.decode() if isinstance(each, bytes) else str(each) for each in array.ravel().tolist()
    ]
    return np.array(texts, dtype=str).reshape(array.shape)


def _parts(source: Source) -> Sequence[Part]:
    return [source] if isinstance(source, str | Mapping | np.ndarray) else source


def _file_and_part(text: str) -> tuple[str, str]:
    suffixes = "|".join(re.escape(suffix) for suffix in _READERS)
    match = re.fullmatch(rf"(.+(?:{suffixes})):(.*)", text, re.IGNORECASE)
    return (match[1], match[2]) if match else (text, "")


def _file(text: str, folder: Path, expected: Expected, top_only: bool) -> Table:
    name, part = _file_and_part(text)
    file = _File(folder / name, name, part)
    suffix = file.path.suffix.lower()
    for kind, suffixes in OTHER_FORMATS.items():
        if suffix in suffixes.split():
            raise BadInput(
                f"{file.name} is {kind}. Save the table as CSV, Excel, .npz, HDF5 or NetCDF"
            )
    try:
        if suffix not in _READERS:
            return _text(file, expected, top_only)
        file.path.open("rb").close()
    except OSError as error:
        raise BadInput(f"cannot read the table {file.path}: {error.strerror}") from None
    kind, read = _READERS[suffix]
    try:
        return read(file, expected)
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise BadInput(f"cannot read {file.name} as {kind}: {str(error).splitlines()[0]}") from None


def _text(file: _File, expected: Expected, top_only: bool) -> Table:
    check_limit(file.name, file.path.stat().st_size, csv_reading.MAX_BYTES, "bytes")
    try:
        with file.path.open(encoding="utf-8-sig") as text:
            lines = io.StringIO("".join(islice(text, TOP_LINES))) if top_only else text
            return Table(file.name, read_csv(file.name, lines, expected).columns)
    except UnicodeDecodeError:
        raise BadInput(f"{file.name} is not UTF-8 text. Save it as 'CSV UTF-8'") from None


def _workbook(file: _File, expected: Expected) -> Table:
    """The sheet that is named, or else the only one that can be meant."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(file.path) as book:
            names = [each for each in book.sheet_names if folded(file.part) in ("", folded(each))]
            if not names:
                known = ", ".join(book.sheet_names)
                raise BadInput(f"{file.name} has no sheet {file.part!r}: its sheets are {known}")
            sheets = {
                each: book.get_sheet_by_name(each, load_merged_cells=False).to_python(False)
                for each in names
            }
    except CalamineError as error:
        raise ValueError(error) from None
    sheets = {name: rows for name, rows in sheets.items() if rows} or sheets
    meant = [name for name, rows in sheets.items() if _can_be_meant(rows, expected)] or list(sheets)
    if len(meant) > 1:
        raise BadInput(
            f"{file.name} has the sheets {', '.join(meant)}. Name one, as in {file.name}:{meant[0]}"
        )
    name, text = f"{file.name}, sheet {meant[0]}", io.StringIO()
    rows = ([" ".join(str(cell).split()) for cell in row] for row in sheets[meant[0]])
    csv.writer(text, delimiter="\t").writerows(rows)
    text.seek(0)
    return Table(name, replace(read_csv(name, text, expected, "\t"), row_word="row").columns)


def _can_be_meant(rows: list[list[Any]], expected: Expected) -> bool:
    """Whether a sheet has a header with every setting, and with nothing of another table's."""
    both = Expected([*expected.names, *expected.foreign])
    for row in rows[: csv_reading.HEADER_LINES]:
        found = {both.among(cell) for cell in row if isinstance(cell, str)} - {None}
        if found and found >= set(expected.settings) and found.isdisjoint(expected.foreign):
            return True
    return False


def _numpy(file: _File, expected: Expected) -> Table:
    loaded, part = np.load(file.path, allow_pickle=False), file.part
    if isinstance(loaded, np.ndarray):
        return _arrays(file, {"": loaded}, expected)
    with loaded:
        if part and part not in loaded:
            raise BadInput(f"{file.name} has no array {part!r}: it has {', '.join(loaded)}")
        return _arrays(file, {"": loaded[part]} if part else loaded, expected)


def _hdf5(file: _File, expected: Expected) -> Table:
    """The datasets of the group that is named, or of the whole file, by their own names."""
    import h5py

    with h5py.File(file.path, "r", locking=False) as root:
        if file.part and file.part not in root:
            raise BadInput(f"{file.name} has no {file.part!r}: it has {', '.join(root)}")
        top, datasets = root[file.part or "/"], {}

        def note(name: str, entry: Any) -> None:
            if isinstance(entry, h5py.Dataset):
                unit = as_cells(entry.attrs.get("units", ""))[0] if name else ""
                heading = _with_unit(name.rpartition("/")[2], unit)
                if heading in datasets and (entry.dtype.names or expected.among(heading)):
                    raise BadInput(
                        f"{file.name} has {heading} in two groups. Name one, as in "
                        f"{file.name}:{entry.parent.name}"
                    )
                datasets[heading] = entry

        if isinstance(top, h5py.Group):
            top.visititems(note)
        else:
            note("", top)
        return _arrays(file, datasets, expected)


def _netcdf(file: _File, expected: Expected) -> Table:
    """The dimensions that the settings vary over become the rows, and a curve's the columns."""
    import xarray

    with xarray.open_dataset(
        file.path, group=file.part or None, decode_times=False, decode_timedelta=False
    ) as data:
        named = {str(name): each for name, each in data.variables.items()}
        settings = (
            each for name, each in named.items() if expected.among(name) in expected.settings
        )
        rows = {dimension: size for each in settings for dimension, size in each.sizes.items()}
        arrays = {}
        for name, each in named.items():
            heading = _with_unit(name, each.attrs.get("units", ""))
            if expected.among(name) and not rows.keys().isdisjoint(each.dims):
                check_limit(file.name, each.size, csv_reading.MAX_CELLS, "cells")
                spread = each.set_dims(rows | dict(each.sizes))
                each = spread.values.reshape(-1, *spread.shape[len(rows) :])
            arrays[heading] = each
        table = _arrays(file, arrays, expected)
    return replace(table, columns=[replace(each, by_row=bool(rows)) for each in table.columns])


_READERS: dict[str, tuple[str, Callable[[_File, Expected], Table]]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], ("a workbook", _workbook)),
    **dict.fromkeys([".npz", ".npy"], ("NumPy arrays", _numpy)),
    **dict.fromkeys([".h5", ".hdf5", ".hdf", ".he5"], ("HDF5", _hdf5)),
    **dict.fromkeys([".nc", ".nc4", ".cdf", ".netcdf"], ("NetCDF", _netcdf)),
}


def _with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def _arrays(file: _File, arrays: Mapping[str, Any], expected: Expected) -> Table:
    """A file's arrays. Only those wanted are read, and one with no name is a whole table."""
    columns: list[Column] = []
    unread = []
    for name, array in arrays.items():
        if name and not (array.dtype.names or expected.among(name)):
            unread.append(name)
            continue
        check_limit(file.name, array.size, csv_reading.MAX_CELLS, "cells")
        values = np.asarray(array)
        if values.dtype.names:
            columns += (_column(file.name, field, values[field]) for field in values.dtype.names)
        elif name:
            columns.append(_column(file.name, name, values))
        else:
            columns += _sheet(file.name, values).columns
    return Table(file.name, columns, unread)


def _sheet(name: str, values: Array, heading: str = "") -> Sheet:
    cells = as_cells(values)
    if cells.ndim > 2 or not cells.size:
        raise BadInput(
            f"{name}: {heading or 'the array'} has the shape {cells.shape}, and a table needs "
            "rows, in one dimension or two"
        )
    cells = cells.reshape(len(cells), -1)
    rows, width = cells.shape
    if cells.dtype.kind != "f":
        cells = cells.astype(StringDType())
    lines, lengths = np.arange(1, rows + 1), np.full(rows, width)
    return Sheet(name, "row", (heading,) * width, cells, lines, lengths)


def _column(name: str, heading: str, values: Array) -> Column:
    return _as_one(heading, _sheet(name, values, heading).columns)


def _as_one(heading: str, columns: Sequence[Column]) -> Column:
    if len(columns) == 1:
        return replace(columns[0], heading=heading)
    return Column.matrix(heading, columns)


def _named_parts(
    parts: Mapping[str, str | Array],
    folder: Path,
    expected: Expected,
    keys: Sequence[str],
    top_only: bool,
) -> Table:
    """Each file or array under its name, or its columns under several names, as in `x, k`."""
    columns: list[Column] = []
    names = []
    for key, part in parts.items():
        own = [each.strip() for each in key.split(",")]
        own = own if len(own) > 1 and all(map(expected.among, own)) else [key]
        if isinstance(part, str):
            table = _file(part, folder, expected, top_only)
            columns += _under(own, table, Expected([*expected.names, *keys, *own]))
            names.append(table.name)
        elif len(own) > 1:
            columns += _under(own, Table(IN_MEMORY, _sheet(IN_MEMORY, part).columns), expected)
        else:
            columns.append(_column(IN_MEMORY, key, part))
    return Table(" with ".join(names) or IN_MEMORY, columns)


def _under(names: list[str], table: Table, expected: Expected) -> Iterator[Column]:
    """A column whose own heading is expected, such as the index or a run's id, keeps it."""
    own = [each for each in table.columns if expected.among(each.heading) in names]
    known = {each for each in table.columns if expected.among(each.heading) and each not in own}
    yield from (each for each in table.columns if each in known)
    rest = [each for each in table.columns if each not in known]
    if own:
        yield from own
    elif len(names) == 1 and rest:
        yield _as_one(names[0], rest)
    elif len(rest) == len(names):
        yield from (replace(each, heading=name) for name, each in zip(names, rest, strict=True))
    else:
        raise BadInput(f"{table.name} has {len(rest)} columns, for the names {', '.join(names)}")


def _side_by_side(left: Table, right: Table, expected: Expected, match_rows: bool) -> Table:
    """Rows go together by the columns that both have, such as a run's id, or else in order."""

    def key(column: Column) -> tuple[str, str | None]:
        return folded(column.heading), expected.among(column.heading)

    theirs = {key(each): each for each in right.columns if each.heading}
    shared = [(each, theirs[key(each)]) for each in left.columns if key(each) in theirs]
    columns = list(left.columns)
    if shared and match_rows:
        ours, others = (
            list(zip(*map(Column.labels, side), strict=False)) for side in zip(*shared, strict=True)
        )
        if ours != others:
            rows = _matching_rows(shared, ours, others)
            columns = [
                each.take(rows) if len(each.cells) == len(ours) else each for each in columns
            ]
    repeated = {each for _, each in shared}
    columns += (each for each in right.columns if each not in repeated)
    name = left.name if right.name == IN_MEMORY else f"{left.name} with {right.name}"
    return Table(name, columns, [*left.unread, *right.unread])


def _matching_rows(
    shared: list[tuple[Column, Column]], ours: list[tuple[Any, ...]], others: list[tuple[Any, ...]]
) -> Array:
    """For each row of the second table, the row of the first that has its key."""
    first, second = shared[0]
    key = " and ".join(each.heading for each, _ in shared)
    advice = f"The rows of {first.sheet.name} and {second.sheet.name} are matched by {key}"
    row_of = {each: row for row, each in enumerate(ours)}
    repeats = np.array([row_of[each] != row for row, each in enumerate(ours)])
    first.refuse(repeats, f"comes again. {advice}, so list first the file that has each once")
    rows = np.array([row_of.get(each, -1) for each in others])
    second.refuse(rows < 0, f"is not in the other file. {advice}")
    if len(lost := np.setdiff1d(np.arange(len(ours)), rows)):
        lines = listed(first.sheet.row_word, first.lines[lost].tolist())
        warn(
            "dropped-runs",
            f"{first.sheet.name}, {lines}: left out, as {second.sheet.name} has no row with the "
            f"same {key}. Add their results, or delete them",
        )
    return rows
