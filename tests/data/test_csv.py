"""Tables as people save them give the clean table's numbers, or a message that names the cause."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmu_cli.errors import BadInput
from mmu_cli.problem.warnings import collected
from mmu_cli.store import csv_reading
from mmu_cli.store.csv_writing import cells, write_table
from mmu_cli.store.table import Expected
from mmu_cli.store.table_sources import read_table


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "t.csv"

    def read(text, labels=()):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path.name, path.parent, Expected(("width", "y"), labels=labels))

    return read


def columns(table):
    return [table.find(name).numbers().tolist() for name in ("width", "y")]


SAVED = {
    "clean": "width,y\n1.5,0.0015\n2,-3\n",
    "semicolons": "width;y\n1,5;0,0015\n2;-3\n",
    "semicolons and points": "width;y\n1.500;0.0015\n2;-3\n",
    "tabs": "width\ty\n1,500\t0,0015\n2\t-3\n",
    "blanks": "  width    y\n  1.5  0.0015\n  2 \t -3  \n",
    "blanks and decimal commas": "width y\n1,5 0,0015\n2 -3\n",
    "windows": "\ufeffwidth,y\r\n1.5,0.0015\r\n2,-3\r\n",
    "old mac": "width,y\r1.5,0.0015\r2,-3",
    "title": "y against width\nDate,2020\n\nwidth,y\n1.5,0.0015\n2,-3\n",
    "separator line": "sep=;\nwidth;y\n1,5;0,0015\n2;-3\n",
    "empty rows": "\n,\nwidth,y\n\n1.5,0.0015\n,\n  \n2,-3\n\n",
    "extra columns": 'id,y,note,width\n#1,0.0015,"a, ""b""\nc",1.5\n#2,-3,,2,,\n',
    "case and units": " WIDTH (cm) , Y [1]\n 1.5 , 0.0015\n2,-3\n",
    "exponents": "width,y\n+15e-1,1.5D-03\n2.,−3E+00\n",
    "fortran": "width y\n0.15+001 0.15-002\n2 -0.3+001\n",
    "quoted": '"width","y"\n"1,5","0,0015"\n"2","-3"\n',
    "numpy": "# made by a script\n# width y\n1.5 0.0015\n# a remark\n2 -3\n",
    "dakota": "%eval_id interface  width  y \n1  NO_ID  1.5  0.0015 \n2  NO_ID  2  -3 \n",
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_clean_numbers(read, form):
    assert columns(read(SAVED[form])) == [[1.5, 2], [0.0015, -3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title\n\nwidth,y\n1,2\n\n3,x\n", r"t.csv, line 6, column 2 \(y\): 'x' is not a"),
        ("width,y\n1,inf\n", "'inf' is not"),
        ("width,y\n1,1e999\n", "'1e999' is not"),
        ("width,y\n1,1_000\n", "'1_000' is not"),
        ("width,y\ncm,kg\n1,2\n", "line 2, column 1"),
        ("width,y\n1,2\nwidth,y\n3,4\n", "line 3, column 1"),
        ('width,y\n1,"1,234"\n', "ambiguous"),
        ("width\ty\n1.5\t1,234\n", "ambiguous"),
        ("width;y\n1,5;1.234\n", "ambiguous"),
        ("width;y\n1;1.234\n", "ambiguous"),
        ("width;y\n1;1.234,5\n", "is not a plain"),
        ("width,y\n1,5,2,5\n", "line 2: 4 cells under 2 headings.*decimal commas"),
        ("width note y\n1 2\n", "line 2: 2 cells under 3 headings"),
        ("width,y\n1,2\n3\n", "line 3, column 2.*ends before"),
        ('width,y\n1,2\n3,"4\n5,6\n', "line 3: a quote"),
        ("width,y,y\n1,2,3\n", "columns 2 and 3 could both be 'y'"),
        ("width,y\n", "no rows"),
        ("", "no numbers"),
        ("width,y\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_what_is_bad_or_ambiguous_is_named(read, text, message):
    with pytest.raises(BadInput, match=message):
        columns(read(text))


def test_missing_cells_are_nan(read):
    assert np.isnan(read("width,y\n1,\n2,NA\n3,nan\n4,#N/A\n").columns[1].numbers()).all()


@pytest.mark.parametrize("text", ["1.5,2\n3,4\n", "Run of May\n1,5;2\n3;4\n", " 1.5  2\n3 4\n\n"])
def test_a_table_with_no_header_keeps_its_first_row(read, text):
    table = read(text)
    assert table.headings == ("", "")
    assert table.columns[0].numbers().tolist() == [1.5, 3]


def test_levels_match_in_any_case_and_spelling_unless_two_would(read):
    table = read("width,y\nTIN,1\n2.0,1\nNA,1\n")
    assert table.columns[0].levels(("2", "NA", "tin")).tolist() == [2, 0, 1]
    with pytest.raises(BadInput, match="'TIN' is not one of the levels"):
        table.columns[0].levels(("2", "NA", "tin", "Tin"))


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_LINES", "MAX_CELLS"])
def test_a_table_past_a_limit_is_refused(read, monkeypatch, limit):
    monkeypatch.setattr(csv_reading, limit, 2)
    with pytest.raises(BadInput, match="limit of 2"):
        read(SAVED["clean"])


@given(st.lists(st.floats(allow_infinity=False), min_size=1))
def test_written_numbers_read_back_exactly(read, values):
    text = io.StringIO()
    write_table(text, {"width": np.arange(len(values)), "y": np.array(values)})
    np.testing.assert_array_equal(read(text.getvalue()).columns[1].numbers(), values)


def test_text_is_never_a_formula_and_reads_back(read):
    levels = ("=1+1", "@a", "-1", "+", 'a,"b"', "# 4", "-")
    text = io.StringIO()
    write_table(text, {"=kind": cells(np.arange(7.0), levels), "y": -np.ones(7)})
    assert text.getvalue().startswith("'=kind,y\n'=1+1,-1.0\n'@a,-1.0\n-1,-1.0\n'+,")
    table = read(text.getvalue(), levels)
    assert table.find("=kind").levels(levels).tolist() == list(range(7))


@pytest.mark.parametrize(
    ("rows", "kept", "said"),
    [
        ("1,1,1|#2,2,2|3,3,3", [1, 3], "line 3: skipped"),
        ("1 1 1|# 2 2 2|#3 3 3", [1], "lines 3, 4: skipped"),
        ("tin,1,1|#tin,2,2", [1], "line 3: skipped"),
        ("#1,1,1|##2,2,2|#3,3,3", [1, 3], "line 3: skipped"),
        ("tin,1,1|#2,2,2", [1, 2], "line 3: read as data"),
        ("#1,1,1|#2,2,2", [1, 2], None),
        ('1,1,1|"#2",2,2', [1, 2], None),
        ("1,1,1|#N/A,2,2|#DIV/0!,3,3", [1, 2, 3], None),
        ("tin,1,1|#8 mesh,2,2", [1, 2], None),
        ("1,1,1|# later, on Monday, we stopped|# again", [1], None),
    ],
)
def test_a_commented_row_is_skipped_and_listed_and_a_label_is_not(read, rows, kept, said):
    header = "id,width,y" if "," in rows else "id width y"
    with collected() as warnings:
        table = read("\n".join([header, *rows.split("|")]), labels=["#8 mesh"])
    assert columns(table)[0] == kept
    assert [said in each.message for each in warnings] == ([True] if said else [])
