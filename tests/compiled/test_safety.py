"""What Python can hand to compiled code is checked, and cannot crash the interpreter."""

import copy
import os
from typing import Any, NamedTuple

import numba
import numpy as np
import pytest

from mmu_cli.compiled import linalg
from mmu_cli.compiled.decorators import compiled, lean
from mmu_cli.compiled.generics import Implementer, generic, implements
from mmu_cli.compiled.records import Records, by_address
from mmu_cli.methods.bayes.stacks import roots
from mmu_cli.sampling import chain, priors


@by_address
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


@by_address
class Nest(NamedTuple):
    flag: bool
    pair: tuple
    small: Any
    scale: float


@compiled
def read_nest(nest, which):
    return nest.flag, nest.pair[which].values[-1], nest.pair[which].count, nest.small, nest.scale


@pytest.mark.parametrize("flag", [False, True])
def test_every_kind_of_field_is_read_as_it_was_given(flag):
    nest = Nest(flag, (Item(np.ones(1), 4), Item(np.arange(3.0), 5)), np.int32(-7), 0.5)
    assert read_nest(nest, 1) == (flag, 2, 5, -7, 0.5)


@generic("f8(i8)")
def look_up(table, at):
    raise NotImplementedError


@implements(look_up, Item)
def _in_item(item, at):
    if at >= len(item.values):
        raise IndexError("past the end")
    return item.values[at]


@implements(look_up, Nest)
def _in_nest(nest, at):
    return nest.scale * at


@compiled
def looked_up(table, at):
    return look_up(table, at)


def test_a_caller_is_compiled_once_for_every_implementer_and_sees_its_exceptions():
    item, nest = Implementer(Item(np.arange(3.0))), Implementer(Nest(True, (1, 2), 3, 0.25))
    assert [looked_up(each, 2) for each in (item, nest, copy.deepcopy(item))] == [2, 0.5, 2]
    assert len(looked_up.signatures) == 1
    with pytest.raises(IndexError, match="past the end"):
        looked_up(item, 3)


def test_a_record_that_does_not_implement_a_function_is_refused():
    with pytest.raises(numba.TypingError):
        chain.evaluate(Implementer(Item(np.zeros(1))), np.zeros((1, 1)))


@pytest.mark.parametrize(
    "items",
    [
        [],
        [(np.zeros(2), 1)],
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
