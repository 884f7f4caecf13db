"""What Python can hand to compiled code is checked, and cannot crash the interpreter."""

import copy
import os
from typing import Any, NamedTuple

import numpy as np
import pytest

from mmu_cli.compiled import linalg
from mmu_cli.compiled.decorators import compiled, lean
from mmu_cli.compiled.records import Records
from mmu_cli.methods.bayes.stacks import roots
from mmu_cli.sampling import priors


class Item(NamedTuple):
    values: Any
    count: Any = 1


@lean
def _entry(values, at):
    return values[at]


@compiled
def entry_of(items, item, at):
    return _entry(items[item].values, at)


def test_a_helper_of_compiled_code_runs_as_python_from_python():
    assert linalg.dot(np.ones(3), np.arange(3.0)) == 3
    with pytest.raises(IndexError):
        linalg.dot(np.ones(3), np.ones(2))
    with pytest.raises(NotImplementedError):
        linalg.cholesky(np.eye(2), 5)


def test_records_lend_their_arrays_and_a_copy_has_its_own():
    items = Records([Item(np.zeros(2)), Item(np.arange(3.0))])
    other = copy.deepcopy(items)
    items.items[1].values[2] = 7
    assert (entry_of(items, 1, 2), entry_of(other, 1, 2)) == (7, 2)


@pytest.mark.parametrize(
    "items",
    [
        [],
        [Item(np.zeros(2), True)],
        [Item(np.zeros(4)[::2])],
        [Item(np.zeros((2, 3)).T)],
        [Item(np.zeros(2), "text")],
        [Item(np.zeros(2)), Item(np.zeros(2, np.float32))],
    ],
)
def test_records_refuse_what_they_cannot_lend(items):
    with pytest.raises((TypeError, ValueError)):
        Records(items)


def test_arrays_that_do_not_fit_are_refused():
    table = priors.table_of([priors.uniform()] * 3)
    with pytest.raises(ValueError, match="do not fit"):
        priors.values_of(table, np.zeros((5, 2)))
    with pytest.raises(ValueError):
        priors.log_densities(table[0, :3], np.zeros(5))
    with pytest.raises(ValueError):
        roots(np.zeros((1, 3, 2)))


@pytest.mark.skipif(not os.environ.get("NUMBA_BOUNDSCHECK"), reason="`make bounds` runs it")
def test_the_run_with_bounds_checks_does_check():
    with pytest.raises(IndexError):
        entry_of(Records([Item(np.zeros(2))]), 0, 2)
