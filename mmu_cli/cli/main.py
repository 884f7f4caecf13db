"""The `mmu` command: its subcommands and its exit codes."""

import gc
import io
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

import typer

from mmu_cli import __version__
from mmu_cli.cli.commands import COMMANDS
from mmu_cli.cli.options import with_common_options
from mmu_cli.cli.signals import ending_on_signals
from mmu_cli.errors import BadInput, UserError

# New objects between collections of garbage. Imports make nearly a million, and no garbage.
FIRST_COLLECTION, LATER_COLLECTIONS = 1_000_000, 20_000


def _show_version(asked: bool) -> None:
    if asked:
        print(f"mmu {__version__}")
        raise typer.Exit


def _mmu(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, help="Show the version."
    ),
) -> None:
    """Test a calibration method's error bars in a universe whose truth is known.

    Example: mmu init slab && mmu run slab.yaml
    """


def _app(first: str) -> typer.Typer:
    """With all the commands, unless the `first` argument names one: each takes a while to build."""
    app = typer.Typer(
        callback=_mmu,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    named = [each for each in COMMANDS if each.__name__.replace("_", "-") == first]
    for command in named or COMMANDS:
        summary = str(command.__doc__).partition("\n")[0]
        app.command(short_help=summary)(with_common_options(command))
    return app


def invoke(arguments: Sequence[str]) -> int:
    """Run one command and return its exit code. Only a bug raises."""
    try:
        _app(next(iter(arguments), ""))(list(arguments), prog_name="mmu")
    except SystemExit as done:
        is_cut_off = isinstance(done.__context__, BrokenPipeError)  # as by `| head`
        return 128 + signal.SIGPIPE if is_cut_off else int(done.code or 0)
    except UserError as error:
        return _refused(error)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _refused(BadInput(f"{place}{error.strerror or error}"))
    except MemoryError:
        return _refused(BadInput("out of memory; use fewer runs, points, draws or --jobs"))
    return 0


def _refused(error: UserError) -> int:
    print(f"mmu: {error}", file=sys.stderr)
    return error.exit_code


def _put_off_collecting_garbage() -> None:
    gc.set_threshold(FIRST_COLLECTION)
    gc.callbacks.append(lambda phase, info: gc.set_threshold(LATER_COLLECTIONS))


def main() -> None:
    _put_off_collecting_garbage()
    sys.stdout = sys.stdout or io.StringIO()  # a daemon may start us with none
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    with ending_on_signals():
        code = invoke(sys.argv[1:])
    with suppress(OSError):  # a failed write has been reported, and would be again on leaving
        sys.stdout.close()
    gc.freeze()  # it is not worth looking for garbage on the way out
    sys.exit(code)
