import csv
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmu_cli.universes.ordinates import incident_currents, ordinates
from mmu_cli.universes.registry import built_in, names

transport, diffusion = built_in("slab-transport"), built_in("slab-diffusion")
THREE_LAYERS = {"width": [1, 2, 0.5], "sigma_t": [1, 0.5, 3], "c": [0.99, 0.2, 0.8]}


def reference(model):
    with Path(__file__).with_name(f"slab_{model.__name__[5:]}.csv").open() as file:
        for row in csv.DictReader(file):
            yield model, {k: v if k == "incidence" else float(v) for k, v in row.items()}


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(("model", "row"), [*reference(transport), *reference(diffusion)])
def test_currents_match_the_high_precision_tables(model, row):
    expected = {key: row[key] for key in ("reflected", "transmitted")}
    arguments = {key: row[key] for key in row.keys() - expected.keys() - {"incident"}}
    assert model(**arguments) == close(expected)


def test_three_layers_from_either_face():
    expected = {"reflected": 0.23200805377177655, "transmitted": 0.0241622849071666}
    mirrored = {key: values[::-1] for key, values in THREE_LAYERS.items()}
    assert transport(**THREE_LAYERS) == close(expected)
    assert transport(**mirrored, face="right") == close(expected)
    assert transport(**THREE_LAYERS | {"width": 3.5, "layers": [2, 4, 1]}) == close(expected)
    assert transport(**THREE_LAYERS, face="right")["reflected"] < 0.2


def test_high_order_reaches_the_converged_reflectance():
    incident = incident_currents(256, "isotropic").sum()
    currents = transport(width=1, c=0.9, order=256)
    assert currents["reflected"] / incident == pytest.approx(0.352718, abs=1e-6)
    assert currents["transmitted"] / incident == pytest.approx(0.474742, abs=1e-6)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.floats(0, 200), min_size=1, max_size=3), st.integers(1, 16))
def test_a_pure_scatterer_loses_nothing(widths, half):
    cosines, weights = ordinates(2 * half)
    currents = transport(width=widths, c=1, order=2 * half, incidence="beam1")
    assert sum(currents.values()) == close(cosines @ weights)


def test_diffusion_without_absorption_loses_nothing():
    assert sum(diffusion(width=5, D=0.3, sigma_a=0, incident=2).values()) == close(2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"order": 7}, "even"),
        ({"incidence": "beam5"}, "beam4"),
        ({"c": 1.1}, "0 to 1"),
        ({"face": "top"}, "left or right"),
        ({"c": [0.5, 0.9]}, "each layer's width"),
        ({"c": [0.5, 0.9], "width": [1, 2, 3]}, "same number"),
    ],
)
def test_bad_constants_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        transport(**{"width": 1, "c": 0.9} | change)


def test_every_listed_model_loads():
    assert [built_in(name).__name__.replace("_", "-") for name in names()] == names() != []
