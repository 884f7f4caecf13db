"""`init` and `schema`, on every spec that we ship."""

import json
from pathlib import Path

import jsonschema
import pytest
import terminal

from mmu_cli.spec.document import parse
from mmu_cli.spec.loading import load_spec
from mmu_cli.stages.init import description, examples
from mmu_cli.workspace.artifacts import Artifacts


def sources(path):
    spec = load_spec(path)
    artifacts = Artifacts(spec, spec.methods)
    made = [artifacts.experiments, artifacts.simulations, *map(artifacts.posterior, spec.methods)]
    return [each.sources for each in made]


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(terminal.mmu("schema").ok().out)
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize("name", examples())
def test_an_example_is_copied_with_all_that_it_needs_and_fits_the_schema(mmu, validator, name):
    example = examples()[name]
    mmu("init", name).ok()
    assert sources(Path(example.name)) == sources(example)
    assert description(example)
    validator.validate(parse(example.read_text(encoding="utf-8"), name).data)


@pytest.mark.parametrize("fault", [{"imputs": {}}, {"methods": ["gpx"]}, {"methods": [{"es": 1}]}])
def test_the_schema_refuses_a_fault(validator, fault):
    assert not validator.is_valid(parse(examples()["slab"].read_text(), "").data | fault)


def test_init_overwrites_nothing_and_writes_all_or_none(mmu):
    name, path = next(each for each in examples().items() if each[1].with_suffix(".py").exists())
    theirs = Path(path.with_suffix(".py").name)
    theirs.write_text("mine")
    result = mmu("init", name)
    assert (result.code, f"{theirs} already exists" in result.err) == (2, True)
    assert (list(Path().iterdir()), theirs.read_text()) == ([theirs], "mine")


def test_init_lists_the_examples_and_suggests_one(mmu):
    assert len(mmu("init").ok().out.splitlines()) == len(examples())
    assert "did you mean 'slab'?" in mmu("init", "slub").err
