"""The argument and options that every command on a spec takes."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


@dataclass(frozen=True)
class Common:
    spec: Annotated[Path, Argument(metavar="SPEC", help="The study's YAML file.")]
    run_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Where results are kept.  [default: runs/NAME]")
    ] = None
    method: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this method. May be repeated.")
    ] = None
    jobs: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Cores to use.  [default: all that it is given]"),
    ] = None
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Override a dotted key. May be repeated."),
    ] = None
    force: Annotated[bool, Option("--force", help="Redo work that is up to date.")] = False
    quiet: Annotated[bool, Option("--quiet", help="Show no progress or notes.")] = False


def with_common_options(command: Callable[..., None]) -> Callable[..., None]:
    """Spread a command's parameter `common` into the argument and options that typer shows."""
    own = dict(inspect.signature(command).parameters)
    if own.pop("common", None) is None:
        return command

    @functools.wraps(command)
    def spread(**values: Any) -> None:
        command(Common(*(values.pop(field.name) for field in fields(Common))), **values)

    spec, *options = inspect.signature(Common).parameters.values()
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (spec, *own.values(), *options)]
    spread.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {each.name: each.annotation for each in parameters}
    return spread
