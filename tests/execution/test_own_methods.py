"""A user's method is told all that ours are, never the truth, and is scored as ours are."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from specs import small_spec, write_spec

AS_COMMAND = """
import csv, json, sys
params, test, results = sys.argv[1:]
widths = [float(row["width"]) for row in csv.DictReader(open(test))]
shift = json.load(open(params))["options"]["shift"]
json.dump({"reality": [widths, [each + shift for each in widths]]}, open(results, "w"))
"""


def spec_with(body, arguments="test", sections=None, **entry):
    Path("method.py").write_text(f"import numpy as np\ndef run({arguments}):\n    {body}\n")
    method = {"name": "mine", "python": "method.py:run"} | entry
    return write_spec(small_spec(methods=[method], **sections or {}))


def through(mmu, spec, last):
    stages = ["generate-experiments", "run-simulator", "calibrate", "predict", "assess"]
    for stage in stages[: stages.index(last)]:
        mmu(stage, spec).ok()
    return mmu(last, spec)


def test_a_function_and_a_command_give_the_same_tables_and_scores(mmu):
    Path("program.py").write_text(AS_COMMAND)
    command = [sys.executable, "program.py", "{params}", "{test}", "{results}"]
    body = "return {'reality': [test['width'], test['width'] + shift]}"
    tables = []
    for entry in ({}, {"python": None, "command": command}):
        spec = spec_with(body, "test, shift", options={"shift": 2}, **entry)
        through(mmu, spec, "assess").ok()
        tables.append(
            [mmu("export", spec, it).ok().rows for it in ("predictions", "scores", "truth")]
        )
    predictions, scores, truth = tables[0]
    errors = [
        float(it["width"]) + 1 - float(it["reflected"]) for it in truth if it["set"] == "test"
    ]
    (rmse,) = [float(row["value"]) for row in scores if row["metric"] == "rmse"]
    assert tables[0] == tables[1]
    assert [(row["width"], row["mean"]) for row in predictions] == [("6.0", "7.0"), ("3.0", "4.0")]
    assert rmse == pytest.approx(np.sqrt(np.mean(np.square(errors))))


def test_a_method_is_given_no_truth_and_no_path_to_it(mmu, tmp_path):
    body = f"""import json, os
    given |= dict(folder=os.getcwd(), files=os.listdir())
    json.dump(given, open({str(tmp_path / "given")!r}, "w"), default=list)
    return {{'reality': np.zeros((2, 2))}}"""
    experiments = small_spec()["experiments"] | {
        "hidden": {"incidence": ["isotropic", "beam1"]},
        "noise": {"relative": 0.1},
    }
    through(mmu, spec_with(body, "**given", {"experiments": experiments}), "calibrate").ok()
    text = Path("given").read_text()
    given = json.loads(text)
    assert [
        word for word in ("truth", "0.333333", "incidence", str(tmp_path)) if word in text
    ] == []
    assert given["test"] == {"width": [6, 3], "reflected_relative_sd": [0.1, 0.1]}
    assert list(given["experiments"]) == ["width", "reflected", "reflected_sd"]
    assert (len(given["simulations"]["D"]), given["files"]) == (20, [])
    assert given["problem"]["parameters"]["D"]["range"] == [0.133, 0.533]


def test_weights_and_parameters_reach_the_posterior(mmu):
    body = "return dict(reality=[[0, 0], [4, 8]], weight=[3, 1], parameters={'D': [0.2, 0.4]})"
    spec = spec_with(body)
    through(mmu, spec, "predict").ok()
    posterior = mmu("export", spec, "posterior").ok().rows
    assert [(row["D"], row["weight"]) for row in posterior] == [("0.2", "0.75"), ("0.4", "0.25")]
    assert [row["mean"] for row in mmu("export", spec, "predictions").rows] == ["1.0", "2.0"]


def test_a_curve_and_a_scalar_each_take_their_own_rows(mmu):
    Path("model.py").write_text("def f(width, **rest): return dict(a=1, b=[1, 2], t=[10, 20])")
    sections = {
        "outputs": {"b": {"index": "t"}, "a": {}},
        "reality": {"python": "model.py:f"},
        "simulator": {"python": "model.py:f", "design": {"lhs": 4}},
    }
    body = "return {'reality': {'a': [test['width']] * 2, 'b': [test['t'] + test['width']] * 2}}"
    spec = spec_with(body, sections=sections)
    through(mmu, spec, "predict").ok()
    rows = mmu("export", spec, "predictions").ok().rows
    assert len(rows) == 6
    assert all(float(it["mean"]) == float(it["width"]) + float(it["t"] or 0) for it in rows)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return 1 / 0", "raised ZeroDivisionError: division by zero (method.py, line 3)"),
        ("import os; os._exit(5)", "exited with code 5"),
        ("import time; time.sleep(600)", "timeout"),
        ("return np.zeros((9, 2))", "not a mapping"),
        ("return {'realty': 1}", "did you mean 'reality'"),
        ("return {'reality': np.zeros((2, 9))}", "each of the 2 rows"),
        ("return {'reality': np.zeros(2)}", "the shape (2,)"),
        ("return {'reality': [[1, 2], [1]]}", "not as an array"),
        ("return {'reality': [[1, 2], [1, np.inf]]}", "gave inf"),
        ("return {'reality': np.eye(2), 'measurement': np.eye(3, 2)}", "different numbers"),
        ("return {'reality': np.eye(2), 'weight': [1, -1]}", "none below 0"),
        ("return {'reality': np.eye(2), 'parameters': {'d': [1]}}", "did you mean 'D'"),
        ("return {'reality': np.eye(2), 'parameters': np.eye(2)}", "not a mapping"),
    ],
)
def test_a_faulty_method_is_explained(mmu, body, words):
    spec = spec_with(body, timeout=1 if words == "timeout" else None)
    result = through(mmu, spec, "calibrate")
    assert (result.code, words in result.err) == (4, True), result.err


def test_surmise_predicts_the_slab_and_repeats_exactly(mmu):
    mmu("init", "surmise").ok()
    options = ["--method", "surmise", "--set", "methods.1.options.samples=400"]
    for stage in ("generate-experiments", "run-simulator", "calibrate", "assess"):
        mmu(stage, "surmise.yaml", *options).ok()
    scores = mmu("export", "surmise.yaml", "scores", *options).ok().rows
    found = {row["metric"]: float(row["value"]) for row in scores if row["quantity"] == "reality"}
    assert found["rmse"] < 0.02  # twice the noise, on a response that spans 0.15
    assert 0.003 < found["width90"] < 0.05
    before = mmu("export", "surmise.yaml", "draws", *options).ok().out
    mmu("calibrate", "surmise.yaml", "--force", *options).ok()
    assert mmu("export", "surmise.yaml", "draws", *options).out == before


def test_a_command_gets_levels_as_the_spec_spells_them(mmu, tmp_path):
    spec = small_spec(methods=[{"name": "mine", "command": ["cp", "{test}", str(tmp_path)]}])
    spec["inputs"]["sign"] = {"levels": ["+ve", "-ve"]}
    Path("model.py").write_text("def f(width, **others): return width")
    spec["reality"] = {"python": "model.py:f"}
    spec["simulator"] = {"python": "model.py:f", "design": {"lhs": 6}}
    spec["experiments"] = {"train": {"width": [2], "sign": ["+ve", "-ve"]}}
    assert "did not write its results" in through(mmu, write_spec(spec), "calibrate").err
    rows = (tmp_path / "test.csv").read_text().splitlines()
    assert rows[1:] == ["2.0,+ve,0.0", "2.0,-ve,0.0"]
