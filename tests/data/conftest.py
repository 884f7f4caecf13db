from pathlib import Path

import pytest
from specs import write_spec

from mmu_cli.spec.loading import load_spec

MODELS = """
def line(x, slope=2, shift=0): return slope * x + shift
def square(x, h): return x + h**2
def pair(x): return {"y": x, "z": 100 * x}
def plane(x, w): return x + 10 * w
def curve(x): return {"t": [0, x, 4], "y": [0, x * x, 4 * x]}
def constant(): return 5
"""


@pytest.fixture
def spec_of(tmp_path, monkeypatch):
    """A spec of y against x. `reality` names one of MODELS, and `files` are written beside it."""
    monkeypatch.chdir(tmp_path)
    Path("models.py").write_text(MODELS)

    def spec_of(experiments=None, reality="line", files=(), **sections):
        for name, text in dict(files).items():
            Path(name).write_text(text)
        spec = {
            "inputs": {"x": {"range": [0, 4]}},
            "parameters": {"slope": {"range": [0, 4], "truth": 2}},
            "outputs": ["y"],
            "reality": reality and {"python": f"models.py:{reality}"},
            "experiments": {"train": {"x": [1, 2]}} | (experiments or {}),
            "simulator": {"python": "models.py:line", "design": {"lhs": 5}},
        }
        return load_spec(write_spec(spec | sections))

    return spec_of
