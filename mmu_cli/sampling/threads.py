"""Share work among threads, each of which has a model of its own."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

Model = TypeVar("Model")
Task = TypeVar("Task")
Result = TypeVar("Result")


def in_threads(
    work: Callable[[Model, Task], Iterator[Result]], models: Sequence[Model], tasks: Sequence[Task]
) -> list[list[Result]]:
    """All that `work` yields for each task. An interrupt or an error stops it at its next yield.

    A thread takes the next task as soon as it is free, so results must not depend on the model.
    """
    results: list[list[Result]] = [[] for _ in tasks]
    waiting, stopped = iter(list(zip(tasks, results, strict=True))), threading.Event()

    def serve(model: Model) -> None:
        for task, own in waiting:
            for result in work(model, task):
                own.append(result)
                if stopped.is_set():
                    return

    if len(models) == 1:
        serve(models[0])
        return results
    with ThreadPoolExecutor(len(models)) as pool:
        try:
            for done in as_completed([pool.submit(serve, model) for model in models]):
                done.result()
        finally:
            stopped.set()
    return results
