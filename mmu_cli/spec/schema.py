"""The JSON Schema of a spec as it is written: before presets and defaults fill it in."""

from typing import Any

from mmu_cli.methods.presets import PRESETS
from mmu_cli.spec.study import Spec


def json_schema() -> dict[str, Any]:
    schema = Spec.model_json_schema()
    schema["required"] = [key for key in schema["required"] if key not in ("name", "source")]
    _allow_short_methods(schema)
    _allow_basis_tables(schema["$defs"]["BasisTable"])
    for name in ("Input", "Parameter"):
        levels = schema["$defs"][name]["properties"]["levels"]
        levels["anyOf"][0]["items"] = {"type": ["string", "number", "boolean"]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema


def _allow_short_methods(schema: dict[str, Any]) -> None:
    entries = schema["properties"]["methods"]
    entries["items"] = {"anyOf": [{"enum": list(PRESETS)}, *entries["items"]["oneOf"]]}
    method = schema["$defs"]["Method"]
    del method["required"]
    emulator, discrepancy = (method["properties"][part] for part in ("emulator", "discrepancy"))
    emulator["anyOf"] = [
        {"enum": list(emulator.pop("discriminator")["mapping"])},
        *emulator.pop("oneOf"),
    ]
    kinds = schema["$defs"]["DiscrepancyOptions"]["properties"]["kind"]["enum"]
    discrepancy["anyOf"] = [{"enum": kinds}, {"$ref": discrepancy.pop("$ref")}]


def _allow_basis_tables(basis: dict[str, Any]) -> None:
    del basis["required"]
    basis["properties"]["table"] = {
        "type": "string",
        "description": "A file with the index column and one more column for each vector.",
    }
