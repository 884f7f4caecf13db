"""What `export` and `predict --at` print, and what other programs find in the artifacts."""

import json
from pathlib import Path

import numpy as np
import pytest
import xarray
from specs import small_spec, write_spec

from mmu_cli.methods import calibrators
from mmu_cli.methods.bayes import marginals

SUMMARY = ["output", "quantity", "mean", "sd", "q05", "q50", "q95"]


def column(rows, name, **wanted):
    return np.array([float(row[name]) for row in rows if wanted.items() <= row.items()])


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        ("experiments", ["width", "angle", "z", "y", "z_sd", "y_sd"]),
        ("simulations", ["width", "angle", "slope", "lift", "z", "y"]),
        ("predictions", ["method", "width", "angle", *SUMMARY]),
        ("draws", ["method", "draw", "weight", "width", "angle", "output", "quantity", "value"]),
    ],
)
def test_columns_are_in_the_specs_order(mmu, finished, table, columns):
    assert list(mmu("export", "spec.yaml", table).ok().rows[0]) == columns


def test_simulations_are_at_full_precision(mmu, finished):
    rows = mmu("export", "spec.yaml", "simulations").ok().rows
    assert len(rows) == 24
    assert (column(rows, "z") == column(rows, "angle") + column(rows, "lift")).all()


def test_predictions_are_of_the_test_points_in_order_and_near_the_truth(mmu, finished):
    rows = mmu("export", "spec.yaml", "predictions").ok().rows
    wanted = {"method": "gp", "output": "y", "quantity": "reality"}
    width, angle, mean = (column(rows, name, **wanted) for name in ("width", "angle", "mean"))
    assert list(zip(width, angle, strict=True)) == [(3, 0.25), (3, 0.75), (2, 0.25), (2, 0.75)]
    assert mean == pytest.approx(0.6 * width + 0.1 * angle + 0.02 * width**2, abs=0.1)


@pytest.mark.parametrize("method", ["gp", "filter"])
def test_draws_and_weights_give_the_predictions(mmu, finished, method):
    wanted = {
        "method": method,
        "width": "2.0",
        "angle": "0.25",
        "output": "z",
        "quantity": "reality",
    }
    draws, summary = (
        mmu("export", "spec.yaml", each).ok().rows for each in ("draws", "predictions")
    )
    mean = column(draws, "weight", **wanted) @ column(draws, "value", **wanted)
    assert [mean] == pytest.approx(column(summary, "mean", **wanted))
    posterior = mmu("export", "spec.yaml", "posterior").ok().rows
    assert list(posterior[0])[:6] == ["method", "chain", "draw", "weight", "slope", "lift"]
    assert column(posterior, "weight", method=method).sum() == pytest.approx(1)


def test_predict_at_marks_extrapolation_across_chunks_and_stores_nothing(
    mmu, finished, monkeypatch
):
    for module in (calibrators, marginals):
        monkeypatch.setattr(module, "DRAWS_IN_A_CHUNK", 3 * 40)
    Path("at.csv").write_text("angle,width\n0.5,2\n0.5,9\n-1,2\n0.4,3\n")
    stored = (finished / "gp/predictions.h5").read_bytes()
    result = mmu("predict", "spec.yaml", "--at", "at.csv").ok()
    rows = [row for row in result.rows if (row["output"], row["quantity"]) == ("z", "reality")]
    assert [row["outside"] for row in rows] == ["false", "true", "true", "false"] * 2
    assert column(rows, "mean", method="gp", outside="false") == pytest.approx([0.2, 0.1], abs=0.06)
    assert "outside the range" in result.err
    assert (finished / "gp/predictions.h5").read_bytes() == stored


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_posterior_opens_in_arviz(mmu, finished):
    import arviz

    opened = arviz.from_netcdf(finished / "gp/posterior.h5")
    rows = mmu("export", "spec.yaml", "posterior", "--method", "gp").ok().rows
    assert opened.posterior["slope"].dims == ("chain", "draw")
    assert (opened.posterior["slope"].values.ravel() == column(rows, "slope")).all()
    assert arviz.rhat(opened)["slope"] <= 1.01


def test_predictions_open_in_xarray(mmu, finished):
    mean = xarray.load_dataset(finished / "gp/predictions.h5")["mean"].sel(quantity="reality")
    chosen = mean[(mean["width"] == 3) & (mean["angle"] == 0.25) & (mean["output"] == "y")]
    rows = mmu("export", "spec.yaml", "predictions", "--method", "gp").ok().rows
    wanted = {"width": "3.0", "angle": "0.25", "output": "y", "quantity": "reality"}
    assert chosen.values == pytest.approx(column(rows, "mean", **wanted))


def test_every_artifact_opens_in_xarray_with_named_dimensions(finished):
    paths = list(finished.rglob("*.h5"))
    assert len(paths) >= 10
    for path in paths:
        with xarray.open_datatree(path) as tree:
            dimensions = {name for node in tree.subtree for name in node.dims}
            assert dimensions and not any(
                name.startswith(("phony", "axis")) for name in dimensions
            ), path
            assert tree.attrs.keys() >= {"format_version", "package_version", "hash", "seed"}


def test_curves_export_in_the_form_that_a_spec_reads_back(mmu):
    Path("model.py").write_text(
        "def f(width, D=1, sigma_a=1):\n"
        "    return {'peak': width * D, 'h': [width, D, sigma_a], 'v': [1, 2, D], 't': [0, 1, 2.5]}"
    )
    outputs = {"peak": {}, "h": {"index": "t"}, "v": {"index": "t"}}
    model = {"python": "model.py:f"}
    made = write_spec(
        small_spec(outputs=outputs, reality=model, simulator=model | {"design": {"lhs": 4}})
    )
    read = small_spec(
        name="read", outputs=outputs, reality=None, simulator={"table": "simulations.csv"}
    )
    read = write_spec(read | {"experiments": {"train": {"table": "experiments.csv"}}}, "read.yaml")
    for table, stage in {
        "experiments": "generate-experiments",
        "simulations": "run-simulator",
    }.items():
        mmu(stage, made).ok()
        Path(f"{table}.csv").write_text(mmu("export", made, table).ok().out)
    for table, stage in {
        "experiments": "generate-experiments",
        "simulations": "run-simulator",
    }.items():
        mmu(stage, read).ok()
        assert mmu("export", read, table).ok().out == Path(f"{table}.csv").read_text()


def test_awkward_names_stay_text_and_stay_in_the_run_directory(mmu):
    method, parameter, output = "../<b>$x 'y'", "a/b", "=1+1"
    Path("model.py").write_text(
        "def f(**run):\n    return run['weight'] * run.get('a/b', 0.5) + (run.get('draw') == 'v')"
    )
    spec = small_spec(
        name="../up",
        inputs={"weight": {"range": [0, 1]}},
        parameters={parameter: {"range": [0, 1]}, "draw": {"levels": ["u", "v"]}},
        outputs=[output],
        reality={"python": "model.py:f"},
        experiments={"train": {"grid": 4}, "noise": {"sd": 0.01}},
        simulator={"python": "model.py:f", "design": {"lhs": 16}},
        methods=[{"name": method, "preset": "gp", "discrepancy": "none", "ess": 50, "draws": 20}],
    )
    mmu("run", write_spec(spec)).ok()
    [path] = Path().glob("runs/*/*/posterior.h5")
    posterior = xarray.load_dataset(path, group="posterior")
    assert posterior["a%2Fb"].mean() == pytest.approx(0.5, abs=0.05)
    assert json.loads(posterior["draw_"].attrs["levels"]) == ["u", "v"]
    row = mmu("export", "spec.yaml", "draws").ok().rows[0]
    assert (row["method"], row["output"], row["weight"], row["weight_"]) == (
        method,
        "'=1+1",
        "0.05",
        "0.0",
    )
    assert mmu("export", "spec.yaml", "posterior").ok().rows[0]["draw_"] == "u"


def test_a_quantile_past_the_methods_draws_is_not_their_extreme(mmu, finished):
    at = "predict", "spec.yaml", "--method", "gp", "--at", "train.csv"
    rows = mmu(*at, "--quantiles", "0.001,0.01").ok().rows  # of a method with 40 draws
    assert all(float(row["q001"]) < float(row["q01"]) for row in rows if float(row["sd"]))
