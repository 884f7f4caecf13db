"""Tables that could be read in part, or in the wrong unit, without anyone noticing."""

from pathlib import Path

import pytest
from specs import write_spec

SPEC = {
    "inputs": {"x": {"range": [0, 4]}},
    "parameters": {"k": {"range": [0, 1]}},
    "outputs": ["y"],
    "experiments": {"train": {"table": "train.csv"}},
    "simulator": {"table": "runs.csv"},
}


def generate(mmu, table):
    Path("train.csv").write_text(table)
    return mmu("generate-experiments", write_spec(SPEC))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("x,y\n1,2\n\nx,y,y_sd\n3,4,1\n", "a header on line 1 and another on line 4"),
        ("Monday\nx y\n1 2\nx y y_sd\n3 4 1\n", "a header on line 2 and another on line 4"),
        ("x,y (m),y_sd (mm)\n3,4,1\n", "y_sd is in mm, and must be in the unit of y"),
        ("x,y,y_sd [%]\n3,4,1\n", "y_sd is in %"),
    ],
)
def test_it_is_refused(mmu, table, message):
    result = generate(mmu, table)
    assert result.code == 2 and message in result.err


@pytest.mark.parametrize(
    "table",
    [
        "x,set by hand\nbench,2\n\nx,y,y_sd\n3,4,1\n",
        "x and y\nmeasured in 2020\nx y y_sd\n3 4 1\n",
        "x,y (%),y_sd (%)\n3,4,1\n",
        "x,y,y_sd (m)\n3,4,1\n",
    ],
)
def test_titles_and_units_that_agree_are_not(mmu, table):
    generate(mmu, table).ok()
    rows = mmu("export", "spec.yaml", "experiments").ok().rows
    assert rows == [{"x": "3.0", "y": "4.0", "y_sd": "1.0"}]


@pytest.mark.parametrize("command", ["generate-experiments", "run-simulator"])
def test_a_changed_unit_is_checked_against_a_table_that_was_read_before(mmu, command):
    Path("train.csv").write_text("x (cm),y\n1,2\n")
    rows = [f"{at % 5},{at / 9},{at}" for at in range(10)]
    Path("runs.csv").write_text("\n".join(["x (cm),k,y", *rows]))
    mmu(command, write_spec(SPEC), "--set", "inputs.x.unit=cm").ok()
    result = mmu(command, "spec.yaml", "--set", "inputs.x.unit=mm")
    assert result.code == 2 and "has x in cm, and the spec has it in mm" in result.err
