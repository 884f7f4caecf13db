"""The cache of machine code survives rival processes, damage, and a folder that takes nothing."""

import numba
import numpy as np
import pytest

from mmu_cli.compiled import cache
from mmu_cli.compiled.decorators import compiled
from mmu_cli.problem.warnings import collected


def doubled(value):
    return 2 * value


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


def test_rivals_that_compile_other_signatures_at_once_keep_both(folder):
    """Each rival saves while knowing nothing of the other, as in two first runs at once."""
    first, second = compiled(doubled), compiled(doubled)
    assert (first(1.5), second(np.arange(2)).tolist()) == (3.0, [0, 2])
    later = compiled(doubled)
    assert (later(np.arange(3)).tolist(), later(2.5)) == ([0, 2, 4], 5.0)
    assert not later.stats.cache_misses
    assert len(list(folder.iterdir())) == 2


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:-9] + b"x" * 9])
def test_a_damaged_file_is_compiled_again(folder, damage):
    compiled(doubled)(1.0)
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    again, mended = compiled(doubled), compiled(doubled)
    assert again(2.0) == 4.0 and again.stats.cache_misses
    assert mended(2.0) == 4.0 and not mended.stats.cache_misses


def test_a_folder_that_takes_nothing_is_named_and_stops_nothing(folder):
    folder.write_text("a file, so that not even root can write under it")
    with collected() as found:
        assert compiled(doubled)(1.0) == 2.0
    assert [str(folder) in each.message for each in found] == [True]


def test_a_caller_links_to_a_function_that_was_loaded(folder):
    compiled(doubled)(1.0)
    loaded = compiled(doubled)
    assert numba.njit(lambda value: loaded(value) + 1)(2.0) == 5.0
    assert not loaded.stats.cache_misses
