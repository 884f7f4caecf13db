"""The examples in configs/features find what is known to be there."""

from pathlib import Path

import numpy as np
import pytest
from specs import write_spec

EXAMPLES = Path(__file__).parents[2] / "configs" / "features"
POOLED = ["--set", "parameters.stiffness.link=identical"]


def posterior(mmu, example, *options):
    """The draws of each unknown, as text."""
    spec = EXAMPLES / f"{example}.yaml"
    for stage in ("generate-experiments", "run-simulator", "fit-gp", "calibrate"):
        mmu(stage, spec, *options).ok()
    rows = mmu("export", spec, "posterior", *options).ok().rows
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def stiffness_of_a_new_batch(mmu, example):
    """Its draws when the batches are linked, and when they are pooled."""
    linked = posterior(mmu, example)["stiffness[next]"]
    return linked.astype(float), posterior(mmu, example, *POOLED)["stiffness"].astype(float)


def test_a_true_level_is_found_when_the_data_can_tell(mmu):
    assert np.mean(posterior(mmu, "categories", "--method", "gp")["law"] == "laminar") > 0.9


def test_levels_keep_their_prior_shares_when_the_data_cannot_tell(mmu):
    at_the_start = ["--set", "experiments.train.minutes=[0]", "--set", "experiments.noise.sd=5"]
    laws = posterior(mmu, "categories", "--method", "gp", *at_the_start)["law"]
    shares = np.unique(laws, return_counts=True)[1] / len(laws)
    assert shares == pytest.approx([1 / 3] * 3, abs=4 * np.sqrt(2 / 9 / 400))


def test_every_draw_meets_the_constraint_that_names_the_rates(mmu):
    draws = posterior(mmu, "constraints")
    fast, slow = (draws[name].astype(float) for name in ("fast", "slow"))
    assert (slow < fast).all()
    assert abs(fast.mean() - 0.9) < 3 * fast.std() < 0.5


@pytest.mark.study
def test_linking_groups_that_disagree_is_wider_than_pooling_them(mmu):
    linked, pooled = stiffness_of_a_new_batch(mmu, "linked_disagreeing")
    assert linked.std() > 1.5 * pooled.std()


@pytest.mark.study
def test_linking_groups_that_agree_approaches_pooling_them(mmu):
    linked, pooled = stiffness_of_a_new_batch(mmu, "linked_agreeing")
    assert abs(linked.mean() - pooled.mean()) < pooled.std()
    assert linked.std() < 2 * pooled.std()


@pytest.mark.study
def test_linking_covers_a_new_groups_parameter_in_trials(mmu):
    spec = EXAMPLES / "linked_disagreeing.yaml"
    brief = ["--set", "methods=[{name: gp, preset: gp, ess: 100}]"]
    mmu("trials", spec, *brief).ok()
    rows = mmu("export", spec, "trials", *brief).ok().rows
    (new,) = (r for r in rows if (r["output"], r["metric"]) == ("stiffness[next]", "coverage90"))
    assert float(new["value"]) > 0.9 - 3 * np.sqrt(0.9 * 0.1 / 40)


EVERYTHING = """
import numpy as np

def simulator(metal, gain, shift, law):
    t = np.linspace(0, 1, 6)
    size = gain * {"tin": 1, "lead": 1.3}[metal]
    return {"t": t, "curve": size * t ** {"line": 1, "square": 2}[law] + shift, "total": size}

def reality(metal, gain=1.2):
    return simulator(metal, gain, 0.4, "line")
"""


def everything(method, link="hierarchical"):
    Path("everything.py").write_text(EVERYTHING)
    metals = ["tin", "lead"]
    spec = {
        "inputs": {"metal": {"levels": metals}, "lab": {"levels": ["A", "B", "new"]}},
        "groups": "lab",
        "parameters": {
            "gain": {"range": [0.5, 2], "link": link},
            "shift": {"range": [0, 1]},
            "law": {"levels": ["line", "square"]},
        },
        "constraints": ["shift < gain"],
        "outputs": {"curve": {"index": "t"}, "total": {}},
        "reality": {"python": "everything.py:reality"},
        "experiments": {
            "train": {"metal": metals, "lab": ["A", "B"], "t": [0.2, 0.6, 1]},
            "test": {"metal": ["lead"], "lab": ["B", "new"], "t": [0.8]},
            "noise": {"sd": 0.01, "correlation_length": 0.5},
            "group_constants": {"B": {"gain": 1.5}},
        },
        "simulator": {
            "python": "everything.py:simulator",
            "design": {"cross": [{"metal": metals}, {"lhs": 20}]},
        },
        "methods": [method],
        "trials": {"count": 2},
    }
    return write_spec(spec)


def test_the_features_combine(mmu):
    path = everything({"name": "gp", "preset": "gp", "ess": 50, "discrepancy": "none"})
    for stage in ("generate-experiments", "run-simulator", "fit-gp", "calibrate", "predict"):
        mmu(stage, path).ok()
    rows = mmu("export", path, "predictions").ok().rows
    reality = {(row["lab"], row["output"]): row for row in rows if row["quantity"] == "reality"}
    for output, truth in {"curve": 1.5 * 1.3 * 0.8 + 0.4, "total": 1.5 * 1.3}.items():
        assert float(reality["B", output]["mean"]) == pytest.approx(truth, abs=0.03)
        assert float(reality["new", output]["sd"]) > 5 * float(reality["B", output]["sd"])


@pytest.mark.parametrize(
    ("method", "link"),
    [
        ({"preset": "bmars", "ess": 50}, "hierarchical"),
        ({"preset": "bmars-filter", "filter": {"samples": 500}}, "identical"),
    ],
    ids=["bmars", "bmars-filter"],
)
def test_the_features_combine_over_splines_in_every_command(mmu, method, link):
    brief = {"draws": 100, "emulator": {"chains": 2, "iterations": 2000, "draws": 40}}
    path = everything(method | brief, link)
    for command in ("run", "sensitivity", "trials"):
        mmu(command, path, "--jobs", 1).ok()
    for table in ("scores", "trials"):
        widths = [row for row in mmu("export", path, table).ok().rows if row["metric"] == "width90"]
        assert {"curve", "total"} <= {row["output"] for row in widths}
        assert all(float(row["value"]) > 0 for row in widths)
    rows = mmu("export", path, "sensitivity").ok().rows
    main = {r["variable"]: r["mean"] for r in rows if (r["output"], r["kind"]) == ("total", "main")}
    by_gain, by_metal, jointly = 1.15**2 * 1.5**2 / 12, 1.25**2 * 0.15**2, 0.15**2 * 1.5**2 / 12
    assert float(main["gain"]) == pytest.approx(by_gain / (by_gain + by_metal + jointly), abs=0.03)
