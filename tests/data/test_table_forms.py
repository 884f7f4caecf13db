"""Every format and layout of a table gives the numbers of the plain one, or says why it cannot."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from mmu_cli.errors import BadInput
from mmu_cli.problem.warnings import collected
from mmu_cli.spec.simulator import Simulator
from mmu_cli.store.fingerprint import fingerprint
from mmu_cli.workflow.tables.measured import measured_experiments
from mmu_cli.workflow.tables.run_tables import runs_from_table
from mmu_cli.workflow.tables.sites import sites_from_table

X, SLOPE, T = np.array([1.0, 1, 3, 3]), np.array([1.0, 2, 1, 2]), np.array([0.5, 2, 4.5])
Y = (X + 10 * SLOPE)[:, None] * T
DESIGN = pd.DataFrame({"x": X, "slope": SLOPE})
LONG = DESIGN.loc[DESIGN.index.repeat(3)].assign(t=np.tile(T, 4), y=Y.ravel())
ARRAYS = {"x": X, "slope": SLOPE, "t": T, "y": Y}
CURVE = {"y": {"index": "t"}}


def saved(name, content):
    if isinstance(content, pd.DataFrame):
        content.to_csv(name, index=False)
    else:
        np.savetxt(name, content)
    return name


def wide(heading, values=Y):
    return pd.DataFrame(values, columns=[heading.format(t) for t in T])


def workbook(**sheets):
    with pd.ExcelWriter("book.xlsx") as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, index=False, startrow=2, startcol=1)
    return "book.xlsx"


def npz(**arrays):
    np.savez("r.npz", **arrays)
    return "r.npz"


def hdf5(arrays):
    with h5py.File("r.h5", "w") as file:
        file.update(arrays)
    return "r.h5"


def netcdf(engine, **variables):
    xr.Dataset(variables).to_netcdf("r.nc", engine=engine)
    return "r.nc"


BY_RUN = {"x": ("run", X), "slope": ("run", SLOPE), "t": T}
FORMS = {
    "frame": lambda: LONG,
    "indexed frame": lambda: LONG.set_index(["x", "slope"]),
    "structured array": lambda: LONG.to_records(index=False),
    "arrays": lambda: ARRAYS,
    "lists": lambda: {"x, slope": DESIGN.to_numpy().tolist(), "t": list(T), "y": Y.tolist()},
    "an index for each run": lambda: ARRAYS | {"t": np.tile(T, (4, 1))},
    "workbook": lambda: workbook(
        notes=pd.DataFrame({"by": ["me"]}), runs=LONG, lab=LONG[["x", "y"]]
    ),
    "named sheet": lambda: workbook(old=LONG * 2, new=LONG) + ":new",
    "npz": lambda: npz(**ARRAYS, other=np.zeros((2, 2, 2))),
    "arrays of an npz": lambda: {"x, slope": npz(X=DESIGN, Y=Y.T) + ":X", "y": "r.npz:Y", "t": T},
    "hdf5": lambda: hdf5({f"runs/{name}": each for name, each in ARRAYS.items()}),
    "hdf5 records": lambda: hdf5({"a": LONG.to_records(), "b": (2 * LONG).to_records()}) + ":a",
    "netcdf 4": lambda: netcdf("h5netcdf", y=(("t", "run"), Y.T), **BY_RUN),
    "netcdf 3": lambda: netcdf("scipy", y=(("run", "t"), Y), **BY_RUN),
    "netcdf grid": lambda: netcdf(
        "scipy", y=(("x", "slope", "t"), Y.reshape(2, 2, 3)), x=[1, 3], slope=[1, 2], t=T
    ),
    **{
        heading: lambda heading=heading: saved("r.csv", DESIGN.join(wide(heading)))
        for heading in ("y_{}", "y({})", "Y({})", "y@{} (m)", "y t={}s", "y.{}", "t={}", "{}")
    },
    "numbered": lambda: [saved("r.csv", DESIGN.join(pd.DataFrame(Y).add_prefix("y"))), {"t": T}],
    "side by side": lambda: [saved("a.csv", DESIGN), saved("b.csv", wide("y_{}"))],
    "matched by id": lambda: [
        saved("a.csv", DESIGN.assign(run=range(4))[::-1]),
        saved("b.csv", LONG[["t", "y"]].assign(Run=LONG.index)),
    ],
    "bare matrices": lambda: {
        "x, slope": saved("design", DESIGN.to_numpy()),
        "t": saved("grid", T[None]),
        "y": saved("out", Y.T),
    },
    "index in the first row": lambda: [saved("a.csv", DESIGN), {"y": saved("b.csv", wide("{}"))}],
    "a column for each run": lambda: [
        saved("a.csv", DESIGN),
        {"y": saved("b.csv", pd.DataFrame(Y.T).add_prefix("run").assign(t=T))},
    ],
}


@pytest.fixture
def runs(spec_of):
    def runs(table, outputs=CURVE, measured=(2,), **keys):
        spec = spec_of({"train": {"x": [1], "t": list(measured)}}, outputs=outputs)
        return runs_from_table(spec, Simulator(table=table, **keys))

    return runs


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_runs(runs, form):
    with collected() as warnings:
        found = runs(FORMS[form]())
    assert_array_equal(found.points, DESIGN)
    assert_array_equal(found.responses[0].grid, T)
    assert_array_equal(found.responses[0].values, Y)
    assert warnings == []


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (lambda: saved("r.parquet", LONG), "r.parquet is a Parquet file. Save the table as CSV"),
        (lambda: saved("r.mat", LONG), "a MATLAB file"),
        *(
            (lambda name=name: saved(name, LONG), f"cannot read {name} as")
            for name in ("r.xlsx", "r.npz", "r.h5", "r.nc")
        ),
        (lambda: npz(x=np.array([{}])), "cannot read r.npz as NumPy arrays"),
        (lambda: npz(a=X, b=Y), "no column 'x': its headings are a, b"),
        (lambda: workbook(a=LONG, b=LONG), "sheets a, b. Name one, as in book.xlsx:a"),
        (lambda: workbook(a=LONG.replace(1.0, "?")), r"sheet a, row 4, column 2 \(x\)"),
        (lambda: hdf5({"a/x": X, "b/x": X}), "x in two groups"),
        (lambda: ARRAYS | {"x": X[:3]}, "4 of slope and 3 of x"),
        (lambda: ARRAYS | {"x": Y}, "3 columns for x"),
        (lambda: ARRAYS | {"t": T[:2]}, "y is 4 by 3 values, and t has 2 values"),
        (lambda: ARRAYS | {"t": [1, 1, 2]}, "a value of t is repeated"),
        (lambda: {"x": X, "slope": SLOPE, "y": Y}, "does not say at which t it gives y"),
        (lambda: DESIGN.assign(y_500ms=1, y_2s=2), "in ms and s"),
        (
            lambda: [DESIGN.assign(id=range(4)), wide("{}").assign(id=range(1, 5))],
            "'4.0' is not in",
        ),
        (lambda: [DESIGN.assign(id=0), wide("{}").assign(id=range(4))], "comes again"),
    ],
)
def test_what_cannot_be_read_is_named(runs, table, message):
    with pytest.raises(BadInput, match=message):
        runs(table())


def test_a_run_that_the_outputs_lack_is_named(runs):
    with collected() as warnings:
        found = runs(
            [saved("a.csv", DESIGN.assign(id=range(4))), wide("{}").assign(id=range(4))[1:]]
        )
    assert_array_equal(found.responses[0].values, Y[1:])
    assert_array_equal(found.points, DESIGN[1:])
    assert "a.csv, line 2: left out" in warnings[0].message


@pytest.mark.parametrize(
    ("measured", "grid", "doubted"),
    [
        ([1, 3], [1, 2, 3], False),
        ([9.5, 20, 40], [9.5, 20, 40], False),
        ([0.5, 1, 2], [0.5, 1, 2], True),
        ([1.5], [1, 2, 3], True),
    ],
)
def test_numbered_columns_are_read_by_what_was_measured(runs, measured, grid, doubted):
    table = DESIGN.assign(y_1=Y[:, 0], y_2=Y[:, 1], y_3=Y[:, 2])
    with collected() as warnings:
        assert runs(table, measured=measured).responses[0].grid.tolist() == grid
    assert bool(warnings) == doubted
    with pytest.raises(BadInput, match="what the numbers stand for"):
        runs(table, measured=[9.5, 20])


def test_a_square_matrix_is_doubted(runs):
    with collected() as warnings:
        runs({"x": X[:3], "slope": SLOPE[:3], "t": T, "y": Y[:3]})
    assert "square" in warnings[0].message


@pytest.mark.parametrize(
    "table",
    [
        LONG.assign(y_sd=LONG.y / 8),
        DESIGN.join(wide("y_{}")).join(wide("y_sd_{}", Y / 8)),
        DESIGN.join(wide("y_{}")).join(wide("y_{}_sd", Y / 8)),
    ],
)
def test_runs_may_state_their_error(runs, table):
    assert_array_equal(runs(table).take(slice(1, None)).responses[0].sd, Y[1:] / 8)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([1, 2]), min_size=1, max_size=4), st.integers(0, 99))
def test_wide_measurements_are_those_of_the_long_form(spec_of, xs, seed):
    """With replicates, two curves whose grids overlap, and a scalar."""
    cells = {"y_0": ("y", 0), "y_2.5": ("y", 2.5), "z_2.5": ("z", 2.5), "z_7": ("z", 7)}
    table = pd.DataFrame(np.random.default_rng(seed).random((len(xs), 5)), columns=[*cells, "w"])
    table["x"] = xs
    spec = spec_of(
        {"train": {"table": saved("m.csv", table)}},
        None,
        outputs=CURVE | {"z": {"index": "t"}, "w": {}},
    )
    evidence = measured_experiments(spec, None)[0]
    seen = evidence.observations
    assert len(seen) == table.size - len(table)
    for at in range(len(seen)):
        name, row = spec.space.outputs[seen.output[at]].name, table.iloc[seen.experiment[at]]
        heading = name if name == "w" else f"{name}_{seen.index[at]:g}"
        assert (seen.value[at], seen.x[at, 0]) == (row[heading], row.x)
        assert evidence.place(at) == f"m.csv, line {seen.experiment[at] + 2}"


def test_a_moved_row_is_named_anew_and_is_the_same_measurement(spec_of):
    def read(second):
        parts = [{"table": "a.csv"}, {"table": "b.csv"}]
        files = {"a.csv": "x,y\n1,2\n", "b.csv": second}
        return measured_experiments(spec_of({"train": {"join": parts}}, None, files), None)[0]

    before, after = read("x,y\n3,4\n"), read("Tuesday\n\nx,y\n\n3,4\n")
    assert (before.place(0), before.place(1)) == ("a.csv, line 2", "b.csv, line 2")
    assert after.place(1) == "b.csv, line 5"
    assert fingerprint(before.observations) == fingerprint(after.observations)


def test_a_table_in_memory_is_known_by_its_content():
    def of(table):
        return fingerprint(Simulator(table=table))

    labelled = LONG.assign(lab="p")
    assert of(labelled) == of(labelled.copy()) != of(labelled.assign(lab="q"))
    assert of(LONG) != of(LONG * 2)


@pytest.mark.parametrize("table", [{"x": [1, 3]}, pd.DataFrame({"X (m)": [1, 3]}), Path("at.csv")])
def test_points_to_predict_at_may_be_any_table(spec_of, table):
    spec = spec_of({"train": {"table": "at.csv"}}, None, {"at.csv": "x,y\n1,2\n3,4\n"})
    seen = measured_experiments(spec, None)[0].observations
    assert sites_from_table(table, spec, seen).x.tolist() == [[1], [3]]


def with_units(table):
    return table.rename(columns={"x": "T (K)", "t": "t (s)"})


@pytest.mark.parametrize(
    "table",
    [
        lambda: with_units(LONG),
        lambda: with_units(LONG).rename(columns={"t (s)": "t"}),
        lambda: workbook(runs=with_units(LONG), other=LONG[["slope", "t", "y"]]),
        lambda: netcdf("scipy", y=(("run", "t"), Y), T=("run", X), slope=("run", SLOPE), t=T),
        lambda: [
            DESIGN.assign(run=range(4)).rename(columns={"x": "T"}),
            LONG[["t", "y"]].assign(run=LONG.index),
        ],
    ],
)
def test_names_that_differ_only_in_case_are_told_apart(spec_of, table):
    inputs = {"T": {"range": [0, 4]}}
    spec = spec_of({"train": {"T": [1], "t": [2]}}, outputs=CURVE, inputs=inputs)
    found = runs_from_table(spec, Simulator(table=table()))
    assert_array_equal(found.points, DESIGN)
    assert_array_equal(found.responses[0].values, Y)
