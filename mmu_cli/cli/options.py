"""The argument and options that every command on a spec takes."""

import functools
import inspect
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mmu_cli.api import Study
from mmu_cli.cli.terminal import Terminal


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
    """Show typer the common argument and options in place of a command's parameter `study`."""
    own = dict(inspect.signature(command).parameters)
    if own.pop("study", None) is None:
        return command

    @functools.wraps(command)
    def spread(**values: Any) -> None:
        common = Common(*(values.pop(field.name) for field in fields(Common)))
        with closing(Terminal(common.quiet)) as terminal:
            study = Study(
                common.spec,
                common.run_dir,
                methods=common.method or (),
                settings=common.settings or (),
                jobs=common.jobs,
                force=common.force,
                console=terminal,
            )
            command(study, **values)
        sys.stdout.flush()  # so that a full disk is this command's error

    spec, *options = inspect.signature(Common).parameters.values()
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (spec, *own.values(), *options)]
    spread.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {each.name: each.annotation for each in parameters}
    return spread
