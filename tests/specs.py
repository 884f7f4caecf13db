"""Specs for tests."""

from pathlib import Path

from mmu_cli.spec.document import as_yaml


def small_spec(**sections):
    """A noisy slab that runs in a moment, with any section replaced."""
    return {
        "name": "small",
        "seed": 1,
        "inputs": {"width": {"range": [1, 8], "unit": "cm"}},
        "parameters": {
            "sigma_a": {"range": [0.004, 0.016], "truth": 0.01},
            "D": {"range": [0.133, 0.533], "truth": 0.333333},
        },
        "outputs": ["reflected"],
        "reality": {"model": "slab-transport", "constants": {"sigma_t": 1, "c": 0.99}},
        "experiments": {
            "train": {"width": [1, 2, 4, 8]},
            "test": {"width": [6, 3]},
            "noise": {"sd": 0.01},
        },
        "simulator": {"model": "slab-diffusion", "design": {"lhs": 20}},
        "methods": [{"name": "gp", "preset": "gp", "ess": 50, "draws": 50}],
    } | sections


def write_spec(spec, path="spec.yaml"):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(as_yaml(spec), encoding="utf-8")
    return path
