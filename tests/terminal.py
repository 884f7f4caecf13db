"""The `mmu` command as a test calls it."""

import contextlib
import csv
import io
import sys
from dataclasses import dataclass

from mmu_cli.cli.main import invoke

MMU = [sys.executable, "-m", "mmu_cli"]  # for tests that need a process of its own


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))

    def ok(self):
        assert self.code == 0, self.err
        return self


def mmu(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = invoke([str(each) for each in arguments])
    return Result(code, out.getvalue(), err.getvalue())
