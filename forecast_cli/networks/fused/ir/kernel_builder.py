"""The calling convention of a kernel: named arguments, per-thread scratch memory and shared counters."""

import itertools
from collections.abc import Iterator, Sequence

from forecast_cli.networks.fused.ir.function_builder import FunctionBuilder
from forecast_cli.networks.fused.ir.matrix import Matrix
from forecast_cli.networks.fused.ir.values import INT64, POINTER, Index
from forecast_cli.networks.fused.target import Target

ENTRY_POINT = "kernel"


class KernelBuilder(FunctionBuilder):
    """Emits `void kernel(int64 *arguments, int64 thread_index)`, which several threads may run at once.

    The words of `arguments` are, in order: the addresses of the named arrays, the address of the array `scratch`,
    the number of scratch floats per thread, the named integers, and the named counters, which all threads share.
    """

    def __init__(
        self, target: Target, array_names: Sequence[str], integer_names: Sequence[str], counter_names: Sequence[str]
    ) -> None:
        super().__init__(target, ENTRY_POINT, [POINTER, INT64])
        arguments, thread_index = self._function.args
        self.thread_index = Index(self.ir_builder, thread_index)
        words = map(Matrix(self, arguments).get_word_view, itertools.count())
        self.arrays = {name: next(words).load_pointer() for name in (*array_names, "scratch")}
        self._thread_scratch = self.arrays["scratch"].add_offset(next(words).load_integer() * self.thread_index)
        self.integers = {name: next(words).load_integer() for name in integer_names}
        self.counters = {name: next(words) for name in counter_names}
        self.scratch_size = 0  # floats per thread

    def allocate_scratch(self, row_count: int, column_count: int) -> Matrix:
        """Reserve an uninitialized matrix in the running thread's scratch memory."""
        matrix = self._thread_scratch.add_offset(self.scratch_size).with_row_stride(column_count)
        self.scratch_size += row_count * column_count
        return matrix

    def emit_claim_loop(self, counter: Matrix, first_index: Index, stop: Index) -> Iterator[Index]:
        """Emit a loop over `first_index`, then over each index below `stop` that this thread takes from `counter`."""
        return self._emit_do_while(first_index, stop, lambda _: counter.increment_atomically())
