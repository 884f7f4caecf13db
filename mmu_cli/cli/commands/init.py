"""`mmu init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

Example = Argument(metavar="[EXAMPLE]", help="Its name. Leave it out to list the examples.")


def init(example: Annotated[str | None, Example] = None) -> None:
    """Copy an example spec, and its files, into this folder.

    No file is overwritten.

    Example: mmu init slab
    """
    from mmu_cli.cli.printing import print_aligned
    from mmu_cli.stages import init as stage

    if example is None:
        print_aligned([(name, stage.description(path)) for name, path in stage.examples().items()])
    else:
        copies = stage.init(example, Path())
        print(f"wrote {', '.join(map(str, copies))}\nnext: mmu run {copies[0]}")
