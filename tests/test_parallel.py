"""Result order, bounded prefetching and BLAS thread limits of `map_threaded`."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy  # noqa: F401  (loads the BLAS library)
import pytest

from forecast_cli import parallel
from forecast_cli.parallel import MAX_THREADS, map_threaded

CALLER_BLAS_THREADS = 3


@pytest.fixture(autouse=True)
def use_eight_cpus(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")


@pytest.fixture
def set_caller_blas_limit():
    """Set a BLAS thread limit other than 1, whatever the machine's CPU count."""
    limiter = parallel._get_blas_controller().limit(limits=CALLER_BLAS_THREADS)
    parallel._release_blas_ownership()
    if get_blas_thread_counts() != {CALLER_BLAS_THREADS}:
        pytest.skip("threadpoolctl cannot control this BLAS library")
    yield
    limiter.restore_original_limits()
    parallel._release_blas_ownership()


def get_blas_thread_counts():
    return {library["num_threads"] for library in parallel._get_blas_controller().info()}


def start_threaded_map():
    """Return a `map_threaded` generator that is suspended while its thread pool is open."""
    results = map_threaded(abs, range(10))
    assert [next(results), next(results)] == [0, 1]
    return results


@pytest.mark.parametrize("item_count", [0, 1, 2, 3, 50])
def test_map_threaded_preserves_order_in_nested_calls(item_count):
    results = map_threaded(lambda stop: sum(map_threaded(abs, range(stop))), range(item_count))
    assert list(results) == [sum(range(stop)) for stop in range(item_count)]


def test_map_threaded_runs_first_item_inline_and_bounds_prefetching():
    items = iter(range(1_000))
    results = map_threaded(lambda _: threading.current_thread(), items)
    assert next(results) is threading.current_thread()
    assert next(results) is not threading.current_thread()
    assert next(items) <= MAX_THREADS + 2


def test_map_threaded_propagates_exceptions_and_restores_blas_limit(set_caller_blas_limit):
    with pytest.raises(ZeroDivisionError):
        list(map_threaded(lambda item: 1 / (item - 7), range(20)))
    assert get_blas_thread_counts() == {CALLER_BLAS_THREADS}


def test_interleaved_generators_restore_blas_limit_when_last_one_ends(set_caller_blas_limit):
    first, second = start_threaded_map(), start_threaded_map()
    list(first)
    thread_counts_during_second = get_blas_thread_counts()
    second.close()
    assert get_blas_thread_counts() == {CALLER_BLAS_THREADS}
    assert thread_counts_during_second == {1}


def test_concurrent_calls_restore_blas_limit_when_last_one_ends(set_caller_blas_limit):
    with ThreadPoolExecutor(1) as first_thread, ThreadPoolExecutor(1) as second_thread:
        first = first_thread.submit(start_threaded_map).result()
        second = second_thread.submit(start_threaded_map).result()
        first_thread.submit(list, first).result()
        thread_counts_during_second = get_blas_thread_counts()
        second_thread.submit(list, second).result()
        assert get_blas_thread_counts() == {CALLER_BLAS_THREADS}
    assert thread_counts_during_second == {1}
