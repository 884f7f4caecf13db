"""What is wrong in a table is refused by name, and what is doubtful is warned of."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mmu_cli.designs.coverage import require_coverage, warn_of_narrow_runs
from mmu_cli.errors import BadInput
from mmu_cli.problem.space import Output
from mmu_cli.problem.warnings import collected
from mmu_cli.workflow.simulation import make_runs
from mmu_cli.workflow.tables.checks import is_far_past_bounds, is_fill_value, same_unit
from mmu_cli.workflow.tables.curves import common_grid, short_curves
from mmu_cli.workflow.tables.measured import measured_experiments
from mmu_cli.workflow.tables.run_tables import unsound_runs
from mmu_cli.workflow.tables.sites import sites_from_table

RUNS = pd.DataFrame(4 * np.random.default_rng(0).random((40, 2)), columns=["x", "slope"])
RUNS["y"] = RUNS.x * RUNS.slope
MEASURED = pd.DataFrame({"x": [1, 2, 3], "y": [2, 4, 6]})


@pytest.fixture
def study(spec_of):
    """Reads both tables, and gives the spec, the runs and what was said."""

    def study(runs=RUNS, measured=MEASURED, test=None, **sections):
        files = {"r.csv": runs.to_csv(index=False), "m.csv": measured.to_csv(index=False)}
        experiments = {"train": {"table": "m.csv"}, "test": test}
        spec = spec_of(experiments, None, files, simulator={"table": "r.csv"}, **sections)
        with collected() as warnings:
            measured_experiments(spec, None)
            found = make_runs(spec, None, 1)
            warn_of_narrow_runs(spec.space, found)
        return spec, found, " ".join(dict.fromkeys(each.message for each in warnings))

    return study


def with_cell(table, row, name, value):
    changed = table.astype(float)
    changed.loc[row, name] = value
    return changed


def test_sound_tables_raise_no_doubt(study):
    spec, runs, said = study()
    require_coverage(spec.space, runs)
    assert said == ""


@pytest.mark.parametrize("fill", [-9999, -999.9, 99999, 1e30, -1e20, np.float32(9.96921e36)])
@pytest.mark.parametrize("name", ["y", "slope"])
def test_a_fill_value_is_refused_by_file_and_line(study, fill, name):
    with pytest.raises(BadInput, match=rf"r.csv, line 7, column . \({name}\).*fill value"):
        study(with_cell(RUNS, 5, name, fill))


def test_a_fill_value_among_measurements_is_refused(study):
    with pytest.raises(BadInput, match=r"m.csv, line 3.*fill value"):
        study(measured=with_cell(MEASURED, [1, 2], "y", -9999))


@pytest.mark.parametrize(
    "values",
    [
        [990, 991, 999],
        [-2000, -999, 40],
        [1e19, 1e20, 3e20],
        [1, 2, -7777],
        [999, 999],
        [1, 10, 100, 1000, 10_000, 100_000],
        [1e17, 3e17, 1e18, 1e19, 1e20],
    ],
)
def test_a_number_among_its_like_is_no_fill_value(values):
    assert not is_fill_value(np.array(values, float)).any()


def test_a_run_far_past_a_bound_is_refused_and_one_just_past_it_stays(study):
    outputs = {"y": {"min": 0}}
    assert study(with_cell(RUNS, 5, "y", -0.5), outputs=outputs)[1].responses[0].values.min() < 0
    with pytest.raises(BadInput, match=r"line 7.*far outside the min 0 of y"):
        study(with_cell(RUNS, 5, "y", -70), outputs=outputs)
    assert is_far_past_bounds(Output("y", high=1), np.array([91.0, 93, 95])).all()


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        *((*pair, True) for pair in [("M", "m"), ("MPA", "MPa"), ("sec", "s"), ("m/s²", "m/s^2")]),
        *((*pair, True) for pair in [("MM", "mm"), ("Mm", "mm"), ("µm", "um"), ("°C", "degC")]),
        *((*pair, False) for pair in [("min", "s"), ("mW", "MW"), ("mPa", "MPa"), ("K", "°C")]),
    ],
)
def test_units_are_compared_as_people_spell_them(one, other, same):
    assert same_unit(one, other) == same


def test_units_must_agree_between_all_tables(study):
    seconds = MEASURED.rename(columns={"y": "y (s)", "x": "X (M)"})
    with pytest.raises(BadInput, match=r"y is in s in m.csv, and in min in r.csv"):
        study(RUNS.rename(columns={"y": "y (min)"}), seconds)
    inputs = {"x": {"range": [0, 4], "unit": "m"}}
    spec = study(RUNS.rename(columns={"y": "y (simulated)"}), seconds, inputs=inputs)[0]
    seen = measured_experiments(spec, None)[0].observations
    spec = study(RUNS, seconds)[0]
    with pytest.raises(BadInput, match="x is in cm"):
        sites_from_table({"x (cm)": [1]}, spec, seen)


@pytest.mark.parametrize(
    ("runs", "sections", "message"),
    [
        (RUNS.assign(slope=1), {}, "slope is 1 in all of the 40 runs"),
        (RUNS.assign(law="a"), {"parameters": {"law": {"levels": ["a", "b"]}}}, "has law = b"),
        (
            RUNS.assign(law=["a", "b"] * 20, y=[1, np.nan] * 20, z=1),
            {"parameters": {"law": {"levels": ["a", "b"]}}, "outputs": ["y", "z"]},
            "none of the 20 runs that give y has law = b",
        ),
    ],
)
def test_what_no_run_shows_is_refused(study, runs, sections, message):
    spec, found, _ = study(runs, MEASURED.assign(z=1), **sections)
    with pytest.raises(BadInput, match=message):
        require_coverage(spec.space, found)


@pytest.mark.parametrize(
    ("slope", "prior", "said"),
    [
        (np.linspace(1, 1.4, 40), {"range": [0, 4]}, "10% of its range"),
        (np.linspace(1, 100, 40), {"range": [0.01, 100], "prior": "log-uniform"}, "50% of"),
        (
            np.linspace(1, 1.4, 40),
            {"range": [0, 4], "prior": {"distribution": "normal", "mean": 1.2, "sd": 0.1}},
            "",
        ),
    ],
)
def test_runs_that_cover_little_of_a_prior_are_warned_of(study, slope, prior, said):
    found = study(RUNS.assign(slope=slope), parameters={"slope": prior})[2]
    assert said in found and bool(said) == bool(found)


def test_dropped_runs_are_counted_with_where_they_lie(study):
    lost = RUNS.slope > 1.5
    _, runs, said = study(RUNS.assign(y=RUNS.y.mask(lost)))
    assert len(runs.x) == 40 - lost.sum()
    assert f"{lost.sum()} of 40 runs are left out" in said
    assert f"All of them have slope of {RUNS.slope[lost].min():.4g} or more, against none" in said


def replicated(labels, shift):
    x = np.repeat([1.0, 2, 3, 4], 4)
    noise = np.random.default_rng(1).normal(0, 0.1, 16)
    return pd.DataFrame({"x": x, "y": x + noise + shift * np.tile([0, 1], 8), "what": labels})


@pytest.mark.parametrize(
    ("table", "doubted"),
    [
        (replicated(["inlet", "outlet"] * 8, 2), True),
        (replicated([1, 2] * 8, 2), True),
        (replicated(["inlet", "outlet"] * 8, 0), False),
        (replicated([f"s{at}" for at in range(16)], 2), False),
        (replicated([f"s{at // 4}{at % 2}" for at in range(16)], 2), False),
    ],
)
def test_two_observables_in_one_column_are_not_taken_for_replicates_in_silence(
    study, table, doubted
):
    assert ("ignored column 'what'" in study(measured=table)[2]) == doubted


@pytest.mark.parametrize(("tested", "kept", "end"), [(8, 39, 10), (2, 40, 3), (50, 39, 10)])
def test_a_run_that_stops_short_costs_only_itself(study, tested, kept, end):
    """It has not failed if it reaches all that is wanted."""
    runs = RUNS.merge(pd.DataFrame({"t": range(11)}), how="cross").drop(index=range(4, 11))
    test, outputs = {"x": [1], "t": [tested]}, {"y": {"index": "t"}}
    _, found, said = study(runs, MEASURED.assign(t=1), test, outputs=outputs)
    assert (len(found.x), found.responses[0].grid[-1]) == (kept, end)
    assert ("stops at t = 3, and is needed at" in said) == (kept == 39)
    assert ("used only from 0 to 3" in said) == (kept == 40)
    asked = {"peak": {"value": "max(y)", "at": {"x": [1]}}}
    assert len(study(runs, MEASURED.assign(t=1), test, outputs=outputs, questions=asked)[1].x) == 39


def test_short_is_judged_at_both_ends_and_allows_for_a_solvers_last_step():
    grids = [np.linspace(0, 10, 50)] * 3 + [np.linspace(0, 9.99, 50), np.linspace(2, 10, 50)]
    curves = [(grid, grid) for grid in [*grids, grids[0][:-1]]]
    assert list(short_curves(curves, np.array([1.0, 10.0]), "t")) == [4, 5]
    assert list(short_curves(curves, np.empty(0), "t")) == [4, 5]


def test_made_runs_are_judged_as_a_tables_are(spec_of):
    spec = spec_of({"train": {"x": [1], "t": [2]}}, outputs={"y": {"index": "t", "min": 0}})
    curves = [[1, 2, 3], [1, -9999, 3], [2, 3], [-50, 2, 3], [2, 3, 4], [-0.1, 1, 2]]
    results = [{"t": list(range(len(each))), "y": each} for each in curves]
    reasons = unsound_runs(spec, spec.space.outputs, results)
    assert list(reasons) == [1, 2, 3]
    assert "fill value" in reasons[1] and "stops at t = 1" in reasons[2] and "min 0" in reasons[3]


@given(st.lists(st.floats(1, 9), min_size=2, max_size=8))
def test_runs_on_their_own_grids_keep_their_detail(fronts):
    """Each run resolves a front of its own, as an adaptive solver does."""
    grids = [np.union1d(np.arange(11), front + np.linspace(-0.5, 0.5, 21)) for front in fronts]
    curves = [
        (grid, np.tanh(10 * (grid - front))) for grid, front in zip(grids, fronts, strict=True)
    ]
    response = common_grid(curves)
    for (grid, values), kept in zip(curves, response.values, strict=True):
        assert_allclose(np.interp(grid, response.grid, kept), values, atol=2.1e-3)


def test_a_point_with_a_blank_index_is_refused_and_not_dropped(spec_of):
    spec = spec_of(
        reality="curve", outputs={"y": {"index": "t"}}, files={"p.csv": "x,t\n1,2\n3,\n"}
    )
    with pytest.raises(BadInput, match=r"p.csv, line 3, column 2 \(t\).*t is needed"):
        sites_from_table("p.csv", spec, None)
