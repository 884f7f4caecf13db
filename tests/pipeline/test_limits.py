"""Past a stated limit, `mmu` refuses with advice, before it asks for the memory."""

import resource
import subprocess
from pathlib import Path

import pytest
from specs import small_spec, write_spec
from terminal import MMU

MEMORY = 3 << 30
MODEL = "def line(width, D=0.3, **others):\n    return width * D\n"
LINE = {"python": "model.py:line", "vectorised": True}
WIDTH = {"width": {"range": [1, 8]}}


def runs(count, preset):
    return {"simulator": LINE | {"design": {"sobol": count}}, "methods": [preset]}


def measurements(train, **keys):
    return {"reality": LINE, "experiments": {"train": train, "noise": {"sd": 0.1}} | keys}


CASES = {
    "grid": ({"simulator": LINE | {"design": {"grid": 1000}}}, "1,000,000", "Ask for fewer"),
    "replicates": (measurements({"grid": 9}, replicates=500_000), "1,000,000", "Ask for fewer"),
    "gp runs": (runs(32_768, "gp"), "20,000", "bmars"),
    "sepia runs": (runs(4096, "sepia"), "3,000", "preset gp"),
    "measurements": (measurements({"grid": 30_000}, test={"grid": 2}), "20,000", "thin"),
    "draws": (
        measurements({"grid": 3}, test={"grid": 30_000})
        | {"methods": [{"preset": "gp", "draws": 90_000}]},
        "100,000,000",
        "--at",
    ),
    "levels": (
        runs(128, "bmars")
        | measurements({"lhs": 3})
        | {"inputs": WIDTH | {"part": {"levels": [f"p{each}" for each in range(64)]}}},
        "63 levels",
        "gp emulator",
    ),
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))


@pytest.mark.parametrize(("sections", "limit", "advice"), CASES.values(), ids=CASES)
def test_a_study_past_a_limit_is_refused_under_a_memory_cap(mmu, sections, limit, advice):
    Path("model.py").write_text(MODEL)
    command = [*MMU, "run", write_spec(small_spec(**sections)), "--jobs", "1", "--quiet"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap_memory)
    assert result.returncode == 2, result.stderr
    assert limit in result.stderr and advice in result.stderr
