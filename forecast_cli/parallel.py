"""A thread-parallel `map` over batches. NumPy, LightGBM and TensorFlow all release the GIL while they compute."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

MAX_THREADS = 4
"""More threads than this mostly wait for the GIL."""

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_THREAD_NAME_PREFIX = "forecast-batch"


def get_cpu_count() -> int:
    """Return the number of CPUs that this process may use. `--jobs` limits its workers through OMP_NUM_THREADS."""
    thread_limit = os.environ.get("OMP_NUM_THREADS", "")
    if thread_limit.isdecimal():
        return max(1, int(thread_limit))
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_threaded(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Yield `function(item)` for each item in order, computing up to `MAX_THREADS` results ahead in a thread pool.

    The first item runs alone on the calling thread, so that lazy initialization in `function` happens once. A call
    from one of the pool's threads runs serially. BLAS is limited to one thread while any pool is open.
    """
    items = iter(items)
    yield from map(function, islice(items, 1))

    thread_count = min(get_cpu_count(), MAX_THREADS)
    peeked_items = list(islice(items, 2))
    remaining_items = chain(peeked_items, items)
    is_nested = threading.current_thread().name.startswith(_THREAD_NAME_PREFIX)
    if thread_count == 1 or len(peeked_items) < 2 or is_nested:
        yield from map(function, remaining_items)
        return

    with _SINGLE_THREADED_BLAS, ThreadPoolExecutor(thread_count, _THREAD_NAME_PREFIX) as pool:
        futures = (pool.submit(function, item) for item in remaining_items)
        pending_futures = deque(islice(futures, thread_count))
        while pending_futures:
            pending_futures.extend(islice(futures, 1))
            yield pending_futures.popleft().result()


class _SharedBlasLimit:
    """A reference-counted context manager that limits BLAS to one thread.

    The limit is process-wide, and overlapping users may exit in any order. So the first to enter sets it, and the
    last to exit restores the original value.
    """

    def __init__(self) -> None:
        # Reentrant, because the garbage collector may close an abandoned generator while its thread holds the lock.
        self._lock = threading.RLock()
        self._reference_count = 0
        self._limiter: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._reference_count == 0:
                self._limiter = _get_blas_controller().limit(limits=1)
                _release_blas_ownership()
            self._reference_count += 1

    def __exit__(self, *exception_info: object) -> None:
        with self._lock:
            self._reference_count -= 1
            if self._reference_count == 0:
                self._limiter.restore_original_limits()
                _release_blas_ownership()


_SINGLE_THREADED_BLAS = _SharedBlasLimit()


def _release_blas_ownership() -> None:
    """Allow other threads to change the BLAS limit.

    threadpoolctl 3.8 makes the thread that changes OpenBLAS's limit its owner, and ignores changes from other threads
    until the owner exits a `limit` block. This block changes no limit.
    """
    with _get_blas_controller().limit(limits=None):
        pass


@cache
def _get_blas_controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
