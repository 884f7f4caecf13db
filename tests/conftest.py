import pytest

from mmu_cli.compiled.threads import single_threaded_blas

single_threaded_blas()

import terminal  # noqa: E402
from hypothesis import settings  # noqa: E402

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture
def mmu(tmp_path, monkeypatch):
    """The command, run in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return terminal.mmu
