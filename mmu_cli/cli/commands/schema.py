"""`mmu schema`."""

import json


def schema() -> None:
    """Print the spec's JSON Schema, for an editor's completion.

    Example: mmu schema > mmu.schema.json
    """
    from mmu_cli.spec.schema import json_schema

    print(json.dumps(json_schema(), indent=2))
