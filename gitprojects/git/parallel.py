"""Concurrent execution of functions that wait for git processes."""

import os
from collections.abc import Callable, Collection, Iterator
from contextvars import copy_context
lazy from concurrent.futures import ThreadPoolExecutor


def map_in_background[T, R](function: Callable[[T], R], items: Collection[T]) -> Iterator[R]:
    """Start `function` on all `items` now, in the caller's context. Iterating waits for results."""
    if not items:
        return iter(())
    context = copy_context()
    executor = ThreadPoolExecutor(max_workers=min(2 * (os.cpu_count() or 1), 16))
    results = executor.map(lambda item: context.copy().run(function, item), items)
    executor.shutdown(wait=False)  # unlike a `with` block, which would delay Ctrl-C
    return results
