"""Prefetching of the tape, overlapped with the matrix products."""

from collections.abc import Callable
from math import ceil, copysign

from forecast_cli.networks.fused.ir.matrix import Matrix
from forecast_cli.networks.fused.ir.values import Counter, Index, Integer


class Prefetcher:
    """A cursor that advances through memory in proportion to the multiplications that have been done.

    The tape is far larger than the CPU caches and is accessed in bursts. Spreading its prefetches evenly over the
    inner loops of the matrix products hides the memory latency.
    """

    def __init__(self, floats_per_multiplication: float) -> None:
        """A negative `floats_per_multiplication` moves the cursor towards lower addresses."""
        self._floats_per_multiplication = floats_per_multiplication

    def reset_cursor(self, start: Matrix) -> None:
        self._start = start
        self._offset = Counter(start.builder.ir_builder)

    def prepare_loop(self, iteration_count: Integer, multiplications_per_iteration: int) -> Callable[[Index], None]:
        """Advance the cursor past a loop, and return the function that emits the prefetch inside that loop."""
        rate = self._floats_per_multiplication
        stride = int(copysign(ceil(abs(rate) * multiplications_per_iteration), rate))
        loop_start = self._start.add_offset(self._offset.fetch_add(iteration_count * stride))
        return lambda iteration: loop_start.add_offset(iteration * stride).prefetch_cache_line()
