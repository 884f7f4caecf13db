"""Imports point down the layers, and each library that does one job is used in one place."""

import ast
import re
from pathlib import Path

import pytest

import mmu_cli
from mmu_cli.compiled.cache import compiled_sources

PACKAGE = Path(mmu_cli.__file__).parent
LAYERS = [
    {"__main__", "__init__"},
    {"cli"},
    {"api"},
    {"stages"},
    {"workspace"},
    {"workflow"},
    {"spec", "store", "report", "execution"},
    {"methods"},
    {"gp", "bmars", "sampling", "scoring", "designs", "universes"},
    {"surface"},
    {"compiled"},
    {"problem"},
    {"grouping"},
    {"arrays", "errors", "__version__"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
HOMES = {
    "h5py": {"store"},
    "matplotlib": {"report"},
    "jinja2": {"report"},
    "rich": {"cli"},
    "typer": {"cli"},
    "yaml": {"spec"},
    "subprocess": {"execution"},
    "pickle": set(),
}


def imported(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def trespasses(layer, source):
    for name in imported(source):
        top, *rest = name.split(".")
        points_up = top == "mmu_cli" and rest and DEPTH[rest[0]] < DEPTH[layer]
        if points_up or layer not in HOMES.get(top, {layer}):
            yield name


def test_no_module_trespasses():
    found = [
        f"{path.relative_to(PACKAGE)} imports {name}"
        for path in PACKAGE.rglob("*.py")
        for name in trespasses(Path(path.relative_to(PACKAGE).parts[0]).stem, path.read_bytes())
    ]
    assert found == []


@pytest.mark.parametrize(
    "source", ["from mmu_cli import spec", "def f():\n import mmu_cli.store.hdf5", "import h5py"]
)
def test_a_trespass_is_caught(source):
    assert list(trespasses("gp", source))


def test_all_compiled_code_is_in_the_key_of_its_cache():
    holders = {
        path
        for path in PACKAGE.rglob("*.py")
        if re.search(r"^@(compiled|inner|inlined|lean|implements)", path.read_text("utf-8"), re.M)
    }
    assert holders and holders <= set(compiled_sources())
