"""Filters that make no sense are refused when the spec is read."""

import pytest
from specs import small_spec, write_spec

FILTER = {"preset": "bmars-filter"}
LINKED = {
    "inputs": {"width": {"range": [1, 8]}, "lab": {"levels": ["a", "b"]}},
    "groups": "lab",
    "parameters": {"D": {"range": [0.1, 0.5], "link": "independent"}},
    "experiments": {"train": {"width": [1, 2], "lab": ["a", "b"]}},
}


@pytest.mark.parametrize(
    ("method", "sections", "message"),
    [
        (FILTER, LINKED, "cannot link 'D' between groups; use preset: bmars"),
        (FILTER | {"filter": {"combine": "unweighted", "top": 0.1}}, {}, "need weights"),
        (FILTER | {"emulator": {"degree": 7}}, {}, "emulator.degree"),
        (
            FILTER | {"filter": {"through": "simulator"}},
            {"simulator": {"table": "runs.csv"}},
            "cannot be run again",
        ),
    ],
)
def test_refusal(mmu, method, sections, message):
    result = mmu("status", write_spec(small_spec(methods=[method], **sections)))
    assert result.code == 2 and message in result.err
