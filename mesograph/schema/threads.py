"""Work on several threads, for code that releases the GIL: NumPy, Arrow, kernels and waiting on the server."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
T = TypeVar("T")

THREADS = min(os.cpu_count() or 1, 4)


def at_once(tasks: Sequence[Callable[[], T]]) -> list[T]:
    """The first task runs in this thread. The others' are daemons, so that Ctrl-C need not wait for them."""

    def run(task: Callable[[], T], future: Future[T]) -> None:
        try:
            future.set_result(task())
        except Exception as error:
            future.set_exception(error)

    futures: list[Future[T]] = [Future() for _ in tasks[1:]]
    for job in zip(tasks[1:], futures, strict=True):
        threading.Thread(target=run, args=job, daemon=True).start()
    return [tasks[0](), *(future.result() for future in futures)]


def prefetch(load: Callable[[Item], T], items: Iterable[Item], depth: int = 2, threads: int = 1) -> Iterator[T]:
    """Yield `load(item)` in order, with threads working at most `depth` items ahead."""
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[T]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(load, item))
            if len(pending) > depth:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
