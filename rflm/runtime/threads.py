"""Running kernels side by side."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from rflm.runtime.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(jobs: int | None) -> int:
    """`jobs`, or by default the number of cores that this process may use."""
    if jobs is None:
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    if jobs < 1:
        raise InputError(f"--jobs is {jobs}: give 1 or more")
    return jobs


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None
) -> Iterator[Result]:
    """`map` on threads. Items are drawn only a little ahead, so a stream takes constant memory."""
    threads = thread_count(jobs)
    if threads == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) >= 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
