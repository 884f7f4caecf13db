"""Where a report comes from, and where its figures go."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Provenance:
    """`methods` are all of the spec's, whose order gives their colours. `spec` is its YAML."""

    name: str
    commands: Sequence[Sequence[str]]
    spec: str
    versions: Mapping[str, str]
    methods: tuple[str, ...]
    stamp: str


def figure_folder(page: Path) -> Path:
    """`figures/` for the study's report, and a folder within it for any other."""
    return page.parent / "figures" / ("" if page.stem == "report" else page.stem)
