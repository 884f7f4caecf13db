"""Work that is shared among threads."""

import itertools
import threading

import pytest

from mmu_cli.sampling.threads import in_threads


@pytest.mark.parametrize("threads", [1, 3])
def test_results_keep_the_order_of_the_tasks_and_no_model_is_shared(threads):
    def work(model, task):
        assert model.acquire(blocking=False)
        yield from range(task)
        model.release()

    models = [threading.Lock() for _ in range(threads)]
    assert in_threads(work, models, range(40)) == [list(range(each)) for each in range(40)]


def test_an_error_in_one_thread_stops_the_others():
    def work(model, task):
        if task:
            raise ValueError("no good")
        yield from itertools.repeat(None)

    with pytest.raises(ValueError, match="no good"):
        in_threads(work, [None, None], [0, 1])
