"""Notes and progress on stderr: a bar on a terminal, and an occasional line in a batch log."""

import sys
import threading
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

SECONDS_BETWEEN_LOG_LINES = 30.0


class Notes:
    """Any thread may call it. A note ends the bar, and the next progress starts another."""

    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._bar: Progress | None = None
        self._logged = time.monotonic()
        self._turn = threading.RLock()

    def say(self, text: str) -> None:
        if not self._quiet:
            self._print(text)

    def warn(self, text: str) -> None:
        self._print(f"warning: {text}")

    def progress(self, activity: str, share: float) -> None:
        if self._quiet:
            return
        with self._turn:
            if sys.stderr.isatty():
                self._bar = self._bar or _started_bar()
                self._bar.update(self._bar.task_ids[0], description=activity, completed=share)
            elif time.monotonic() - self._logged >= SECONDS_BETWEEN_LOG_LINES:
                self._print(f"{activity}: {share:.0%}")

    def close(self) -> None:
        with self._turn:
            if self._bar:
                self._bar.stop()
            self._bar = None

    def _print(self, text: str) -> None:
        with self._turn:
            self.close()
            print(text, file=sys.stderr, flush=True)
            self._logged = time.monotonic()


def _started_bar() -> "Progress":
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    )
    bar.add_task("", total=1.0)
    bar.start()
    return bar
