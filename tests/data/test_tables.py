"""Measurements and simulator runs that come from tables."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mmu_cli.errors import BadInput
from mmu_cli.spec.simulator import Simulator
from mmu_cli.stages.generate_experiments import make_experiments
from mmu_cli.workflow.tables.curves import common_grid
from mmu_cli.workflow.tables.run_tables import runs_from_table

NAN = np.nan
CURVE_AND_SCALAR = {"y": {"index": "t"}, "z": {}}


@pytest.fixture
def measured(spec_of):
    def measured(train, test=None, columns=None, noise=None, **sections):
        experiments = {
            "train": {"table": "train.csv", "columns": columns or {}},
            "noise": noise or {},
        }
        if test:
            experiments["test"] = {"table": "test.csv"}
        files = {"train.csv": train, "test.csv": test or ""}
        return make_experiments(spec_of(experiments, None, files, **sections))

    return measured


def test_missing_cells_have_no_row_and_a_rows_sd_comes_first(measured):
    table = "x,y,z,z_sd\n1,10,,\n1,11,5,0.5\n2,,6,\n"
    seen = measured(table, outputs=["y", "z"], noise={"z": {"sd": 2}})[0].observations
    assert seen.value.tolist() == [10, 11, 5, 6]
    assert (seen.output.tolist(), seen.experiment.tolist()) == ([0, 0, 1, 1], [0, 1, 1, 2])
    assert_array_equal(seen.sd, [NAN, NAN, 0.5, 2])


def test_with_no_test_points_the_distinct_settings_stand_in(measured):
    evidence, truth = measured("x,y\n2,5\n1,3\n2,6\n")
    assert (evidence.test.x.ravel().tolist(), evidence.held_out) == ([2, 1], False)
    assert_array_equal(truth.measured, [[5, 3], [6, NAN]])


@pytest.mark.parametrize(
    ("test", "values"), [("x\n3\n0\n", [NAN, NAN]), ("x,y\n3,7\n0,\n", [7, NAN])]
)
def test_a_test_tables_outputs_go_to_the_truth_alone(measured, test, values):
    evidence, truth = measured("x,y\n1,2\n", test, noise={"relative": 0.1})
    assert evidence.test.x.ravel().tolist() == [3, 0]
    assert np.isnan(evidence.test.sd).all()
    assert_array_equal(truth.measured, [values])


@pytest.mark.parametrize(
    ("table", "columns"),
    [("Pos (m),Reading,y\n1,2,9\n", {"x": "pos", "y": "Reading"}), ("2 1\n", {"x": 2, "y": 1})],
)
def test_columns_can_be_named_or_numbered(measured, table, columns):
    seen = measured(table, columns=columns)[0].observations
    assert (seen.x.tolist(), seen.value.tolist()) == ([[1]], [2])


def test_a_column_is_never_read_as_a_name_that_differs_in_case(measured):
    with pytest.raises(BadInput, match="no column 'X'"):
        measured("x\n1\n", outputs=["X"])


def test_measurements_need_no_inputs(measured):
    evidence, truth = measured("y\n1,5\n2,5\n", inputs={})
    assert (len(evidence.test), truth.measured.ravel().tolist()) == (1, [1.5, 2.5])


def test_each_group_can_have_a_file_of_its_own(spec_of):
    parts = [{"cross": [{"table": f"{lab}.csv"}, {"lab": [lab]}]} for lab in "pq"]
    spec = spec_of(
        {"train": {"join": parts}},
        None,
        {"p.csv": "x,y\n1,2\n", "q.csv": "x,z\n3,4\n"},
        inputs={"x": {"range": [0, 4]}, "lab": {"levels": ["p", "q"]}},
        outputs=["y", "z"],
    )
    seen = make_experiments(spec)[0].observations
    assert (seen.x.tolist(), seen.value.tolist()) == ([[0, 1], [1, 3]], [2, 4])


@pytest.mark.parametrize(
    ("times", "lengths"),
    [
        ([1, 2, 3, 4, 1.1, 2, 2.9, 4.2, 5], [4, 5]),
        ([4, 3, 2, 1, 5, 4.2, 2.9, 2, 1.1], [4, 5]),
        ([1, 2, 4, 5, 1, 2, 3, 4, 5], [4, 5]),
        ([1, 3, 5, 2, 4, 6], [6]),
    ],
)
def test_an_index_that_starts_over_starts_a_replicate(spec_of, times, lengths):
    table = {"x": [1] * len(times), "t": times, "y": list(range(len(times)))}
    spec = spec_of({"train": {"table": table}}, None, outputs={"y": {"index": "t"}})
    seen = make_experiments(spec)[0].observations
    assert (
        seen.experiment[seen.value.argsort()].tolist()
        == np.repeat(range(len(lengths)), lengths).tolist()
    )


def test_a_repeated_index_starts_a_replicate_and_a_scalar_counts_once(measured):
    table = "x,t,y,z\n1,0,1,7\n1,1,2,7\n1,0,3,8\n1,1,4,\n2,5,6,\n2,,,9\n"
    evidence, _ = measured(table, "x\n3\n", outputs=CURVE_AND_SCALAR)
    assert evidence.observations.value.tolist() == [1, 2, 7, 3, 4, 8, 6, 9]
    assert evidence.observations.experiment.tolist() == [0, 0, 0, 1, 1, 1, 2, 2]
    assert_array_equal(evidence.test.index, [0, 1, 5, NAN])


@pytest.mark.parametrize(
    ("table", "sections", "message"),
    [
        ("x,w\n1,2\n", {}, "no column 'y': its headings are x, w"),
        ("1,2\n3,4\n", {}, r"no header.*columns: \{x: NUMBER\}"),
        ("x,y\n1,2\n,3\n", {}, r"line 3, column 1 \(x\): an empty cell"),
        ("x,y\n1,2\n1000,3\n", {}, "line 3.*far outside the range of x"),
        ("x,y,y_sd\n1,2,-1\n", {}, "line 2.*negative"),
        ("x,y\n1,\n", {}, "no row has a value for y"),
        ("x,y (mm)\n1,2\n", {"outputs": {"y": {"unit": "m"}}}, "Nothing is converted"),
        ("x,t,y,z\n1,0,1,7\n1,1,2,8\n", {"outputs": CURVE_AND_SCALAR}, "z is both 7 and 8"),
        ("x,t,y,z\n1,,1,7\n", {"outputs": CURVE_AND_SCALAR}, "line 2, column 2"),
    ],
)
def test_bad_measurements_are_named(measured, table, sections, message):
    with pytest.raises(BadInput, match=message):
        measured(table, **sections)


def test_shuffled_curves_are_gathered_into_runs(spec_of):
    rows = [f"{x},{s},{t},{x * s * t},{x + s}" for x in (1, 2) for s in (3, 4) for t in (0, 1, 3)]
    np.random.default_rng(0).shuffle(rows)
    spec = spec_of(files={"r.csv": "\n".join(["x,slope,t,y,z", *rows])}, outputs=CURVE_AND_SCALAR)
    runs = runs_from_table(spec, Simulator(table="r.csv"))
    curve, scalar = runs.responses
    assert (len(runs.x), curve.grid.tolist()) == (4, [0, 1, 3])
    assert_array_equal(curve.values, runs.x * runs.theta * curve.grid)
    assert_array_equal(scalar.values, runs.x + runs.theta)


def test_a_run_with_no_output_is_left_out_and_a_repeated_one_kept(spec_of):
    spec = spec_of(files={"r.csv": "x,slope,y\n1,1,1\n2,1,nan\n1,1,1\n"})
    assert runs_from_table(spec, Simulator(table="r.csv")).x.tolist() == [[1], [1]]


def test_runs_that_miss_a_range_are_refused(spec_of):
    spec = spec_of(files={"r.csv": "x,slope,y\n1000,1,1\n2000,1,2\n"})
    with pytest.raises(BadInput, match="Check its units"):
        runs_from_table(spec, Simulator(table="r.csv"))


def test_runs_of_several_groups_are_not_taken_for_one_simulators(spec_of):
    inputs, files = {"lab": {"levels": ["p", "q"]}}, {"r.csv": "lab,slope,y\np,1,1\nq,1,2\n"}
    spec = spec_of({"train": {"grid": 1}}, files=files, inputs=inputs, groups="lab")
    with pytest.raises(BadInput, match="more than one lab"):
        runs_from_table(spec, Simulator(table="r.csv"))


def test_curves_on_different_grids_meet_where_all_overlap():
    response = common_grid([([4, 0], [8, 0]), None, ([1, 2, 3, 9], [1, 2, 3, 9])])
    assert response.grid.tolist() == [1, 2, 3, 4]
    assert_array_equal(response.values, [[2, 4, 6, 8], [NAN] * 4, [1, 2, 3, 4]])
